"""Forwarding, inlining and lowering of `scf.execute_region`."""
