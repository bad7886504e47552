"""What each op does, by dialect. Importing a file adds its ops to the table."""
