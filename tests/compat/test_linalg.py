"""linalg's ops against MLIR: their syntax, and the loop nests that they stand for."""

from io import StringIO

import pytest
from xdsl.dialects import test
from xdsl.dialects.builtin import ComplexType, IndexType, MemRefType, VectorType, f32
from xdsl.dialects.linalg import ops as linalg
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException

from xdsl_bufopt import dialects
from xdsl_bufopt.compat.linalg import scalars
from xdsl_bufopt.compat.linalg.attributes import ElementwiseKind
from xdsl_bufopt.compat.linalg.table import NAMED
from xdsl_bufopt.interfaces.effects import BufferEffects, own_effects
from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured

UNSIGNED = "{cast = #linalg.type_fn<cast_unsigned>}"


def maps(loops, *results):
    return f"indexing_maps = [{', '.join(f'affine_map<({loops}) -> ({r})>' for r in results)}]"


def case(head, ins, outs, tail="->"):
    """Types are written `??f32` for two dynamic dimensions, `.f32` for rank 0, `f32` if scalar."""

    def function(name, container):
        def spell(type):
            shaped = f"{container}<{type.lstrip('.').replace('?', '?x')}>"
            return shaped if type[0] in "?." else type

        types = [spell(type) for type in (*ins, *outs)]
        names = [f"%a{index}" for index in range(len(types))]
        groups = {"ins": slice(len(ins)), "outs": slice(len(ins), None)}
        operands = " ".join(
            f"{key}({', '.join(names[part])} : {', '.join(types[part])})"
            for key, part in groups.items()
            if names[part]
        )
        results = f"-> ({', '.join(types[len(ins) :])})" if container == "tensor" else ""
        arguments = ", ".join(map(": ".join, zip(names, types, strict=True)))
        op = f"{head} {operands} {results.join(tail.rsplit('->', 1))}"
        return f"func.func @{name}({arguments}) {{\n{op}\nreturn\n}}\n"

    return function


def nest_cases(name, row):
    steps = f"strides = dense<{[2, 3, 5][: row.windows]}> : tensor<{row.windows}xi64>"
    steps += f", dilations = dense<{[7, 11, 13][: row.windows]}> : tensor<{row.windows}xi64>"
    options = [""] + [f"{{{steps}}}"] * ("strides" in row.properties)
    options += [UNSIGNED] * ("cast" in row.properties)
    pairs = [("i8", "i32"), ("i32", "i32")]
    if "unsigned" not in name:
        pairs += [("f32", "f32"), ("f16", "f32"), ("i8", "f32")]
    if name in ("linalg.matmul", "linalg.dot"):
        pairs += [("i1", "i1"), ("complex<f32>", "complex<f32>"), ("f64", "f32"), ("f32", "i8")]
    for option in options:
        for source, target in pairs:
            ins = ["?" * len(dims) + source if dims else "i32" for dims in row.indices[:-1]]
            yield case(f"{name} {option}", ins, [("?" * len(row.indices[-1]) or ".") + target])


def pointwise_cases(head, function):
    types = ["f32"] * ("_unsigned" not in function)
    types += ["i32"] * (function not in (*scalars.UNARY, "powf"))
    types += ["i1"] * (function in ("add", "mul"))
    types += ["complex<f32>"] * (function in ("add", "sub", "mul", "div"))
    for type in types:
        ins = ["i1", type, type] if function == "select" else [type] * scalars.arity(function)
        yield case(head, [f"??{element}" for element in ins], [f"??{type}"])


def structured_cases():
    for name, row in NAMED.items():
        function = name.removeprefix("linalg.")
        if row.loops and function != "fill_rng_2d":
            yield from nest_cases(name, row)
        elif function in (*ElementwiseKind, "max", "min"):
            yield from pointwise_cases(name, function)
    for kind in ElementwiseKind:
        head = f"linalg.elementwise kind=#linalg.elementwise_kind<{kind.value}>"
        yield from pointwise_cases(head, kind.value)
    head = f"linalg.elementwise kind=#linalg.elementwise_kind<exp> {maps('i, j', 'j', 'i, j')}"
    yield case(head, ["?f32"], ["??f32"])
    transposed = maps("i, j, k", "k, i", "j, k", "i, j")
    yield case(f"linalg.matmul {transposed} {UNSIGNED}", ["??i8"] * 2, ["??i32"])
    yield case(f"linalg.contract {transposed} {UNSIGNED}", ["??i8"] * 2, ["??i32"])
    yield case(f"linalg.contract {maps('k, i', 'i, k', 'k', 'i')}", ["??f32", "?f32"], ["?f32"])
    shared = maps("b, i, j, k", "i, k", "b, j, k", "b, i, j")
    yield case(f"linalg.batch_matmul {shared}", ["??f32", "???f32"], ["???f32"])
    yield case("linalg.add {tag}", ["f32", "?f32"], ["?f32"])
    yield case("linalg.fill_rng_2d", ["f64", "f64", "i32"], ["??f32"])
    for type in ("f32", "index", "complex<f32>"):
        yield case("linalg.fill", [type], [f"??{type}"])
        yield case("linalg.copy", [f".{type}"], [f".{type}"])
        yield case(
            "linalg.transpose", [f"???{type}"], [f"???{type}"], "permutation = [1, 2, 0] {t}"
        )
        yield case("linalg.broadcast", [f"?{type}"], [f"???{type}"], "dimensions = [0, 2] {t}")
    yield case("linalg.copy", ["?index"], ["?i32"])
    yield case(f"linalg.copy {UNSIGNED}", ["?f32"], ["?i8"])
    yield case("linalg.map { arith.subf }", ["?f32"] * 2, ["?f32"], "{tag}")
    yield case("linalg.reduce { arith.subf }", ["??f32"], ["?f32"], "dimensions = [0] {tag}")
    body = "(%o: index) { %i = linalg.index 0 : index linalg.yield %i : index }"
    yield case("linalg.map", [], ["?index"], body)
    arguments, end = "(%x: f32, %y: i8, %p: i8, %q: f32)", "linalg.yield %y, %x : i8, f32"
    ins, outs = ["??f32", "??i8"], ["?i8", "?f32"]
    yield case("linalg.reduce", ins, outs, f"dimensions = [1] {arguments} {{ {end} }}")
    loops = f'{maps("i, j", "", "i, j", "i", "i")}, iterator_types = ["parallel", "reduction"]'
    tail = f"{{ ^bb0{arguments}: {end} }} ->"
    yield case(f"linalg.generic {{{loops}, tag}}", ["f32", "??i8"], outs, tail)


def program(container):
    return "".join(make(f"f{n}", container) for n, make in enumerate(structured_cases()))


UNSTRUCTURED = """
func.func @g(%a: tensor<7x8xf32>, %b: tensor<4x?x?x2xf32>, %m: memref<4xf32>, %x: f32, %n: index) {
  %0 = linalg.pack %a padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
    inner_tiles = [%n, 2] into %b {tag} : tensor<7x8xf32> -> tensor<4x?x?x2xf32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%n, 2]
    into %a : tensor<4x?x?x2xf32> -> tensor<7x8xf32>
  %2 = linalg.softmax {tag} dimension(1) ins(%1 : tensor<7x8xf32>) outs(%a : tensor<7x8xf32>)
    -> tensor<7x8xf32>
  linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  return
}
"""


def printed(module, generic=False):
    stream = StringIO()
    Printer(stream, print_generic_format=generic).print_op(module)
    return stream.getvalue()


def first_ops(module):
    return [function.body.block.first_op for function in module.ops]


def loop_nest(op, commute):
    trait = op.get_trait(Structured)
    numbers = {argument: n for n, argument in enumerate(trait.body_arguments(op))}
    steps = []
    for step in op.regions[0].block.ops:
        operands = [numbers[operand] for operand in step.operands]
        if commute and step.name.partition(".")[2] in ("addf", "addi", "ori", "add"):
            operands.sort()
        steps.append(
            (
                step.name,
                operands,
                step.result_types,
                step.properties.get("value"),
                step.properties.get("dim"),
            )
        )
        numbers.update({result: len(numbers) for result in step.results})
    return list(trait.indexing_maps(op)), list(trait.parallel_dims(op)), trait.inits(op), steps


def test_each_op_is_the_loop_nest_that_mlir_makes_of_it(parse, mlir_opt):
    text = program("memref")
    ours = first_ops(parse(text))
    theirs = parse(mlir_opt(text, "--linalg-generalize-named-ops", "--mlir-print-op-generic"))
    assert {op.name for op in ours} >= set(NAMED)
    compared = set()
    for op, function in zip(ours, theirs.ops, strict=True):
        # MLIR folds or hoists the constants in two bodies, which the next test covers.
        if op.name == "linalg.fill_rng_2d":
            continue
        generic = function.body.block.last_op.prev_op
        commute = op.name in NAMED and NAMED[op.name].formula is scalars.multiply_add_commuted
        if generic is function.body.block.first_op:
            assert loop_nest(op, commute) == loop_nest(generic, commute), str(op)
            compared.add(op.name)
    assert compared >= set(NAMED) - {"linalg.fill_rng_2d", "linalg.reciprocal"}


def test_bodies_are_those_that_mlir_builds(parse, mlir_opt):
    text = program("tensor")
    theirs = first_ops(parse(mlir_opt(text, "--mlir-print-op-generic")))
    for op, expected in zip(first_ops(parse(text)), theirs, strict=True):
        commute = op.name in NAMED and NAMED[op.name].formula is scalars.multiply_add_commuted
        assert loop_nest(op, commute) == loop_nest(expected, commute), str(op)


@pytest.mark.parametrize("container", ["tensor", "memref"])
def test_mlir_reads_back_the_same_program(parse, mlir_opt, container):
    text = program(container) + UNSTRUCTURED
    expected = mlir_opt(text)
    for source in (text, mlir_opt(text, "--mlir-print-op-generic")):
        module = parse(source)
        assert mlir_opt(printed(module)) == expected
        assert mlir_opt(printed(module, generic=True)) == expected


def test_an_op_on_tensors_can_be_rebuilt_on_buffers(parse):
    on_buffers = parse(program("memref"))
    expected = printed(on_buffers)
    for op, old in zip(first_ops(parse(program("tensor"))), first_ops(on_buffers), strict=True):
        new = type(op).create(
            operands=old.operands,
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(0)],
        )
        old.parent.insert_op_before(new, old)
        old.parent.erase_op(old)
    on_buffers.verify()
    assert printed(on_buffers) == expected


def test_every_op_states_its_effects_and_destinations():
    for op in dialects.load("linalg").operations:
        assert op.has_trait(BufferEffects), op.name
        assert op.has_trait(DestinationStyle) == (op not in (linalg.IndexOp, linalg.YieldOp))


@pytest.mark.parametrize("element", [f32, IndexType(), ComplexType(f32), VectorType(f32, [4])])
def test_fill_and_copy_overwrite_buffers_of_any_element(element):
    buffer = MemRefType(element, [2])
    value, source, target = test.TestOp(result_types=[element, buffer, buffer]).results
    for op in (linalg.FillOp([value], [target]), linalg.CopyOp([source], [target])):
        op.verify()
        assert [e.kind.name for e in own_effects(op) if e.value is target] == ["WRITE"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (case("linalg.dot", ["?f32"], [".f32"]), "takes 2 operand"),
        (case("linalg.dot", ["??f32", "?f32"], [".f32"]), "of rank 2"),
        (case("linalg.dot", ["?f32", "?f32"], [".f32"], ""), "one result for each tensor"),
        (case("linalg.tanh", ["?i32"], ["?i32"]), "'tanh' is not defined on i32"),
        (case("linalg.copy", ["?bf16"], ["?f16"]), "cannot convert bf16 to f16"),
        (case("linalg.contract", ["?f32", "?f32"], [".f32"]), "needs 'indexing_maps'"),
        (case("linalg.elementwise", ["?f32"], ["?f32"]), "needs a 'kind'"),
        (case("linalg.transpose", ["??f32"], ["??f32"], "permutation = [0, 2]"), "not a perm"),
        (case("linalg.softmax dimension(1)", ["?f32"], ["?f32"], ""), "within the rank"),
        (
            case(
                "linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<2xi64>}",
                ["???f32"] * 2,
                ["???f32"],
            ),
            "expected 1 value",
        ),
    ],
)
def test_an_invalid_op_is_refused_with_the_cause(parse, function, message):
    with pytest.raises((ParseError, VerifyException)) as error:
        parse(function("f", "tensor"))
    assert message in "".join([str(error.value), *getattr(error.value, "__notes__", ())])
