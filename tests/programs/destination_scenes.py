"""
One temporary and one copy, beside a hazard that may or may not be in the way.

Each scene is the body of a function. There `%o` is a new row of 12 different numbers, which are
summed at the end, `%m` is the caller's row, and the scene defines `%y`, which is added to the sum.
"""

from string import Template

from programs.properties import Line


def _row(offset, stride=1, size=4):
    return f"memref<{size}xi32, strided<[{stride}], offset: {offset}>>"


_ROW, _WHOLE, _ANY = "memref<4xi32>", "memref<12xi32>", _row("?", "?")
_MAP = "affine_map<(i) -> (i)>"
_WORDS = {
    "R": _ROW,
    "W": _WHOLE,
    "S": "memref<2xindex>",
    "ANY": _ANY,
    "LOW": _row(0),
    "MID": _row(4),
    "SOME": _row("?"),
    "new": f"%t = memref.alloc() : {_ROW}",
    "fill": f"linalg.fill ins(%x : i32) outs(%t : {_ROW})",
    "low": f"%l = memref.subview %o[0] [4] [1] : {_WHOLE} to {_row(0)}",
    "mid": f"%d = memref.subview %o[4] [4] [1] : {_WHOLE} to {_row(4)}",
    "push": f"memref.copy %t, %d : {_ROW} to {_row(4)}",
    "pull": f"memref.copy %d, %t : {_row(4)} to {_ROW}",
    "read": f"%y = memref.load %t[%c1] : {_ROW}",
    "done": "%y = arith.constant 0 : i32",
    "guard": 'cf.assert %p, "guard"',
    "map": f'linalg.generic {{indexing_maps = [{_MAP}, {_MAP}], iterator_types = ["parallel"]}}',
    "own": f'linalg.generic {{indexing_maps = [{_MAP}], iterator_types = ["parallel"]}}',
    "spare": f"%e = memref.alloc() : {_ROW}\nlinalg.fill ins(%k : i32) outs(%e : {_ROW})",
    "spared": f"%y = memref.load %e[%c1] : {_ROW}",
}
_NUMBERS = "\n".join(
    [*(f"%c{n} = arith.constant {n} : index" for n in range(13)), "%k = arith.constant 77 : i32"]
)


def _callee(parameters, body, results="()"):
    return f"func.func private @callee$n({parameters}) -> {results} {{\n$numbers\n{body}\n}}"


def _vague_parameter(pick):
    """The parameter's type allows any layout, but the callee may know better."""
    type, view = pick(
        ("$R", "memref.cast %a : $ANY to $R"),
        ("$ANY", "memref.subview %a[0] [4] [1] : $ANY to $ANY"),
    )
    body = f"%b = {view}\nmemref.store %x, %b[%c1] : {type}\nreturn"
    scene = """$new\n$fill
        %v = memref.cast %t : $R to $ANY
        func.call @callee$n(%v, %x) : ($ANY, i32) -> ()
        $mid\n$push\n$done"""
    return scene, _callee("%a: $ANY, %x: i32", body)


def _reach_past_a_view(pick):
    wider = "%b = memref.reinterpret_cast %a to offset: [0], sizes: [12], strides: [1] : $LOW to $W"
    read = pick(f"{wider}\n%y = memref.load %b[%c5] : $W", "%y = memref.load %a[%c1] : $LOW")
    scene = "$new\n$fill\n$low\n%y = func.call @callee$n(%l) : ($LOW) -> i32\n$mid\n$push"
    return scene, _callee("%a: $LOW", f"{read}\nreturn %y : i32", "i32")


def _free_through_a_view(pick):
    free = "%l = memref.subview %o[0] [4] [1] : $W to $R\nmemref.dealloc %l : $R"
    body = pick(f"{free}\n$read", f"$read\n{free}")
    scene = """%w = memref.alloc() : $W
        linalg.fill ins(%x : i32) outs(%w : $W)
        %y = func.call @callee$n(%w) : ($W) -> i32"""
    return scene, _callee("%o: $W", f"$new\n$mid\n$pull\n{body}\nreturn %y : i32", "i32")


def _offset_from_memory(pick):
    stores = "memref.store %c4, %s[%c0] : $S\nmemref.store %c3, %s[%c1] : $S"
    scene = f"""%s = memref.alloca() : $S
        memref.store %c3, %s[%c0] : $S
        memref.store %c4, %s[%c1] : $S
        {pick(f"$new $fill {stores}", f"{stores} $new $fill")}
        %r = memref.reshape %m(%s) : ($W, $S) -> memref<?x?xi32>
        %at = {pick("memref.dim %r, %c0 : memref<?x?xi32>", "memref.load %s[%c0] : $S")}
        %d = memref.subview %o[%at] [4] [1] : $W to $SOME
        memref.copy %t, %d : $R to $SOME
        $done"""
    return (scene,)


def _guarded_view(pick):
    view = "%w = memref.subview %o[%at] [4] [1] : $W to $SOME"
    cast = f"%at = arith.select %p, %c4, %c2 : index\n{view}", "%d = memref.cast %w : $SOME to $MID"
    slice = "%at = arith.select %p, %c4, %c12 : index", view
    (before, after), copy = pick((cast, "$push"), (slice, "memref.copy %t, %w : $R to $SOME"))
    return (f"{before}\n$new\n$fill\n$guard\n{after}\n{copy}\n$done",)


def _guarded_size(pick):
    return ("""%size = arith.select %p, %c4, %c6 : index
        %d = memref.subview %o[8] [%c4] [1] : $W to memref<?xi32, strided<[1], offset: 8>>
        %t = memref.alloc(%size) : memref<?xi32>
        scf.for %i = %c0 to %size step %c1 {
          memref.store %x, %t[%i] : memref<?xi32>
        }
        $guard
        memref.copy %t, %d : memref<?xi32> to memref<?xi32, strided<[1], offset: 8>>
        $done""",)  # fmt: skip


def _guarded_distance(pick):
    """Only the later use as a size shows that the two views lie apart."""
    return (f"""%minus = arith.constant -2 : index
        %gap = arith.select %p, %c2, %minus : index
        %at = arith.addi %gap, %c4 : index
        %d = memref.subview %o[%at] [4] [1] : $W to $SOME
        $low
        %old = memref.load %l[%c3] : $LOW
        $new\n$fill
        %now = memref.load %l[%c3] : $LOW
        %same = arith.cmpi eq, %old, %now : i32
        cf.assert %same, "unchanged"
        $guard
        %e = memref.subview %m[0] [{pick("%gap", "%c2")}] [1] : $W to memref<?xi32, strided<[1]>>
        memref.copy %t, %d : $R to $SOME
        %y = memref.load %e[%c0] : memref<?xi32, strided<[1]>>""",)  # fmt: skip


def _sums(pick):
    first, second = pick((2**63 - 1, 2**63 - 1), (1, 3), (1, 1), (3, -1))
    return (f"""%from = arith.select %q, %c2, %c3 : index
        %first = arith.constant {first} : index
        %second = arith.constant {second} : index
        %half = arith.addi %from, %first : index
        %at = arith.addi %half, %second : index
        %other = arith.select %q, %c5, %c6 : index
        %l = memref.subview %o[{pick("%from", "%from", "%other")}] [4] [1] : $W to $SOME
        %d = memref.subview %o[%at] [4] [1] : $W to $SOME
        $new\n$fill
        %a = memref.load %l[%c0] : $SOME
        %b = memref.load %l[%c3] : $SOME
        %y = arith.addi %a, %b : i32
        memref.copy %t, %d : $R to $SOME""",)  # fmt: skip


def _odd_view(pick):
    """Its offset and its size suggest that it ends before the destination."""
    moved = "memref.reinterpret_cast %l to offset: [4], sizes: [4], strides: [1] : $LOW"
    spread = "memref.subview %o[0] [4] [2] : $W"
    view, type, cell = pick((spread, _row(0, 2), "%c3"), (moved, "$MID", "%c1"))
    read = f"%y = memref.load %v[{cell}] : {type}"
    return (f"$low\n%v = {view} to {type}\n$new\n$fill\n{read}\n$mid\n$push",)


def _other_root(pick):
    """The view is taken from a choice, so its offset says nothing of where it lies in the row."""
    type = "memref<8xi32, strided<[1], offset: ?>>"
    view = pick(f"%w[0] [4] [1] : {type}", "%o[%from] [4] [1] : $W")
    return (f"""%from = arith.select %q, %c0, %c4 : index
        %s = memref.subview %o[%from] [8] [1] : $W to {type}
        %w = arith.select %p, %s, %s : {type}
        %l = memref.subview {view} to $SOME
        $new\n$fill
        %y = memref.load %l[%c1] : $SOME
        $mid\n$push""",)  # fmt: skip


def _overlapping_rows(pick):
    type = f"memref<2x4xi32, strided<[{(step := pick(1, 4))}, 1]>>"
    where = f"offset: [0], sizes: [2, 4], strides: [{step}, 1]"
    return (f"""%v = memref.reinterpret_cast %o to {where} : $W to {type}
        %w = arith.select %q, %v, %v : {type}
        %first = memref.subview %w[0, 0] [1, 4] [1, 1] : {type} to $LOW
        %second = memref.subview %w[1, 0] [1, 4] [1, 1] : {type} to {_row(step)}
        $new
        memref.copy %first, %t : $LOW to $R
        memref.store %x, %second[%c0] : {_row(step)}
        $read""",)  # fmt: skip


def _repeated_elements(pick):
    type = _row(0, 0)
    view = f"memref.reinterpret_cast %o to offset: [0], sizes: [4], strides: [0] : $W to {type}"
    return (f"""%v = {view}
        %d = {pick(f"memref.cast %v : {type} to {type}", f"arith.select %q, %v, %v : {type}")}
        $new\n$fill
        memref.store %k, %t[%c0] : $R
        $read
        memref.store %x, %t[%c0] : $R
        memref.copy %t, %d : $R to {type}""",)  # fmt: skip


def _hidden_wait(pick):
    wait = pick("func.call @callee$n() : () -> ()", "func.call @flush() : () -> ()")
    scene = f"""func.call @send(%o) : ($W) -> ()
        $new\n$fill\n{wait}\n$mid\n$push
        func.call @flush() : () -> ()
        $done"""
    return scene, _callee("", "func.call @flush() : () -> ()\nreturn")


def _address(pick):
    buffer, type = pick(("%l", "$LOW"), ("%o", "$W"))
    return (f"""$low
        %address = memref.extract_aligned_pointer_as_index {buffer} : {type} -> index
        %number = arith.index_cast %address : index to i64
        %pointer = llvm.inttoptr %number : i64 to !llvm.ptr
        $new\n$fill
        %y = func.call @peek(%pointer) : (!llvm.ptr) -> i32
        %d = memref.subview %o[{(at := pick(0, 4))}] [4] [1] : $W to {_row(at)}
        memref.copy %t, %d : $R to {_row(at)}""",)  # fmt: skip


def _kept_in_a_table(pick):
    """A callee stores one of the two buffers, which is read from there later."""
    kept = pick("%t", "%e")
    keep = f"func.call @callee$n({kept}, %table) : ($R, memref<$R>) -> ()"
    fetch = "%again = memref.load %table[] : memref<$R>"
    read, copy = "%y = memref.load %again[%c1] : $R", "memref.copy %t, %e : $R to $R"
    seen = "%z = memref.load %e[%c2] : $R\nmemref.store %z, %m[%c2] : $W"
    order = (
        f"$new\n$fill\n{keep}\n{copy}\nmemref.store %k, %e[%c1] : $R\n{fetch}\n{read}\n{seen}"
        if kept == "%t"
        else f"{keep}\n$new\n$fill\n{fetch}\n{read}\n{copy}\n{seen}"
    )
    scene = f"%table = memref.alloca() : memref<$R>\n$spare\n{order}"
    return scene, _callee("%a: $R, %b: memref<$R>", "memref.store %a, %b[] : memref<$R>\nreturn")


def _callee_minds(pick):
    """It compares the addresses of its parameters, or returns one of them."""
    compare = """%i = memref.extract_aligned_pointer_as_index %a : $R -> index
        %j = memref.extract_aligned_pointer_as_index %b : $R -> index
        %same = arith.cmpi eq, %i, %j : index
        %y = arith.extui %same : i1 to i32
        return %y : i32"""
    call = "func.call @callee$n(%t, %e) : ($R, $R) ->"
    later = "memref.store %k, %e[%c1] : $R\n%y = memref.load %r[%c1] : $R"
    use, body, result = pick(
        (f"%y = {call} i32", compare, "i32"), (f"%r = {call} $R\n{later}", "return %a : $R", "$R")
    )
    if result == "i32":
        # To take an address counts as no write, so the temporary is only read here.
        scene = f"$spare\n$new\nmemref.copy %e, %t : $R to $R\n{use}"
    else:
        scene = f"$spare\n$new\n$fill\nmemref.copy %t, %e : $R to $R\n{use}"
    return scene, _callee("%a: $R, %b: $R", body, result)


def _result_is_not_its_own(pick):
    """The caller overwrites a result, which it can also reach in another way."""
    new, shared = "%b = memref.alloc() : $R", "%b = memref.get_global @row : $R"
    other = pick("%u", "%g", "%e")
    body = {"%u": new, "%g": shared, "%e": "%b = arith.select %q, %a, %a : $R"}[other]
    results, returned = ("%t, %u", "%b, %b : $R, $R") if other == "%u" else ("%t", "%b : $R")
    types = f"({returned.partition(' : ')[2]})"
    scene = f"""$spare
        {results} = func.call @callee$n(%e, %q) : ($R, i1) -> {types}
        $fill\n$mid\n$push
        %g = memref.get_global @row : $R
        %y = memref.load {other}[%c1] : $R"""
    return scene, _callee("%a: $R, %q: i1", f"{body}\nreturn {returned}", types)


def _fresh_start(pick):
    """The last write may or may not need what the temporary held."""
    add = "^bb0(%a: i32, %b: i32):\n%s = arith.addi %a, {} : i32\nlinalg.yield %s : i32".format
    first = "%first = memref.load %t[%c0] : $R"
    half = "%h = memref.subview %t[0] [2] [1] : $R to memref<2xi32, strided<[1]>>"
    flipped = _WORDS["map"].replace("-> (i)>,", "-> (3 - i)>,")
    write = pick(
        f"$map ins(%t : $R) outs(%t : $R) {{\n{add('%k')}\n}}",
        f"$map ins(%e : $R) outs(%t : $R) {{\n{add('%b')}\n}}",
        f"{flipped} ins(%t : $R) outs(%t : $R) {{\n{add('%k')}\n}}",
        f"$map ins(%e : $R) outs(%t : $R) {{\n{add('%first').replace('%s =', first + ' %s =')}\n}}",
        f"{half}\nlinalg.fill ins(%k : i32) outs(%h : memref<2xi32, strided<[1]>>)",
        "scf.if %q {\nlinalg.fill ins(%k : i32) outs(%t : $R)\n}",
        "memref.store %k, %t[%c1] : $R",
    )
    return (f"$spare\n$new\n$fill\n%y = memref.load %o[%c5] : $W\n{write}\n$mid\n$push",)


def _fill_between(pick):
    """A fill of the whole can go before the temporary's writes, unless something is in its way."""
    fill = "linalg.fill ins(%k : i32) outs(%o : $W)"
    inner = "$own outs(%o : $W) {{\n^bb0(%b: i32):\n{}\nlinalg.yield %s : i32\n}}".format
    between = pick(
        f"{fill}\n$done",
        f"$low\n%y = memref.load %l[%c1] : $LOW\n{fill}",
        f"scf.if %q {{\n{fill}\n}}\n$done",
        "$done\n" + inner("%s = memref.load %m[%c0] : $W"),
        "$done\n" + inner("%s = func.call @callee$n() : () -> i32"),
        "%y = memref.load %t[%c1] : $R\nlinalg.fill ins(%y : i32) outs(%o : $W)",
        "$done\n$map ins(%m : $W) outs(%o : $W) {\n^bb0(%a: i32, %b: i32):\nlinalg.yield %a : i32}",
    )
    store = "%g = memref.get_global @row : $R\nmemref.store %x, %g[%c0] : $R"
    load = "%g = memref.get_global @row : $R\n%y = memref.load %g[%c0] : $R\nreturn %y : i32"
    scene = f"$new\n$fill\n{store}\nmemref.store %x, %m[%c0] : $W\n{between}\n$mid\n$push"
    return scene, _callee("", load, "i32")


def _after_the_copy(pick):
    start = pick("$fill\n$push", "$pull")
    store = pick("memref.store %k, %t[%c1] : $R", "memref.store %k, %d[%c1] : $MID")
    loop = f"""%y = scf.for %i = %c0 to %c2 step %c1 iter_args(%sum = %x) -> i32 {{
          %a = memref.load %t[%c1] : $R
          %b = arith.addi %sum, %a : i32
          {store}
          scf.yield %b : i32
        }}"""
    return ("$mid\n$new\n" + start + "\n" + pick(f"{store}\n$read", loop),)


def _choice(pick):
    """One arm may yield a buffer that is also known outside."""
    arm = "%a = memref.alloc() : $R\nlinalg.fill ins({} : i32) outs(%a : $R)\nscf.yield %a : $R"
    outer = "memref.store %x, %e[%c1] : $R\nscf.yield %e : $R"
    return (f"""$spare
        %t = scf.if %q -> $R {{\n{arm.format("%x")}
        }} else {{\n{pick(arm.format("%k"), outer)}\n}}
        $mid\n$push\n$spared""",)  # fmt: skip


def _needs_its_layout(pick):
    read, type = pick(
        ("%v = vector.load %t[%c0] : $R, vector<4xi32>\n"
         "%y = vector.extract %v[1] : i32 from vector<4xi32>", _row(0, 2)),
        ("%v = memref.cast %t : $R to memref<?xi32>\n"
         "%y = memref.load %v[%c1] : memref<?xi32>", _row(0, 2)),
    )  # fmt: skip
    view = f"%d = memref.subview %o[0] [4] [2] : $W to {type}"
    return (f"$new\n$fill\n{read}\n{view}\nmemref.copy %t, %d : $R to {type}",)


def _converting_copy(pick):
    narrow = "memref<4xi8>"
    return (f"""%t = memref.alloc() : {narrow}
        $mid
        linalg.copy ins(%d : $MID) outs(%t : {narrow})
        %byte = memref.load %t[%c1] : {narrow}
        %y = arith.extsi %byte : i8 to i32""",)  # fmt: skip


def _callee_reaches_the_home(pick):
    call = "%seen = func.call @callee$n(%x) : (i32) -> i32"
    order = pick(
        f"memref.copy %g, %t : $R to $R\n{call}\n$read",
        f"$fill\n{call}\nmemref.copy %t, %g : $R to $R\n%y = arith.addi %seen, %k : i32",
    )
    body = """%b = memref.get_global @row : $R
        %y = memref.load %b[%c1] : $R
        memref.store %k, %b[%c1] : $R
        return %y : i32"""
    return f"%g = memref.get_global @row : $R\n$new\n{order}", _callee("%x: i32", body, "i32")


def _made_by_a_callee(pick):
    """The callee's new buffer can be the destination, unless the call needs what that held."""
    given = pick("%o", "%m")
    body = """$new\n$fill
        %y = memref.load %a[%c5] : $W
        memref.store %y, %t[%c0] : $R
        return %t : $R"""
    scene = f"%t = func.call @callee$n({given}, %x) : ($W, i32) -> $R\n$mid\n$push\n$done"
    return scene, _callee("%a: $W, %x: i32", body, "$R")


def _two_copies(pick):
    """Once one temporary lives in the row, the other must mind its uses there."""
    second = pick(
        "%t = func.call @callee$n(%u) : ($R) -> $R",
        "$new\n$fill\n%a = memref.load %u[%c1] : $R\nmemref.store %a, %t[%c0] : $R",
    )
    body = """$new
        linalg.fill ins(%k : i32) outs(%t : $R)
        %y = memref.load %a[%c1] : $R
        memref.store %y, %t[%c0] : $R
        return %t : $R"""
    scene = f"$mid\n%u = memref.alloc() : $R\nmemref.copy %d, %u : $MID to $R\n{second}\n$push"
    return f"{scene}\n$done", _callee("%a: $R", body, "$R")


def _guarded_home(pick):
    """Only the assertion shows that the destination can be written."""
    ended = """%s = memref.alloca_scope -> $R {
          %a = memref.alloca() : $R
          memref.alloca_scope.return %a : $R
        }
        %w = arith.select %p, %e, %s : $R"""
    short = """%size = arith.select %p, %c4, %c2 : index
        %a = memref.alloc(%size) : memref<?xi32>
        %v = memref.reinterpret_cast %a to offset: [0], sizes: [4], strides: [1]
          : memref<?xi32> to $R
        %w = arith.select %q, %v, %v : $R"""
    freed = """%w = memref.alloc() : $R
        func.call @free_unless(%w, %p) : ($R, i1) -> ()"""
    home = pick(ended, short, freed)
    write = "$new\n$fill\n$guard\nmemref.copy %t, %w : $R to $R\n%y = memref.load %w[%c1] : $R"
    made = "%w = func.call @callee$n(%p, %q) : (i1, i1) -> $R"
    maker = _callee("%p: i1, %q: i1", f"{short}\nreturn %w : $R", "$R")
    given = "%y = func.call @callee$n(%w, %p, %x) : ($R, i1, i32) -> i32"
    writer = _callee("%w: $R, %p: i1, %x: i32", f"{write}\nreturn %y : i32", "i32")
    ways = [(f"$spare\n{home}\n{write}",), (f"$spare\n{home}\n{given}", writer)]
    return pick(*ways, *[(f"{made}\n{write}", maker)] * (home is short))


def _fill_that_has_moved(pick):
    """The call ties the temporary to a global, but by then its fill writes another buffer."""
    body = """%g = memref.get_global @row : $R
        %r = arith.select %q, %a, %g : $R
        memref.store %k, %a[%c0] : $R
        return %r : $R"""
    old = "%old = memref.load %w[%c1] : $R"
    first = "%u = memref.alloc() : $R\nlinalg.fill ins(%k : i32) outs(%u : $R)"
    scene = f"""%g = memref.get_global @row : $R
        %w = memref.alloc() : $R
        linalg.fill ins(%k : i32) outs(%w : $R)
        {pick(f"{first} {old}", f"{old} {first}")}\n$new\n$fill
        memref.copy %u, %g : $R to $R
        %r = func.call @callee$n(%t, %q) : ($R, i1) -> $R
        memref.copy %t, %w : $R to $R
        $spare
        memref.copy %e, %g : $R to $R
        %now = memref.load %w[%c1] : $R
        %y = arith.subi %old, %now : i32"""
    return scene, _callee("%a: $R, %q: i1", body, "$R")


def _keeper_behind_a_copy(pick):
    """What a callee keeps must still be known once it has been copied for its caller."""
    parameters, type = "%a: $R, %b: memref<$R>, %x: i32", "($R, memref<$R>, i32) -> $R"
    keeper = _callee(
        parameters, "memref.store %a, %b[] : memref<$R>\n$new\n$fill\nreturn %t : $R", "$R"
    )
    callers = [
        _callee(parameters, f"""%e = memref.alloc() : $R
            %t = func.call @{inner}$n(%a, %b, %x) : {type}
            memref.copy %t, %e : $R to $R
            return %e : $R""", "$R").replace("private @callee", f"private @{outer}")
        for inner, outer in (("callee", "middle"), ("middle", "outer"))
    ]  # fmt: skip
    scene = f"""%table = memref.alloca() : memref<$R>
        %other = memref.alloc() : $R
        %r = func.call @outer$n(%other, %table, %x) : {type}
        $spare
        %s = func.call @{pick("middle", "outer")}$n(%e, %table, %x) : {type}
        $new\n$fill
        %again = memref.load %table[] : memref<$R>
        %old = memref.load %again[%c1] : $R
        memref.copy %t, %e : $R to $R
        %now = memref.load %e[%c1] : $R
        %y = arith.subi %old, %now : i32"""
    return scene, keeper, *callers


SCENES = [
    _vague_parameter, _reach_past_a_view, _free_through_a_view, _offset_from_memory, _guarded_view,
    _guarded_size, _guarded_distance, _sums, _odd_view, _repeated_elements,
    _hidden_wait, _address, _kept_in_a_table, _callee_minds, _result_is_not_its_own, _fresh_start,
    _fresh_start, _fill_between, _fill_between, _after_the_copy, _choice, _needs_its_layout,
    _converting_copy, _callee_reaches_the_home, _made_by_a_callee, _two_copies, _other_root,
    _overlapping_rows, _after_the_copy, _guarded_home, _guarded_home, _fill_that_has_moved,
    _keeper_behind_a_copy,
]  # fmt: skip

_SHARED = """
memref.global "private" @row : $R = dense<[5, 6, 7, 8]>
func.func private @send($W {bufopt.keeps}) -> ()
func.func private @flush() -> () attributes {bufopt.waits}
func.func private @peek(!llvm.ptr) -> i32
func.func private @free_unless(%a: $R, %p: i1) {
  scf.if %p {
  } else {
    memref.dealloc %a : $R
  }
  return
}
"""
_FUNCTION = """
func.func private @scene$n(%m: $W, %p: i1, %q: i1, %x: i32) -> i32 {
$numbers
%o = memref.alloc() : $W
$own outs(%o : $W) {
^bb0(%unset: i32):
  %place = linalg.index 0 : index
  %cell = arith.index_cast %place : index to i32
  %shifted = arith.subi %cell, %k : i32
  linalg.yield %shifted : i32
}
SCENE
%digest = scf.for %each = %c0 to %c12 step %c1 iter_args(%so_far = %y) -> i32 {
  %cell = memref.load %o[%each] : $W
  %scaled = arith.muli %so_far, %k : i32
  %mixed = arith.addi %scaled, %cell : i32
  scf.yield %mixed : i32
}
return %digest : i32
}
"""


def program_of(scenes, pick):
    """`pick` returns one of its arguments."""
    texts, calls = [(_SHARED, 0)], []
    for n, scene in enumerate(scenes):
        body, *callees = scene(pick)
        texts += [(text, n) for text in (*callees, _FUNCTION.replace("SCENE", body))]
        calls.append(f"%r{n} = func.call @scene{n}(%m, %p, %q, %x) : ($W, i1, i1, i32) -> i32")
    results, types = (
        ", ".join(word.format(n) for n in range(len(calls))) for word in ("%r{}", "i32")
    )
    head = f"func.func @main(%m: $W, %p: i1, %q: i1, %x: i32) -> ({types}) {{"
    texts.append(("\n".join([head, *calls, f"return {results} : {types}", "}"]), 0))
    return "\n".join(Template(text).substitute(_WORDS, n=n, numbers=_NUMBERS) for text, n in texts)


def variants(scene):
    """The scene's program for each way to pick."""
    pending = [()]
    while pending:
        given, made = pending.pop(), []

        def pick(*options, given=given, made=made):
            if len(made) >= len(given):
                pending.extend((*made, n) for n in range(1, len(options)))
            made.append(given[len(made)] if len(made) < len(given) else 0)
            return options[made[-1]]

        yield program_of([scene], pick)


def scene_program(rng):
    return program_of(rng.sample(SCENES, 3), lambda *options: rng.choice(options))


LINES = [Line(scene_program, "bufopt")]
