"""Builds loops, accesses and index arithmetic. Only constants are folded here."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import isfinite, isinf, isnan

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import AnyFloat, FloatAttr, f64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.walk import ops_in
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.integers import INDEX_WIDTH, wrap
from xdsl_bufopt.interfaces.slices import Index, shape_of
from xdsl_bufopt.rewriting.buffer_ops import BufferOps

Values = Sequence[SSAValue]
Range = tuple[Index, Index, Index]
"""The lower bound, the upper bound and the step."""


def wrapped(number: int) -> int:
    return wrap(number, INDEX_WIDTH)


class Emitter(BufferOps):
    def __init__(self) -> None:
        super().__init__()
        for name in ("arith", "memref", "scf"):
            dialects.load(name)

    def before(self, op: Operation) -> None:
        self.point = InsertPoint.before(op)

    def value(self, op: Operation) -> SSAValue:
        return self.insert(op).results[0]

    def replace(self, op: Operation, results: Iterable[Index] = ()) -> None:
        Rewriter.replace_op(op, [], [self.index(result) for result in results])

    def float_constant(self, number: float, type: AnyFloat) -> SSAValue:
        """In a type without infinities, its furthest number stands for one."""
        if type.bitwidth > 64 and not isfinite(number):
            # Only the bits can spell it, and xDSL has none for such a type.
            return self.value(arith.ExtFOp(self.float_constant(number, f64), type))
        if isinf(number) and type.bitwidth <= 8:
            every = type.iter_unpack(bytes(range(1 << type.bitwidth)))
            number = (max if number > 0 else min)(x for x in every if not isnan(x))
        return self.value(arith.ConstantOp(FloatAttr(number, type)))

    def binary(self, kind: Callable[[SSAValue, SSAValue], Operation], a: Index, b: Index) -> Index:
        return self.value(kind(self.index(a), self.index(b)))

    def add(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return wrapped(a + b)
        return b if a == 0 else a if b == 0 else self.binary(arith.AddiOp, a, b)

    def sub(self, a: Index, b: Index) -> Index:
        return self.add(a, -b) if isinstance(b, int) else self.binary(arith.SubiOp, a, b)

    def mul(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return wrapped(a * b)
        if a == 0 or b == 0:
            return 0
        return b if a == 1 else a if b == 1 else self.binary(arith.MuliOp, a, b)

    def product(self, factors: Iterable[Index]) -> Index:
        return reduce(self.mul, factors, 1)

    def dot(self, indices: Iterable[Index], strides: Iterable[Index], start: Index = 0) -> Index:
        return reduce(self.add, map(self.mul, indices, strides), start)

    def div(self, a: Index, b: Index) -> Index:
        """For a dividend that is not negative and a positive divisor."""
        if isinstance(a, int) and isinstance(b, int) and b > 0:
            return a // b
        return a if b == 1 else self.binary(arith.DivSIOp, a, b)

    def floor_div(self, a: Index, b: Index) -> Index:
        """For a positive divisor."""
        if (known := integer_of(b)) is not None and known > 0:
            return a // known if isinstance(a, int) else self.binary(arith.FloorDivSIOp, a, b)
        quotient = self.binary(arith.DivSIOp, a, b)
        rest = self.sub(a, self.mul(quotient, b))
        return self.add(quotient, self._sign(rest, b))

    def ceil_div(self, a: Index, b: Index) -> Index:
        """For a positive divisor. Adding `b - 1` to the dividend could wrap."""
        if (known := integer_of(b)) is not None and known > 0:
            return -(-a // known) if isinstance(a, int) else self.binary(arith.CeilDivSIOp, a, b)
        quotient = self.binary(arith.DivSIOp, a, b)
        return self.sub(quotient, self._sign(self.sub(self.mul(quotient, b), a), b))

    def _sign(self, a: Index, limit: Index) -> Index:
        """-1 if `a` is negative, and else 0. Its magnitude must be less than `limit`."""
        # Both are halved, `a` away from zero, so that their difference cannot wrap.
        half, most = self.sub(a, self.binary(arith.DivSIOp, a, 2)), self.div(limit, 2)
        return self.binary(arith.DivSIOp, self.sub(half, most), self.add(most, 1))

    def compare(self, predicate: str, a: Index, b: Index) -> SSAValue:
        return self.value(arith.CmpiOp(self.index(a), self.index(b), predicate))

    def select(self, condition: SSAValue, a: Index, b: Index) -> Index:
        return a if a == b else self.value(arith.SelectOp(condition, self.index(a), self.index(b)))

    def row_major(self, sizes: Sequence[Index], innermost: Index = 1) -> list[Index]:
        strides = [innermost]
        for size in reversed(sizes[1:]):
            strides.append(self.mul(strides[-1], size))
        return strides[::-1] if sizes else []

    def delinearize(
        self, position: Index, sizes: Sequence[Index], *, signed: bool = False
    ) -> list[Index]:
        """The row-major indices of a position. The first size is not needed."""
        indices: list[Index] = []
        for size in reversed(sizes[1:]):
            # No access to an empty buffer runs.
            size = 1 if size == 0 else size
            quotient = (self.floor_div if signed else self.div)(position, size)
            indices.append(self.sub(position, self.mul(quotient, size)))
            position = quotient
        return [position, *reversed(indices)] if sizes else []

    def apply(self, map: AffineMap, operands: Sequence[Index]) -> list[Index]:
        dims, symbols = operands[: map.num_dims], operands[map.num_dims :]
        return [self._evaluate(result, dims, symbols) for result in map.results]

    def _evaluate(self, expr: AffineExpr, dims: Sequence[Index], symbols: Sequence[Index]) -> Index:
        if isinstance(expr, AffineConstantExpr):
            return expr.value
        if isinstance(expr, AffineDimExpr | AffineSymExpr):
            return (dims if isinstance(expr, AffineDimExpr) else symbols)[expr.position]
        assert isinstance(expr, AffineBinaryOpExpr)
        a, b = self._evaluate(expr.lhs, dims, symbols), self._evaluate(expr.rhs, dims, symbols)
        match expr.kind:
            case AffineBinaryOpKind.Add:
                return self.add(a, b)
            case AffineBinaryOpKind.Mul:
                return self.mul(a, b)
            case AffineBinaryOpKind.FloorDiv:
                return self.floor_div(a, b)
            case AffineBinaryOpKind.CeilDiv:
                return self.ceil_div(a, b)
            case AffineBinaryOpKind.Mod:
                return self.sub(a, self.mul(self.floor_div(a, b), b))

    def sizes(self, buffer: SSAValue) -> list[Index]:
        return [self.size(buffer, dim) for dim in range(len(shape_of(buffer)))]

    def load(self, buffer: SSAValue, indices: Iterable[Index]) -> SSAValue:
        return self.value(memref.LoadOp.get(buffer, [self.index(n) for n in indices]))

    def store(self, value: SSAValue, buffer: SSAValue, indices: Iterable[Index]) -> None:
        self.insert(memref.StoreOp.get(value, buffer, [self.index(n) for n in indices]))

    def loops(
        self,
        ranges: Sequence[Range],
        body: Callable[[Values, Values], Values | None],
        inits: Values = (),
    ) -> Values:
        """A loop nest. `body` gets the counters and the carried values, and gives the next ones."""
        bounds = [[self.index(bound) for bound in each] for each in ranges]
        counters: list[SSAValue] = []
        nest: list[tuple[Operation, InsertPoint]] = []
        for lower, upper, step in bounds:
            block = Block(arg_types=[lower.type, *(value.type for value in inits)])
            nest.append((self.insert(scf.ForOp(lower, upper, step, inits, block)), self.point))
            self.point, inits = InsertPoint.at_end(block), block.args[1:]
            counters.append(block.args[0])
        results = body(counters, inits) or ()
        for loop, outside in reversed(nest):
            self.insert(scf.YieldOp(*results))
            self.point, results = outside, loop.results
        return results

    def each_index(self, sizes: Sequence[Index], body: Callable[[Values], None]) -> None:
        self.loops([(0, size, 1) for size in sizes], lambda indices, _: body(indices))

    def branch(
        self, condition: SSAValue, types: Sequence[Attribute], *arms: Callable[[], Values]
    ) -> Values:
        outside, regions = self.point, [Region(Block()) for _ in arms]
        for region, arm in zip(regions, arms):
            self.point = InsertPoint.at_end(region.block)
            self.insert(scf.YieldOp(*arm()))
        self.point = outside
        return self.insert(scf.IfOp(condition, types, regions[0], regions[1])).results

    def inline(self, block: Block, arguments: Iterable[Index | None]) -> Values:
        """Moves all but the terminator here, and gives that op's operands."""
        for old, new in zip(block.args, arguments):
            if new is not None:
                value = self.index(new)
                value.name_hint = value.name_hint or old.name_hint
                old.replace_all_uses_with(value)
        *ops, terminator = ops_in(block)
        for op in ops:
            op.detach()
            Rewriter.insert_op(op, self.point)
        return list(terminator.operands)
