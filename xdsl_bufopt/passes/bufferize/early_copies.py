"""
Refuses a program in which a tensor would be copied while asynchronous work is still writing it.

    %new, %token = mine.fetch %source, %empty
    scf.for ... iter_args(%own = %new) {      // is copied here if %new is read after the loop
      mine.wait %token

In the function that starts the work, the alias graph says where it is pending. In a callee or a
caller that gets the tensor, it is pending until a wait for a ticket that was passed along.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.buffers.pending_work import pending_by_any_name
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.names import body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.buffers import BufferCopy, is_buffer, is_tensor
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.functions import (
    RETURNED,
    DirectCall,
    FunctionReturn,
    argument_attribute,
    has_body,
    parameters_of,
)
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.work import (
    KEEPS,
    LIBRARY_WORK,
    StartsWork,
    Ticket,
    WaitsForWork,
    counted_tickets,
    is_asynchronous,
    starts_or_waits,
)
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.passes.bufferize.summary import stated_access
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.graphs import reached


def functions_with_pending_tensors(program: Program, settings: Settings) -> list[Operation]:
    def gives_one(op: Operation) -> bool:
        return any(map(is_tensor, op.result_types)) and (
            is_asynchronous(op) or bool(_filled_by_library(program, op, settings))
        )

    return [body.root for body in program.bodies() if any(map(gives_one, body.ops))]


def _filled_by_library(program: Program, call: Operation, settings: Settings) -> list[SSAValue]:
    """The operands that a declaration goes on writing, and that it may return."""
    if (callee := program.callee(call)) is None or has_body(callee):
        return []

    def may_return(index: int) -> bool:
        if argument_attribute(callee, index, RETURNED) is not None:
            return True
        element = get_element_type_or_self(call.operands[index].type)
        results = (type for type in call.result_types if is_tensor(type) or is_buffer(type))
        return not settings.frees_results and element in map(get_element_type_or_self, results)

    return [
        operand
        for index, operand in enumerate(call.operands)
        if argument_attribute(callee, index, KEEPS) is not None
        if (stated_access(callee, index) or (True, True))[1] and may_return(index)
    ]


class _Pending(NamedTuple):
    """A buffer that is being written."""

    function: Operation
    buffer: SSAValue
    tickets: frozenset[Ticket]
    """A wait for any one of these ends the work."""
    since: int
    """The position of the op that gives the buffer, or -1 if it came as an argument."""


class EarlyCopies:
    def __init__(self, program: Program, made: set[Operation], settings: Settings) -> None:
        """The program is a bufferized clone, and `made` has the ops that this has added."""
        self._program, self._made, self._settings = program, made, settings
        self._by_any_name = cache(
            lambda body, counts_fail: pending_by_any_name(body, program.aliases(body), counts_fail)
        )
        self._seen: set[_Pending] = set()
        self._waits: dict[Block, dict[Ticket, list[int]]] = {}
        self._entry_waits: dict[Operation, set[Ticket]] = {}

    def check(self, root: Operation, original: Operation) -> None:
        """Follows the work that starts in `root`, which is the clone of `original`."""
        body = self._program.body(root)
        for start in self._program.aliases(body).pending:
            if self._copies_any(list(self._early_uses(body, start))):
                raise BufoptError(
                    f"a result of {op_name(start)} in {body_name(original)} would be copied before "
                    "the wait for it. Wait before the result is updated or passed on",
                    at=original,
                )

    def _early_uses(self, body: Body, start: Operation) -> Iterator[tuple[_Pending, Use]]:
        """Those in the function that starts the work."""
        aliases = self._program.aliases(body)

        def heirs(value: SSAValue) -> list[SSAValue]:
            # The work goes by the name of a loop's argument once it has gone round that loop.
            return [heir for heir in aliases.successors[value] if heir not in aliases.carried_by]

        if (trait := trait_of(start, StartsWork)) is None:
            writes = _filled_by_library(self._program, start, self._settings)
            tickets = frozenset([LIBRARY_WORK])
        else:
            writes = [v for v in start.operands if start in aliases.uses[Fate.WRITTEN].get(v, ())]
            tickets = _with_kinds(trait.tickets(start) or ())
        writes = [value for value in writes if value in aliases.successors]
        filled = aliases.downstream(map(aliases.base, writes))
        # In a loop, a wait for one of these keys says nothing of an earlier iteration's work.
        is_once = body.place_of(start).scope.loop is None
        sure = tickets if is_once else frozenset(t for t in tickets if t.key is None)
        stretches = [(*stretch, False) for stretch in aliases.pending[start]]
        stretches += ((*stretch, True) for stretch in aliases.contested.get(start, ()))
        # Work that is out of sight may take any number of counted waits.
        keepers = (op for value in writes for op in aliases.uses[Fate.ESCAPES].get(value, ()))
        if counts_fail := any(map(counted_tickets, keepers)):
            stretches.append((body.position[start] + 1, len(body.ops), frozenset(writes), True))
        stretches += ((*stretch, True) for stretch in self._by_any_name(body, counts_fail)[start])
        for first, stop, buffers, is_contested in stretches:
            names = (aliases.base(value) for value in buffers if value in filled)
            for value in reached(names, heirs):
                pending = _Pending(body.root, value, tickets, body.position[start])
                for use in value.uses:
                    end = stop + has(use.operation, FunctionReturn)
                    if first <= body.position.get(use.operation, -1) < end:
                        if is_contested and self._is_read_at_once(aliases, use.operation):
                            continue
                        if not self._is_awaited(pending._replace(tickets=sure), use.operation):
                            yield pending, use

    def _is_read_at_once(self, aliases: Aliases, user: Operation) -> bool:
        """
        Whether the user is a copy for an op that reads the tensor there and then. The program has
        thus said that the work is over, and so that its wait was not taken.
        """
        if user not in self._made or (copy := trait_of(user, BufferCopy)) is None:
            return False
        written = user.results[0] if copy.destination is None else user.operands[copy.destination]
        target, op = aliases.base(written), user.next_op
        while op is not None and not edges_from(op) and not has(op, DirectCall):
            if any(map(starts_or_waits, nested_ops(op))):
                break
            touched = (e.value for e in own_effects(op) or () if isinstance(e.value, SSAValue))
            if any(v in aliases.successors and aliases.base(v) is target for v in touched):
                return True
            op = op.next_op
        return False

    def _copies_any(self, uses: list[tuple[_Pending, Use]]) -> bool:
        steps = [each for pending, use in uses for each in self._across(pending, use)]
        for pending in steps:
            if pending in self._seen:
                continue
            self._seen.add(pending)
            early = [u for u in pending.buffer.uses if not self._is_awaited(pending, u.operation)]
            for use in early:
                uses.append((pending, use))
                steps += self._across(pending, use)
            steps += self._heirs(pending) if early else ()
        return any(
            use.operation in self._made
            and (copy := trait_of(use.operation, BufferCopy)) is not None
            and use.index == copy.source
            for _, use in uses
        )

    def _heirs(self, pending: _Pending) -> Iterator[_Pending]:
        aliases = self._program.aliases(self._program.body(pending.function))
        for heir in aliases.successors.get(pending.buffer, ()):
            # A call in a loop gives other tickets each time.
            is_older = pending.since >= 0 and heir in aliases.carried_by
            tickets = _renamed(pending.tickets, {}) if is_older else pending.tickets
            yield pending._replace(buffer=heir, tickets=tickets)

    def _across(self, pending: _Pending, use: Use) -> Iterator[_Pending]:
        """The buffer as the function on the other side of a call or a return sees it."""
        op, program = use.operation, self._program
        if (callee := program.callee(op)) is not None and has_body(callee):
            parameters = parameters_of(callee)
            tickets = _renamed(pending.tickets, dict(zip(op.operands, parameters)))
            for parameter in parameters[use.index : use.index + 1]:
                yield _Pending(callee, parameter, tickets, -1)
        # A returned argument is an heir in the one caller that gave it.
        elif has(op, FunctionReturn) and pending.since >= 0:
            for call in self._callers.calls.get(pending.function, ()):
                if (body := self._callers_body.get(call)) is not None:
                    tickets = _renamed(pending.tickets, dict(zip(op.operands, call.results)))
                    for result in call.results[use.index : use.index + 1]:
                        yield _Pending(body.root, result, tickets, body.position[call])

    def _is_awaited(self, pending: _Pending, user: Operation) -> bool:
        """Whether a wait comes before the user, in its block or in one around that."""
        body, op = self._program.body(pending.function), user
        if user not in body.position:
            return True
        while op is not None and op is not body.root and op.parent is not None:
            waits = self._waits_in(body, op.parent)
            # Work from an earlier iteration has started before all ops of this one.
            is_older = body.position[op] < pending.since and not op.is_ancestor(
                body.ops[pending.since]
            )
            for ticket in pending.tickets:
                positions = waits.get(ticket, ())
                since = -1 if is_older and ticket.key is None else pending.since
                index = bisect_right(positions, since)
                if index < len(positions) and positions[index] < body.position[op]:
                    return True
            op = op.parent_op()
        return False

    def _waits_in(self, body: Body, block: Block) -> dict[Ticket, list[int]]:
        if block not in self._waits:
            found = self._waits[block] = {}
            for op in block.ops:
                for ticket in (*self._awaited_by(op), *self._awaited_in_callee(op)):
                    found.setdefault(ticket, []).append(body.position[op])
        return self._waits[block]

    def _awaited_by(self, op: Operation) -> Iterable[Ticket]:
        if has(op, DirectCall) and self._program.summary(op).waits:
            return [LIBRARY_WORK]
        trait = trait_of(op, WaitsForWork)
        return () if trait is None or is_asynchronous(op) else trait.awaited(op)

    def _awaited_in_callee(self, call: Operation) -> Iterable[Ticket]:
        """What the ops of the callee's entry block wait for, in the caller's terms."""
        if (callee := self._program.callee(call)) is None or not has_body(callee):
            return ()
        if is_asynchronous(call):
            return ()
        if callee not in self._entry_waits:
            ops = callee.regions[0].blocks[0].ops
            self._entry_waits[callee] = {ticket for op in ops for ticket in self._awaited_by(op)}
        return _renamed(self._entry_waits[callee], dict(zip(parameters_of(callee), call.operands)))

    @cached_property
    def _callers(self) -> Callers:
        return Callers(self._program)

    @cached_property
    def _callers_body(self) -> dict[Operation, Body]:
        return self._program.bodies_by_call()


def _with_kinds(tickets: Iterable[Ticket]) -> frozenset[Ticket]:
    """A wait for a counted ticket may end other work, so only one for its whole kind is sure."""
    return frozenset(
        name for own in tickets for name in (Ticket(own.kind), own) if not name.is_counted
    )


def _renamed(tickets: Iterable[Ticket], names: Mapping[SSAValue, SSAValue]) -> frozenset[Ticket]:
    """Leaves out the tickets that hold a value without a new name."""
    found: set[Ticket] = set()
    for ticket in tickets:
        if all(item in names for item in ticket.key or () if isinstance(item, SSAValue)):
            key = ticket.key and tuple(
                names[item] if isinstance(item, SSAValue) else item for item in ticket.key
            )
            found.add(ticket._replace(key=key))
    return frozenset(found)
