"""
Lowers views, copies and loop nests to loads and stores on whole buffers.

Each step keeps the order of all reads, writes and floating-point operations, so results stay the
same bit for bit. `passes/lower_buffers.py` puts the steps in order; read it first.

`linalg_loops`, `copies`, `affine`, `parallel_loops`, `index_ops` and `math_ops` each lower some ops
where they stand, through `emitter`, and write index arithmetic naively. `aliases` folds the views
that an access can see through. `flatten` removes all the others, as `flow` and `storage` decide,
with `views` for where a view's elements lie, `joins` for what is passed in its place, `cells` for
the accesses, `identities` for addresses and `successors` for new results and block arguments.
`indices` then folds and hoists the arithmetic, as `sums`. `legality` says what may be left.
"""

from xdsl_bufopt.passes.lowering.affine import lower_affine
from xdsl_bufopt.passes.lowering.aliases import fold_aliases
from xdsl_bufopt.passes.lowering.copies import lower_copies
from xdsl_bufopt.passes.lowering.flatten import flatten_views
from xdsl_bufopt.passes.lowering.index_ops import lower_index_ops
from xdsl_bufopt.passes.lowering.indices import fold_indices
from xdsl_bufopt.passes.lowering.legality import (
    all_or_nothing,
    drop_added_hints,
    require_known_dialects,
    require_no_tensors,
    require_plain_ops,
)
from xdsl_bufopt.passes.lowering.linalg_loops import lower_linalg
from xdsl_bufopt.passes.lowering.math_ops import lower_math_ops
from xdsl_bufopt.passes.lowering.parallel_loops import lower_forall, lower_parallel

__all__ = [
    "all_or_nothing",
    "drop_added_hints",
    "flatten_views",
    "fold_aliases",
    "fold_indices",
    "lower_affine",
    "lower_copies",
    "lower_forall",
    "lower_index_ops",
    "lower_linalg",
    "lower_math_ops",
    "lower_parallel",
    "require_known_dialects",
    "require_no_tensors",
    "require_plain_ops",
]
