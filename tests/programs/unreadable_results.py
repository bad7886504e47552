"""Programs that pass on a buffer which cannot be read whole, and read at most a part of it."""

from programs.borders import HEAD, Borders, memref
from programs.properties import Line

SIZE = 4
TYPE = memref(SIZE)


def _overhanging(w):
    """Only the first element is there."""
    short = memref(w.rng.randrange(1, SIZE))
    if w.chance(50):
        size = w.either("%c", SIZE, 1)
        given, short = w.let(f"memref.alloc({size}) : {memref('?')}"), memref("?")
    else:
        given = w.let(f"memref.alloc() : {short}")
    w.emit(f"linalg.fill ins(%x : i32) outs({given} : {short})")
    bounds = f"offset: [0], sizes: [{SIZE}], strides: [1]"
    return w.let(f"memref.reinterpret_cast {given} to {bounds} : {short} to {TYPE}")


def _expired(w):
    if w.chance(40):
        return w.let(f"func.call @local(%c, %m) : (i1, {TYPE}) -> {TYPE}")
    if w.chance(60):
        inner = f"%s = memref.alloca() : {TYPE}\n memref.alloca_scope.return %s : {TYPE}"
        return w.let(f"memref.alloca_scope -> {TYPE} {{ {inner} }}")
    table = f"memref<{TYPE}>"
    cell = w.let(f"memref.alloca() : {table}")
    with w.region("memref.alloca_scope"):
        w.emit(f"memref.store {w.let(f'memref.alloca() : {TYPE}')}, {cell}[] : {table}")
    return w.let(f"memref.load {cell}[] : {table}")


def unreadable_result_program(rng):
    """The buffer goes up through results, or down through arguments and then up again."""
    w = Borders(rng)
    make = rng.choice([_overhanging, _expired])
    head, passed = f"(%m: {TYPE}, %c: i1, %x: i32)", f"({TYPE}, i1, i32)"

    def call(name, buffer, result=TYPE):
        return w.let(f"func.call @{name}({buffer}, %c, %x) : {passed} -> {result}")

    def observed(buffer):
        is_readable = make is _overhanging
        return w.let(f"memref.load {buffer}[{w.constant(0)}] : {TYPE}") if is_readable else "%x"

    with w.function(f"private @local(%c: i1, %m: {TYPE}) -> {TYPE}"):
        local = w.let(f"memref.alloca() : {TYPE}")
        w.emit(f"return {w.let(f'arith.select %c, {local}, %m : {TYPE}')} : {TYPE}")
    with w.function(f"private @make{head} -> {TYPE}"):
        made = make(w)
        if w.chance(40):
            made = w.let(f"arith.select %c, %m, {made} : {TYPE}")
        w.emit(f"return {made} : {TYPE}")
    with w.function(f"{rng.choice(['', 'private '])}@same{head} -> {TYPE}"):
        w.emit(f"return %m : {TYPE}")
    with w.function(f"private @use{head} -> i32"):
        w.finish([observed(call("same", "%m"))])
    with w.function(f"@main(%m: {TYPE}, {HEAD}) -> i32"):
        buffer = call("make", "%m") if w.chance(60) else make(w)
        if w.chance(30):
            buffer = call("same", buffer)
        w.finish([call("use", buffer, "i32") if w.chance(50) else observed(buffer)])
    return w.module()


LINES = [
    Line(unreadable_result_program, "buffer-deallocation-pipeline"),
    Line(unreadable_result_program, "buffer-results-to-out-params{hoist-static-allocs}"),
    Line(unreadable_result_program, "bufopt{out-params}"),
]
