"""The passes, with one folder for each feature."""
