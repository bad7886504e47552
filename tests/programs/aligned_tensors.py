"""Tensors whose buffers must have more alignment than bufferization gives by default."""

from programs.properties import Line
from programs.writer import Writer

_TENSOR, _BUFFER = "tensor<64xi32>", "memref<64xi32, strided<[?], offset: ?>>"


def aligned_tensor_program(rng):
    """The checker does not read `llvm.align`, so a load states the same of the tensor's buffer."""
    w, alignment = Writer(rng), rng.choice([128, 1024])
    mark = f"{{llvm.align = {alignment} : i64}}"

    def filled():
        empty = w.let(f"tensor.empty() : {_TENSOR}")
        return w.let(f"linalg.fill ins(%x : i32) outs({empty} : {_TENSOR}) -> {_TENSOR}")

    def constant():
        return w.let(f"arith.constant dense<{rng.randrange(9)}> : {_TENSOR}")

    def updated():
        return w.let(f"tensor.insert %x into {made()}[{w.constant(1)}] : {_TENSOR}")

    def chosen():
        return w.let(f"arith.select %c, {made()}, {filled()} : {_TENSOR}")

    def looped():
        first, old, result = made(), w.fresh(), w.fresh()
        zero, one, two = map(w.constant, range(3))
        head = f"scf.for {w.fresh()} = {zero} to {two} step {one} iter_args({old} = {first})"
        with w.region(f"{result} = {head} -> {_TENSOR}"):
            new = w.let(f"arith.addi {old}, {old} : {_TENSOR}")
            w.emit(f"scf.yield {new} : {_TENSOR}")
        return result

    def made():
        return rng.choice([filled, filled, constant, updated, chosen, looped])()

    def load(tensor):
        buffer = w.let(f"bufferization.to_buffer {tensor} read_only : {_TENSOR} to {_BUFFER}")
        stated = f"{{alignment = {alignment} : i64}}"
        return w.let(f"memref.load {buffer}[{w.constant(0)}] {stated} : {_BUFFER}")

    with w.function(f"private @make(%c: i1, %x: i32, %t: {_TENSOR}) -> ({_TENSOR} {mark})"):
        w.emit(f"return {made() if w.chance(70) else '%t'} : {_TENSOR}")
    with w.function(f"private @first(%t: {_TENSOR} {mark}) -> i32"):
        w.emit(f"return {load('%t')} : i32")
    with w.function("@main(%c: i1, %x: i32) -> i32"):
        tensor = made()
        if w.chance(60):
            tensor = w.let(f"func.call @make(%c, %x, {tensor}) : (i1, i32, {_TENSOR}) -> {_TENSOR}")
        call = f"func.call @first({tensor}) : ({_TENSOR}) -> i32"
        w.emit(f"return {load(tensor) if w.chance(50) else w.let(call)} : i32")
    return w.module()


def aligned_tile_program(rng):
    """A tile whose alignment is stated somewhere, and that is then inserted at an odd offset."""
    w, whole = Writer(rng), "tensor<80xi32>"
    stated = f"{{alignment = {rng.choice([16, 128])} : i64}}"
    lanes = "vector<1xindex>, vector<1xi1>, vector<1xi32>"

    def operands():
        at = w.let("arith.constant dense<0> : vector<1xindex>")
        mask = w.let("arith.constant dense<true> : vector<1xi1>")
        lane = w.let("vector.broadcast %x : i32 to vector<1xi32>")
        return f"[{w.constant(0)}][{at}], {mask}, {lane} {stated} : {_TENSOR}, {lanes}"

    def gather(tensor):
        lane = w.let(f"vector.gather {tensor}{operands()} into vector<1xi32>")
        return w.let(f"vector.extract {lane}[0] : i32 from vector<1xi32>")

    def load(tensor):
        buffer = w.let(f"bufferization.to_buffer {tensor} read_only : {_TENSOR} to {_BUFFER}")
        return w.let(f"memref.load {buffer}[{w.constant(0)}] {stated} : {_BUFFER}")

    def call(tensor):
        return w.let(f"func.call @first({tensor}, %x) : ({_TENSOR}, i32) -> i32")

    with w.function(f"private @first(%t: {_TENSOR}, %x: i32) -> i32"):
        w.emit(f"return {rng.choice([gather, load])('%t')} : i32")
    with w.function(f"@main(%c: i1, %x: i32) -> ({whole}, i32)"):
        old = w.let(f"tensor.splat %x : {whole}")
        empty = w.let(f"tensor.empty() : {_TENSOR}")
        tile = w.let(f"linalg.fill ins(%x : i32) outs({empty} : {_TENSOR}) -> {_TENSOR}")
        if (read := rng.choice([gather, load, call, None])) is None:
            tile = w.let(f"vector.scatter {tile}{operands()} -> {_TENSOR}")
        seen = read(tile) if read else "%x"
        place = f"{old}[{rng.choice([1, 3])}] [64] [1]"
        new = w.let(f"tensor.insert_slice {tile} into {place} : {_TENSOR} into {whole}")
        w.emit(f"return {new}, {seen} : {whole}, i32")
    return w.module()


LINES = [
    Line(
        aligned_tile_program,
        "eliminate-empty-tensors,one-shot-bufferize{bufferize-function-boundaries}",
    ),
    Line(aligned_tile_program, "bufopt", no_leaks=True),
    Line(aligned_tensor_program, "one-shot-bufferize{bufferize-function-boundaries}"),
    Line(aligned_tensor_program, "bufopt", no_leaks=True),
]
