"""What has a range (an integer, a size or an extent), and the term that defines each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, MemRefType, TensorType
from xdsl.ir import Attribute, OpResult, SSAValue

from xdsl_bufopt.interfaces.allocation import extents_of
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.extents import Extent, ResultExtents, asked_extent
from xdsl_bufopt.interfaces.integers import (
    Binary,
    Formula,
    IntegerFormula,
    Operator,
    is_integer,
)
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.views import shown_part, viewed


class AsSize(NamedTuple):
    """An `index`, where it is used as a size."""

    value: SSAValue


Quantity = SSAValue | Extent | AsSize


class Compound(NamedTuple):
    """A `Binary` that may also speak of extents."""

    operator: Operator
    left: Definition
    right: Definition


Definition = Formula | Extent | Compound
"""How a quantity follows from others."""


def definition_of(result: OpResult, quantity: Quantity) -> Definition | None:
    op = result.op
    if isinstance(quantity, Extent):
        return _extent_definition(result, quantity.dim)
    if (constant := integer_of(result)) is not None:
        return constant
    if (formula := trait_of(op, IntegerFormula)) is not None:
        return formula.formula(op)
    return asked_extent(op)


def _extent_definition(result: OpResult, dim: int) -> Definition | None:
    if (sizes := extents_of(result)) is not None:
        return sizes[dim]
    if (trait := trait_of(result.op, ResultExtents)) is not None:
        product: Definition = 1
        for factor in trait.factors(result, dim):
            product = Compound(Operator.MUL, product, factor)
        return product
    part = shown_part(result)
    if isinstance(part, Slice) and len(kept := part.kept_dims()) == len(part.shape):
        return part.sizes[kept[dim]]
    if part is WholeView.SAME and (source := viewed(result)) is not None:
        return Extent(source, dim)
    return None


def subtrahend(term: Binary | Compound) -> SSAValue | None:
    match term:
        case (Operator.SUB, _, SSAValue() as taken):
            return taken
        case (Operator.ADD, _, (Operator.MUL, SSAValue() as taken, -1)):
            return taken
        case _:
            return None


def leaves(term: Definition) -> Iterator[Quantity]:
    pending = [term]
    while pending:
        if isinstance(term := pending.pop(), Binary | Compound):
            pending += term[1:]
        elif not isinstance(term, int):
            yield from (term, size_reading(term))


def is_dynamic(type: Attribute) -> bool:
    return isinstance(type, MemRefType | TensorType) and not type.has_static_shape()


def same_of(value: SSAValue, like: Quantity) -> Quantity:
    if isinstance(like, AsSize):
        return size_reading(value)
    return Extent(value, like.dim) if isinstance(like, Extent) else value


def size_reading(of: SSAValue | Extent) -> Quantity:
    return AsSize(of) if isinstance(of, SSAValue) and isinstance(of.type, IndexType) else of


def quantities_of(value: SSAValue) -> list[Quantity]:
    if is_dynamic(value.type):
        return [Extent(value, dim) for dim, size in enumerate(shape_of(value)) if size < 0]
    if isinstance(value.type, IndexType):
        return [value, AsSize(value)]
    return [value] if is_integer(value.type) else []
