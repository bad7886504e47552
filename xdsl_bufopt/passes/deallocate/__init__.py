"""
Decides who frees each heap buffer, and where.

At any time exactly one value, a *handle*, owns a buffer. Every other value *borrows*: it keeps
alive the handles that it may point into. Along an edge of the control flow, a handle that is not
needed again *moves* into the block argument or result that receives it. A handle is freed where
it stops being live without having moved, under an `i1` flag if it owns on some paths only.

Read `buffer_deallocation` (the pass) and `rewrite_module` (its steps) first. `planner` decides a
function from `handles`, `liveness` and `plan`, with `free_ops` for the op that frees and `calls`
and `lenders` for results of calls. `rewrite_body`, `boundaries` and `flags` carry the plan out.
`known_callees`, `callee_frees`, `sparing_callees` and `reallocations` prepare the input.
`addresses` mends the comparisons that would meet an undefined buffer or a shifted view, and `marks`
passes on attributes. `lower_deallocations` and `bufferization_to_memref` are passes of their own,
and `foreign_views` tells them where equal addresses are not enough.
"""

from xdsl_bufopt.passes.deallocate.bufferization_to_memref import convert_bufferization_to_memref
from xdsl_bufopt.passes.deallocate.rewrite_module import ModuleDeallocator

__all__ = ["convert_bufferization_to_memref", "ModuleDeallocator"]
