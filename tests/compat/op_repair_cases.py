"""
For each repair of one of xDSL's ops, an input and a piece of the right output. Imports nothing of
the package.

As a script, it prints the repairs whose case plain xDSL gets right.
"""

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser

M, T, V = "memref<4xf32>", "tensor<4xf32>", "vector<4xf32>"
ANY_M, ANY_T = "memref<*xf32>", "tensor<*xf32>"
INTS, SQUARE, GRID = "tensor<4xi32>", "tensor<4x4xf32>", "vector<2x4xf32>"
TYPES = {
    **{"c": "i1", "i": "index", "n": "i32", "f": "f32", "m": M, "t": T, "v": V},
    **{"any_m": ANY_M, "any_t": ANY_T, "ints": INTS, "square": SQUARE, "grid": GRID},
    **{"flags": "tensor<4xi1>", "one": "tensor<f32>", "shape": "tensor<1xindex>"},
    **{"some": "tensor<?xf32>", "rows": "memref<2x4xf32>", "tag": "memref<1xi32>"},
    **{"vectors": f"memref<4x{V}>", "indices": "memref<4xindex>", "mask": "vector<2x4xi1>"},
    "lane": "vector<1xi1>",
}
SAME = "affine_map<(d) -> (d)>"


def inside(body, expected=None):
    """By default the output must have the name of the first op."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in TYPES.items())
    name = next(word for word in body.replace('"', " ").replace("(", " ").split() if "." in word)
    return f"func.func @f({arguments}) {{\n{body}\nfunc.return\n}}", expected or name


CASES = {
    "affine.if syntax": inside("affine.if affine_set<(d) : (d >= 0)>(%i) {}"),
    "affine.parallel syntax": inside("affine.parallel (%k) = (0) to (4) {}"),
    "affine symbols": inside(f"%r = affine.load %m[symbol(%i)] : {M}", "symbol(%i)"),
    "arith on tensors": inside(f"%r = arith.sitofp %ints : {INTS} to {T}"),
    "arith.cmpf on tensors": inside(
        f"%r = arith.cmpf olt, %t, %t : {T}\n%u = arith.andi %r, %flags : tensor<4xi1>"
    ),
    "arith.divsi exact": inside("%r = arith.divsi %n, %n exact : i32", "exact"),
    "arith.extsi on tensors": inside(f"%r = arith.extsi %ints : {INTS} to tensor<4xi64>"),
    "arith.select by element": inside(f"%r = arith.select %flags, %t, %t : tensor<4xi1>, {T}"),
    "arith.trunci flags": inside("%r = arith.trunci %n overflow<nsw> : i32 to i8", "nsw"),
    "bufferization.alloc_tensor space": inside(
        '%r = "bufferization.alloc_tensor"() <{memory_space = 3, '
        f"operandSegmentSizes = array<i32: 0, 0, 0>}}> : () -> {T}",
        "memory_space = 3",
    ),
    "bufferization.clone to another layout": inside(
        f"%r = bufferization.clone %m : {M} to memref<4xf32, strided<[?], offset: ?>>"
    ),
    "bufferization.materialize_in_destination on a buffer": inside(
        "bufferization.materialize_in_destination %some in writable %m : "
        f"(tensor<?xf32>, {M}) -> ()"
    ),
    "bufferization.to_buffer attributes": inside(
        f"%r = bufferization.to_buffer %t {{mark}} : {T} to {M}", "mark"
    ),
    "cf.cond_br weights": inside("cf.cond_br %c weights([1, 9]), ^a, ^a\n^a:", "weights"),
    "func.func declaration": (f"func.func private @f({M} {{my.mark}})", "my.mark"),
    "func.func no_inline": (
        '"func.func"() <{function_type = () -> (), sym_name = "f", no_inline, '
        'sym_visibility = "private"}> ({}) : () -> ()',
        "no_inline",
    ),
    "linalg.generic results": inside(
        f"%r:2 = linalg.generic {{indexing_maps = [{SAME}, {SAME}], "
        f'iterator_types = ["parallel"]}} outs(%t, %t : {T}, {T}) {{\n'
        f"^bb0(%a: f32, %b: f32):\nlinalg.yield %b, %a : f32, f32\n}} -> ({T}, {T})"
    ),
    "linalg.matmul maps": inside(
        "%r = linalg.matmul indexing_maps = [affine_map<(a, b, c) -> (c, a)>, "
        "affine_map<(a, b, c) -> (c, b)>, affine_map<(a, b, c) -> (a, b)>] "
        f"ins(%square, %square : {SQUARE}, {SQUARE}) outs(%square : {SQUARE}) -> {SQUARE}",
        "(d2, d0)",
    ),
    "linalg.reduce short form": inside(
        f"%r = linalg.reduce {{ arith.addf }} ins(%t : {T}) outs(%one : tensor<f32>) "
        "dimensions = [0]"
    ),
    "math on unranked tensors": inside(f"%r = math.exp %any_t : {ANY_T}"),
    "memref.alloc attributes": inside(f"%r = memref.alloc() {{Size}} : {M}", "{Size}"),
    "memref.atomic_rmw syntax": inside(
        f"%r = memref.atomic_rmw addf %f, %m[%i] : (f32, {M}) -> f32"
    ),
    "memref.cast syntax": inside(f"%r = memref.cast %m : {M} to {ANY_M}"),
    "memref.copy syntax": inside(f"memref.copy %m, %m : {M} to {M}"),
    "memref.copy unranked": inside(f'"memref.copy"(%any_m, %any_m) : ({ANY_M}, {ANY_M}) -> ()'),
    "memref.dim attributes": inside(f"%r = memref.dim {{mark}} %m, %i : {M}", "mark"),
    "memref.dma_start stride": inside(
        f"memref.dma_start %m[%i], %m[%i], %i, %tag[%i], %i, %i : {M}, {M}, memref<1xi32>"
    ),
    "memref.global syntax": (f'memref.global "private" constant @g : {M} = dense<1.0>', "constant"),
    "memref.load alignment": inside(
        f'%r = "memref.load"(%m, %i) <{{alignment = 16}}> : ({M}, index) -> f32', "alignment"
    ),
    "memref.rank syntax": inside(f"%r = memref.rank %any_m : {ANY_M}"),
    "memref.reinterpret_cast unranked": inside(
        f"%r = memref.reinterpret_cast %any_m to offset: [0], sizes: [4], strides: [1] : "
        f"{ANY_M} to {M}"
    ),
    "scf.execute_region no_inline": inside("scf.execute_region no_inline {scf.yield}", "no_inline"),
    "scf.for unsigned": inside("scf.for unsigned %k = %i to %i step %i {}", "unsigned"),
    "scf.if implicit yield": inside('scf.if %c {"my.op"() : () -> ()}'),
    "scf.index_switch implicit yield": inside("scf.index_switch %i {mark}\ndefault {}", "mark"),
    "scf.parallel syntax": inside("scf.parallel (%k) = (%i) to (%i) step (%i) {}"),
    "scf.while attributes": inside(
        "scf.while : () -> () {scf.condition(%c)} do {scf.yield} attributes {mark}", "mark"
    ),
    "tensor.empty attributes": inside(f"%r = tensor.empty() {{mark}} : {T}", "mark"),
    "tensor.expand_shape of rank 0": inside(
        "%r = tensor.expand_shape %one [] output_shape [1] : tensor<f32> into tensor<1xf32>"
    ),
    "tensor.pad to a static size": inside(
        "%r = tensor.pad %some low[0] high[%i] {\n^bb0(%k: index):\ntensor.yield %f : f32\n} : "
        f"tensor<?xf32> to {T}"
    ),
    "tensor.reshape unranked": inside(
        f"%r = tensor.reshape %any_t(%shape) : ({ANY_T}, tensor<1xindex>) -> {T}"
    ),
    "vector.create_mask of rank 0": inside("%r = vector.create_mask %i : vector<i1>"),
    "vector.extract of one element": inside(f"%r = vector.extract %v[0] : vector<1xf32> from {V}"),
    "vector.load of vectors": inside(f"%r = vector.load %vectors[%i] : memref<4x{V}>, {V}"),
    "vector.maskedload of rank 2": inside(
        "%r = vector.maskedload %rows[%i, %i], %mask, %grid : "
        f"memref<2x4xf32>, vector<2x4xi1>, {GRID} into {GRID}"
    ),
    "vector.print of text": inside('vector.print str "text"', "text"),
    "vector.transfer_read mask": inside(
        "%r = vector.transfer_read %m[%i], %f, %lane {in_bounds = [true], "
        f"permutation_map = affine_map<(a) -> (0)>}} : {M}, {V}"
    ),
    "vector.transfer_read of indices": inside(
        "%r = vector.transfer_read %indices[%i], %i : memref<4xindex>, vector<4xi64>"
    ),
    "vector.transfer_write attributes": inside(
        f"vector.transfer_write %v, %m[%i] {{mark}} : {V}, {M}", "mark"
    ),
}


def round_trip(ctx, text):
    module = Parser(ctx, text).parse_module()
    module.verify()
    return str(module)


def plain_xdsl_is_right(text, expected):
    ctx = Context(allow_unregistered=True)
    for name, dialect in get_all_dialects().items():
        ctx.register_dialect(name, dialect)
    try:
        return expected in round_trip(ctx, text)
    except Exception:
        return False


if __name__ == "__main__":
    assert plain_xdsl_is_right(*inside("%r = arith.addf %f, %f : f32"))
    print([repair for repair, case in CASES.items() if plain_xdsl_is_right(*case)])
