"""
Small alphabets that each bring a few rarer ops together.

A letter here may be several ops, so that a short word reaches what the plain letters would need a
very long one for.
"""

from programs import transpose_theme
from programs.letters import (
    ALLOC,
    BRANCH_NONE,
    CALL,
    CONSTANT,
    COPY,
    CYCLE_NONE,
    DEALLOCATE,
    EARLY,
    EMPTY,
    FOR_NONE,
    FOR_ONE,
    FOR_TWO,
    FORALL,
    FREE,
    IF,
    IF_NONE,
    IF_ONE,
    INSERT,
    LOAD,
    MEMREF,
    PLAN,
    READ,
    REGION,
    REGION_TWO,
    SCOPE,
    STORE,
    TENSOR,
    Family,
    bufferize,
    fill,
    put,
    read,
    select,
    slice_at,
)
from programs.subject import GUARD
from programs.words import Letter

_SAME, _BACKWARDS = "affine_map<(i) -> (i)>", "affine_map<(i) -> (3 - i)>"


def _generic(results, source, outs, body, kind="T", order=_SAME, out_type=None):
    """`body` has the input as `%x` and the first output as `%y`."""
    out_type = out_type or f"${kind}"
    element = "i16" if "i16" in out_type else "i32"
    types = ", ".join([out_type] * len(outs))
    cells = ", ".join(f"%{name}: {element}" for name, _ in zip("yz", outs))
    return f"""{results} = linalg.generic {{
      indexing_maps = [{", ".join([order] + [_SAME] * len(outs))}], iterator_types = ["parallel"]
    }} ins({source} : ${kind}) outs({", ".join(outs)} : {types}) {{
    ^bb0(%x: i32, {cells}):
      {body}
    }} -> ({types})"""


def _filled(kind, result="%r"):
    return f"""%e = tensor.empty() : ${kind}
    {result} = linalg.fill ins(%v : i32) outs(%e : ${kind}) -> ${kind}"""


def _call(name, takes, gives, role="", flag=False):
    operands = ["%c"] * flag + [f"%{operand}" for operand, _ in zip("ab", takes)]
    inputs = ", ".join(["i1"] * flag + [f"${kind}" for kind in takes])
    results = ["", "%r = ", "%r, %r_1 = "][len(gives)]
    type = f"({inputs}) -> ({', '.join(f'${kind}' for kind in gives)})"
    text = f"{results}func.call @{name}({', '.join(operands)}) : {type}"
    return Letter(name, takes, gives, text, role)


def _indirect(name, kind):
    """The select hides the callee from deallocation, which would else call it directly."""
    type = f"(${kind}) -> ${kind}"
    text = f"""%f = func.constant @{name} : {type}
%g = func.constant @{name} : {type}
%t = arith.constant true
%h = "arith.select"(%t, %f, %g) : (i1, {type}, {type}) -> ({type})
%r = func.call_indirect %h(%a) : {type}"""
    return Letter("indirect", kind, kind, text)


_NEW = "%e = tensor.empty() : $T\n"
_ADD = "%s = arith.addi %x, {} : i32\nlinalg.yield %s : i32".format
_BOTH = "%s = arith.addi %x, %v : i32\nlinalg.yield %s, %v : i32, i32"
FILLED = Letter("filled", "", "T", _filled("T"), "new")
TILE = Letter("tile", "", "t", _filled("t"), "new")
MAP = Letter("map", "T", "T", _NEW + _generic("%r", "%a", ["%e"], _ADD("%v")))
MIRROR = Letter(
    "mirror", "T", "T", _NEW + _generic("%r", "%a", ["%e"], _ADD("%v"), "T", _BACKWARDS)
)
SUM = Letter("sum", "T", "T", f"{_filled('T', '%f')}\n{_generic('%r', '%a', ['%f'], _ADD('%y'))}")
FORK = Letter("fork", "T", "TT", _NEW + _generic("%r, %r_1", "%a", ["%e", "%e"], _BOTH))
FORK_INTO = Letter("fork into", "T", "TT", _generic("%r, %r_1", "%a", ["%a", "%a"], _BOTH))
NARROW = Letter(
    "narrow",
    "T",
    "",
    "%e = tensor.empty() : tensor<4xi16>\n"
    + _generic(
        "%n",
        "%a",
        ["%e"],
        "%s = arith.trunci %x : i32 to i16\nlinalg.yield %s : i16",
        out_type="tensor<4xi16>",
    )
    + "\n%cell = tensor.extract %n[%one] : tensor<4xi16>\nvector.print %cell : i16",
)
MAP_PART = Letter("map part", "tt", "t", _generic("%r", "%a", ["%b"], _ADD("%v"), "t"))
SUM_PART = Letter("sum part", "tt", "t", _generic("%r", "%a", ["%b"], _ADD("%y"), "t"))
STRIDED = Letter("strided", "T", "t", "%r = tensor.extract_slice %a[0] [2] [2] : $T to $t")
BUMP = Letter(
    "bump",
    "T",
    "T",
    f"""%p = tensor.extract_slice %a[0] [2] [1] : $T to $t
    {_generic("%q", "%p", ["%p"], _ADD("%v"), "t")}
    %r = tensor.insert_slice %q into %a[0] [2] [1] : $t into $T""",
)
PAD = Letter(
    "pad",
    "t",
    "T",
    """%r = tensor.pad %a low[1] high[1] {
    ^bb0(%i: index):
      tensor.yield %v : i32
    } : $t to $T""",
)
PAD_LATE = PAD._replace(
    name="pad late", text="%w = arith.addi %v, %v : i32\n" + PAD.text.replace("%v", "%w")
)
GROW = Letter(
    "grow",
    "T",
    "T",
    """%e = tensor.empty(%one) : tensor<?xi32>
    %g = scf.for %i = %zero to %one step %one iter_args(%old = %e) -> tensor<?xi32> {
      %f = linalg.fill ins(%v : i32) outs(%old : tensor<?xi32>) -> tensor<?xi32>
      %size = tensor.dim %f, %zero : tensor<?xi32>
      %x = arith.index_cast %size : index to i32
      %new = tensor.splat %x[%four] : tensor<?xi32>
      scf.yield %new : tensor<?xi32>
    }
    %whole = tensor.cast %g : tensor<?xi32> to $T
    %r = tensor.insert_slice %whole into %a[0] [4] [1] : $T into $T""",
)
PUT_ANYWHERE = Letter(
    "put anywhere",
    "T",
    "T",
    """%n = arith.index_cast %v : i32 to index
    %at = arith.andi %n, %one : index
    %p = tensor.splat %v : $t
    %r = tensor.insert_slice %p into %a[%at] [2] [1] : $t into $T""",
)


def _shared(name, body, *inserts):
    """One thread has `%o` for its output, and the halves of that as `%low` and `%high`."""
    puts = "\n".join(
        f"tensor.parallel_insert_slice {source} into %o[{offset}] [2] [1] : $t into $T"
        for source, offset in inserts
    )
    text = f"""%r = scf.forall (%i) in (1) shared_outs(%o = %a) -> ($T) {{
      %low = tensor.extract_slice %o[0] [2] [1] : $T to $t
      %high = tensor.extract_slice %o[2] [2] [1] : $T to $t
      {body}
      scf.forall.in_parallel {{ {puts} }}
    }}"""
    return Letter(name, "T", "T", text)


_REFILL = "%f = linalg.fill ins(%v : i32) outs(%low : $t) -> $t"
_EXPOSE = "%r = bufferization.to_buffer {} read_only : $T to $M".format
_ANY_LAYOUT = "memref<2xi32, strided<[?], offset: ?>>"
_THROUGH_BUFFER = f"""%m = bufferization.to_buffer %low read_only : $t to {_ANY_LAYOUT}
%seen = bufferization.to_tensor %m : {_ANY_LAYOUT} to $t"""
_CARRY_LOW = """%l = scf.for %k = %zero to %one step %one iter_args(%p = %low) -> $t {
  scf.yield %p : $t
}"""
SHARED_OUTPUTS = (
    _shared("swap", "", ("%low", 2), ("%high", 0)),
    _shared("spill", _REFILL, ("%f", 2)),
    _shared("swap exposed", _THROUGH_BUFFER, ("%high", 0), ("%seen", 2)),
    _shared("swap carried", _CARRY_LOW, ("%high", 0), ("%l", 2)),
)
EXPOSE = Letter("expose", "T", "M", _EXPOSE("%a"), "foreign")
EXPOSE_NEXT = Letter(
    "expose next",
    "MT",
    "M",
    f"%f = linalg.fill ins(%v : i32) outs(%b : $T) -> $T\n{_EXPOSE('%f')}\n{LOAD.text}",
    "foreign",
)
HAND_OVER = Letter("hand over", "T", "M", "%r = bufferization.to_buffer %a : $T to $M", "foreign")
_ASSERTED_TILE = f"""%at = arith.select %c, %zero, %four : index
{_filled("t", "%tile")}
cf.assert %c, "{GUARD}\""""
ASSERTED = (
    Letter(
        "asserted put",
        "T",
        "T",
        f"{_ASSERTED_TILE}\n%r = tensor.insert_slice %tile into %a[%at] [2] [1] : $t into $T",
    ),
    Letter(
        "asserted slice",
        "T",
        "t",
        f"""{_ASSERTED_TILE}
        %p = tensor.extract_slice %a[%at] [2] [1] : $T to $t
        %r = tensor.insert_slice %tile into %p[0] [2] [1] : $t into $t""",
    ),
)
READ_MEANWHILE = Letter(
    "read meanwhile",
    "TT",
    "T",
    f"""%token = "async.execute"() <{{operandSegmentSizes = array<i32: 0, 0>}}> ({{
      {READ.text}
      "async.yield"() : () -> ()
    }}) : () -> !async.token
    %r = tensor.insert %v into %b[%one] : $T
    "async.await"(%token) : (!async.token) -> ()""",
)
LOAD_STATE = Letter("load state", "", "T", "%r = ml_program.global_load @state : $T", "foreign")
STORE_STATE = Letter("store state", "T", "", "ml_program.global_store @state = %a : $T", "write")
WRAP = Letter("wrap", "M", "T", "%r = bufferization.to_tensor %a : $M to $T")
ADOPTED = Letter(
    "adopted",
    "",
    "T",
    f"""{ALLOC.text.replace("%r", "%m")}
    %r = bufferization.to_tensor %m restrict writable : $M to $T""",
    "new",
)
MATERIALIZE = Letter(
    "materialize",
    "TM",
    "",
    "bufferization.materialize_in_destination %a in restrict writable %b : ($T, $M) -> ()",
    "write",
)
SUM_IN_PLACE = Letter(
    "sum in place",
    "M",
    "",
    f"""%old = bufferization.to_tensor %a : $M to $T
    {_filled("T", "%f")}
    {_generic("%new", "%old", ["%f"], _ADD("%y"))}
    bufferization.materialize_in_destination %new in restrict writable %a : ($T, $M) -> ()""",
    "write",
)
SHIFT_IN_PLACE = Letter(
    "shift in place",
    "M",
    "",
    """%old = bufferization.to_tensor %a : $M to $T
    %new = tensor.extract_slice %old[1] [2] [1] : $T to $t
    %low = memref.subview %a[0] [2] [1] : $M to memref<2xi32, strided<[1]>>
    bufferization.materialize_in_destination %new in writable %low
      : ($t, memref<2xi32, strided<[1]>>) -> ()""",
    "write",
)


def _tangle(name, kind, first, second):
    """A cycle with two ways in, which passes `%p` to `first` and `%q` to `second`."""
    text = f"""%r = scf.execute_region -> ${kind} {{
      cf.cond_br %c, ^first(%zero, %a : index, ${kind}), ^second(%zero, %a : index, ${kind})
    ^first(%i: index, %p: ${kind}):
      {first}
      cf.br ^second(%i, %new : index, ${kind})
    ^second(%j: index, %q: ${kind}):
      {second}
      %k = arith.addi %j, %one : index
      %again = arith.cmpi ult, %k, %four : index
      cf.cond_br %again, ^first(%k, %q : index, ${kind}), ^end
    ^end:
      scf.yield %q : ${kind}
    }}"""
    return Letter(name, kind, kind, text)


_ADD_TO_A = """%x = tensor.extract %a[%one] : $T
%s = arith.addi %x, %v : i32
%new = tensor.insert %s into %a[%one] : $T"""
TENSOR_TANGLES = (
    _tangle("tangle", "T", _ADD_TO_A, ""),
    _tangle(
        "other tangle",
        "T",
        "%new = tensor.splat %v : $T",
        _ADD_TO_A.replace("%new", "%t") + "\n" + READ.text.replace("%a", "%t").replace("%x", "%y"),
    ),
)
MEMREF_TANGLE = _tangle(
    "tangle",
    "M",
    """%new = memref.alloc() : $M
    memref.store %v, %new[%one] : $M
    %x = memref.load %p[%one] : $M
    %s = arith.addi %x, %v : i32
    memref.store %s, %new[%one] : $M""",
    "",
)


def _temporary(name, type="$M", sizes="", index="%zero", then=""):
    text = f"""%t = memref.alloc({sizes}) : {type}
    memref.store %v, %t[{index}] : {type}
    %x = memref.load %t[{index}] : {type}
    vector.print %x : i32
    {then}"""
    return Letter(name, "", "", text, "write")


def _sized(size, result="%r"):
    return f"""%d = memref.alloc({size}) : memref<?xi32>
    {result} = memref.cast %d : memref<?xi32> to $M
    memref.store %v, {result}[%one] : $M"""


def _guarded(name, before, condition, allocation):
    text = f"""{before}
    %r = scf.if {condition} -> $M {{
      {allocation}
      scf.yield %new : $M
    }} else {{
      scf.yield %a : $M
    }}"""
    return Letter(name, "M", "M", text)


TEMPORARY = _temporary("temporary", index="%one")
FREED_TEMPORARY = _temporary("freed temporary", then="memref.dealloc %t : $M")
OTHER_SHAPES = (
    _temporary("short", "memref<1xi32>"),
    _temporary("strided", "memref<4xi32, strided<[4], offset: 1>>", index="%one"),
    _temporary("one cell", "memref<?xi32>", "%one"),
    _temporary("four cells", "memref<?xi32>", "%four", "%one"),
)
ALIGNED = Letter(
    "aligned",
    "",
    "M",
    """%t = memref.alloc() {alignment = 64} : $M
    %r = memref.assume_alignment %t, 64 : $M
    memref.store %v, %r[%one] : $M""",
    "new",
)
APART = Letter("apart", "MM", "MM", "%r, %r_1 = memref.distinct_objects %a, %b : $M, $M", "", True)
SIZED = Letter("sized", "", "M", f"%n = arith.constant 4 : index\n{_sized('%n')}", "new")
_BAD_UNLESS = "%bad = arith.subi %zero, %one : index\n%n = arith.select %c, %four, %bad : index"
GUARDED = (
    _guarded("guarded", _BAD_UNLESS, "%c", _sized("%n", "%new")),
    _guarded("late guard", "%g = arith.andi %c, %c : i1", "%g", _sized("%four", "%new")),
    _guarded(
        "huge",
        "%never = arith.cmpi eq, %zero, %one : index",
        "%never",
        """%all = memref.alloc() : memref<1099511627776xi32>
        %new = memref.subview %all[0] [4] [1] : memref<1099511627776xi32> to $M""",
    ),
)
SHIFTED = Letter(
    "shifted",
    "",
    "M",
    """%bytes = memref.alloc() : memref<20xi8>
    %r = memref.view %bytes[%four][] : memref<20xi8> to $M
    memref.store %v, %r[%one] : $M""",
    "foreign",
)
ONE_OF_SHIFTED = Letter(
    "one of shifted",
    "",
    "M",
    f"""%r = scf.execute_region -> $M {{
      {SHIFTED.text.replace("%r", "%first")}
      {ALLOC.text.replace("%r", "%second")}
      %either = scf.if %c -> $M {{ scf.yield %first : $M }} else {{ scf.yield %second : $M }}
      scf.yield %either : $M
    }}""",
    "foreign",
)
LAST_OF_LOOP = Letter(
    "last of loop",
    "",
    "M",
    f"""%r = scf.while () : () -> $M {{
      {TEMPORARY.text}
      %new = memref.alloc() : $M
      memref.store %v, %new[%one] : $M
      %again = arith.cmpi eq, %zero, %one : index
      scf.condition(%again) %new : $M
    }} do {{
    ^bb0(%unused: $M):
      scf.yield
    }}""",
    "new",
)
LAST_OF_CYCLE = Letter(
    "last of cycle",
    "",
    "M",
    """%r = scf.execute_region -> $M {
      cf.br ^body
    ^body:
      %new = memref.alloc() : $M
      memref.store %v, %new[%one] : $M
      %again = arith.cmpi eq, %zero, %one : index
      cf.cond_br %again, ^body, ^end
    ^end:
      scf.yield %new : $M
    }""",
    "new",
)
NEXT_OF_CYCLE = Letter("next of cycle", "M", "M", f"{LAST_OF_CYCLE.text}\n{LOAD.text}")
KNOT = Letter(
    "knot",
    "M",
    "",
    f"""scf.execute_region {{
      %never = arith.cmpi eq, %zero, %one : index
      cf.cond_br %never, ^outer, ^split
    ^outer:
      cf.cond_br %never, ^split, ^end
    ^split:
      cf.cond_br %c, ^make(%zero, %a : index, $M), ^test(%zero, %a : index, $M)
    ^make(%i: index, %old: $M):
      %new = memref.alloc() : $M
      %n = arith.index_cast %i : index to i32
      memref.store %n, %new[%one] : $M
      {LOAD.text.replace("%a", "%old")}
      cf.br ^test(%i, %new : index, $M)
    ^test(%j: index, %last: $M):
      %k = arith.addi %j, %one : index
      %again = arith.cmpi ult, %k, %four : index
      cf.cond_br %again, ^make(%k, %last : index, $M), ^outer
    ^end:
      scf.yield
    }}""",
)
SIZED_BY_TRIPS = Letter(
    "sized by trips",
    "",
    "",
    f"""{_BAD_UNLESS}
    %trips = arith.select %c, %one, %zero : index
    scf.for %i = %zero to %trips step %one {{
      {_temporary("", "memref<?xi32>", "%n").text}
    }}""",
    "write",
)
EITHER = Letter(
    "either",
    "",
    "M",
    f"""%r = scf.if %c -> $M {{
      {ALLOC.text.replace("%r", "%fixed")}
      scf.yield %fixed : $M
    }} else {{
      {_sized("%four", "%sized")}
      scf.yield %sized : $M
    }}""",
)
FREE_BOTH = Letter(
    "free both",
    "MM",
    "",
    """%first = arith.select %c, %a, %b : $M
    scf.if %c {
      memref.dealloc %b : $M
    } else {
      memref.dealloc %a : $M
    }
    memref.dealloc %first : $M""",
    "write",
    distinct=True,
)
NEXT = Letter("next", "M", "M", f"{ALLOC.text}\n{LOAD.text}")
NEXT_OF_LOOP = Letter("next of loop", "M", "M", f"{LAST_OF_LOOP.text}\n{LOAD.text}")
MANUAL = ALLOC._replace(
    name="manual", text=ALLOC.text.replace("()", "() {bufferization.manual_deallocation}")
)
REALLOC = Letter("realloc", "M", "M", "%r = memref.realloc %a : $M to $M")
GROWN = Letter(
    "grown",
    "",
    "M",
    """%small = memref.alloca() : memref<2xi32>
    memref.store %v, %small[%one] : memref<2xi32>
    %r = memref.realloc %small {from_stack} : memref<2xi32> to $M""",
    "new",
)
BOX = Letter("box", "M", "B", "%r = memref.alloca() : $B\nmemref.store %a, %r[] : $B")
REBOX = Letter("rebox", "MB", "", "memref.store %a, %b[] : $B", "write")
PEEK = Letter("peek", "B", "", f"%m = memref.load %a[] : $B\n{LOAD.text.replace('%a', '%m')}")
SWAP_BOX = Letter("swap box", "MB", "", f"{PEEK.text.replace('%a', '%b')}\n{REBOX.text}", "write")
DMA = Letter(
    "dma",
    "MM",
    "D",
    """%r = memref.alloca() : $D
    memref.dma_start %a[%zero], %b[%zero], %four, %r[%zero] : $M, $M, $D""",
    distinct=True,
)
WAIT = Letter("wait", "D", "", "memref.dma_wait %a[%zero], %four : $D", "write")
GONE = (
    Letter("new or gone", "", "", "%m = func.call @new_or_gone(%c) : (i1) -> $M", "write"),
    Letter("gone", "M", "", "%m = func.call @gone(%a) : ($M) -> $M", "write"),
    Letter("other", "M", "", "%m = func.call @new_if_other(%c, %a) : (i1, $M) -> $M", "write"),
)
FREED_AFTER_CYCLE = Letter(
    "freed after cycle",
    "",
    "",
    LAST_OF_CYCLE.text.replace("%r = scf.execute_region -> $M", "scf.execute_region").replace(
        "scf.yield %new : $M", f"{LOAD.text}\n{FREE.text}\nscf.yield".replace("%a", "%new")
    ),
    "write",
)
RELEASE = _call("release", "M", "", "free")
RELEASE_IF = _call("release_if", "M", "", "free", flag=True)
RELEASE_EITHER = _call("release_either", "M", "", "free", flag=True)

_FILTERED = f"{bufferize('dialect-filter=tensor,linalg')},{bufferize('')}"
_UNKNOWN = bufferize("allow-unknown-ops")
_BUFOPT, _BOTH_WAYS = [("bufopt",)], [("bufopt",), (bufferize(""),)]
_HOIST, _SHARE, _STACK = "buffer-hoisting", "buffer-loop-hoisting", "promote-buffers-to-stack"
_PLACE = [("bufopt",), (PLAN,), (_SHARE,), (_STACK,), (_HOIST,), (EARLY,)]
_ARENAS = [(f"{PLAN}{{arena=global}}",), (f"{PLAN}{{arena=argument}}",)]


def _theme(kind, size, chains, *alphabet, leaks=False):
    return Family(kind, size, alphabet, tuple(chains), leaks)


THEMES = {
    **transpose_theme.THEMES,
    "maps": _theme("T", 3, _BUFOPT, TENSOR, FILLED, MAP, MIRROR, SUM, FORK, FORK_INTO, NARROW),
    "overlaps": _theme("t", 4, _BOTH_WAYS, TENSOR, slice_at(0), slice_at(1), MAP_PART),
    "strides": _theme("t", 4, _BUFOPT, TENSOR, STRIDED, slice_at(2), fill("t")),
    "refills": _theme("T", 4, _BOTH_WAYS, CONSTANT, fill("T"), FOR_ONE),
    "chosen-fills": _theme("T", 5, _BUFOPT, FILLED, select("T"), INSERT, READ),
    "bumps": _theme("T", 4, _BUFOPT, TENSOR, BUMP, PUT_ANYWHERE, READ, FOR_NONE, CYCLE_NONE),
    "parts-and-wholes": _theme("T", 4, _BUFOPT, TENSOR, BUMP, INSERT),
    "tangles": _theme("T", 2, _BOTH_WAYS, TENSOR, *TENSOR_TANGLES),
    "joins": _theme("T", 5, _BUFOPT, TENSOR, INSERT, READ, BRANCH_NONE),
    "late-destinations": _theme("T", 4, [("eliminate-empty-tensors",)], TILE, PAD_LATE, put(1)),
    "picks": _theme(
        "T",
        4,
        _BUFOPT,
        *(TENSOR, READ, _call("protected", "T", "T")),
        *(_call(name, "TT", "T", flag=True) for name in ("pick", "rotate")),
    ),
    "handed-to-callees": _theme(
        "T", 5, _BOTH_WAYS, EMPTY, fill("T"), LOAD, _call("hand_over", "T", "M", "foreign")
    ),
    "swaps": _theme("T", 4, _BOTH_WAYS, TENSOR, BUMP, select("T"), FOR_TWO),
    "outputs": _theme("T", 3, _BOTH_WAYS, TENSOR, READ, GROW, *SHARED_OUTPUTS),
    "threads": _theme("T", 4, _BOTH_WAYS, EMPTY, FILLED, fill("T"), INSERT, READ, FORALL),
    "pads": _theme("T", 3, _BUFOPT, TILE, MAP_PART, SUM_PART, PAD, PAD_LATE),
    "tiles": _theme("T", 5, _BUFOPT, TENSOR, TILE, read("t", 2), put(1), _call("show", "T", "T")),
    "chosen-tiles": _theme(
        "T", 5, [*_BUFOPT, ("eliminate-empty-tensors",)], FILLED, TILE, put(1), READ, IF_NONE
    ),
    "callees": _theme(
        "T",
        4,
        _BUFOPT,
        *(TENSOR, INSERT, _call("constant", "", "T"), _call("twice", "", "TT")),
        _call("poke_in_loop", "T", "T"),
    ),
    "strided-calls": _theme(
        "t", 4, _BUFOPT, TENSOR, slice_at(1), _call("poke", "t", "t"), FOR_ONE, read("t", 2)
    ),
    "left-out": _theme("T", 4, [(_FILTERED,)], MAP, FILLED, select("T"), fill("T")),
    "tensor-values": _theme("T", 3, [(_UNKNOWN,)], TENSOR, INSERT, _indirect("show", "T")),
    "exposed": _theme(
        "T",
        4,
        _BOTH_WAYS,
        *(TENSOR, INSERT, LOAD, EXPOSE, _call("expose", "T", "M", "foreign")),
    ),
    "exposed-in-loops": _theme("M", 4, _BOTH_WAYS, EMPTY, MEMREF, EXPOSE_NEXT, FOR_ONE),
    "handed-over": _theme(
        "T",
        4,
        _BOTH_WAYS,
        *(TENSOR, READ, STORE, HAND_OVER, _call("hand_over", "T", "M", "foreign")),
    ),
    "materialized": _theme("T", 5, _BUFOPT, MEMREF, FILLED, MATERIALIZE, LOAD, STORE),
    "wrapped": _theme("M", 3, _BUFOPT, MEMREF, ALLOC, SUM_IN_PLACE, SHIFT_IN_PLACE, LOAD),
    "adopted": _theme("T", 3, _BOTH_WAYS, ADOPTED, MAP, INSERT, FOR_ONE),
    "asserted": _theme(
        "T", 3, [("eliminate-empty-tensors",), *_BUFOPT], TENSOR, *ASSERTED, read("t", 2)
    ),
    "meanwhile": _theme("T", 3, _BOTH_WAYS, TENSOR, READ_MEANWHILE, INSERT),
    "state": _theme("T", 4, _BOTH_WAYS, TENSOR, LOAD_STATE, STORE_STATE, INSERT, READ),
    "returned-tensors": _theme("T", 3, [(DEALLOCATE,)], ALLOC, WRAP, select("M"), leaks=True),
    "conditions": _theme("M", 5, [(DEALLOCATE, EARLY)], ALLOC, LOAD, IF),
    "choices": _theme("M", 4, _BUFOPT, ALLOC, select("M"), CALL),
    "lifetimes": _theme("M", 4, _PLACE[:2], ALLOC, TEMPORARY, LOAD, FOR_NONE),
    "carried": _theme(
        "M", 4, _PLACE[1:5], MEMREF, NEXT, NEXT_OF_LOOP, NEXT_OF_CYCLE, LOAD, FOR_ONE
    ),
    "freed-in-loops": _theme("M", 3, _PLACE[2:4], ALLOC, FREED_TEMPORARY, RELEASE_IF, FOR_NONE),
    "sized-in-loops": _theme("M", 3, _PLACE[2:4], SIZED, GUARDED[0], LOAD, FOR_NONE),
    "freed-later": _theme("M", 4, [("bufopt",), (EARLY,)], ALLOC, LOAD, FREE, BRANCH_NONE),
    "frees": _theme("M", 4, _PLACE[2:], ALLOC, FREED_TEMPORARY, FREE, IF_ONE),
    "late-frees": _theme(
        "M", 4, [(_SHARE,), (EARLY,)], LAST_OF_LOOP, LAST_OF_CYCLE, LOAD, FREE, IF_NONE
    ),
    "knots": _theme("M", 2, _PLACE, MEMREF, KNOT, SIZED_BY_TRIPS, FREED_AFTER_CYCLE),
    "either": _theme("M", 3, _PLACE, EITHER, LOAD, FREE),
    "replaced": _theme("M", 4, _BUFOPT, ALLOC, NEXT, LOAD, FOR_ONE),
    "pairs": _theme("M", 4, _BUFOPT, ALLOC, LOAD, REGION_TWO),
    "maybe-new": _theme("M", 4, _BUFOPT, MEMREF, ALLOC, GUARDED[1], select("M"), LOAD),
    "released": _theme("M", 4, _BUFOPT, ALLOC, LOAD, RELEASE, TEMPORARY),
    "freed-together": _theme("M", 4, _PLACE, ALLOC, LOAD, FREE_BOTH),
    "spared": _theme(
        "M", 4, _BUFOPT, ALLOC, MANUAL, _call("release_anyway", "M", "", "write", True), leaks=True
    ),
    "kept": _theme("M", 5, _BUFOPT, MEMREF, BOX, _call("new_in", "B", "M"), LOAD, PEEK, leaks=True),
    "lenders": _theme(
        "M",
        4,
        [("bufopt",), (DEALLOCATE,)],
        *(
            MEMREF,
            ALLOC,
            STORE,
            LOAD,
            FREED_TEMPORARY,
            CALL,
            _call("same_at_last", "M", "M", flag=True),
        ),
    ),
    "shapes": _theme("M", 3, _PLACE[:2], TEMPORARY, *OTHER_SHAPES),
    "alignments": _theme("M", 4, _PLACE[:2], ALLOC, ALIGNED, APART, COPY, leaks=True),
    "sizes": _theme("M", 3, _PLACE[2:5], MEMREF, SIZED, *GUARDED, LOAD, IF_ONE, FOR_NONE),
    "late-guards": _theme("M", 3, [(_HOIST,)], MEMREF, GUARDED[1], MEMREF_TANGLE, REGION),
    "frames": _theme("M", 4, [(_STACK,)], ALLOC, LOAD, SCOPE),
    "parallel": _theme(
        "M", 3, _PLACE[:4] + _ARENAS, TEMPORARY, _call("work", "", "", "write"), FORALL, FOR_NONE
    ),
    "shifted": _theme("M", 3, _BUFOPT, SHIFTED, ONE_OF_SHIFTED, LOAD, IF_ONE, leaks=True),
    "boxes": _theme("M", 4, [*_PLACE[:2], (EARLY,)], ALLOC, BOX, PEEK, TEMPORARY, FREE, leaks=True),
    "boxes-in-loops": _theme(
        "M", 5, _PLACE[:4], MEMREF, ALLOC, BOX, SWAP_BOX, FOR_NONE, leaks=True
    ),
    "dma": _theme("M", 5, [*_PLACE[:2], (DEALLOCATE,)], MEMREF, ALLOC, DMA, WAIT, TEMPORARY, LOAD),
    "dma-paths": _theme("M", 5, _BUFOPT, MEMREF, ALLOC, DMA, WAIT, IF_NONE, FOR_NONE, leaks=True),
    "releases": _theme(
        "M", 4, [("bufopt",), (_SHARE,), (EARLY,)], ALLOC, LOAD, RELEASE, FREE, IF_NONE, FOR_NONE
    ),
    "manual": _theme(
        "M",
        4,
        _BUFOPT,
        *(_call("new", "", "M"), MANUAL, LOAD, RELEASE, RELEASE_IF, RELEASE_EITHER),
        leaks=True,
    ),
    "shared-arguments": _theme("M", 3, _PLACE, ALLOC, _call("use_and_release", "MM", "", "write")),
    "gone": _theme("M", 3, [("bufopt",), (DEALLOCATE,)], ALLOC, MANUAL, *GONE, leaks=True),
    "reallocations": _theme("M", 3, _BUFOPT, ALLOC, GROWN, REALLOC, LOAD, select("M")),
    "public": _theme("M", 3, _BUFOPT, MEMREF, ALLOC, STORE, LOAD, _call("public", "M", "M")),
    "memref-values": _theme(
        "M", 3, [("bufopt",), _ARENAS[1]], MEMREF, STORE, _indirect("busy", "M"), leaks=True
    ),
}
