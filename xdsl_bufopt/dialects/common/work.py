"""
What the dialects with asynchronous ops share.

Their starts and waits state no effects, so no pass moves or removes one.
"""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.work import StartsWork, Ticket


class Synchronous(StartsWork):
    """The op is done with its operands, and its regions have ended, when it returns."""

    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        return () if may_store_a_buffer(op) else None


def may_store_a_buffer(op: Operation) -> bool:
    """Whether one operand can hold another, which no wait would then release."""
    return any(is_buffer(t) and is_buffer(get_element_type_or_self(t)) for t in op.operand_types)


def one_ticket_each(kind: str, keys: Iterable[SSAValue]) -> list[Ticket]:
    return [Ticket(kind, (key,)) for key in keys]
