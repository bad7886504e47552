"""Which part of its root a view shows, and whether two parts surely share no element."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import OpResult, SSAValue

from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.integers import Binary, Formula, IntegerFormula, Operator
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.views import shown_part, viewed

_MOST_TERMS = 32
_FARTHEST = 2**62
"""Coordinates whose constants differ by more may have wrapped."""


class Coordinate(NamedTuple):
    """An index in one dimension of a root, as a constant plus some values."""

    constant: int = 0
    terms: tuple[SSAValue, ...] = ()

    def plus(self, formula: Formula) -> Coordinate:
        constant, terms, pending = self.constant, list(self.terms), [formula]
        for _ in range(2 * _MOST_TERMS):
            if not pending:
                break
            if isinstance(term := pending.pop(), Binary):
                pending += term.left, term.right
            elif (number := integer_of(term)) is not None:
                constant += number
            elif isinstance(term, SSAValue):
                if (addition := _addition(term)) and len(terms) + len(pending) < _MOST_TERMS // 2:
                    pending.append(addition)
                else:
                    terms.append(term)
        if pending and isinstance(formula, SSAValue):
            return Coordinate(self.constant, (*self.terms, formula))
        return Coordinate(constant, tuple(terms))

    def is_at_most(self, other: Coordinate, is_size: Callable[[SSAValue], bool]) -> bool:
        """A size is never negative."""
        if not 0 <= other.constant - self.constant <= _FARTHEST:
            return False
        if not (self.terms or other.terms):
            return True
        surplus = Counter(other.terms)
        surplus.subtract(self.terms)
        return all(not count or count > 0 and is_size(term) for term, count in surplus.items())


def _addition(value: SSAValue) -> Binary | None:
    trait = trait_of(value.op, IntegerFormula) if isinstance(value, OpResult) else None
    formula = trait.formula(value.op) if trait and isinstance(value, OpResult) else None
    if not isinstance(formula, Binary) or formula.operator is not Operator.ADD:
        return None
    return None if any(isinstance(side, Binary) for side in formula[1:]) else formula


class Part(NamedTuple):
    root: SSAValue
    bounds: dict[int, tuple[Coordinate, Coordinate]]
    """The view lies from the one up to the other, in each dimension of the root that is listed."""
    dims: tuple[int, ...] | None
    """The root's dimension for each of the view's, if the view takes every element in bounds."""
    is_separate: bool = True
    """Whether the views give each index an element of its own, provided that the root does."""

    def avoids(self, other: Part, is_size: Callable[[SSAValue], bool]) -> bool:
        """For a root whose elements are separate."""
        return self.root is other.root and any(
            stop.is_at_most(other.bounds[dim][0], is_size)
            or other.bounds[dim][1].is_at_most(start, is_size)
            for dim, (start, stop) in self.bounds.items()
            if dim in other.bounds
        )


class Parts:
    def __init__(self) -> None:
        self._known: dict[SSAValue, Part] = {}

    def of(self, value: SSAValue) -> Part:
        views: list[SSAValue] = []
        while value not in self._known and (source := viewed(value)) and is_buffer(source.type):
            views.append(value)
            value = source
        if (part := self._known.get(value)) is None:
            is_ranked = isinstance(value.type, MemRefType)
            dims = tuple(range(len(shape_of(value)))) if is_ranked else None
            part = self._known[value] = Part(value, {}, dims)
        for view in reversed(views):
            part = self._known[view] = _narrowed(part, view)
        return part


def _narrowed(part: Part, view: SSAValue) -> Part:
    shown = shown_part(view)
    if shown is None or not isinstance(view.type, MemRefType):
        return Part(part.root, {}, None, is_separate=False)
    if not isinstance(shown, Slice):
        return part if shown is WholeView.SAME else part._replace(dims=None)
    strides = [integer_of(stride) for stride in shown.strides]
    if part.dims is None or any(stride != 1 for stride in strides):
        return part._replace(dims=None, is_separate=part.is_separate and all(strides))
    bounds = dict(part.bounds)
    for dim, offset, size in zip(part.dims, shown.offsets, shown.sizes):
        start = (bounds[dim][0] if dim in bounds else Coordinate()).plus(offset)
        if len(start.terms) > _MOST_TERMS:
            return part._replace(dims=None)
        bounds[dim] = start, start.plus(size)
    return part._replace(bounds=bounds, dims=tuple(part.dims[dim] for dim in shown.kept_dims()))
