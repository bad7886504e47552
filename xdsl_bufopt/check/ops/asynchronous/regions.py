"""The regions and clauses of ops that run later."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from xdsl.ir import Operation

from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Machine, Values
from xdsl_bufopt.check.values import integers


def later(machine: Machine, op: Operation, action: Callable[[], Any]) -> Callable[[], Any]:
    """`action`, with the values that the op's regions take from outside as they are now."""
    outer = [
        value
        for region in op.regions
        for inner in region.walk()
        for value in inner.operands
        if not op.is_ancestor(value.owner) or value.owner is op
    ]
    interpreter = machine.interpreter
    captured = dict(zip(outer, interpreter.get_values(outer)))

    def resume() -> Any:
        interpreter.push_scope()
        interpreter.set_values(captured.items())
        results = action()
        interpreter.pop_scope()
        return results

    return resume


def segments(op: Operation, args: Values) -> list[Values]:
    rest = iter(args)
    sizes = integers(op, "operandSegmentSizes")
    if sum(sizes) != len(args):
        raise CannotRun("its operandSegmentSizes do not match its operands")
    # An unregistered op without operands may leave the sizes out.
    return [tuple(islice(rest, size)) for size in sizes] or [()] * 12


def has_clause(op: Operation, name: str) -> bool:
    return op.get_attr_or_prop(name) is not None


def run_body(machine: Machine, op: Operation, arguments: Sequence[Any] = ()) -> Values:
    block = op.regions[0].first_block
    if block is not None and len(block.args) != len(arguments):
        raise CannotRun("the interpreter does not know the arguments of its region")
    return machine.region(op.regions[0], arguments)
