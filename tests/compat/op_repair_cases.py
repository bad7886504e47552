"""
For each patch to xDSL's ops, inputs with a piece of the right output. Imports nothing of the
package.

As a script, it prints the patches of which plain xDSL gets a case right.
"""

from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser
from xdsl.passes import PassPipeline
from xdsl.transforms import get_all_passes

M, T, V = "memref<4xf32>", "tensor<4xf32>", "vector<4xf32>"
ANY_M, ANY_T = "memref<*xf32>", "tensor<*xf32>"
INTS, SQUARE, GRID = "tensor<4xi32>", "tensor<4x4xf32>", "vector<2x4xf32>"
TYPES = {
    **{"c": "i1", "i": "index", "n": "i32", "f": "f32", "m": M, "t": T, "v": V},
    **{"any_m": ANY_M, "any_t": ANY_T, "ints": INTS, "square": SQUARE, "grid": GRID},
    **{"flags": "tensor<4xi1>", "one": "tensor<f32>", "shape": "tensor<1xindex>"},
    **{"some": "tensor<?xf32>", "rows": "memref<2x4xf32>", "tag": "memref<1xi32>"},
    **{"vectors": f"memref<4x{V}>", "indices": "memref<4xindex>", "mask": "vector<2x4xi1>"},
    **{"lane": "vector<1xi1>", "bytes": "memref<16xi8>"},
}
SAME = "affine_map<(d) -> (d)>"


class Case(NamedTuple):
    text: str
    expected: str
    passes: str = ""


def narrowed(result, type):
    steps = f"%x = arith.trunci %n : i32 to {type}\n%y = arith.extui %x : {type} to i32"
    body = f"{steps}\nscf.yield %y : i32"
    return f"{result} = scf.if %c -> (i32) {{\n{body}\n}} else {{scf.yield %n : i32}}\n"


def inside(body, expected=None, beside="", passes=""):
    """By default the output must have the name of the first op."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in TYPES.items())
    name = next(word for word in body.replace('"', " ").replace("(", " ").split() if "." in word)
    text = f"func.func @f({arguments}) {{\n{body}\nfunc.return\n}}\n{beside}"
    return Case(text, expected or name, passes)


CASES = {
    "map_attributes": [inside(f"%r = affine.apply {SAME}(%i) {{mark}}", "mark")],
    "subscripts": [inside(f"%r = affine.load %m[symbol(%i)] : {M}", "symbol(%i)")],
    "affine_if": [inside("affine.if affine_set<(d) : (d >= 0)>(%i) {}")],
    "affine_parallel": [inside("affine.parallel (%k) = (0) to (4) {}")],
    "unranked_arithmetic": [inside(f"%r = arith.addf %any_t, %any_t : {ANY_T}")],
    "exact_flags": [inside("%r = arith.divsi %n, %n exact : i32", "exact")],
    "shaped_casts": [
        inside(f"%r = arith.sitofp %ints : {INTS} to {T}"),
        inside(f"%r = arith.extsi %ints : {INTS} to tensor<4xi64>"),
    ],
    "cast_flags": [inside("%r = arith.trunci %n overflow<nsw> : i32 to i8", "nsw")],
    "shaped_comparisons": [
        inside(f"%r = arith.cmpf olt, %t, %t : {T}\n%u = arith.andi %r, %flags : tensor<4xi1>")
    ],
    "shaped_conditions": [inside(f"%r = arith.select %flags, %t, %t : tensor<4xi1>, {T}")],
    "tensor_memory_space": [
        inside(
            '%r = "bufferization.alloc_tensor"() <{memory_space = 3, '
            f"operandSegmentSizes = array<i32: 0, 0, 0>}}> : () -> {T}",
            "memory_space = 3",
        )
    ],
    "conversion_types": [
        inside(f"%r = bufferization.clone %m : {M} to memref<4xf32, strided<[?], offset: ?>>"),
        inside(
            "bufferization.materialize_in_destination %some in writable %m : "
            f"(tensor<?xf32>, {M}) -> ()"
        ),
    ],
    "to_buffer_attributes": [
        inside(f"%r = bufferization.to_buffer %t {{mark}} : {T} to {M}", "mark")
    ],
    "global_attributes": [Case(f"ml_program.global public mutable @g : {T} {{mark}}", "mark")],
    "constant_load_symbol": [
        inside(
            f'%r = "ml_program.global_load_const"() <{{global = @g}}> : () -> {T}',
            "global_load_const @g",
            f"ml_program.global private @g(dense<1.0> : {T}) : {T}",
        )
    ],
    "branch_weights": [inside("cf.cond_br %c weights([1, 9]), ^a, ^a\n^a:", "weights")],
    "implied_segments": [
        inside(
            '"gpu.dealloc"(%m) : (memref<4xf32>) -> ()',
            "gpu.dealloc",
        )
    ],
    "signed_integer_switch": [
        inside(
            "%s = builtin.unrealized_conversion_cast %n : i32 to si32\n"
            "cf.switch %s : si32, [default: ^a]\n^a:",
            "cf.switch",
        )
    ],
    "function_attributes": [
        Case(f"func.func private @f({M} {{my.mark}})", "my.mark"),
        Case(
            '"func.func"() <{function_type = () -> (), sym_name = "f", no_inline, '
            'sym_visibility = "private"}> ({}) : () -> ()',
            "no_inline",
        ),
    ],
    "call_attributes": [
        inside(
            '"func.call"() <{callee = @g, no_inline}> : () -> ()',
            "no_inline",
            "func.func private @g()",
        )
    ],
    "generic_results": [
        inside(
            f"%r:2 = linalg.generic {{indexing_maps = [{SAME}, {SAME}], "
            f'iterator_types = ["parallel"]}} outs(%t, %t : {T}, {T}) {{\n'
            f"^bb0(%a: f32, %b: f32):\nlinalg.yield %b, %a : f32, f32\n}} -> ({T}, {T})"
        )
    ],
    "named_ops": [
        inside(
            "%r = linalg.matmul indexing_maps = [affine_map<(a, b, c) -> (c, a)>, "
            "affine_map<(a, b, c) -> (c, b)>, affine_map<(a, b, c) -> (a, b)>] "
            f"ins(%square, %square : {SQUARE}, {SQUARE}) outs(%square : {SQUARE}) -> {SQUARE}",
            "(d2, d0)",
        )
    ],
    "transpose_and_broadcast": [
        inside(
            f"%r = linalg.transpose ins(%t : {T}) outs(%t : {T}) permutation = [0] {{mark}}", "mark"
        )
    ],
    "several_reductions": [
        inside(
            f"%r = linalg.reduce {{ arith.addf }} ins(%t : {T}) outs(%one : tensor<f32>) "
            "dimensions = [0]"
        )
    ],
    "unranked_math": [inside(f"%r = math.exp %any_t : {ANY_T}")],
    "dma_operands": [
        inside(f"memref.dma_start %m[%i], %m[%i], %i, %tag[%i], %i, %i : {M}, {M}, memref<1xi32>")
    ],
    "custom_forms": [
        inside(f"%r = memref.cast %m : {M} to {ANY_M}"),
        inside(f"memref.copy %m, %m : {M} to {M}"),
        inside(f"%r = memref.rank %any_m : {ANY_M}"),
    ],
    "dim_attributes": [inside(f"%r = memref.dim {{mark}} %m, %i : {M}", "mark")],
    "alloc_attributes": [inside(f"%r = memref.alloc() {{Size}} : {M}", "{Size}")],
    "atomic_rmw_form": [inside(f"%r = memref.atomic_rmw addf %f, %m[%i] : (f32, {M}) -> f32")],
    "global_form": [Case(f'memref.global "private" constant @g : {M} = dense<1.0>', "constant")],
    "access_alignment": [
        inside(
            f'%r = "memref.load"(%m, %i) <{{alignment = 16}}> : ({M}, index) -> f32', "alignment"
        )
    ],
    "unranked_buffers": [
        inside(f'"memref.copy"(%any_m, %any_m) : ({ANY_M}, {ANY_M}) -> ()'),
        inside(
            f"%r = memref.reinterpret_cast %any_m to offset: [0], sizes: [4], strides: [1] : "
            f"{ANY_M} to {M}"
        ),
    ],
    "reinterpreted_sizes": [
        inside(
            "%r = memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [1] : "
            f"{M} to memref<?xf32>"
        )
    ],
    "view_layouts": [
        inside(f"%r = memref.view %bytes[%i][] : memref<16xi8> to memref<4xf32, {SAME}>")
    ],
    "unsigned_property": [
        inside(
            '"scf.for"(%i, %i, %i) <{unsignedCmp}> ({^bb0(%k: index): scf.yield}) : '
            "(index, index, index) -> ()"
        )
    ],
    "if_form": [inside('scf.if %c {"my.op"() : () -> ()}')],
    "index_switch_form": [inside("scf.index_switch %i {mark}\ndefault {}", "mark")],
    "for_form": [inside("scf.for unsigned %k = %i to %i step %i {}", "unsigned")],
    "while_form": [
        inside("scf.while : () -> () {scf.condition(%c)} do {scf.yield} attributes {mark}", "mark")
    ],
    "parallel_form": [inside("scf.parallel (%k) = (%i) to (%i) step (%i) {}")],
    "execute_region_form": [inside("scf.execute_region no_inline {scf.yield}", "no_inline")],
    "region_equivalence": [
        inside(
            narrowed("%a", "i8") + narrowed("%b", "i16") + '"my.use"(%a, %b) : (i32, i32) -> ()',
            "i16",
            passes="cse",
        )
    ],
    "unregistered_ops_stay": [
        inside(
            "%low = arith.constant 0 : index\n"
            'scf.for %k = %low to %i step %i {"my.first"() : () -> ()}',
            '{\n      "my.first"',
            passes="canonicalize",
        )
    ],
    "signed_patterns": [
        inside(
            "%low = arith.constant 0 : i8\n%high = arith.constant -1 : i8\n"
            'scf.for unsigned %k = %low to %high step %high : i8 {"my.op"() : () -> ()}',
            "my.op",
            passes="canonicalize",
        )
    ],
    "tensor_attributes": [inside(f"%r = tensor.empty() {{mark}} : {T}", "mark")],
    "unranked_reshape": [
        inside(f"%r = tensor.reshape %any_t(%shape) : ({ANY_T}, tensor<1xindex>) -> {T}")
    ],
    "rank_zero_expansion": [
        inside("%r = tensor.expand_shape %one [] output_shape [1] : tensor<f32> into tensor<1xf32>")
    ],
    "static_padded_sizes": [
        inside(
            "%r = tensor.pad %some low[0] high[%i] {\n^bb0(%k: index):\ntensor.yield %f : f32\n} : "
            f"tensor<?xf32> to {T}"
        )
    ],
    "rank_zero_masks": [inside("%r = vector.create_mask %i : vector<i1>")],
    "loads_and_stores": [
        inside(f"%r = vector.load %vectors[%i] : memref<4x{V}>, {V}"),
        inside(
            "%r = vector.maskedload %rows[%i, %i], %mask, %grid : "
            f"memref<2x4xf32>, vector<2x4xi1>, {GRID} into {GRID}"
        ),
    ],
    "printed_text": [inside('vector.print str "text"', "text")],
    "combining_kinds": [inside(f"%r = vector.reduction #vector.kind<add>, %v : {V} into f32")],
    "one_element_extracts": [inside(f"%r = vector.extract %v[0] : vector<1xf32> from {V}")],
    "transfer_masks": [
        inside(
            "%r = vector.transfer_read %m[%i], %f, %lane {in_bounds = [true], "
            f"permutation_map = affine_map<(a) -> (0)>}} : {M}, {V}"
        )
    ],
    "transfer_elements": [
        inside("%r = vector.transfer_read %indices[%i], %i : memref<4xindex>, vector<4xi64>")
    ],
    "transfer_attributes": [
        inside(f"vector.transfer_write %v, %m[%i] {{mark}} : {V}, {M}", "mark")
    ],
}


def round_trip(ctx, case):
    module = Parser(ctx, case.text).parse_module()
    module.verify()
    PassPipeline.parse_spec(get_all_passes(), case.passes).apply(ctx, module)
    return str(module)


def plain_xdsl_is_right(case):
    ctx = Context(allow_unregistered=True)
    for name, dialect in get_all_dialects().items():
        ctx.register_dialect(name, dialect)
    try:
        return case.expected in round_trip(ctx, case)
    except Exception:
        return False


if __name__ == "__main__":
    assert plain_xdsl_is_right(inside("%r = arith.addf %f, %f : f32"))
    assert plain_xdsl_is_right(inside('"my.op"() : () -> ()', passes="cse,canonicalize"))
    print([repair for repair, cases in CASES.items() if any(map(plain_xdsl_is_right, cases))])
