"""
Simplifies and removes `scf.execute_region`, which runs its region exactly once.

`forwarding` and `inlining` are the op's canonicalization patterns, and `results` holds what they
share. `lowering` inlines by force.
"""

from xdsl_bufopt.passes.execute_region.lowering import LowerExecuteRegionPass

__all__ = ["LowerExecuteRegionPass"]
