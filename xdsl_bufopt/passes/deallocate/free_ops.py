"""Which op frees each buffer, where a program has allocation ops of its own."""

from operator import or_

from xdsl.dialects import memref
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import (
    Deallocation,
    FreedBy,
    is_standard_free,
    makes_standard_buffer,
)
from xdsl_bufopt.interfaces.functions import DirectCall
from xdsl_bufopt.interfaces.lookup import has, trait_of

_STANDARD = frozenset([memref.DeallocOp])


class FreeOps:
    """
    A value that may be buffers of two kinds can be freed only if both are standard.

        %a = own.alloc                         // FreedBy(own.free), which is not standard
        %b = arith.select %c, %a, %other_own   // freed by own.free
        %b = arith.select %c, %a, %from_malloc // %a is left alone
    """

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._kinds: dict[SSAValue, frozenset[type[Operation]]] = {}
        self._meets_others: dict[SSAValue, bool] = {}
        if any(self._own_kind(value) != _STANDARD for value in aliases.sources[Origin.HEAP]):
            kinds = self._kinds = aliases.fold_upstream(self._own_kind, or_)
            self._meets_others = aliases.fold_downstream(lambda v: len(kinds[v]) > 1, or_)
        self.chosen = {v: next(iter(kinds)) for v, kinds in self._kinds.items() if len(kinds) == 1}
        """For the other values it is `memref.dealloc`."""

    def can_free(self, result: OpResult) -> bool:
        """For the result of an op that is no call. Callers free what they get as standard."""
        if makes_standard_buffer(result.op):
            return True
        is_returned = self._aliases.fate(result, Fate.RETURNED)
        return has(result.op, FreedBy) and not is_returned and not self._meets_others[result]

    def is_custom(self, value: SSAValue) -> bool:
        return not all(map(is_standard_free, self._kinds.get(value, ())))

    def can_replace(self, free: Operation) -> bool:
        """Whether the free is one that a plan would make."""
        if not has(free, Deallocation):
            return False
        kinds = self._kinds.get(free.operands[0], _STANDARD)
        return all(
            k is type(free) or is_standard_free(k) and is_standard_free(type(free)) for k in kinds
        )

    def _own_kind(self, value: SSAValue) -> frozenset[type[Operation]]:
        op = defining_op(value)
        # A callee may return a standard copy of whatever it is given.
        if value not in self._aliases.sources[Origin.HEAP] and not has(op, DirectCall):
            return frozenset()
        trait = trait_of(op, FreedBy)
        return _STANDARD if trait is None else frozenset([trait.op])
