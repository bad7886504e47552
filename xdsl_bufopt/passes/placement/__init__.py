"""
Changes where buffers are allocated and freed, and never what they hold.

An allocation moves only where every run of its old place still gets a buffer that nothing else
needs, and where it cannot fail on a new path (`speculation`, with `clamping` for risky sizes).

`buffer_hoisting`, `buffer_reuse` and `allocation_liveness` each stand alone. `loop_exits` decides
for `buffer_loop_hoisting`, and `stack_slots` for `stack_promotion`. `tiles` lets `bufopt` hoist
a buffer of bounded size.
"""

from xdsl_bufopt.passes.placement.buffer_loop_hoisting import hoist_buffers_and_tiles
from xdsl_bufopt.passes.placement.buffer_reuse import reuse_buffers
from xdsl_bufopt.passes.placement.stack_promotion import promote_buffers

__all__ = ["hoist_buffers_and_tiles", "promote_buffers", "reuse_buffers"]
