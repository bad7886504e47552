"""Buffers that are surely the same cells: the same value, a cast of it, or an equal slice."""

from collections.abc import Hashable, Mapping, Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import HasParent

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import is_arithmetic
from xdsl_bufopt.analysis.control.webs import Webs
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.buffers import candidates_of, is_buffer, selection_of
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.elements import Regroups
from xdsl_bufopt.interfaces.functions import is_parameter
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index, Slice, shape_of
from xdsl_bufopt.interfaces.views import is_cast, shown_part, viewed, without_casts

_DEEPEST_ARITHMETIC = 3
_MOST_ANCESTORS = 64


def originals(body: Body, known: Mapping[SSAValue, SSAValue]) -> dict[SSAValue, SSAValue]:
    """The earliest value that each buffer and each returned value is, also through `known`."""

    def sources(value: SSAValue) -> Sequence[SSAValue]:
        if source := known.get(value) or is_cast(value) and viewed(value):
            return [source]
        selection = selection_of(value)
        # A shaped condition picks element by element.
        return () if selection and selection[0].type != i1 else candidates_of(value)

    returned = (value for op in body.returns for value in op.operands)
    buffers = (value for op in body.ops for value in op.operands if is_buffer(value.type))
    return Webs(body, lambda _: True).earliest([*returned, *buffers], sources)


def is_same_memory(first: SSAValue, second: SSAValue, known: Mapping[SSAValue, SSAValue]) -> bool:
    """Unlike `originals`, this looks only at the two chains of views, so it serves in a rewrite."""

    def original(buffer: SSAValue) -> SSAValue:
        while (buffer := without_casts(buffer)) in known:
            buffer = known[buffer]
        return buffer

    while (first := original(first)) is not (second := original(second)):
        left, right = shown_part(first), shown_part(second)
        if isinstance(left, Slice) and isinstance(right, Slice):
            if slice_key(left) != slice_key(right):
                return False
        elif (groups := _collapsed_groups(first)) is None or groups != _collapsed_groups(second):
            return False
        first, second = viewed(first) or first, viewed(second) or second
    return True


def _collapsed_groups(view: SSAValue) -> Sequence[Sequence[int]] | None:
    """The dimensions of its source that each of the view's merges, which fixes its shape."""
    if not isinstance(view, OpResult) or (trait := trait_of(view.op, Regroups)) is None:
        return None
    source = viewed(view)
    merges = source is not None and len(shape_of(view)) < len(shape_of(source))
    return trait.groups(view.op) if merges else None


def slice_key(part: Slice, leaves: list[SSAValue] | None = None) -> Hashable:
    """Equal for equal slices. The values that the bounds depend on are added to `leaves`."""
    found = [] if leaves is None else leaves
    bounds = (*part.offsets, *part.sizes, *part.strides)
    return tuple(
        _index_key(index, _DEEPEST_ARITHMETIC, found) for index in bounds
    ), part.kept_dims()


def _follows_from_operands(op: Operation) -> bool:
    """An op without operands, such as `linalg.index`, gives what its surroundings say."""
    return bool(op.operands) and is_arithmetic(op) and not has(op, HasParent)


def _index_key(index: Index, depth: int, leaves: list[SSAValue]) -> Hashable:
    if (number := integer_of(index)) is not None:
        return number
    assert isinstance(index, SSAValue)
    if depth and isinstance(index, OpResult) and _follows_from_operands(op := index.op):
        operands = tuple(_index_key(value, depth - 1, leaves) for value in op.operands)
        attributes = frozenset((*op.properties.items(), *op.attributes.items()))
        return op.name, index.index, op.operand_types, index.type, attributes, operands
    leaves.append(index)
    return index


def are_distinct(first: SSAValue, second: SSAValue) -> bool:
    """Whether two values, neither of them a view, plainly lie in different allocations."""
    is_new = [isinstance(v, OpResult) and has(v.op, Allocation) for v in (first, second)]
    if all(is_new):
        return first is not second
    return any(is_new) and (is_parameter(first) or is_parameter(second))


def come_from_distinct(aliases: Aliases, first: SSAValue, second: SSAValue) -> bool:
    """As `are_distinct`, for views and for values that loops, branches and selects pass on."""
    ours, theirs = _roots(aliases, first), _roots(aliases, second)
    return bool(ours and theirs) and all(are_distinct(a, b) for a in ours for b in theirs)


def _roots(aliases: Aliases, buffer: SSAValue) -> list[SSAValue]:
    """Where the buffer may first appear. Nothing, if that is too far back to look."""
    found = [aliases.base(buffer)]
    for value in found:
        found += (other for other in aliases.predecessors.get(value, ()) if other not in found)
        if len(found) > _MOST_ANCESTORS:
            return []
    return [
        value for value in found if not aliases.predecessors.get(value) or aliases.is_source(value)
    ]
