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
        call = f"func.call @first({result}) : ({TYPE}) -> i32"
        w.emit(f"return {load(result) if w.chance(60) else w.let(call)} : i32")
    return w.module()
