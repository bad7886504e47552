"""Programs in which a caller counts on the alignment of a buffer that a call returns."""

from programs.writer import Writer

TYPE = "memref<64xi32>"


def aligned_result_program(rng):
    w, alignment = Writer(rng), rng.choice([128, 1024, 4096])
    stated = f"{{alignment = {alignment} : i64}}"

    def filled():
        buffer = w.let(f"memref.alloc() {stated} : {TYPE}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {TYPE})")
        return buffer

    def chosen():
        return w.let(
            f"arith.select %c, {filled()}, {rng.choice([filled, lambda: '%m'])()} : {TYPE}"
        )

    def viewed():
        raw = w.let(f"memref.alloc() {stated} : memref<256xi8>")
        view = w.let(f"memref.view {raw}[{w.constant(0)}][] : memref<256xi8> to {TYPE}")
        w.emit(f"linalg.fill ins(%x : i32) outs({view} : {TYPE})")
        return view

    def load(buffer):
        return w.let(f"memref.load {buffer}[{w.constant(0)}] {stated} : {TYPE}")

    with w.function(f"private @make(%c: i1, %x: i32, %m: {TYPE}) -> {TYPE}"):
        w.emit(f"return {rng.choice([filled, chosen, viewed, lambda: '%m'])()} : {TYPE}")
    with w.function(f"private @first(%m: {TYPE}) -> i32"):
        w.emit(f"return {load('%m')} : i32")
    with w.function("@main(%c: i1, %x: i32) -> i32"):
        result = w.let(f"func.call @make(%c, %x, {filled()}) : (i1, i32, {TYPE}) -> {TYPE}")
        if w.chance(35):
            table = w.let(f"memref.alloca() : memref<{TYPE}>")
            w.emit(f"memref.store {result}, {table}[] : memref<{TYPE}>")
            result = w.let(f"memref.load {table}[] : memref<{TYPE}>")
        call = f"func.call @first({result}) : ({TYPE}) -> i32"
        w.emit(f"return {load(result) if w.chance(60) else w.let(call)} : i32")
    return w.module()


def escaped_alignment_program(rng):
    """A buffer comes back from a table, and is then taken to be aligned."""
    w, bytes = Writer(rng), rng.choice([4, 8])
    small, other = f"memref<{bytes}xi8>", f"memref<{bytes + rng.choice([1, 3])}xi8>"
    table = f"memref<1x{small}>"
    with w.function("@main(%x: i8) -> i8"):
        zero, slots = w.constant(0), w.let(f"memref.alloca() : {table}")
        neighbour, kept = w.let(f"memref.alloc() : {other}"), w.let(f"memref.alloc() : {small}")
        w.emit(f"memref.store %x, {neighbour}[{zero}] : {other}")
        w.emit(f"memref.store {kept}, {slots}[{zero}] : {table}")
        back = w.let(f"memref.load {slots}[{zero}] : {table}")
        w.emit(f"memref.store %x, {back}[{zero}] {{alignment = {bytes} : i64}} : {small}")
        w.emit(f"memref.dealloc {kept} : {small}")
        seen = w.let(f"memref.load {neighbour}[{zero}] : {other}")
        w.emit(f"memref.dealloc {neighbour} : {other}")
        w.emit(f"return {seen} : i8")
    return w.module()
