"""Programs in which a pass turns a value into a constant that MLIR's verifier may refuse."""

from programs.properties import Line
from programs.writer import Writer

_TILED = "tensor<?x?xi32>"


def _hidden(w, number, way):
    """An index that one kind of pass finds to be `number`."""
    known = w.constant(number)
    if way == "arithmetic":
        return w.let(f"arith.subi {w.constant(number + 2)}, {w.constant(2)} : index")
    if way == "map":
        return w.let(f"affine.apply affine_map<() -> ({number})>()")
    if way == "region":
        return w.let(f"scf.execute_region -> index {{ scf.yield {known} : index }}")
    if way == "kept region":
        return w.let(f"scf.execute_region -> index no_inline {{ scf.yield {known} : index }}")
    if way == "tensor":
        empty = w.let(f"tensor.empty({known}) : tensor<?xi32>")
        return w.let(f"tensor.dim {empty}, {w.constant(0)} : tensor<?xi32>")
    buffer = w.let(f"memref.alloca() : memref<{number}xi32>")
    return w.let(f"memref.dim {buffer}, {w.constant(0)} : memref<{number}xi32>")


def _guard(w, holds):
    return w.let(f"func.call @hide({w.constant(int(holds), 'i1')}) : (i1) -> i1")


def _writer(rng):
    w = Writer(rng)
    with w.function("private @hide(%ok: i1) -> i1"):
        w.emit("return %ok : i1")
    return w


def exposed_step_program(rng, way):
    """A parallel loop runs only if its step is positive."""
    w, number = _writer(rng), rng.randrange(-2 if way == "arithmetic" else 0, 3)
    with w.function("@main(%x: i32, %m: memref<4xi32>)"):
        start, stop, step = w.constant(0), w.constant(4), _hidden(w, number, way)
        with w.region(f"scf.if {_guard(w, number > 0)}"):
            with w.region(f"scf.parallel (%i) = ({start}) to ({stop}) step ({step})"):
                w.emit("memref.store %x, %m[%i] : memref<4xi32>")
                w.emit("scf.reduce")
        w.emit("return")
    return w.module()


def exposed_tile_program(rng, way):
    """A tensor is packed and unpacked only if the tiles fit it."""
    w, number, plain = _writer(rng), rng.randrange(5), "tensor<4xi32>"
    padding = rng.choice(["", "padding_value(%x : i32)"])
    fits = number > 0 and (bool(padding) or 4 % number == 0)
    with w.function(f"@main(%x: i32, %t: {plain}) -> {plain}"):
        tile, count = _hidden(w, number, way), w.constant(-(-4 // (number or 1)))
        tiling = f"inner_dims_pos = [0] inner_tiles = [{tile}] into"
        w.emit(f"%r = scf.if {_guard(w, fits)} -> {plain} {{")
        w.emit(f"%empty = tensor.empty({count}, {tile}) : {_TILED}")
        w.emit(f"%packed = linalg.pack %t {padding} {tiling} %empty : {plain} -> {_TILED}")
        w.emit(f"%back = linalg.unpack %packed {tiling} %t : {_TILED} -> {plain}")
        w.emit(f"scf.yield %back : {plain} }} else {{ scf.yield %t : {plain} }}")
        w.emit(f"return %r : {plain}")
    return w.module()


LINES = [
    Line(generator, pipeline, options={"way": way})
    for generator, way, pipeline in [
        (exposed_step_program, "arithmetic", "bufopt-canonicalize"),
        (exposed_step_program, "arithmetic", "fold-index-arithmetic"),
        (exposed_step_program, "map", "lower-affine"),
        (exposed_step_program, "region", "lower-execute-region"),
        (exposed_step_program, "region", "execute-region-forwarding-eliminator"),
        (exposed_step_program, "region", "canonicalize-execute-region"),
        (exposed_step_program, "kept region", "canonicalize-execute-region"),
        (exposed_step_program, "buffer", "flatten-memref-views"),
        (exposed_step_program, "tensor", "one-shot-bufferize"),
        (exposed_step_program, "tensor", "bufopt"),
        (exposed_tile_program, "arithmetic", "bufopt-canonicalize"),
        (exposed_tile_program, "arithmetic", "fold-index-arithmetic"),
        (exposed_tile_program, "map", "lower-affine"),
        (exposed_tile_program, "region", "canonicalize-execute-region"),
    ]
]
