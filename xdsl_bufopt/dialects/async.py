"""
The traits of `async`, whose ops all come unregistered. A token, a value or a group is a ticket.

A buffer that is given to `async.yield` or `async.call` escapes, since it is not followed further.
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.work import one_ticket_each
from xdsl_bufopt.interfaces.work import StartsOpaqueWork, StartsWork, Ticket, WaitsForWork

KIND = "async"


class Execute(StartsWork):
    def tickets(self, op: Operation) -> Sequence[Ticket]:
        # The values are ready only once the region has yielded them.
        return one_ticket_each(KIND, op.results)

    def follows(self, op: Operation) -> Sequence[Ticket]:
        return one_ticket_each(KIND, op.operands)


class Call(StartsOpaqueWork):
    def tickets(self, op: Operation) -> Sequence[Ticket]:
        return one_ticket_each(KIND, op.results)


class AddToGroup(StartsWork):
    def tickets(self, op: Operation) -> Sequence[Ticket]:
        return one_ticket_each(KIND, op.operands[1:])

    def follows(self, op: Operation) -> Sequence[Ticket]:
        return one_ticket_each(KIND, op.operands[:1])


class Await(WaitsForWork):
    def awaited(self, op: Operation) -> Sequence[Ticket]:
        return one_ticket_each(KIND, op.operands)


TRAITS: TraitTable = {
    "async.execute": [Execute()],
    "async.call": [Call()],
    "async.add_to_group": [AddToGroup()],
    "async.await": [Await()],
    "async.await_all": [Await()],
}
