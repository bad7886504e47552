"""Programs in which a free or a view is a fault on just the runs that an assertion stops."""

from programs.borders import Borders, memref
from programs.properties import Line
from programs.writer import FATAL


def _holds(w):
    return w.let(f"arith.cmpi ne, %x, {w.constant(FATAL, 'i32')} : i32")


def freed_by_callee_program(rng):
    """The function that makes a buffer has freed it, unless the assertion holds."""
    w, type = Borders(rng), memref(rng.randrange(1, 4))
    with w.function(f"private @make0(%keep: i1) -> {type}"):
        made = w.let(f"memref.alloc() : {type}")
        drops = w.let(f"arith.xori %keep, {w.constant(1, 'i1')} : i1")
        with w.region(f"scf.if {drops}"):
            w.emit(f"memref.dealloc {made} : {type}")
        w.emit(f"return {made} : {type}")
    for n in range(depth := rng.randrange(3)):
        with w.function(f"private @make{n + 1}(%keep: i1) -> {type}"):
            w.emit(f"return {w.let(f'func.call @make{n}(%keep) : (i1) -> {type}')} : {type}")
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        holds = _holds(w)
        made = w.let(f"func.call @make{depth}({holds}) : (i1) -> {type}")
        w.emit(f'cf.assert {holds}, "guard"')
        w.emit(f"memref.dealloc {made} : {type}")
        w.finish([])
    return w.module()


def repeated_free_program(rng):
    """An assertion stops a loop before it frees the same buffer again."""
    w, type = Borders(rng), memref(rng.randrange(1, 4))
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        zero, one = w.constant(0), w.constant(1)
        trips = w.let(f"arith.select {_holds(w)}, {one}, {w.constant(2)} : index")
        first, second = (w.let(f"memref.alloc() : {type}") for _ in range(2))
        if w.chance(70):
            first = w.let(
                f"scf.if %c -> {type} {{ scf.yield {first} : {type} }}"
                f" else {{ scf.yield {second} : {type} }}"
            )
        with w.region(f"scf.for %i = {zero} to {trips} step {one}"):
            w.emit(f'cf.assert {w.let(f"arith.cmpi eq, %i, {zero} : index")}, "guard"')
            w.emit(f"memref.dealloc {first} : {type}")
        w.finish([])
    return w.module()


def cast_in_helper_program(rng):
    """A function that a loop calls returns its buffer through a cast that it has guarded."""
    w, size = Borders(rng), rng.randrange(1, 4)
    own, claimed, open = memref(size), memref(size + w.chance(60)), memref("?")
    with w.function(f"private @make(%x: i32) -> {claimed}"):
        made = w.let(f"memref.alloc() : {own}")
        w.emit(f"linalg.fill ins(%x : i32) outs({made} : {own})")
        shown = w.let(f"memref.cast {made} : {own} to {open}")
        w.emit(f'cf.assert {w.constant(int(own == claimed), "i1")}, "guard"')
        w.emit(f"return {w.let(f'memref.cast {shown} : {open} to {claimed}')} : {claimed}")
    with w.function(f"@main(%m: {claimed}, %c: i1, %d: i1, %x: i32) -> i32"):
        trips = w.let(f"arith.select %c, {w.constant(2)}, {w.constant(0)} : index")
        with w.region(f"scf.for %i = {w.constant(0)} to {trips} step {w.constant(1)}"):
            made = w.let(f"func.call @make(%x) : (i32) -> {claimed}")
            w.emit(f"memref.copy {made}, %m : {claimed} to {claimed}")
        w.finish([])
    return w.module()


LINES = [
    Line(freed_by_callee_program, "optimize-allocation-liveness"),
    Line(repeated_free_program, "optimize-allocation-liveness"),
    Line(cast_in_helper_program, "bufopt", no_leaks=True),
]
