"""What the caller of each function owns of its results."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.ir import Operation, OpResult

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.functions import RETURNED, attributes_at, has_body
from xdsl_bufopt.passes.deallocate.plan import Owns


@dataclass
class CallOwnership:
    """Filled in callees first. A function that is not mentioned gives every result away."""

    program: Program
    lenders: set[Operation]
    """The functions that may return a buffer without giving it away."""
    as_values: set[Operation]
    """Those that indirect calls reach. They return each buffer as it is, and nobody frees it."""
    promised: dict[Operation, dict[int, Owns]] = field(default_factory=dict)
    """Whether the caller of a lender owns each buffer that it gets."""
    withheld: dict[Operation, set[int]] = field(default_factory=dict)
    """The results of each function that may be buffers which were left to the program."""

    def is_withheld(self, result: OpResult) -> bool:
        callee = self.program.callee(result.op)
        return callee is not None and result.index in self.withheld.get(callee, ())

    def owns(self, result: OpResult) -> Owns:
        """For the result of a call or of an allocation."""
        if self.is_withheld(result) or self._declares_a_loan(result.op):
            return Owns.NEVER
        promised = self.promised.get(self.program.callee(result.op) or result.op, {})
        return promised.get(result.index, Owns.ALWAYS)

    def gives_only_its_own(self, call: Operation) -> bool:
        callee = self.program.callee(call)
        return not (
            callee in self.lenders or callee in self.withheld or self._declares_a_loan(call)
        )

    def _declares_a_loan(self, call: Operation) -> bool:
        """Whether the callee has no body, and a mark says that its result is an argument."""
        if (callee := self.program.callee(call)) is None or has_body(callee):
            return False
        entries = (entry for op in (callee, call) for entry in attributes_at(op, "arg_attrs", 0))
        return any(RETURNED in entry.data for entry in entries)

    def flagged_results(self, function: Operation | None) -> list[int]:
        promised = self.promised.get(function, {}) if function else {}
        return [index for index, owns in promised.items() if owns is Owns.SOMETIMES]
