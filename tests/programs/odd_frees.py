"""Programs with a free that would be a fault, were it not for what guards it."""

from programs.borders import HEAD, Borders, memref
from programs.writer import FATAL


def unreached_free_program(rng):
    """A buffer on the stack has a free that never runs."""
    w, type = Borders(rng), memref(rng.randrange(1, 4))

    def use_and_free():
        buffer = w.let(f"memref.{rng.choice(['alloca', 'alloca', 'alloc'])}() : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        w.emit(f"memref.copy {buffer}, %m : {type} to {type}")
        with w.region(f"scf.if {w.let('arith.cmpi ne, %y, %y : i32')}"):
            w.emit(f"memref.dealloc {buffer} : {type}")

    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        if w.chance(60):
            with w.region(f"scf.for %i = {w.constant(0)} to {w.constant(2)} step {w.constant(1)}"):
                use_and_free()
        else:
            use_and_free()
        w.finish([])
    return w.module()


def asserted_free_program(rng):
    """An assertion stops the runs in which the buffer is on the stack, or has been freed."""
    w, type = Borders(rng), memref(rng.randrange(1, 4))
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        is_fatal = w.let(f"arith.cmpi eq, %x, {w.constant(FATAL, 'i32')} : i32")
        holds = w.let(f"arith.xori {is_fatal}, {w.constant(1, 'i1')} : i1")
        freed = heap = w.let(f"memref.alloc() : {type}")
        if w.chance(50):
            stack = w.let(f"memref.alloca() : {type}")
            freed = w.let(f"arith.select {holds}, {heap}, {stack} : {type}")
        else:
            with w.region(f"scf.if {is_fatal}"):
                w.emit(
                    f"memref.dealloc {w.let(f'arith.select %c, {heap}, {heap} : {type}')} : {type}"
                )
        w.emit(f'cf.assert {holds}, "guard"')
        w.emit(f"memref.dealloc {freed} : {type}")
        w.finish([])
    return w.module()
