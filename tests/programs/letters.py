"""The plain statements and constructs of `make exhaust`."""

from typing import NamedTuple

from programs.words import Construct, Letter

DEALLOCATE = "buffer-deallocation-pipeline"
EARLY = "optimize-allocation-liveness"
PLAN = "plan-static-memory"
bufferize = "one-shot-bufferize{{bufferize-function-boundaries {}}}".format


class Family(NamedTuple):
    """All words of an alphabet up to a size."""

    kind: str
    """What its regions yield, and `@main` returns."""
    size: int
    alphabet: tuple
    chains: tuple = ()
    """In place of the usual ones."""
    leaks: bool = False
    """Whether it has buffers that deallocation is documented to leave alone."""


IF = Construct("scf.if", "condition")
FOR = Construct("scf.for", "loop")
FOR_TWO = Construct("scf.for", "loop", widths=(2,), alone=True)
WHILE = Construct("scf.while", "loop", widths=(1,))
REGION = Construct("scf.execute_region", "region")
BRANCH = Construct("cf.condition", "condition")
CYCLE = Construct("cf.loop", "loop")
CALL = Construct("func.call", "call")
CALL_TWO = Construct("func.call", "call", widths=(0, 1, 2), operands=2)
FORALL = Construct("scf.forall", "loop", widths=(0,))
SCOPE = Construct("memref.alloca_scope", "region")
IF_NONE, FOR_NONE, BRANCH_NONE, CYCLE_NONE = (
    each._replace(widths=(0,)) for each in (IF, FOR, BRANCH, CYCLE)
)
REGION_TWO = REGION._replace(widths=(2,))
IF_ONE, FOR_ONE, REGION_ONE = (each._replace(widths=(1,)) for each in (IF, FOR, REGION))


def select(kind):
    return Letter(
        "select", 2 * kind, kind, f"%r = arith.select %c, %a, %b : ${kind}", distinct=True
    )


def read(kind, cells):
    vector = f"vector<{cells}xi32>"
    text = f"%x = vector.transfer_read %a[%zero], %v {{in_bounds = [true]}} : ${kind}, {vector}"
    return Letter("read", kind, "", f"{text}\nvector.print %x : {vector}", "read")


def fill(kind):
    return Letter(
        "fill", kind, kind, f"%r = linalg.fill ins(%v : i32) outs(%a : ${kind}) -> ${kind}"
    )


def slice_at(offset):
    return Letter("slice", "T", "t", f"%r = tensor.extract_slice %a[{offset}] [2] [1] : $T to $t")


def put(offset):
    text = f"%r = tensor.insert_slice %a into %b[{offset}] [2] [1] : $t into $T"
    return Letter("put", "tT", "T", text)


TENSOR = Letter("argument", "", "T", "", "argument")
EMPTY = Letter("empty", "", "T", "%r = tensor.empty() : $T", "new")
CONSTANT = Letter("constant", "", "T", "%r = arith.constant dense<[5, 6, 7, 8]> : $T", "foreign")
INSERT = Letter("insert", "T", "T", "%r = tensor.insert %v into %a[%one] : $T")
READ = read("T", 4)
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
