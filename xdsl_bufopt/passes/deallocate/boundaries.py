"""Rewrites calls and returns: a lender returns flags, any other function copies what it lacks."""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Region, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.interfaces.functions import promised_alignment, signature_of
from xdsl_bufopt.passes.deallocate.calls import CallOwnership
from xdsl_bufopt.passes.deallocate.flags import Flag, FlagOps
from xdsl_bufopt.passes.deallocate.handles import Passage
from xdsl_bufopt.passes.deallocate.planner import FunctionPlan
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.function_edits import extend_attributes, set_signature
from xdsl_bufopt.rewriting.web_edits import appended


class Boundaries:
    """Those of one function."""

    def __init__(
        self, planned: FunctionPlan, calls: CallOwnership, ops: BufferOps, explanation: Explanation
    ) -> None:
        self._planned, self._calls, self._ops = planned, calls, ops
        self._explanation = explanation
        self._root = planned.root
        self._flagged = calls.flagged_results(self._root)
        self.changes_results = bool(self._flagged)
        """Whether a flag is added or, so far, a result is copied."""

    def receive_flags(self) -> dict[SSAValue, SSAValue]:
        """Adds results to the calls of lenders. Returns the flag of each buffer that has one."""
        calls, given = self._calls, dict[SSAValue, SSAValue]()
        for op in self._planned.calls:
            if flagged := calls.flagged_results(calls.program.callee(op)):
                given.update((op.results[index], appended(op, i1)) for index in flagged)
                extend_attributes(op, "res_attrs", len(flagged))
        return given

    def declare_flags(self) -> None:
        root, count = self._root, len(self._flagged)
        if count:
            type = signature_of(root)
            set_signature(root, type.inputs.data, [*type.outputs, *[i1] * count])
            extend_attributes(root, "res_attrs", count)

    def finish_return(self, passage: Passage, owned: dict[Slot, Flag]) -> None:
        op = passage.op
        if self._root in self._calls.lenders:
            flags = (FlagOps(self._ops).value(owned[Slot(op, index)]) for index in self._flagged)
            op.operands = [*op.operands, *flags]
            return
        for slot in passage.slots:
            if owned[slot] is not True and slot not in self._planned.as_is:
                self.changes_results = True
                verdict = "is copied" if owned[slot] is False else "may be copied"
                reason = "it is returned, and the caller must own what it gets"
                self._explanation.tell(slot.value, verdict, reason)
                with self._ops.aligned_to(promised_alignment(self._root, slot.position)):
                    op.operands[slot.position] = self._owned_version(slot.value, owned[slot])

    def _owned_version(self, buffer: SSAValue, owned: Flag) -> SSAValue:
        ops, point = self._ops, self._ops.point
        if isinstance(owned, bool):
            return ops.duplicate(buffer)
        otherwise = Block()
        ops.point = InsertPoint.at_end(otherwise)
        otherwise.add_op(scf.YieldOp(ops.duplicate(buffer)))
        ops.point = point
        choice = scf.IfOp(owned, [buffer.type], [scf.YieldOp(buffer)], Region(otherwise))
        return ops.insert(choice).results[0]
