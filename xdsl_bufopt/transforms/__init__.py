"""The passes, one to a file."""
