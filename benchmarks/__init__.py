"""The benchmark behind docs/reference/benchmarks.md."""
