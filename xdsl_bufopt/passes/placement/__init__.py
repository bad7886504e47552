"""Moves allocations and their frees."""
