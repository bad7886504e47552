"""The questions that an op can answer, as xDSL traits."""
