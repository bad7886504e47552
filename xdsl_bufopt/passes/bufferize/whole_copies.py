"""
Finds the uses of a parallel loop's shared output that may copy all of it.

    scf.forall ... shared_outs(%o = ...) { func.call @needs_another_layout(%o) ... }

Such a copy would read cells that other iterations are writing, though it needs none of them. So it
is made from a copy of the output from before the loop.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.ir import (
    SSAValue,
)

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.tensors.heirs import operand_heirs
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.buffers import (
    BufferCopy,
    candidates_of,
    is_buffer,
    is_tensor,
)
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.interfaces.views import bridges_tensor_and_buffer, is_cast
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.joins import Joins
from xdsl_bufopt.passes.bufferize.plan import RewritePlan, has_strides
from xdsl_bufopt.passes.bufferize.signatures import Signatures
from xdsl_bufopt.support.graphs import reached


@dataclass
class WholeCopies:
    analysis: TensorAnalysis
    plan: RewritePlan
    signatures: Signatures
    joins: Joins

    def find(
        self, output: SSAValue, type: layouts.BufferType
    ) -> tuple[list[Slot], Iterable[SSAValue]]:
        """Those uses, and the views of the output on the way to them."""
        sources: dict[SSAValue, list[SSAValue]] = {}

        def views(value: SSAValue) -> list[SSAValue]:
            found = [view for slot in _slots(value) for view in self.views_of(slot)]
            for view in found:
                sources.setdefault(view, []).append(value)
            return found

        uses = (slot for value in reached([output], views) for slot in _slots(value))
        slots = [slot for slot in uses if self._may_copy(slot, type)]
        return slots, reached((slot.value for slot in slots), lambda v: sources.get(v, ()))

    def views_of(self, slot: Slot) -> list[SSAValue]:
        """The results that may be the operand as it is."""
        op, index = slot
        views: list[SSAValue] = []
        if (summary := self.analysis.summary_of(op)) is not None:
            if index not in summary.written | summary.written_later:
                views = [op.results[n] for given, n in sorted(summary.equal) if given == index]
        elif (model := model_of(op)) and not model.writes(op, index) and not op.regions:
            if model.part(op, index) is WholeView.SAME and (view := model.aliases(op, index)):
                views = [view]
        return [view for view in views if view not in self.plan.staying]

    def _may_copy(self, slot: Slot, type: layouts.BufferType) -> bool:
        """Whether the use may lead to a copy of all of a buffer of this type, and can be spared."""
        # The uses of its whole views answer for themselves.
        pending, seen = [(slot, type)], set(self.views_of(slot))
        while pending:
            use, given = pending.pop()
            if (views := self._uncopied_views(use, given)) is None:
                is_direct = use == slot and not self._is_chosen_from(slot)
                return is_direct or bridges_tensor_and_buffer(slot.op) or self._is_only_read(slot)
            for view, shown in views:
                if view not in seen:
                    seen.add(view)
                    pending += ((each, shown) for each in _slots(view))
        return False

    def _is_chosen_from(self, slot: Slot) -> bool:
        return self.joins.is_chosen_from(slot) or any(map(candidates_of, slot.op.results))

    def _is_only_read(self, start: Slot) -> bool:
        """Whether no write and no loop gets the operand's buffer, so that a copy serves as well."""
        program, plan = self.analysis.program, self.plan

        def onward(slot: Slot) -> list[Slot]:
            if slot in plan.replaced:
                return []
            heirs = slot.op.results if program.callee(slot.op) else operand_heirs(program, *slot)
            return [use for heir in heirs if heir and is_tensor(heir.type) for use in _slots(heir)]

        def needs_buffer(slot: Slot) -> bool:
            op, index = slot
            if any(plan.replaced.get(Slot(op, n)) == index for n in range(len(op.operands))):
                return True
            if slot in plan.replaced:
                return False
            if self.joins.is_fed_by(slot):
                return not self.joins.is_chosen_from(slot)
            return slot in plan.written or bool((model := model_of(op)) and model.writes(op, index))

        return not any(map(needs_buffer, reached([start], onward)))

    def _uncopied_views(
        self, slot: Slot, type: layouts.BufferType
    ) -> list[tuple[SSAValue, layouts.BufferType]] | None:
        """The results that show all of the operand, with their types. `None` for a copy."""
        op, index = slot
        # It is a later run that decides how such an op gets its buffer.
        if is_tensor(slot.value.type) and self.analysis.settings.leaves_out(op):
            return None
        # The type of a join is not known yet, and it may be in another memory space.
        if self._is_chosen_from(slot):
            return None
        if (callee := self.analysis.program.callee(op)) and callee in self.signatures.inputs:
            if slot in self.plan.promised:
                return []
            wanted = cast(layouts.BufferType, self.signatures.inputs[callee][index])
            # What has strides in the callee may be copied there, as for a reshape.
            if has_strides(wanted) or not layouts.can_cast(type, wanted):
                return None
            summary = self.analysis.summaries[callee]
            outputs = cast(Sequence[layouts.BufferType], self.signatures.outputs[callee])
            return [
                (result, type if (index, n) in summary.equal else outputs[n])
                for n, result in enumerate(op.results)
                if (index, n) in summary.returned and n not in summary.partial
                if is_tensor(result.type)
            ]
        if (copy := trait_of(op, BufferCopy)) and copy.source == index:
            return None
        if bridges_tensor_and_buffer(op) and op.results:
            if not is_buffer((shown := op.results[0]).type):
                return [(shown, type)]
            wanted = layouts.type_of(shown)
            return [(shown, wanted)] if layouts.can_cast(type, wanted) else None
        if is_buffer(slot.value.type):
            return [(result, layouts.type_of(result)) for result in op.results if is_cast(result)]
        model = model_of(op)
        if not model or model.writes(op, index) or not (view := model.aliases(op, index)):
            return []
        if (part := model.part(op, index)) is WholeView.RESHAPED:
            plain = layouts.identity_type(view.type, type.memory_space)
            return None if has_strides(type) else [(view, plain)]
        return [(view, layouts.reshaped_like(type, view.type))] if part is WholeView.SAME else []


def _slots(value: SSAValue) -> list[Slot]:
    return [Slot(use.operation, use.index) for use in value.uses]
