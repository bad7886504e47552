"""
Decides who frees each heap buffer, and where.

At any time exactly one value, a *handle*, owns a buffer. Every other value *borrows*: it keeps
alive the handles that it may point into. Along an edge of the control flow, a handle that is not
needed again *moves* into the block argument or result that receives it. A handle is freed where
it stops being live without having moved, under an `i1` flag if it owns on some paths only.
"""
