"""What each op does, one file to a dialect. Importing a file adds its ops to the table."""
