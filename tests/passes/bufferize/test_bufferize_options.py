"""The options of `one-shot-bufferize`, its hooks, and what it refuses."""

import pytest
from xdsl.context import Context
from xdsl.dialects import memref, test

from xdsl_bufopt import BufoptError, OneShotBufferizePass, check_program

UPDATE = """
func.func @update(%t: tensor<4xf32>, %i: index, %x: f32) -> tensor<4xf32> {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %new : tensor<4xf32>
}"""
FRESH = """
func.func @fresh(%t: tensor<?xf32>, %n: index, %x: f32) -> (tensor<?xf32>, tensor<2xf32>) {
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %new = tensor.insert_slice %table into %empty[0] [2] [1] : tensor<2xf32> into tensor<?xf32>
  return %new, %table : tensor<?xf32>, tensor<2xf32>
}"""
UNKNOWN = """
func.func @opaque(%t: tensor<4xf32>, %i: index, %x: f32) -> tensor<4xf32> {
  %made = "mine.op"(%t) : (tensor<4xf32>) -> tensor<4xf32>
  %new = tensor.insert %x into %made[%i] : tensor<4xf32>
  return %new : tensor<4xf32>
}"""
DECLARED = """
func.func private @outside(tensor<4xf32> {ATTRIBUTES})
func.func @caller(%t: tensor<4xf32>) -> tensor<4xf32> {
  call @outside(%t) : (tensor<4xf32>) -> ()
  return %t : tensor<4xf32>
}"""
STRIDED = "memref<4xf32, strided<[?], offset: ?>>"


def run(module, **options):
    options.setdefault("bufferize_function_boundaries", True)
    OneShotBufferizePass(**options).apply(Context(), module)
    module.verify()
    return str(module)


@pytest.fixture
def bufferized(parse):
    return lambda text, **options: run(parse(text, allow_unregistered=True), **options)


@pytest.mark.parametrize(
    ("layout", "argument", "result"),
    [
        ("infer-layout-map", STRIDED, "memref<4xf32>"),
        ("identity-layout-map", "memref<4xf32>", "memref<4xf32>"),
        ("fully-dynamic-layout-map", STRIDED, STRIDED),
    ],
)
def test_signatures(bufferized, layout, argument, result):
    output = bufferized(UPDATE, copy_before_write=True, function_boundary_type_conversion=layout)
    assert f"@update(%t: {argument}, %i: index, %x: f32) -> {result} {{" in output


def test_without_function_boundaries_arguments_are_not_written(bufferized):
    output = bufferized(UPDATE, bufferize_function_boundaries=False)
    assert "@update(%t: tensor<4xf32>" in output and "memref.copy" in output


@pytest.mark.parametrize(
    ("layout", "type"),
    [("identity-layout-map", "memref<4xf32>"), ("fully-dynamic-layout-map", STRIDED)],
)
def test_unknown_ops_stay_and_their_results_are_not_written(bufferized, layout, type):
    output = bufferized(UNKNOWN, allow_unknown_ops=True, unknown_type_conversion=layout)
    assert f"to_buffer %made read_only : tensor<4xf32> to {type}\n" in output
    assert "bufferization.to_tensor %t" in output and "memref.copy" in output


def test_dialect_filter(bufferized):
    output = bufferized(FRESH, dialect_filter=("tensor",))
    assert "arith.constant dense" in output and "@fresh(%t: tensor" in output
    assert " tensor." not in output


def test_no_analysis_func_filter(bufferized):
    both = UPDATE + UPDATE.replace("@update", "@other")
    first, second = bufferized(both, no_analysis_func_filter=("other",)).split("@other")
    assert "memref.copy" not in first and "memref.copy" in second


def test_copy_before_write_frees_the_original(bufferized):
    text = """func.func @f() {
      %own = bufferization.alloc_tensor() : tensor<4xf32>
      bufferization.dealloc_tensor %own : tensor<4xf32>
      return
    }"""
    assert "memref.dealloc %own" in (output := bufferized(text, copy_before_write=True))
    assert output.count("memref.alloc") == 1 and "%own = memref.alloc" in output


@pytest.mark.parametrize(
    ("access", "copies"), [(None, 1), ("read-write", 1), ("read", 0), ("write", 0), ("none", 0)]
)
def test_access_of_declarations(bufferized, access, copies):
    attributes = f'bufferization.access = "{access}"' if access else ""
    output = bufferized(DECLARED.replace("ATTRIBUTES", attributes))
    assert output.count("memref.copy") == copies
    assert output.count("memref.alloc") == (access not in ("read", "none"))


def test_result_of_a_declaration_is_not_written(bufferized):
    text = UNKNOWN.replace('"mine.op"', "call @outside")
    text += 'func.func private @outside(tensor<4xf32> {bufferization.access = "read"})'
    assert bufferized(text + " -> tensor<4xf32>").count("memref.copy") == 1


@pytest.mark.parametrize(("alignment", "count"), [(0, 0), (128, 2)])
def test_alignment(bufferized, alignment, count):
    output = bufferized(FRESH, buffer_alignment=alignment)
    assert output.count("alignment") == output.count(f"alignment = {alignment}") == count


@pytest.mark.parametrize(("space", "spelled"), [("L1", '"L1"'), (3, "3 : i64")])
def test_default_memory_space(bufferized, space, spelled):
    output = bufferized(FRESH, default_memory_space=space)
    assert output.count("memref<") == output.count(f", {spelled}>") > 0


def test_memory_space_from_encoding(bufferized):
    text = (UPDATE + FRESH).replace("xf32>", "xf32, 1 : i64>")
    output = bufferized(text, use_encoding_for_memory_space=True, copy_before_write=True)
    types = [piece.partition("\n")[0] for piece in output.split("memref<")[1:]]
    assert types and all(", 1 : i64>" in type for type in types)


def test_memory_space_that_can_be_inferred(bufferized):
    made = "bufferization.alloc_tensor() {memory_space = 2 : i64} : tensor<4xf32>"
    text = UNKNOWN.replace('"mine.op"(%t) : (tensor<4xf32>) -> tensor<4xf32>', made)
    assert "-> memref<4xf32, 2 : i64> {" in bufferized(text, must_infer_memory_space=True)


def test_hooks(bufferized):
    alignments = []

    def allocate(builder, type, sizes, alignment):
        alignments.append(alignment)
        return builder.insert(
            memref.AllocaOp.build(operands=[sizes, []], result_types=[type])
        ).memref

    def copy(builder, source, destination):
        builder.insert(test.TestOp([source, destination]))

    output = bufferized(FRESH, allocate=allocate, copy=copy)
    assert alignments == [64] and '"test.op"(%table, ' in output
    assert "memref.alloca" in output and "memref.alloc(" not in output
    assert "memref.copy" not in output


def test_function_used_as_a_value_keeps_its_type():
    text = UPDATE.replace("func @update", "func private @update")
    text += """func.func @main(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
      %i = arith.constant 1 : index
      %f = func.constant @update : (tensor<4xf32>, index, f32) -> tensor<4xf32>
      %new = func.call_indirect %f(%t, %i, %x) : (tensor<4xf32>, index, f32) -> tensor<4xf32>
      return %new, %t : tensor<4xf32>, tensor<4xf32>
    }"""
    pipeline = "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops}"
    assert check_program(text, pipeline=pipeline).status == "same"


def of_no_rank(op):
    return f"""func.func @any(%t: tensor<*xf32>) {{
      %new = {op}
      return
    }}"""


REFUSED = {
    "unknown": (UNKNOWN, {}, "mine.op in @opaque: .* Bufferizable trait, or .*allow-unknown-ops"),
    "bitcast": (
        of_no_rank("tensor.bitcast %t : tensor<*xf32> to tensor<*xi32>"),
        {},
        "tensor.bitcast in @any: its tensor has no rank",
    ),
    "elementwise": (of_no_rank("math.absf %t : tensor<*xf32>"), {}, "math.absf in @any: .*no rank"),
    "poison": (of_no_rank("ub.poison : tensor<*xf32>"), {}, "ub.poison in @any: .*no rank"),
    "space": (FRESH, {"must_infer_memory_space": True}, "cannot infer the memory space of %table"),
    "access": (
        DECLARED.replace("ATTRIBUTES", 'bufferization.access = "often"'),
        {},
        "argument 0 of @outside .* must be one of",
    ),
    "layout": (
        DECLARED.replace("ATTRIBUTES", "bufferization.buffer_layout = 3"),
        {},
        "argument 0 of @outside must be a layout",
    ),
    "destination": (
        """func.func @kept(%a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
          %new = bufferization.materialize_in_destination %a in %b
            : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
          return %new, %b : tensor<4xf32>, tensor<4xf32>
        }""",
        {},
        "materialize_in_destination in @kept: it must write in place",
    ),
}


@pytest.mark.parametrize(("text", "options", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal_changes_nothing(parse, text, options, message):
    module = parse(UPDATE + text + UPDATE.replace("@update", "@last"), allow_unregistered=True)
    before = str(module)
    with pytest.raises(BufoptError, match=message):
        run(module, **options)
    assert str(module) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"buffer_alignment": 24}, "power of 2"),
        ({"buffer_alignment": -8}, "power of 2"),
        ({"print_conflicts": True}, "needs test-analysis-only"),
        ({"unknown_type_conversion": "infer-layout-map"}, "cannot be infer-layout-map"),
        ({"copy_before_write": True, "test_analysis_only": True}, "excludes"),
        ({"must_infer_memory_space": True, "use_encoding_for_memory_space": True}, "excludes"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(BufoptError, match=message):
        OneShotBufferizePass(**options)
