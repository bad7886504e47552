"""Out-parameters and dropped results."""
