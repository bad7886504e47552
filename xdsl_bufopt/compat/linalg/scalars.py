"""Builds the scalar bodies that named ops leave out of their custom form."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    f64,
    i1,
    i32,
    i64,
)
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

_UNARY: dict[str, Callable[[SSAValue], Operation]] = {
    "exp": math.ExpOp,
    "log": math.LogOp,
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "floor": math.FloorOp,
    "negf": arith.NegfOp,
    "round": math.RoundOp,
    "sqrt": math.SqrtOp,
    "rsqrt": math.RsqrtOp,
    "tanh": math.TanhOp,
    "erf": math.ErfOp,
}
UNARY = (*_UNARY, "reciprocal", "square")

_Binary = Callable[[SSAValue, SSAValue], Operation]
_ON_FLOATS: dict[str, _Binary] = {
    "add": arith.AddfOp,
    "sub": arith.SubfOp,
    "mul": arith.MulfOp,
    "div": arith.DivfOp,
    "max_signed": arith.MaximumfOp,
    "min_signed": arith.MinimumfOp,
    "max_unsigned": arith.MaximumfOp,
    "min_unsigned": arith.MinimumfOp,
    "powf": math.PowFOp,
}
_ON_INTEGERS: dict[str, _Binary] = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "div": arith.DivSIOp,
    "div_unsigned": arith.DivUIOp,
    "max_signed": arith.MaxSIOp,
    "min_signed": arith.MinSIOp,
    "max_unsigned": arith.MaxUIOp,
    "min_unsigned": arith.MinUIOp,
}
_ON_BOOLEANS: dict[str, _Binary] = {**_ON_INTEGERS, "add": arith.OrIOp, "mul": arith.AndIOp}
_ON_COMPLEX = {"add": "AddOp", "sub": "SubOp", "mul": "MulOp", "div": "DivOp"}


def element_type(type: Attribute) -> Attribute:
    """The type that an operand has in the body. A vector counts as a scalar."""
    if isinstance(type, TensorType | MemRefType):
        shaped: Any = type
        return shaped.element_type
    return type


def arity(function: str) -> int:
    return 1 if function in UNARY else 3 if function == "select" else 2


def _binary_op(function: str, type: Attribute) -> _Binary | None:
    if isinstance(type, AnyFloat):
        return _ON_FLOATS.get(function)
    if isinstance(type, IntegerType | IndexType):
        return (_ON_BOOLEANS if type == i1 else _ON_INTEGERS).get(function)
    if isinstance(type, ComplexType) and function in _ON_COMPLEX:
        return getattr(import_module("xdsl.dialects.complex"), _ON_COMPLEX[function])
    return None


def cast_op(source: Attribute, target: Attribute, unsigned: bool) -> type[Operation] | None:
    if isa(target, IntegerType):
        if isinstance(source, AnyFloat):
            return arith.FPToUIOp if unsigned else arith.FPToSIOp
        if isinstance(source, IndexType):
            return arith.IndexCastOp
        if isa(source, IntegerType) and source.bitwidth != target.bitwidth:
            extend = arith.ExtUIOp if unsigned else arith.ExtSIOp
            return extend if source.bitwidth < target.bitwidth else arith.TruncIOp
    if isinstance(target, AnyFloat):
        if isinstance(source, IntegerType):
            return arith.UIToFPOp if unsigned else arith.SIToFPOp
        if isinstance(source, AnyFloat) and source.bitwidth != target.bitwidth:
            return arith.ExtFOp if source.bitwidth < target.bitwidth else arith.TruncFOp
    return None


class Body:
    """A body under construction. Raises `VerifyException` where the types allow none."""

    def __init__(self, operands: Sequence[SSAValue], unsigned: bool = False) -> None:
        self.block = Block(arg_types=[element_type(operand.type) for operand in operands])
        self.inputs = self.block.args[:-1]
        self.output = self.block.args[-1]
        self.unsigned = unsigned

    def emit(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def cast(self, value: SSAValue, target: Attribute) -> SSAValue:
        if value.type == target:
            return value
        if (op := cast_op(value.type, target, self.unsigned)) is None:
            raise VerifyException(f"cannot convert {value.type} to {target}")
        return self.emit(op.create(operands=[value], result_types=[target]))

    def promoted(self, index: int) -> SSAValue:
        """The input with this index, converted to the type of the output."""
        return self.cast(self.inputs[index], self.output.type)

    def apply(self, function: str, *values: SSAValue) -> SSAValue:
        """Applies a function named as in `#linalg.elementwise_kind`."""
        if function == "select":
            return self.emit(arith.SelectOp(*values))
        if function in UNARY:
            return self._unary(function, *values)
        left, right = values
        if (op := _binary_op(function, left.type)) is None:
            raise VerifyException(f"'{function}' is not defined on {left.type}")
        return self.emit(op(left, right))

    def _unary(self, function: str, value: SSAValue) -> SSAValue:
        if not isinstance(type := value.type, AnyFloat):
            raise VerifyException(f"'{function}' is not defined on {type}")
        if function == "square":
            return self.apply("mul", value, value)
        if function == "reciprocal":
            return self.apply("div", self.emit(arith.ConstantOp(FloatAttr(1.0, type))), value)
        return self.emit(_UNARY[function](value))


Formula = Callable[[Body], SSAValue]
"""Fills a body and returns the value to yield."""


def pointwise(function: str) -> Formula:
    return lambda body: body.apply(function, *body.inputs)


def pooling(function: str) -> Formula:
    def formula(body: Body) -> SSAValue:
        body.unsigned = function.endswith("_unsigned")
        return body.apply(function, body.output, body.promoted(0))

    return formula


def _product(body: Body) -> SSAValue:
    return body.apply("mul", body.promoted(0), body.promoted(1))


def multiply_add(body: Body) -> SSAValue:
    return body.apply("add", body.output, _product(body))


def signed_multiply_add(body: Body) -> SSAValue:
    """MLIR 22's `linalg.batch_reduce_matmul` has a `cast` property and ignores it."""
    body.unsigned = False
    return multiply_add(body)


def multiply_add_commuted(body: Body) -> SSAValue:
    """The operand order of xDSL's own ops, which shows in the output of xDSL's passes."""
    return body.apply("add", _product(body), body.output)


def quantized_multiply_add(body: Body) -> SSAValue:
    left = body.apply("sub", body.promoted(0), body.promoted(2))
    right = body.apply("sub", body.promoted(1), body.promoted(3))
    return body.apply("add", body.output, body.apply("mul", left, right))


def uniform_random(body: Body) -> SSAValue:
    """Two steps of a linear congruential generator, scaled to lie between two bounds."""
    low, high, seed = body.inputs

    def integer(value: int, type: Attribute) -> SSAValue:
        return body.cast(body.emit(arith.ConstantOp(IntegerAttr(value, i64))), type)

    def step(index: SSAValue, state: SSAValue) -> SSAValue:
        scaled = body.apply("mul", body.apply("add", index, state), integer(1103515245, i32))
        return body.apply("add", scaled, integer(12345, i32))

    offset = integer(2**31 - 1, f64)
    column = body.cast(body.emit(IndexOp(1)), i32)
    row = body.cast(body.emit(IndexOp(0)), i32)
    drawn = body.apply("add", offset, body.cast(step(column, step(row, seed)), f64))
    width = body.apply("sub", high, low)
    scale = body.apply("mul", width, body.emit(arith.ConstantOp(FloatAttr(2.3283064e-10, f64))))
    return body.cast(body.apply("add", body.apply("mul", drawn, scale), low), body.output.type)
