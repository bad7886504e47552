"""
Changes where buffers are allocated and freed, and never what they hold.

An allocation moves only where every run of its old place still gets a buffer that nothing else
needs, and where it cannot fail on a new path (`speculation`, with `clamping` for risky sizes).

`buffer_hoisting`, `buffer_reuse` and `allocation_liveness` each stand alone. `loop_exits` decides
for `buffer_loop_hoisting`, and `stack_slots` for `stack_promotion`. `tiles` lets `bufopt` hoist
a buffer of bounded size.

Three steps serve `bufopt` alone. `alternation`, decided by `alternation_plan` and `chains` over the
`lanes` of a loop, hands a loop's dead buffers to its next iteration. `helpers` moves allocations
from a private function to its calls, and `donation` into dead arguments. They ask `last_uses`
whether a buffer is free to take, and `shapes` whether it fits.
"""

from xdsl_bufopt.passes.placement.alternation import alternate_buffers
from xdsl_bufopt.passes.placement.buffer_loop_hoisting import hoist_buffers_and_tiles
from xdsl_bufopt.passes.placement.buffer_reuse import reuse_buffers
from xdsl_bufopt.passes.placement.donation import Donations, use_donated_arguments
from xdsl_bufopt.passes.placement.helpers import lift_from_helpers
from xdsl_bufopt.passes.placement.stack_promotion import promote_buffers

__all__ = [
    "Donations",
    "alternate_buffers",
    "hoist_buffers_and_tiles",
    "lift_from_helpers",
    "promote_buffers",
    "reuse_buffers",
    "use_donated_arguments",
]
