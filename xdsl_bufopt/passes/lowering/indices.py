"""
Folds index arithmetic, and computes each part of it once, outside the loops that it can leave.

What it writes is `addi`, `subi`, `muli` and `divsi`, which both of xDSL's back ends run.
"""

from dataclasses import dataclass

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.buffers.sizes import has_separate_elements
from xdsl_bufopt.analysis.control.affine_symbols import derived_symbols
from xdsl_bufopt.analysis.control.edges import region_flow
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.compat.scf.unsigned import is_unsigned
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.functions import is_function
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.passes.lowering.sums import ANY, Interval, Sum, Sums, just
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.dead_code import erase_unused

SMALL = 2**30
"""Twice this still fits an index of 32 bits."""
_EXTENT = Interval(0, 2**48)
"""No dimension whose elements take room is longer than an address space."""
_UNSIGNED = (arith.DivUIOp, arith.RemUIOp, arith.CeilDivUIOp)


def fold_indices(module: ModuleOp) -> None:
    dialects.load("arith")
    bodies = [(b.root, list(b.ops), derived_symbols(b)) for b in Program(module).bodies()]
    for root, ops, symbols in bodies:
        if ops and is_function(root):
            _Folder(root, symbols).run(ops)


class _Folder:
    def __init__(self, function: Operation, symbols: set[Operation]) -> None:
        self._function, self._symbols = function, symbols
        self._sums = Sums(function.regions[0].blocks[0])
        self._found: dict[SSAValue, Sum] = {}

    def run(self, ops: list[Operation]) -> None:
        sums, folded = self._sums, list[Operation]()
        # Nothing may leave a region of which it is not known how it runs.
        open_ops, seen = {self._function}, set[Block]()
        for op in ops:
            if (block := op.parent) is None or block.parent_op() not in open_ops:
                continue
            if block not in seen:
                seen.add(block)
                sums.define(block)
            # A loop gives a symbol only if nothing in it may fail.
            if block.parent_op() in self._symbols:
                self._symbols.add(op)
            if op.regions and region_flow(op) is not None:
                open_ops.add(op)
            is_index = len(op.results) == 1 and isinstance(op.results[0].type, IndexType)
            if is_index and not op.attributes and (found := self._fold(op)) is not None:
                self._found[op.results[0]] = sums.shortened(found)
                folded.append(op)
            else:
                sums.define(op)
                self._note_bounds(op)
        for op in reversed(folded):
            if (old := op.results[0]).first_use is not None:
                new = sums.value(self._found[old])
                new.name_hint = new.name_hint or old.name_hint
                old.replace_all_uses_with(new)
            Rewriter.erase_op(op)
        erase_unused(op for op in reversed(nested_ops(self._function)) if _is_index_op(op))

    def _sum(self, value: SSAValue) -> Sum:
        return self._found.get(value) or just(value)

    def _range(self, value: SSAValue) -> Interval:
        return self._sums.range_of(self._sum(value))

    def _note_bounds(self, op: Operation) -> None:
        bounds = self._sums.bounds
        if isinstance(op, memref.DimOp):
            bounds[op.result] = _EXTENT if _takes_room(op) else Interval(0, ANY.high)
        elif isinstance(op, scf.ForOp) and isinstance(op.lb.type, IndexType):
            if not is_unsigned(op):
                low, high = self._range(op.lb).low, self._range(op.ub).high - 1
                bounds[op.body.block.args[0]] = Interval(low, max(low, high))

    def _fold(self, op: Operation) -> Sum | None:
        if isinstance(op, arith.ConstantOp):
            return None if (number := integer_of(op.result)) is None else Sum(number)
        if not isinstance(op, arith.SignlessIntegerBinaryOperation):
            return None
        a, b = map(self._sum, op.operands)
        if isinstance(op, arith.AddiOp | arith.SubiOp):
            return a.plus(b, 1 if isinstance(op, arith.AddiOp) else -1)
        if isinstance(op, arith.MuliOp):
            return self._sums.multiply(a, b)
        if isinstance(op, arith.MinSIOp | arith.MaxSIOp):
            return self._extreme(op, a, b)
        if isinstance(op, _UNSIGNED) and min(self._range(v).low for v in op.operands) < 0:
            return None
        if not b.terms and 0 < b.constant < SMALL:
            return self._by_constant(op, a, b.constant)
        if op in self._symbols:
            # A division that may fail is no affine symbol.
            return None
        if isinstance(op, arith.RemSIOp | arith.RemUIOp | arith.DivUIOp):
            # It may divide by zero, so it stays where it is.
            quotient = self._in_place(op, arith.DivSIOp(op.lhs, op.rhs))
            is_rest = not isinstance(op, arith.DivUIOp)
            return a.plus(self._sums.multiply(quotient, b), -1) if is_rest else quotient
        return None

    def _by_constant(self, op: Operation, a: Sum, divisor: int) -> Sum | None:
        sums = self._sums
        if isinstance(op, arith.DivSIOp | arith.DivUIOp):
            return sums.divide(a, divisor)
        if isinstance(op, arith.RemSIOp | arith.RemUIOp):
            return a.plus(sums.divide(a, divisor), -divisor)
        if isinstance(op, arith.FloorDivSIOp):
            return sums.floor_divide(a, divisor)
        if isinstance(op, arith.CeilDivSIOp | arith.CeilDivUIOp):
            # The range of the raised sum would not show that its constant has wrapped around.
            if sums.range_of(a).high + divisor - 1 <= ANY.high:
                return sums.floor_divide(a.plus(Sum(divisor - 1)), divisor)
            quotient = sums.divide(a, divisor)
            return quotient.plus(sums.sign(quotient.times(divisor).plus(a, -1), divisor), -1)
        return None

    def _extreme(self, op: Operation, a: Sum, b: Sum) -> Sum | None:
        sums, is_min = self._sums, isinstance(op, arith.MinSIOp)
        first, second = sums.range_of(a), sums.range_of(b)
        low, high = sums.range_of(gap := a.plus(b, -1))
        # Only then does the sign of the difference tell the order.
        if max(map(abs, (*first, *second))) < 2**62:
            if high <= 0 or low >= 0:
                return a if (high <= 0) == is_min else b
            if (limit := max(-low, high) + 1) < SMALL:
                shortfall = sums.multiply(gap, sums.sign(gap, limit))
                found = b.plus(shortfall, -1) if is_min else a.plus(shortfall)
                return self._within(found, first, second, is_min)
        if op in self._symbols:
            # A selection is no affine symbol.
            return None
        test = arith.CmpiOp(op.operands[0], op.operands[1], "slt" if is_min else "sgt")
        Rewriter.insert_op(test, InsertPoint.before(op))
        chosen = self._in_place(op, arith.SelectOp(test, op.operands[0], op.operands[1]))
        return self._within(chosen, first, second, is_min)

    def _within(self, sum: Sum, first: Interval, second: Interval, is_min: bool) -> Sum:
        value = self._sums.value(sum)
        self._sums.bounds[value] = Interval(*map(min if is_min else max, first, second))
        return just(value)

    def _in_place(self, old: Operation, new: Operation) -> Sum:
        Rewriter.insert_op(new, InsertPoint.before(old))
        self._sums.define(new)
        return just(new.results[0])


def _takes_room(op: memref.DimOp) -> bool:
    """A stride of zero, or another size of zero, lets a dimension be of any length."""
    if not has_separate_elements(op.source.type):
        return False
    dim = integer_of(op.index)
    return all(size > 0 for n, size in enumerate(shape_of(op.source)) if n != dim)


def _is_index_op(op: Operation) -> bool:
    if isinstance(op, arith.CmpiOp):
        return isinstance(op.lhs.type, IndexType)
    kinds = (arith.ConstantOp, arith.SignlessIntegerBinaryOperation, arith.SelectOp, memref.DimOp)
    return isinstance(op, kinds) and isinstance(op.results[0].type, IndexType)


@dataclass(frozen=True)
class FoldIndexArithmeticPass(BufferPass):
    """Folds, shares and hoists `arith` on indices, and spells it with `+`, `-`, `*` and `divsi`."""

    name = "fold-index-arithmetic"

    def run(self, module: ModuleOp) -> None:
        fold_indices(module)
