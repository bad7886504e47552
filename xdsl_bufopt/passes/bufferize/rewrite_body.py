"""Rewrites one function, op by op. Each old op goes at once, so memory does not double."""

from __future__ import annotations

from collections.abc import Sequence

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
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.dialects.common.building import fill
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Bufferizable, anchor_of
from xdsl_bufopt.interfaces.buffers import (
    BufferCopy,
    StoresScalar,
    is_buffer,
    is_tensor,
    tensor_positions,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import WholeView
from xdsl_bufopt.interfaces.views import base_of, without_casts
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder
from xdsl_bufopt.passes.bufferize.joins import Joins
from xdsl_bufopt.passes.bufferize.plan import NewBuffer, RewritePlan, has_strides
from xdsl_bufopt.passes.bufferize.signatures import Signatures
from xdsl_bufopt.passes.bufferize.whole_copies import WholeCopies
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.web_edits import remove_values, retyped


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
        self._whole_copies = WholeCopies(analysis, plan, signatures, self.joins)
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
        """All other uses keep the output's own buffer, on which the decisions rely."""
        slots, on_the_way = self._whole_copies.find(argument, layouts.type_of(output))
        if slots:
            reason = "an iteration may copy all of it while others update it"
            self.explanation.tell(argument, "is copied", reason)
            self._copying.update(slots)
            self._old_outputs.update(dict.fromkeys(on_the_way))
            self._old_outputs[argument] = self.builder.clone(output)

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
            if (slot := Slot(op, argument)) in self._copying and self._whole_copies.views_of(slot):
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


def _original(value: SSAValue) -> SSAValue:
    """xDSL leaves a stand-in for a block argument that has been replaced."""
    return value.old_value if isinstance(value, ErasedSSAValue) else value
