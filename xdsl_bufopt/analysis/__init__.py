"""Read-only analyses: they take IR and return plain data."""
