"""
Lowers the peak by changing what a back end sees: the order of ops, and the strides of operands.

`order` is the pass that orders ops, and `accesses` says which may pass which. It hands `tasks`,
which know no IR, to `schedule`, which divides them for `search`.

`folding` and `remaking` are the passes for transposes, broadcasts and fills. Both read a source
later than the program did, and `sources` says where they may. `subscripts` works out which element
a reader needs, and `readers` rewrites it.
"""

from xdsl_bufopt.passes.peak.folding import fold_transposes_and_broadcasts
from xdsl_bufopt.passes.peak.order import order_for_peak
from xdsl_bufopt.passes.peak.remaking import remake_fills_and_broadcasts

__all__ = ["fold_transposes_and_broadcasts", "order_for_peak", "remake_fills_and_broadcasts"]
