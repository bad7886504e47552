"""The families of `make exhaust`: broad ones of the plain letters, and then the themes."""

from functools import cache

from programs import destination_themes
from programs.letters import (
    ALLOC,
    BRANCH,
    CALL,
    CALL_TWO,
    CONSTANT,
    COPY,
    CYCLE,
    EMPTY,
    FOR,
    FOR_TWO,
    FREE,
    GLOBAL,
    IF,
    INSERT,
    LOAD,
    MEMREF,
    READ,
    REGION,
    REVERSE,
    STORE,
    TENSOR,
    VIEW,
    WHILE,
    Family,
    fill,
    put,
    read,
    select,
    slice_at,
)
from programs.orders import ORDER_THEMES
from programs.stepping_themes import STEPPING_THEMES
from programs.themes import THEMES
from programs.words import Words


def _tensors(size, *alphabet):
    return Family("T", size, (TENSOR, READ, *alphabet))


def _memrefs(size, *alphabet):
    return Family("M", size, (ALLOC, LOAD, *alphabet))


_SLICES = slice_at(0), put(0), put(1), fill("t")

BROAD = {
    "tensor-flow": _tensors(4, CONSTANT, INSERT, select("T"), IF, FOR, REGION),
    "tensor-lines": _tensors(6, CONSTANT, INSERT, select("T")),
    "tensor-calls": _tensors(4, CONSTANT, INSERT, IF, CALL, CALL_TWO),
    "tensor-slices": _tensors(6, *_SLICES, slice_at(1), put(2), read("t", 2)),
    "tensor-tiles": _tensors(5, *_SLICES, FOR),
    "tensor-outputs": _tensors(4, EMPTY, fill("T"), INSERT, REVERSE, FOR),
    "tensor-loops": _tensors(4, INSERT, FOR_TWO, WHILE),
    "tensor-branches": _tensors(4, INSERT, BRANCH, CYCLE),
    "memref-lines": _memrefs(5, MEMREF, VIEW, STORE, COPY, FREE, select("M")),
    "memref-views": _memrefs(6, VIEW, COPY, FREE),
    "memref-copies": _memrefs(6, MEMREF, STORE, COPY, FREE),
    "memref-flow": _memrefs(4, MEMREF, VIEW, STORE, FREE, select("M"), IF, FOR, REGION),
    "memref-reuse": _memrefs(5, FOR),
    "memref-globals": _memrefs(5, GLOBAL, STORE, FREE, CALL),
    "memref-calls": _memrefs(4, MEMREF, STORE, FREE, IF, CALL, CALL_TWO),
    "memref-loops": _memrefs(4, FREE, FOR_TWO, WHILE),
    "memref-branches": _memrefs(4, MEMREF, FREE, select("M"), BRANCH, CYCLE),
}
FAMILIES = BROAD | THEMES | ORDER_THEMES | STEPPING_THEMES | destination_themes.THEMES


@cache
def words(name, size):
    """The family's words of this size. No word is in two of the broad families."""
    earlier = list(BROAD.values())[: list(BROAD).index(name)] if name in BROAD else ()
    rivals = [rival.alphabet for rival in earlier if rival.size >= size]
    return Words(FAMILIES[name].alphabet, FAMILIES[name].kind, size, rivals)
