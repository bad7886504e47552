"""Adds, retypes and removes block arguments and results in place, with the operands to match."""

from collections.abc import Iterable, Mapping, Sequence

from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues

from xdsl_bufopt.analysis.control.webs import Slot, Web
from xdsl_bufopt.dialects.operand_lists import resize_segments


def retyped(value: SSAValue, type: Attribute) -> SSAValue:
    """Puts a value of another type in its place. The caller sees to the old value's users."""
    if isinstance(value, BlockArgument):
        # `insert_arg` and `erase_arg` would each renumber all later arguments.
        block, index = value.block, value.index
        new = BlockArgument(type, block, index, value.location)
        block._args = (*block.args[:index], new, *block.args[index + 1 :])
        value.erase(safe_erase=False)
    else:
        assert isinstance(value, OpResult)
        op, index = value.op, value.index
        new = OpResult(type, op, index)
        op.results = SSAValues((*op.results[:index], new, *op.results[index + 1 :]))
    new.name_hint = value.name_hint
    return new


def appended(owner: Block | Operation, type: Attribute) -> SSAValue:
    """A new last argument or result."""
    if isinstance(owner, Block):
        return owner.insert_arg(type, len(owner.args))
    new = OpResult(type, owner, len(owner.results))
    owner.results = SSAValues((*owner.results, new))
    return new


def insert_operands(op: Operation, added: Mapping[int, Sequence[SSAValue]]) -> None:
    """Puts values after the operands with these indices, and in the same lists."""
    resize_segments(op, {index: len(values) for index, values in added.items()})
    op.operands = [
        value for n, operand in enumerate(op.operands) for value in (operand, *added.get(n, ()))
    ]


def remove_operands(slots: Iterable[Slot]) -> None:
    by_op: dict[Operation, set[int]] = {}
    for op, index in slots:
        by_op.setdefault(op, set()).add(index)
    for op, indices in by_op.items():
        resize_segments(op, dict.fromkeys(indices, -1))
        op.operands = [value for n, value in enumerate(op.operands) if n not in indices]


def remove_values(values: Iterable[SSAValue]) -> None:
    """Removes block arguments and results whose users are gone or about to go."""
    by_owner: dict[Operation | Block, set[SSAValue]] = {}
    for value in values:
        by_owner.setdefault(value.owner, set()).add(value)
        if isinstance(value, BlockArgument):
            value.erase(safe_erase=False)
    for owner, gone in by_owner.items():
        if isinstance(owner, Block):
            kept = owner._args = tuple(arg for arg in owner.args if arg not in gone)
        else:
            kept = owner.results = SSAValues(r for r in owner.results if r not in gone)
        for index, value in enumerate(kept):
            value.index = index


def remove_webs(webs: Sequence[Web]) -> None:
    remove_operands(slot for web in webs for slot in web.slots)
    remove_values(value for web in webs for value in web.receivers)
