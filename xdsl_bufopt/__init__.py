"""Buffer optimisation passes for xDSL."""
