"""Faults that the checker cannot see: affine symbols, rare float types and vast empty buffers."""

import random

import pytest
from programs import exposed_constants, loop_symbols, lowering_edges, rare_lowerings
from programs.properties import Line, parse, transform

from xdsl_bufopt import BufoptError

LINES = [
    *rare_lowerings.LINES,
    *exposed_constants.LINES,
    *lowering_edges.LINES,
    *loop_symbols.LINES,
]


def after(spec, text):
    transform(Line(None, spec), module := parse(text))
    module.verify()
    return parse(str(module))


def floats(module):
    constants = (op for op in module.walk() if op.name == "arith.constant")
    return [op.value.value.data for op in constants if str(op.result.type) != "index"]


def reduction(kind, type, bound="2"):
    return f"""func.func @main(%x: {type}, %n: index, %m: memref<4x{type}>) {{
      affine.for %k = 1 to 4 {{
        %r = affine.parallel (%i) = (0) to ({bound}) reduce ("{kind}") -> {type} {{
          affine.yield %x : {type}
        }}
        affine.store %r, %m[%k] : memref<4x{type}>
      }}
      return
    }}"""


@pytest.mark.parametrize("line", [line for line in LINES if not line.excuse], ids=str)
def test_mlir_accepts_the_output(line, mlir_opt):
    texts = [line.seeded(seed) for seed in range(12)]
    outputs = [str(after(line.pipeline, text)) for text in texts]
    read = mlir_opt("\n// -----\n".join(texts + outputs), "--split-input-file")
    assert read.count("@main") == 2 * len(texts)


@pytest.mark.parametrize(
    "kind, type, start",
    [
        ("maximumf", "f8E4M3FN", -448),
        ("minimumf", "f8E4M3FNUZ", 240),
        ("maximumf", "f8E5M2", float("-inf")),
        ("maxnumf", "f4E2M1FN", -6),
        ("minnumf", "f4E2M1FN", 6),
        ("minimumf", "f80", float("inf")),
    ],
)
def test_a_reduction_starts_from_a_neutral_number_of_its_type(kind, type, start):
    assert floats(after("lower-affine", reduction(kind, type))) == [start]


def test_a_softmax_without_infinities_does_not_start_from_nan():
    type = "memref<4xf8E4M3FN>"
    text = f"""func.func @main(%a: {type}, %b: {type}) {{
      linalg.softmax dimension(0) ins(%a : {type}) outs(%b : {type})
      return
    }}"""
    assert floats(after("convert-linalg-to-loops", text)) == [-448, 0]


def test_a_wide_infinity_can_be_read_back():
    text = "func.func @main(%x: f128) -> i1 { %r = math.isinf %x : f128  return %r : i1 }"
    assert floats(after("lower-buffers", text)) == [float("inf")]


@pytest.mark.parametrize("kind, type", [("assign", "i32"), ("maxs", "si32"), ("minu", "ui32")])
def test_a_reduction_without_a_lowering_stays_only_where_it_is_valid(kind, type):
    assert "affine.parallel" in str(after("lower-affine", reduction(kind, type, "symbol(%n)")))
    with pytest.raises(BufoptError, match="its reduction has no lowering"):
        after("lower-affine", reduction(kind, type, "%k"))


@pytest.mark.parametrize(
    "type, is_bounded",
    [
        ("memref<?x4xi32>", True),
        ("memref<?x0xi32>", False),
        ("memref<?x?xi32>", False),
        ("memref<?xi32, strided<[0]>>", False),
    ],
)
def test_only_a_dimension_that_takes_room_is_bounded_by_the_address_space(type, is_bounded):
    text = f"""func.func @main(%m: {type}) -> index {{
      %c0 = arith.constant 0 : index
      %vast = arith.constant {2**50} : index
      %size = memref.dim %m, %c0 : {type}
      %r = arith.minsi %size, %vast : index
      return %r : index
    }}"""
    assert ("arith.select" not in str(after("fold-index-arithmetic", text))) == is_bounded


def test_a_size_that_could_not_stay_an_affine_symbol_is_refused():
    text = """func.func @main(%m: memref<2x3xindex>) {
      affine.for %i = 0 to 2 {
        %size = memref.dim %m, %i : memref<2x3xindex>
        affine.for %j = 0 to %size { affine.store %j, %m[0, 0] : memref<2x3xindex> }
      }
      return
    }"""
    with pytest.raises(BufoptError, match="its dimension may not be one"):
        after("flatten-memref-views", text)


def test_a_copied_result_keeps_the_alignment_of_its_allocations():
    module = after("lower-buffers", rare_lowerings.aligned_part_program(random.Random(0)))
    part = next(op for op in module.ops if op.sym_name.data == "part")
    assert part.get_return_op().operands[0].owner.alignment.value.data == 8192


@pytest.mark.parametrize(
    "spec, computation, number",
    [
        ("fold-index-arithmetic", "arith.ceildivsi %most, %two : index", 2**62),
        ("fold-index-arithmetic", "arith.ceildivui %most, %two : index", 2**62),
        ("bufopt-canonicalize", "arith.addi %most, %two : index", 1 - 2**63),
        ("lower-affine", f"affine.apply affine_map<(d) -> (d * {2**62} * 2)>(%two)", -(2**63)),
    ],
)
def test_a_constant_at_the_end_of_an_index_is_right_and_fits(spec, computation, number):
    text = f"""func.func @main() -> index {{
      %most = arith.constant {2**63 - 1} : index
      %two = arith.constant 2 : index
      %r = {computation}
      return %r : index
    }}"""
    assert f"arith.constant {number} : index" in str(after(spec, text))


def stepping(step):
    return f"""func.func @main(%n: index) {{
      %z = {step}
      scf.parallel (%i) = (%z) to (%n) step (%z) {{ scf.reduce }}
      return
    }}"""


def start_and_step(module):
    loop = next(op for op in module.walk() if op.name == "scf.parallel")
    return [value.owner.value.value.data for value in (*loop.lowerBound, *loop.step)]


def test_only_the_operand_that_mlir_would_refuse_is_replaced():
    text = stepping("affine.apply affine_map<() -> (0)>()")
    assert start_and_step(after("lower-affine", text)) == [0, 1]


def test_a_step_that_was_given_as_a_constant_stays():
    assert start_and_step(after("lower-affine", stepping("arith.constant 0 : index"))) == [0, 0]


def test_a_kernel_stays_if_its_index_has_to_remain_an_affine_symbol():
    text = """func.func @main(%m: memref<8xi32>, %out: memref<4xi32>) {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%out : memref<4xi32>) {
      ^bb0(%old: i32):
        %i = linalg.index 0 : index
        %v = affine.vector_load %m[symbol(%i)] : memref<8xi32>, vector<2xi32>
        %x = vector.extract %v[1] : i32 from vector<2xi32>
        linalg.yield %x : i32
      }
      return
    }"""
    assert str(after("convert-linalg-to-loops", text)) == str(parse(text))


@pytest.mark.parametrize(("flag", "is_lowered"), [("%c", True), ("%d", False)])
def test_arguments_are_compared_only_behind_a_flag_that_rules_them_out(flag, is_lowered):
    type = "memref<4xi32>"
    text = f"""
    func.func @f(%a: {type}, %b: {type}, %c: i1, %d: i1) -> i1 {{
      %new = memref.alloc() : {type}
      %either = arith.select %c, %new, %a : {type}
      %first = memref.extract_aligned_pointer_as_index %either : {type} -> index
      %second = memref.extract_aligned_pointer_as_index %b : {type} -> index
      %same = arith.cmpi eq, %first, %second : index
      %counts = arith.andi {flag}, %same : i1
      return %counts : i1
    }}"""
    if is_lowered:
        assert "extract_aligned_pointer" not in str(after("lower-buffers", text))
    else:
        with pytest.raises(BufoptError, match="only addresses can tell"):
            after("lower-buffers", text)
