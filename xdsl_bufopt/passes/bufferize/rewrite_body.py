"""Rewrites one function, op by op. Each old op goes at once, so memory does not double."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    ErasedSSAValue,
    Operation,
    OpResult,
    SSAValue,
    SSAValues,
)
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.equivalence import is_same_memory
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.tensors.heirs import operand_heirs
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.building import fill
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Bufferizable, anchor_of
from xdsl_bufopt.interfaces.buffers import (
    BufferCopy,
    StoresScalar,
    candidates_of,
    is_buffer,
    is_tensor,
    tensor_positions,
)
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.interfaces.views import base_of, bridges_tensor_and_buffer, is_cast, without_casts
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder
from xdsl_bufopt.passes.bufferize.joins import Joins
from xdsl_bufopt.passes.bufferize.plan import NewBuffer, RewritePlan, has_strides
from xdsl_bufopt.passes.bufferize.signatures import Signatures
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.web_edits import remove_values, retyped
from xdsl_bufopt.support.graphs import reached


class BodyRewriter:
    def __init__(
        self,
        analysis: TensorAnalysis,
        plan: RewritePlan,
        signatures: Signatures,
        builder: TensorBuilder,
        explanation: Explanation,
    ) -> None:
        self.analysis = analysis
        self.plan = plan
        self.signatures = signatures
        self.builder = builder
        self.explanation = explanation
        self.buffers: dict[SSAValue, SSAValue] = {}
        self.joins = Joins(plan, builder, self.buffers)
        self._fill_values: dict[SSAValue, SSAValue | Attribute | None] = {
            origin: None for origin in plan.replaced.values() if isinstance(origin, OpResult)
        }
        self._prepared: dict[Operation, list[SSAValue]] = {}
        self._outputs: dict[SSAValue, SSAValue | None] = {s.value: None for s in plan.kept_outputs}
        """The buffer that the updates go to, for a shared output of which the body sees a copy."""
        self._copying: set[Slot] = set()
        """The uses that may copy all of a shared output."""
        self._old_outputs: dict[SSAValue, SSAValue | None] = {}
        """For that output and its views on the way to them, a copy that no iteration writes."""

    def run(self) -> None:
        plan, root = self.plan, self.plan.root
        for argument in plan.arguments:
            assert isinstance(argument, BlockArgument)
            self.buffers[argument] = retyped(argument, self.signatures.inputs[root][argument.index])
        returned: dict[Operation, list[SSAValue]] = dict.fromkeys(plan.returns, [])
        while plan.steps:
            op, model = plan.steps.popleft()
            # The rewrite of the op around it has dropped it.
            if op.parent is None:
                continue
            self.builder.point = InsertPoint.before(anchor_of(op))
            if model is not None:
                self._rewrite(op, model)
            elif op in returned:
                returned[op] = self._operands(op)
            elif (callee := self.analysis.program.callee(op)) in self.analysis.converted:
                assert callee is not None
                self._call(op, callee)
            else:
                self._keep(op)
        if root in self.analysis.converted:
            self.signatures.finish(root, returned, self.builder)
        self.joins.finish()
        self._explain_misfits()

    def _explain_misfits(self) -> None:
        """Tells of the copies that the analysis did not ask for."""
        misfits, self.builder.misfits = self.builder.misfits, []
        if not misfits or not self.explanation.enabled:
            return
        tensors = {buffer: value for value, buffer in reversed(self.buffers.items())}
        for buffer, type in misfits:
            if (value := tensors.get(buffer)) is not None:
                reason = f"its buffer is a {buffer.type}, and a {type} is needed"
                self.explanation.tell(value, "is copied", reason)

    def _buffer(self, value: SSAValue) -> SSAValue:
        value = _original(value)
        if value not in self.buffers:
            if value in self.plan.staying:
                self.buffers[value] = self._view_of(value)
            else:
                self.joins.settle(value)
        return self.buffers[value]

    def _view_of(self, value: SSAValue) -> SSAValue:
        builder, owner = self.builder, value.owner
        type = builder.target.type_for(value.type, builder.target.for_unknown)
        view = bufferization.ToBufferOp.create(
            operands=[value], result_types=[type], properties={"read_only": UnitAttr()}
        )
        point = builder.point
        builder.point = (
            InsertPoint.at_start(owner) if isinstance(owner, Block) else InsertPoint.after(owner)
        )
        builder.insert(view)
        builder.point = point
        return view.memref

    def _source(self, slot: Slot) -> SSAValue:
        old = self._old_outputs[_original(slot.value)] if slot in self._copying else None
        return old or self._buffer(slot.value)

    def _operand(self, slot: Slot) -> SSAValue:
        """The buffer that the operand gets: its tensor's, a dying input's, or a new one."""
        if slot in self.plan.kept_outputs and (output := self._outputs[_original(slot.value)]):
            return output
        replacement = self.plan.replaced.pop(slot, None)
        buffer = self._source(slot)
        if isinstance(replacement, int):
            # The rewrite of a user's op may choose a space that the analysis could not know.
            dying = self._buffer(slot.op.operands[replacement])
            if layouts.space_of(dying) == layouts.space_of(buffer) or slot in self.plan.relied_on:
                return dying
            replacement = NewBuffer.EMPTY
        if replacement is None:
            return buffer
        if replacement is NewBuffer.EMPTY:
            return self.builder.allocate_like(buffer)
        value = None if replacement is NewBuffer.COPY else self._fill_values[replacement]
        if value is None or not isinstance(buffer.type, MemRefType):
            return self.builder.clone(buffer)
        new = self.builder.allocate_like(buffer)
        fill(self.builder, new, value)
        return new

    def _operands(self, op: Operation) -> list[SSAValue]:
        return [
            self._operand(Slot(op, index)) if is_tensor(value.type) else value
            for index, value in enumerate(op.operands)
        ]

    def _rewrite(self, op: Operation, model: Bufferizable) -> None:
        builder, anchor = self.builder, anchor_of(op)
        if anchor is not op and op not in self._prepared:
            # The wrapped ops run as one, so all their sources are saved before any writes.
            wrapped = (inner for inner in anchor.regions[0].ops if anchor_of(inner) is anchor)
            self._prepared = {inner: self._operands(inner) for inner in wrapped}
        operands = self._prepared.get(op) or self._operands(op)
        if Slot(op, 0) in self.plan.overlapping:
            if not is_same_memory(operands[0], operands[1], builder.aliases):
                operands[0] = builder.clone(operands[0])
        arguments: dict[BlockArgument, SSAValue] = {}
        stood_for: dict[SSAValue, SSAValue] = {}
        for index in tensor_positions(op.operands) if op.regions else ():
            if model.writes(op, index) and (argument := model.region_argument(op, index)):
                # A conversion in the region would copy cells that other threads are writing.
                if self._needs_plain(argument, layouts.type_of(own := operands[index])):
                    builder.misfits.append(
                        (own, layouts.identity_type(own.type, layouts.space_of(own)))
                    )
                    operands[index] = builder.clone(own)
                    stood_for[operands[index]] = own
                arguments[argument] = self._seen_by_body(argument, operands[index])
                self._spare_whole_copies(argument, operands[index])
        for result in op.results:
            if result in self._fill_values:
                self._fill_values[result] = model.fill_value(result)
        # What a terminator wraps can simply run before it.
        if anchor.next_op is not None:
            builder.point = InsertPoint.before(op)
        self._view_old_outputs(op, model, operands)
        first_made = len(builder.made)
        results = [stood_for.get(new, new) for new in model.rewrite(op, operands, builder)]
        for plain, own in stood_for.items():
            builder.copy(plain, own)
        for old, new in (*zip(op.results, results, strict=True), *arguments.items()):
            if is_tensor(old.type):
                self._define(old, builder.clone(new) if old in self.plan.snapshots else new)
            else:
                old.replace_all_uses_with(new)
                if is_buffer(new.type):
                    builder.exposed.add(base_of(new))
        self._note_copied_views(op, model, operands, builder.made[first_made:])
        remove_values(arguments)
        for made in builder.made[first_made:] if op in self.plan.superseded else ():
            if has(made, StoresScalar) and made.parent is not None:
                made.parent.erase_op(made)
        self._discard(op)

    def _seen_by_body(self, argument: BlockArgument, output: SSAValue) -> SSAValue:
        if argument not in self._outputs:
            return output
        self._outputs[argument] = output
        reason = "its buffer may still be read after the loop has updated it"
        self.explanation.tell(argument, "is copied", reason)
        return self.builder.clone(output)

    def _spare_whole_copies(self, argument: BlockArgument, output: SSAValue) -> None:
        """
        Such a copy would read cells that other threads are writing, though it needs none. All other
        uses keep the output's own buffer, on which the decisions rely.
        """
        type, sources = layouts.type_of(output), dict[SSAValue, list[SSAValue]]()

        def views(value: SSAValue) -> list[SSAValue]:
            found = [view for slot in _slots(value) for view in self._whole_views(slot)]
            for view in found:
                sources.setdefault(view, []).append(value)
            return found

        uses = (slot for value in reached([argument], views) for slot in _slots(value))
        if slots := [slot for slot in uses if self._may_copy(slot, type)]:
            reason = "an iteration may copy all of it while others update it"
            self.explanation.tell(argument, "is copied", reason)
            self._copying.update(slots)
            on_the_way = reached((slot.value for slot in slots), lambda v: sources.get(v, ()))
            self._old_outputs.update(dict.fromkeys(on_the_way))
            self._old_outputs[argument] = self.builder.clone(output)

    def _whole_views(self, slot: Slot) -> list[SSAValue]:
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

    def _view_old_outputs(
        self, op: Operation, model: Bufferizable, operands: list[SSAValue]
    ) -> None:
        """Takes the same view of the copy of a shared output as the op does of the output."""
        for result in op.results if self._old_outputs else ():
            if result in self._old_outputs:
                olds = (self._old_outputs.get(_original(value)) for value in op.operands)
                given = [old or own for old, own in zip(olds, operands)]
                view = model.rewrite(op, given, self.builder)[result.index]
                self._old_outputs[result] = self._shaped_like(result, view)

    def _may_copy(self, slot: Slot, type: layouts.BufferType) -> bool:
        """Whether the use may lead to a copy of all of a buffer of this type, and can be spared."""
        # The uses of its whole views answer for themselves.
        pending, seen = [(slot, type)], set(self._whole_views(slot))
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

    def _note_copied_views(
        self, op: Operation, model: Bufferizable, operands: list[SSAValue], made: list[Operation]
    ) -> None:
        sources = {without_casts(new.operands[0]) for new in made if has(new, BufferCopy)}
        for index in tensor_positions(op.operands) if sources else ():
            if not model.writes(op, index) and model.aliases(op, index) is not None:
                if without_casts(operands[index]) in sources:
                    self.builder.copied_operands.add(Slot(op, index))

    def _needs_plain(self, tensor: SSAValue, type: layouts.BufferType) -> bool:
        """Whether a use of the whole tensor may copy a buffer of this type for its layout."""
        if not isinstance(type, MemRefType) or not has_strides(type):
            return False
        if layouts.layout_of(type) is None:
            return True
        pending = [tensor]
        while pending:
            for use in pending.pop().uses:
                op, index = use.operation, use.index
                callee = self.analysis.program.callee(op)
                if callee is not None and callee in self.signatures.inputs:
                    wanted = self.signatures.inputs[callee][index]
                    if isinstance(wanted, MemRefType) and not layouts.can_cast(type, wanted):
                        return True
                elif (model := model_of(op)) and not model.writes(op, index):
                    view, part = model.aliases(op, index), model.part(op, index)
                    if view is not None and part is WholeView.SAME:
                        pending.append(view)
                    elif view is not None and isinstance(part, WholeView):
                        return True
        return False

    def _discard(self, op: Operation) -> None:
        """Its results stay the operands of later ops, as keys to their buffers, until those go."""
        operands = tuple(op.operands)
        op.detach()
        op.operands = ()
        op.drop_all_references()
        op.results = SSAValues()
        for value in () if self.explanation.enabled else operands:
            if value.first_use is None and isinstance(value, OpResult) and not value.op.parent:
                self.buffers.pop(value, None)

    def _shaped_like(self, value: SSAValue, buffer: SSAValue) -> SSAValue:
        if getattr(buffer.type, "shape", None) == getattr(value.type, "shape", None):
            return buffer
        type = layouts.reshaped_like(layouts.type_of(buffer), value.type)
        return self.builder.convert(buffer, type)

    def _define(self, value: SSAValue, buffer: SSAValue) -> None:
        buffer = self.buffers[value] = self._shaped_like(value, buffer)
        if buffer.name_hint is None and isinstance(buffer, OpResult):
            buffer.name_hint = value.name_hint

    def _call(self, op: Operation, callee: Operation) -> None:
        builder, own = self.builder, self._operands(op)
        inputs, outputs = self.signatures.inputs[callee], self.signatures.outputs[callee]
        given = [_original(value) for value in op.operands]
        op.operands = passed = [
            builder.convert_operand(Slot(op, index), value, type)
            for index, (value, type) in enumerate(zip(own, inputs))
        ]
        builder.point = InsertPoint.after(op)
        self._take_updates(op, passed, own)
        equal = {result: argument for argument, result in self.analysis.summaries[callee].equal}
        for argument in equal.values():
            # What comes back unchanged is the shared output itself, even if the callee saw a copy.
            if (slot := Slot(op, argument)) in self._copying and self._whole_views(slot):
                own[argument] = self._buffer(given[argument])
        for index, result in enumerate(op.results):
            if result in self._old_outputs and (old := self._old_outputs[given[equal[index]]]):
                self._old_outputs[result] = self._shaped_like(result, old)
            if is_tensor(result.type):
                buffer = retyped(result, outputs[index])
                self._define(result, own[equal[index]] if index in equal else buffer)

    def _take_updates(
        self, call: Operation, passed: Sequence[SSAValue], own: list[SSAValue]
    ) -> None:
        """The callee may have updated a copy that was made for the sake of its layout."""
        for index, temporary in enumerate(passed):
            slot = Slot(call, index)
            if slot not in self.plan.written or without_casts(temporary) is without_casts(
                own[index]
            ):
                continue
            if slot in self.plan.promised:
                self.builder.copy(temporary, own[index])
            else:
                own[index] = temporary

    def _keep(self, op: Operation) -> None:
        for index in tensor_positions(op.operands):
            slot = Slot(op, index)
            if self.joins.is_fed_by(slot):
                self.joins.pass_on(slot, self._operand(slot))
            elif slot.value not in self.plan.staying:
                view = bufferization.ToTensorOp.create(
                    operands=[self._source(slot)], result_types=[slot.value.type]
                )
                op.operands[index] = self.builder.insert(view).tensor


def _slots(value: SSAValue) -> list[Slot]:
    return [Slot(use.operation, use.index) for use in value.uses]


def _original(value: SSAValue) -> SSAValue:
    """xDSL leaves a stand-in for a block argument that has been replaced."""
    return value.old_value if isinstance(value, ErasedSSAValue) else value
