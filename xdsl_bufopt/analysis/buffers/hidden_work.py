"""
Counted work that a function leaves unfinished when it is entered by other means than a plain call.

    func.call_indirect %f()         // may start a transfer on the global @tag
    memref.dma_start %a[..], %b[..], %n, %tag[%c0]
    memref.dma_wait %tag[%c0], %n   // may end that one instead, so %a and %b are kept

Any such op may leave what any function that is named so leaves. That covers chains of them too.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.buffers.leavers import routines_named_by
from xdsl_bufopt.analysis.buffers.tickets import may_lose_its_wait
from xdsl_bufopt.analysis.callers import Callers, functions_given_by, symbols_held_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.functions import has_body, is_function, takes_a_function
from xdsl_bufopt.interfaces.work import Ticket, counted_tickets

if TYPE_CHECKING:
    from xdsl_bufopt.analysis.program import Program


class HiddenWork(NamedTuple):
    kinds: frozenset[str] = frozenset()
    """The kinds of counted work that the code which is named without a plain call leaves."""
    routines: frozenset[Operation] = frozenset()
    """As `Leavers.routines`."""


def work_left_by_named(program: Program) -> HiddenWork:
    if not any(map(counted_tickets, nested_ops(program.module))):
        return HiddenWork()
    named, leavers = filter(_is_defined_function, Callers(program).named_by), program.leavers
    kinds = leavers.kinds_left_by_routines().union(
        *(summary.unawaited | summary.uncollected for summary in map(program.summary_of, named))
    )
    return HiddenWork(kinds, leavers.routines)


def note_hidden_work(program: Program, body: Body, aliases: Aliases, hidden: HiddenWork) -> None:
    """Completes aliases that have just been built, of which no fate has been asked yet."""
    kinds, routines = hidden
    if not kinds or not (hiding := [op for op in body.ops if _hides_a_call(program, op, routines)]):
        return
    for op in hiding:
        aliases.unawaited[op] = kinds.union(aliases.unawaited.get(op, ()))
    earliest = {kind: {Ticket(kind): body.position[hiding[0]]} for kind in kinds}
    kept: dict[SSAValue, Operation] = {}
    for start, stretches in aliases.pending.items():
        if may_lose_its_wait(body, aliases, start, counted_tickets(start), earliest):
            # The first stretch has the buffers as the start names them.
            kept.update((buffer, start) for *_, buffers in stretches[:1] for buffer in buffers)
    for buffer in filter(kept.__contains__, aliases.successors):
        aliases.uses[Fate.ESCAPES].setdefault(buffer, []).append(kept[buffer])


def _hides_a_call(program: Program, op: Operation, routines: frozenset[Operation]) -> bool:
    if routines and not routines.isdisjoint(routines_named_by(program, op)):
        return True
    if takes_a_function(op):
        # What a callee with a body does with the value is in its summary.
        if (callee := program.callee(op)) is None or not has_body(callee):
            return True
    named = symbols_held_by(program, op)
    return any(map(_is_defined_function, named)) and not functions_given_by(program, op)


def _is_defined_function(op: Operation) -> bool:
    return is_function(op) and has_body(op)
