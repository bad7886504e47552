"""
Lowers the peak by changing what a back end sees: the order of ops, and the strides of operands.

`order` is the pass that orders ops, and `accesses` says which may pass which. It hands `tasks`,
which know no IR, to `schedule`, which divides them for `search`.
"""

from xdsl_bufopt.passes.peak.order import order_for_peak

__all__ = ["order_for_peak"]
