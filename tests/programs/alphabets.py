"""The alphabets of `make exhaust`, with the size up to which each is spelled out."""

from functools import cache
from typing import NamedTuple

from programs.words import Construct, Letter, Words

IF = Construct("scf.if", "condition")
FOR = Construct("scf.for", "loop")
FOR_TWO = Construct("scf.for", "loop", widths=(2,), alone=True)
WHILE = Construct("scf.while", "loop", widths=(1,))
REGION = Construct("scf.execute_region", "region")
BRANCH = Construct("cf.condition", "condition")
CYCLE = Construct("cf.loop", "loop")
CALL = Construct("func.call", "call")
CALL_TWO = Construct("func.call", "call", widths=(0, 1, 2), operands=2)


def _select(kind):
    return Letter(
        "select", 2 * kind, kind, f"%r = arith.select %c, %a, %b : ${kind}", distinct=True
    )


def _read(kind, cells):
    vector = f"vector<{cells}xi32>"
    text = f"%x = vector.transfer_read %a[%zero], %v {{in_bounds = [true]}} : ${kind}, {vector}"
    return Letter("read", kind, "", f"{text}\nvector.print %x : {vector}", "read")


def _fill(kind):
    return Letter(
        "fill", kind, kind, f"%r = linalg.fill ins(%v : i32) outs(%a : ${kind}) -> ${kind}"
    )


def _slice(offset):
    return Letter("slice", "T", "t", f"%r = tensor.extract_slice %a[{offset}] [2] [1] : $T to $t")


def _put(offset):
    text = f"%r = tensor.insert_slice %a into %b[{offset}] [2] [1] : $t into $T"
    return Letter("put", "tT", "T", text)


TENSOR = Letter("argument", "", "T", "", "argument")
EMPTY = Letter("empty", "", "T", "%r = tensor.empty() : $T", "new")
CONSTANT = Letter("constant", "", "T", "%r = arith.constant dense<[5, 6, 7, 8]> : $T", "foreign")
INSERT = Letter("insert", "T", "T", "%r = tensor.insert %v into %a[%one] : $T")
READ = _read("T", 4)
REVERSE = Letter(
    "reverse",
    "TT",
    "T",
    """%r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (3 - i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]
    } ins(%a : $T) outs(%b : $T) {
    ^bb0(%x: i32, %y: i32):
      linalg.yield %x : i32
    } -> $T""",
)

MEMREF = Letter("argument", "", "M", "", "argument")
_STORE = "memref.store %v, {}[%one] : $M"
ALLOC = Letter("alloc", "", "M", f"%r = memref.alloc() : $M\n{_STORE.format('%r')}", "new")
GLOBAL = Letter("global", "", "M", "%r = memref.get_global @table : $M", "foreign")
STORE = Letter("store", "M", "", _STORE.format("%a"), "write")
LOAD = Letter("load", "M", "", "%x = memref.load %a[%one] : $M\nvector.print %x : i32", "read")
COPY = Letter("copy", "MM", "", "memref.copy %a, %b : $M to $M", "write", distinct=True)
VIEW = Letter("view", "M", "M", "%r = memref.subview %a[0] [4] [1] : $M to $M")
FREE = Letter("free", "M", "", "memref.dealloc %a : $M", "free")


class Family(NamedTuple):
    kind: str
    size: int
    alphabet: tuple


def _tensors(size, *alphabet):
    return Family("T", size, (TENSOR, READ, *alphabet))


def _memrefs(size, *alphabet):
    return Family("M", size, (ALLOC, LOAD, *alphabet))


_SLICES = _slice(0), _put(0), _put(1), _fill("t")

FAMILIES = {
    "tensor-flow": _tensors(4, CONSTANT, INSERT, _select("T"), IF, FOR, REGION),
    "tensor-lines": _tensors(6, CONSTANT, INSERT, _select("T")),
    "tensor-calls": _tensors(4, CONSTANT, INSERT, IF, CALL, CALL_TWO),
    "tensor-slices": _tensors(7, *_SLICES, _slice(1), _put(2), _read("t", 2)),
    "tensor-tiles": _tensors(5, *_SLICES, FOR),
    "tensor-outputs": _tensors(4, EMPTY, _fill("T"), INSERT, REVERSE, FOR),
    "tensor-loops": _tensors(4, INSERT, FOR_TWO, WHILE),
    "tensor-branches": _tensors(5, INSERT, BRANCH, CYCLE),
    "memref-lines": _memrefs(5, MEMREF, VIEW, STORE, COPY, FREE, _select("M")),
    "memref-flow": _memrefs(4, MEMREF, VIEW, STORE, FREE, _select("M"), IF, FOR, REGION),
    "memref-reuse": _memrefs(5, FOR, REGION),
    "memref-globals": _memrefs(5, GLOBAL, STORE, FREE, CALL),
    "memref-calls": _memrefs(4, MEMREF, STORE, FREE, IF, CALL, CALL_TWO),
    "memref-loops": _memrefs(4, FREE, FOR_TWO, WHILE),
    "memref-branches": _memrefs(4, MEMREF, FREE, _select("M"), BRANCH, CYCLE),
}


@cache
def words(name, size):
    """The family's words of this size, less those that an earlier family has."""
    earlier = list(FAMILIES.values())[: list(FAMILIES).index(name)]
    rivals = [family.alphabet for family in earlier if family.size >= size]
    return Words(FAMILIES[name].alphabet, FAMILIES[name].kind, size, rivals)
