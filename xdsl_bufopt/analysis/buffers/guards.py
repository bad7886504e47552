"""Frees under a condition, as deallocation leaves them where ownership differs by path."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.aliases import Aliases
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import arms_of
from xdsl_bufopt.analysis.control.safety import is_bookkeeping, is_pure
from xdsl_bufopt.analysis.control.webs import Webs
from xdsl_bufopt.analysis.walk import defining_op, nested_ops
from xdsl_bufopt.interfaces.buffers import BooleanLogic, is_buffer, selection_of
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of


def guard_of(free: Operation) -> Operation | None:
    """The condition that holds nothing but this free, as under an ownership flag."""
    guard = free.parent_op()
    if guard is None or guard.results or free.next_op is None or not arms_of(guard):
        return None
    view = free.prev_op
    first = view if view is free.operands[0].owner and view and is_bookkeeping(view) else free
    if first.prev_op is not None or free.next_op.next_op is not None:
        return None
    rest = (op for op in nested_ops(guard)[1:] if op is not first and op is not free)
    is_empty = all(has(op, IsTerminator) and is_pure(op) for op in rest)
    return guard if is_empty and own_effects(guard) == [] else None


class _Claim(NamedTuple):
    """Wherever the flag has this truth, the buffer comes from within the function."""

    flag: SSAValue
    truth: bool
    buffer: SSAValue


class Guards:
    def __init__(self, body: Body, aliases: Aliases) -> None:
        self._body, self._aliases = body, aliases
        self._known: dict[_Claim, bool] = {}

    def spares_others(self, free: Operation, buffer: SSAValue) -> bool:
        """
        Whether the free's guard keeps this operand from being an argument or a foreign buffer.

            %b = arith.select %c, %new, %argument
            scf.if %c { memref.dealloc %b }   // does
            scf.if %d { memref.dealloc %b }   // does not
        """
        if (guard := guard_of(free)) is None:
            return False
        truth = free.parent_region() is arms_of(guard)[0]
        return self._holds(_Claim(guard.operands[0], truth, buffer))

    def implies_own(self, flag: SSAValue, buffer: SSAValue) -> bool:
        """Whether the buffer comes from within the function wherever the flag is set."""
        return self._holds(_Claim(flag, True, buffer))

    def _holds(self, claim: _Claim) -> bool:
        """By induction over the run, a claim may rest on itself round a loop."""
        pending, seen = [claim], {claim}
        while pending:
            known = self._known.get(current := pending.pop())
            grounds = self._grounds(current) if known is None else () if known else None
            if grounds is None:
                self._known[claim] = False
                return False
            pending += (fresh := [ground for ground in grounds if ground not in seen])
            seen.update(fresh)
        self._known.update(dict.fromkeys(seen, True))
        return True

    def _grounds(self, claim: _Claim) -> Sequence[_Claim] | None:
        """Claims that together prove this one."""
        aliases, (flag, truth, buffer) = self._aliases, claim
        if not aliases.may_come_from_outside(buffer):
            return ()
        if (constant := integer_of(flag)) is not None:
            return () if bool(constant) != truth else None
        if (base := aliases.base(buffer)) is not buffer:
            return [_Claim(flag, truth, base)]
        if (selection := selection_of(buffer)) and selection[0] is flag:
            return [_Claim(flag, truth, selection[1 if truth else 2])]
        web, flags = (self._webs.of_value.get(value) for value in (buffer, flag))
        if web is not None and web.is_complete:
            if flags is not None and flags.is_complete and flag.owner is buffer.owner:
                pairs = zip(flags.slots, web.slots, strict=True)
                return [_Claim(own.value, truth, slot.value) for own, slot in pairs]
            if isinstance(op := buffer.owner, Operation) and (arms := arms_of(op)):
                if op.operands[0] is flag:
                    taken = (s for s in web.slots if s.op.parent_region() is arms[not truth])
                    return [_Claim(flag, truth, slot.value) for slot in taken]
        logic = trait_of(op := defining_op(flag), BooleanLogic)
        if logic is None or (constant := integer_of(op.operands[1])) is None:
            return None
        cases = (case for case in (False, True) if logic.function(case, bool(constant)) == truth)
        return [_Claim(op.operands[0], case, buffer) for case in cases]

    @cached_property
    def _webs(self) -> Webs:
        return Webs(self._body, lambda type: type == i1 or is_buffer(type))
