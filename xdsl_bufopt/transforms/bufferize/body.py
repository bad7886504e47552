"""Rewrites one function, op by op, in an order in which definitions come before their uses."""

from __future__ import annotations

from functools import cached_property

from xdsl.dialects import bufferization, func
from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.tensors.decisions import Decisions
from xdsl_bufopt.analysis.tensors.graph import Tensor, Use
from xdsl_bufopt.analysis.tensors.module import TensorAnalysis
from xdsl_bufopt.analysis.webs import Slot
from xdsl_bufopt.dialects import layouts, linalg
from xdsl_bufopt.dialects.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects.bufferizable.building import fill
from xdsl_bufopt.interfaces.bufferization import Bufferizable, Cover
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.transforms.buffer_ops import without_casts
from xdsl_bufopt.transforms.bufferize.builder import TensorBuilder
from xdsl_bufopt.transforms.bufferize.joins import Joins
from xdsl_bufopt.transforms.bufferize.signatures import Signatures
from xdsl_bufopt.transforms.explanation import Explanation
from xdsl_bufopt.transforms.web_edits import remove_values, retyped


def fill_value(decisions: Decisions, tensor: Tensor) -> SSAValue | Attribute | None:
    """The scalar with which a copy of the tensor can be made."""
    origin = tensor.origin
    return origin and decisions.graph.models[origin.op].fill_value(origin)


class BodyRewriter:
    def __init__(
        self,
        analysis: TensorAnalysis,
        decisions: Decisions,
        signatures: Signatures,
        builder: TensorBuilder,
        explanation: Explanation,
    ) -> None:
        self.analysis = analysis
        self.decisions = decisions
        self.graph = decisions.graph
        self.signatures = signatures
        self.builder = builder
        self.explanation = explanation
        self.buffers: dict[Tensor, SSAValue] = {}
        self._prepared: dict[Operation, list[SSAValue]] = {}
        self.joins = Joins(self.graph, builder, self.buffers, self._starts_strided)

    def run(self) -> None:
        graph, root = self.graph, self.graph.body.root
        for index, tensor in graph.arguments.items():
            assert tensor.value is not None
            self.buffers[tensor] = retyped(tensor.value, self.signatures.inputs[root][index])
        returned: dict[Operation, list[SSAValue]] = dict.fromkeys(graph.returns, [])
        for op, uses in graph.uses.items():
            self.builder.point = InsertPoint.before(uses[0].anchor if uses else op)
            if op in graph.models:
                self._rewrite(op, uses, graph.models[op])
            elif op in returned:
                returned[op] = self._operands(op, uses)
            elif (callee := self.analysis.program.callee(op)) in self.analysis.converted:
                assert isinstance(callee, func.FuncOp)
                self._call(op, uses, callee)
            else:
                self._keep(uses)
        if isinstance(root, func.FuncOp) and root in self.analysis.converted:
            self.signatures.finish(root, returned, self.builder)
        self.joins.finish()
        self._explain_misfits()
        for op in reversed(graph.models):
            if op.parent is not None:
                op.parent.erase_op(op, safe_erase=False)

    def _explain_misfits(self) -> None:
        """Tells of the copies that the analysis did not ask for."""
        misfits, self.builder.misfits = self.builder.misfits, []
        if not misfits or not self.explanation.enabled:
            return
        tensors = {buffer: t.value for t, buffer in reversed(self.buffers.items())}
        for buffer, type in misfits:
            if (value := tensors.get(buffer)) is not None:
                reason = f"its buffer is a {buffer.type}, and a {type} is needed"
                self.explanation.tell(value, "is copied", reason)

    def _buffer(self, tensor: Tensor) -> SSAValue:
        if tensor not in self.buffers:
            assert tensor.value is not None
            if tensor.stays:
                self.buffers[tensor] = self._view_of(tensor.value)
            else:
                self.joins.settle(self.graph.webs.of_value[tensor.value])
        return self.buffers[tensor]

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

    def _operand(self, use: Use) -> SSAValue:
        """The buffer that the use gets: its tensor's, a dying input's, or a new one."""
        choice = use.choice
        if choice is not None and choice.donors:
            return self._buffer(choice.donors[0].tensor)
        buffer = self._buffer(use.tensor)
        if choice is None or choice.in_place:
            return buffer
        if not self.decisions.liveness.needs(use):
            return self.builder.allocate_like(buffer)
        value = fill_value(self.decisions, use.tensor)
        if value is None or not isinstance(buffer.type, MemRefType):
            return self.builder.clone(buffer)
        new = self.builder.allocate_like(buffer)
        fill(self.builder, new, value)
        return new

    def _operands(self, op: Operation, uses: list[Use]) -> list[SSAValue]:
        operands = list(op.operands)
        for use in uses:
            operands[use.index] = self._operand(use)
        return operands

    def _rewrite(self, op: Operation, uses: list[Use], model: Bufferizable) -> None:
        builder, anchor = self.builder, uses[0].anchor if uses else op
        if anchor is not op and op not in self._prepared:
            # The wrapped ops run as one, so all their sources are saved before any writes.
            wrapped = (inner for inner in anchor.regions[0].ops if inner in self.graph.models)
            self._prepared = {w: self._operands(w, self.graph.uses[w]) for w in wrapped}
        operands = self._prepared.get(op) or self._operands(op, uses)
        arguments = {
            argument: operands[use.index]
            for use in (uses if op.regions else ())
            if use.choice and (argument := model.region_argument(op, use.index))
        }
        # What a terminator wraps can simply run before it.
        if anchor.next_op is not None:
            builder.point = InsertPoint.before(op)
        first_made = len(builder.made)
        results = model.rewrite(op, operands, builder)
        for old, new in (*zip(op.results, results, strict=True), *arguments.items()):
            if is_tensor(old.type):
                self._define(old, new)
            else:
                old.replace_all_uses_with(new)
        remove_values(arguments)
        if len(op.results) == 1 and self._is_always_refilled(op.results[0]):
            for made in builder.made[first_made:]:
                if isinstance(made, linalg.FillOp) and made.parent is not None:
                    made.parent.erase_op(made)

    def _is_always_refilled(self, result: OpResult) -> bool:
        tensor = self.graph.of_value.get(result)
        return (
            tensor is not None
            and bool(tensor.uses)
            and all(use.choice is not None and not use.choice.in_place for use in tensor.uses)
            and fill_value(self.decisions, tensor) is not None
        )

    def _define(self, value: SSAValue, buffer: SSAValue) -> None:
        if getattr(buffer.type, "shape", None) != getattr(value.type, "shape", None):
            type = layouts.reshaped_like(layouts.type_of(buffer), value.type)
            buffer = self.builder.convert(buffer, type)
        self.buffers[self.graph.of_value[value]] = buffer
        if buffer.name_hint is None and value.name_hint is not None:
            if isinstance(buffer, OpResult) and buffer.op not in self.graph.points:
                buffer.name_hint = value.name_hint

    def _call(self, op: Operation, uses: list[Use], callee: func.FuncOp) -> None:
        builder, own = self.builder, self._operands(op, uses)
        inputs, outputs = self.signatures.inputs[callee], self.signatures.outputs[callee]
        op.operands = passed = [builder.convert(v, type) for v, type in zip(own, inputs)]
        builder.point = InsertPoint.after(op)
        for use in uses:
            temporary = passed[use.index]
            if use.target is None or without_casts(temporary) is without_casts(own[use.index]):
                continue
            # The callee has updated a copy that was made for the sake of its layout.
            if self.joins.same[use.target] in self._promised:
                builder.copy(temporary, own[use.index])
            else:
                own[use.index] = temporary
        equal = {result: argument for argument, result in self.analysis.summaries[callee].equal}
        for index, result in enumerate(op.results):
            if is_tensor(result.type):
                buffer = retyped(result, outputs[index])
                self._define(result, own[equal[index]] if index in equal else buffer)

    @cached_property
    def _promised(self) -> set[Tensor]:
        """The buffers that a loop or a caller expects to get back."""
        loops = (join for web, join in self.graph.of_web.items() if web.back_slots)
        return {self.joins.same[tensor] for tensor in (*loops, *self.graph.arguments.values())}

    def _keep(self, uses: list[Use]) -> None:
        for use in uses:
            if self.graph.webs.of_slot.get(Slot(use.op, use.index)) in self.graph.of_web:
                self.joins.pass_on(use, self._operand(use))
            elif not use.tensor.stays:
                view = bufferization.ToTensorOp.create(
                    operands=[self._buffer(use.tensor)],
                    result_types=[use.op.operands[use.index].type],
                )
                use.op.operands[use.index] = self.builder.insert(view).tensor

    def _starts_strided(self, tensor: Tensor) -> bool:
        """A guess. Where it is wrong, the price is a copy or a vaguer type."""
        if tensor.stays:
            return self.builder.target.for_unknown != "identity-layout-map"
        if tensor.storage is None:
            uses = self.graph.uses[tensor.value.op] if isinstance(tensor.value, OpResult) else ()
            views = (use for use in uses if use.target is tensor and use.choice is None)
            return any(not isinstance(use.part, Cover) for use in views)
        if not isinstance(tensor.value, OpResult):
            return _is_strided(self.buffers[tensor].type)
        op = tensor.value.op
        if (callee := self.analysis.program.callee(op)) in self.signatures.outputs:
            return _is_strided(self.signatures.outputs[callee or op][tensor.value.index])
        return any(_is_strided(type) for type in op.operand_types if is_buffer(type))


def _is_strided(type: Attribute) -> bool:
    return not isinstance(type, MemRefType) or not has_identity_layout(type)
