"""Transposes and fills that are valid only as they stand: what a cast hides, or an idle input."""

from programs.properties import Line
from programs.transposes import Transposes
from programs.writer import Value, commas, typed

_SAME = ["d0", "d1"]


def _program(rng, compute):
    w = Transposes(rng)
    with w.function("HEAD"):
        results = compute(w)
        w.emit(f"return {typed(results)}")
    types = commas(result.type for result in results)
    return w.module().replace("HEAD", f"@main({commas(w.parameters)}) -> ({types})")


def hidden_size_program(rng):
    """A cast hides the sizes of a transpose from a reader that runs only if they suit it."""

    def compute(w):
        shape, wanted = ([rng.randint(2, 3) for _ in range(2)] for _ in range(2))
        turned = w.transposed(w.parameter(shape))
        hidden = w.tensor(f"tensor.cast {turned} : {turned.type} to @", turned.shape, [True] * 2)

        def sliced():
            sizes = [rng.randint(1, n) for n in wanted]
            offsets = [n - size for n, size in zip(wanted, sizes)]
            given = [w.constant(n) if w.chance(25) else n for n in sizes]
            where = f"[{commas(offsets)}] [{commas(given)}] [1, 1]"
            text = f"tensor.extract_slice {hidden}{where} : {hidden.type} to @"
            return w.tensor(text, sizes, [not isinstance(n, int) for n in given])

        def window():
            image = w.parameter([n + 1 for n in wanted])
            return w.into("conv_2d", [image, hidden], w.filled([2, 2]))

        def diagonal():
            return w.generic([hidden], w.empty(wanted[:1], [True]), [["d0", "d0"], ["d0"]], 1)

        otherwise, result = w.parameter([2]), w.fresh()
        reader = rng.choice([sliced, window, diagonal])
        if reader is diagonal:
            wanted[1] = wanted[0]
        suits = w.constant(1, "i1")
        for dim, n in enumerate(wanted):
            size = w.let(f"tensor.dim {hidden}, {w.constant(dim)} : {hidden.type}")
            is_equal = w.let(f"arith.cmpi eq, {size}, {w.constant(n)} : index")
            suits = w.let(f"arith.andi {suits}, {is_equal} : i1")
        with w.region(f"{result} = scf.if {suits} -> {otherwise.type}"):
            w.emit(f"scf.yield {typed([w.extracted(reader())])}")
        with w.region("else"):
            w.emit(f"scf.yield {typed([otherwise])}")
        return [otherwise._replace(name=result)]

    return _program(rng, compute)


def cancelled_loop_program(rng):
    """The stride of a slice cancels one of two loops in a subscript, which only MLIR notices."""

    def compute(w):
        rows, period = rng.randint(2, 3), rng.randint(2, 3)
        maps = [[f"d0 + (d1 mod {period}) * {rows}"], _SAME]
        source, out = w.parameter([rows * period]), w.empty([rows, 2 * period])
        spread = w.generic([source], out, maps, 2, passes=True)
        where = f"[0, {rng.choice([0, 0, 1])}] [{rows}, 2] [1, {rng.choice([1, period, period])}]"
        part = w.tensor(f"tensor.extract_slice {spread}{where} : {spread.type} to @", [rows, 2])
        return [w.pointwise(part)]

    return _program(rng, compute)


def idle_input_program(rng):
    """A broadcast has an input that it ignores, and that is freed before it is used."""

    def compute(w):
        shape = [rng.randint(2, 3) for _ in range(2)]
        type = f"memref<{shape[0]}x{shape[1]}xi32>"
        buffer = w.let(f"memref.alloc() : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        idle = w.tensor(f"bufferization.to_tensor {buffer} restrict : {type} to @", shape)
        source = Value("i32", "%x")
        spread = w.generic([source, idle], w.empty(shape), [[], _SAME, _SAME], 2, passes=True)
        w.emit(f"memref.dealloc {buffer} : {type}")
        return [rng.choice([w.updated, w.accumulated])(spread) for _ in range(2)]

    return _program(rng, compute)


LINES = [
    Line(hidden_size_program, "fold-transposes-and-broadcasts"),
    Line(hidden_size_program, "bufopt{minimize-peak}", no_leaks=True),
    Line(cancelled_loop_program, "fold-transposes-and-broadcasts"),
    Line(idle_input_program, "remake-fills-and-broadcasts"),
]
