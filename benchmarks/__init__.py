"""The benchmark behind docs/benchmarks.md."""
