"""The arith, math, index, cf, ub and tensor dialects."""

from io import StringIO

import pytest
from folders import FILECHECK
from xdsl.context import Context
from xdsl.dialects import arith, test
from xdsl.dialects.builtin import IndexType, TensorType, f32, i1, i32
from xdsl.ir import Dialect
from xdsl.printer import Printer
from xdsl.transforms.canonicalize import CanonicalizePass
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination
from xdsl.utils.exceptions import ParseError, VerifyException

from xdsl_bufopt import dialects, register
from xdsl_bufopt.compat import arith as more_arith
from xdsl_bufopt.compat import index, math, tensor
from xdsl_bufopt.interfaces.buffers import Elementwise
from xdsl_bufopt.interfaces.constants import integer_of

PROGRAMS = FILECHECK / "compat"
ARGUMENTS = """%n: index, %i: i32, %x: f32, %v: vector<4xi32>, %c: vector<2xi1>,
               %t: tensor<4xf32>, %at: tensor<2x1xindex>"""


def printed(module, generic=False):
    text = StringIO()
    Printer(text, print_generic_format=generic).print_op(module)
    return text.getvalue()


def function(body):
    return f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"


@pytest.fixture
def simplified(parse):
    def run(body):
        module, ctx = parse(function(body)), register(Context())
        for simplify in (CanonicalizePass(), CommonSubexpressionElimination()):
            simplify.apply(ctx, module)
        module.verify()
        return printed(module)

    return run


@pytest.mark.parametrize("name", ["arith", "cf", "index", "math", "tensor"])
def test_mlir_sees_the_same_program(parse, mlir_opt, name):
    expected = mlir_opt((PROGRAMS / name / "ops.mlir").read_text())
    for text in (expected, mlir_opt(expected, "--mlir-print-op-generic")):
        module = parse(text)
        assert mlir_opt(printed(module)) == expected
        assert mlir_opt(printed(module, generic=True)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arith.cmpi less, %i, %i : i32", "unknown predicate 'less'"),
        ('"arith.cmpi"(%i, %i) <{predicate = 10}> : (i32, i32) -> i1', "unknown predicate 10"),
        ('"arith.truncf"(%x) <{roundingmode = 5 : i32}> : (f32) -> f16', "unknown rounding mode"),
        ("arith.select %c, %v, %v : vector<2xi1>, vector<4xi32>", "same shape"),
        ("arith.extsi %v : vector<4xi32> to tensor<4xi64>", "same shape"),
        ("arith.trunci %v : vector<4xi32> to vector<4xi64>", "must be smaller"),
        ("arith.index_castui %i : i32 to i64", "cast incompatible"),
        ('"math.isnan"(%t) : (tensor<4xf32>) -> i1', "expected the result type"),
        ("index.casts %n : index to index", "exactly one"),
        ("tensor.bitcast %t : tensor<4xf32> to tensor<4xi8>", "same width"),
        ("tensor.generate { tensor.yield %x : f32 } : tensor<?xf32>", "each dynamic size"),
        ("tensor.generate { tensor.yield %x : f32 } : tensor<2xf32>", "each dimension"),
        ("tensor.generate { tensor.yield %i : i32 } : tensor<f32>", "must yield one f32"),
        (
            "tensor.gather %t[%at] gather_dims([0])"
            " : (tensor<4xf32>, tensor<2x1xindex>) -> tensor<3xf32>",
            "not the type of these slices",
        ),
    ],
)
def test_refuses(parse, text, message):
    with pytest.raises((ParseError, VerifyException), match=message):
        parse(function(f"%r = {text}"))


def test_only_a_scalar_comparison_with_itself_folds(simplified):
    text = simplified("""%a = arith.cmpi eq, %v, %v : vector<4xi32>
                         %b = arith.cmpi eq, %i, %i : i32
                         "test.op"(%a, %b) : (vector<4xi1>, i1) -> ()""")
    assert "arith.cmpi eq, %v, %v" in text
    assert "%b = arith.constant true" in text


def test_index_constants_fold_through_arith(simplified):
    text = simplified("""%a = index.constant 2
                         %b = arith.muli %a, %a : index
                         "test.op"(%b) : (index) -> ()""")
    assert "%b = arith.constant 4 : index" in text


def test_ops_that_differ_in_a_flag_stay_apart(simplified):
    text = simplified("""%a = arith.truncf %x upward : f32 to f16
                         %b = arith.truncf %x downward : f32 to f16
                         "test.op"(%a, %b) : (f16, f16) -> ()""")
    assert text.count("arith.truncf") == 2


def test_parallel_insertion_is_not_dead(simplified):
    text = simplified("""
        %r = scf.forall (%k) in (1) shared_outs(%o = %t) -> (tensor<4xf32>) {
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %t into %o[%k] [4] [1] : tensor<4xf32> into tensor<4xf32>
          }
        }
        "test.op"(%r) : (tensor<4xf32>) -> ()""")
    assert "tensor.parallel_insert_slice" in text


def test_everything_but_a_constant_is_elementwise():
    ops = [op for name in ("arith", "math") for op in dialects.load(name).operations]
    assert [op for op in ops if not op.has_trait(Elementwise)] == [arith.ConstantOp]


def test_constructors_build_valid_ops():
    floats, mask = TensorType(f32, [4]), TensorType(i1, [4])
    types = [floats, IndexType(), TensorType(i32, [4, 1])]
    t, n, at = test.TestOp(result_types=types).results
    for op, expected in (
        (arith.CmpfOp(t, t, "olt"), [mask]),
        (more_arith.RemfOp(t, t), [floats]),
        (more_arith.IndexCastUIOp(n, i32), [i32]),
        (math.IsNaNOp(t), [mask]),
        (math.SincosOp(t), [floats, floats]),
        (math.ClampFOp(t, t, t), [floats]),
        (index.AddOp(n, n), [IndexType()]),
        (index.CmpOp(n, n, "slt"), [i1]),
        (tensor.RankOp(t), [IndexType()]),
        (tensor.GatherOp(t, at, [0], floats), [floats]),
        (tensor.ScatterOp(t, t, at, [0]), [floats]),
        (tensor.ParallelInsertSliceOp(t, t, [n], [4], [1]), []),
    ):
        op.verify()
        assert list(op.result_types) == expected
    assert integer_of(index.ConstantOp(7).result) == 7


def test_own_index_dialect_keeps_its_name():
    own, ctx = Dialect("index"), Context()
    ctx.load_dialect(own)
    assert register(ctx).get_dialect("index") is own
    assert ctx.get_optional_op("index.add") is None
