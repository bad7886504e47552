"""Builds the graph of tensors from what the ops state, and refuses what cannot be bufferized."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NoReturn

from xdsl.dialects.builtin import IntegerAttr, TensorType
from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import Edge, edges_from, region_flow, states_all_edges
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.analysis.names import body_name, op_name
from xdsl_bufopt.analysis.tensors.kept import is_lasting_use
from xdsl_bufopt.analysis.walk import nested_ops, ops_in
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import (
    Bufferizable,
    ResultStorage,
    Retention,
    Wrapper,
    anchor_of,
)
from xdsl_bufopt.interfaces.buffers import is_tensor, tensor_positions
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.functions import FunctionReturn, argument_attribute
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Slice, WholeView
from xdsl_bufopt.passes.bufferize.graph import Choice, Kind, Tensor, TensorGraph, Use, link, plus
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.passes.bufferize.summary import TensorSummary
from xdsl_bufopt.support.errors import BufoptError

WRITABLE = "bufferization.writable"


class GraphBuilder:
    def __init__(
        self,
        body: Body,
        settings: Settings,
        summary_of: Callable[[Operation], TensorSummary | None],
        converts_signature: bool,
        keeps: Callable[[Slot], bool],
    ) -> None:
        """
        `summary_of` answers for calls to functions whose signature is converted. For an op that
        stays on tensors, `keeps` says whether it may go on reading an operand's buffer.
        """
        self.settings = settings
        self.summary_of = summary_of
        self.keeps = keeps
        self.converts_signature = converts_signature
        self.graph = TensorGraph(body, Webs(body, is_tensor, self._edges, _is_explained))
        self._is_only_overwritten: dict[SSAValue, bool] = {}
        self._places: dict[SSAValue, Tensor] = {}
        """The slices that only a required write may write, each as that write sees it."""
        self._check_unreachable_blocks()
        for web in self.graph.webs.all:
            self._add_web(web)
        for block, place in body.places.items():
            if place.parent is None:
                self._add_arguments(block)
        points = range(0)
        for op in body.ops:
            start = len(self.graph.choices)
            self._visit(op)
            # An empty range is shared by a whole run of ops.
            if points.start != start or points.stop != len(self.graph.choices):
                points = range(start, len(self.graph.choices))
            self.graph.points[op] = points

    def _edges(self, op: Operation) -> Iterable[Edge]:
        owner = op if op.regions and not has(op, Wrapper) else op.parent_op()
        if owner is None or op.successors:
            return edges_from(op)
        if has(owner, Wrapper) and op.next_op is None:
            return [Edge(op, owner, owner.results, range(len(op.operands)))]
        return () if model_of(owner) else edges_from(op)

    def _add(self, value: SSAValue | None, storage: ResultStorage | None = None) -> Tensor:
        tensor = Tensor(value, storage)
        self.graph.tensors.append(tensor)
        if value is not None:
            self.graph.of_value[value] = tensor
        return tensor

    def _add_same(self, value: SSAValue, source: Tensor) -> None:
        tensor = self._add(value)
        tensor.shows = tensor.equals = (source,)
        link(source, tensor)

    def _add_web(self, web: Web) -> None:
        owners = [slot.op for slot in web.slots]
        owners += [value.op for value in web.receivers if isinstance(value, OpResult)]
        if web.is_complete and not any(map(self.settings.leaves_out, owners)):
            join = self.graph.of_web[web] = self._add(None)
            for receiver in web.receivers:
                self._add_same(receiver, join)

    def _add_arguments(self, entry: Block) -> None:
        function = self.graph.body.root
        for index in tensor_positions(entry.args):
            if not self.converts_signature:
                self._opaque(entry.args[index])
                continue
            writable = argument_attribute(function, index, WRITABLE)
            refuses = isinstance(writable, IntegerAttr) and not writable.value.data
            storage = ResultStorage.READ_ONLY if refuses else ResultStorage.NEW
            self.graph.arguments[index] = self._add(entry.args[index], storage)

    def _opaque(self, value: SSAValue) -> Tensor:
        tensor = self.graph.of_value.get(value)
        if tensor is None:
            tensor = self._add(value, ResultStorage.READ_ONLY)
            tensor.stays = True
        return tensor

    def _use(self, op: Operation, index: int, reads: bool) -> Use:
        value = op.operands[index]
        if (tensor := self.graph.of_value.get(value)) is None:
            self._refuse(op, "it uses a tensor before that is defined")
        if value in self._places and _is_required_write(op, index):
            tensor = self._places[value]
        use = Use(op, index, tensor, anchor_of(op), reads)
        use.is_lasting = is_lasting_use(self.graph.body, op, index)
        tensor.uses = plus(tensor.uses, use)
        self.graph.uses[op] = plus(self.graph.uses[op], use)
        return use

    def _choose(self, kind: Kind, use: Use, writes: bool) -> Choice:
        choice = use.choice = Choice(kind, use, len(self.graph.choices), writes)
        self.graph.choices.append(choice)
        if use.target is not None:
            use.target.choices = plus(use.target.choices, choice)
        return choice

    def _visit(self, op: Operation) -> None:
        operands, results = tensor_positions(op.operands), tensor_positions(op.results)
        entered = [*op.successors, *(r.first_block for r in op.regions if r.first_block)]
        arguments = [
            block.args[index]
            for block in entered
            if block in self.graph.body.places
            for index in tensor_positions(block.args)
        ]
        if not (operands or results or arguments):
            return
        self.graph.uses[op] = ()
        if self.converts_signature and has(op, FunctionReturn):
            self.graph.returns.append(op)
            for index in operands:
                self._use(op, index, reads=True)
        elif (summary := self.summary_of(op)) is not None:
            self._visit_call(op, operands, results, summary)
        elif not self.settings.leaves_out(op) and (model := model_of(op)) and not model.refusal(op):
            self._visit_model(op, operands, results, model)
        else:
            self._visit_other(op, operands, [*(op.results[n] for n in results), *arguments])

    def _visit_model(
        self, op: Operation, operands: list[int], results: list[int], model: Bufferizable
    ) -> None:
        self.graph.models[op] = model
        uses = [self._use(op, index, model.reads(op, index)) for index in operands]
        required = any(model.writes(op, n) and model.must_be_in_place(op, n) for n in operands)
        for use in uses:
            result = model.aliases(op, use.index)
            if model.writes(op, use.index):
                self._add_write(use, result, model)
            elif result is not None:
                self._add_view(use, result, model)
            elif required:
                self._choose(Kind.SOURCE, use, writes=False)
            elif (retention := model.retention(op, use.index)) is Retention.WRITTEN:
                self._choose(Kind.HAND_OVER, use, writes=True)
            else:
                use.is_lasting |= retention is Retention.READ
        for index in results:
            if (result := op.results[index]) not in self.graph.of_value:
                self._add(result, model.storage(result)).origin = result
        for use in uses:
            if use.choice is not None and use.choice.kind is Kind.DETACHED:
                use.choice.donors = self._donors(use, uses, model)

    def _add_write(self, use: Use, result: OpResult | None, model: Bufferizable) -> None:
        op = use.op
        argument = model.region_argument(op, use.index)
        target = use.target = self._add(result if argument is None else None)
        target.equals, target.origin = (use.tensor,), result
        use.part = model.part(op, use.index)
        if model.must_be_in_place(op, use.index):
            self._choose(Kind.REQUIRED, use, writes=True)
        else:
            self._choose(self._kind_of_write(use), use, writes=True)
        if argument is not None and result is not None:
            self._add_same(argument, target)
            self._add_same(result, target)
            # What the region has not overwritten by its end is part of the result.
            last = argument.block.last_op
            assert last is not None
            inside = self.graph.of_value[argument]
            inside.uses = plus(inside.uses, Use(last, -1, inside, last, reads=True))

    def _kind_of_write(self, use: Use) -> Kind:
        if self.settings.short_lives and self._is_detachable(use):
            return Kind.DETACHED
        return Kind.UPDATE if use.reads else Kind.OVERWRITE

    def _is_detachable(self, use: Use) -> bool:
        """Whether the contents are as easily made again just before the write."""
        tensor, value = use.tensor, use.tensor.value
        if not isinstance(value, OpResult) or value.op.parent is not use.anchor.parent:
            return False
        if tensor.storage is ResultStorage.UNDEFINED:
            return True
        if tensor.shows and self._is_left_behind(tensor):
            return True
        if tensor.origin is not value or any(c.kind is not Kind.DETACHED for c in tensor.choices):
            return False
        if value not in self._is_only_overwritten:
            self._is_only_overwritten[value] = (
                all(_is_destination(u.operation, u.index, value.op) for u in value.uses)
                and self.graph.models[value.op].fill_value(value) is not None
            )
        return self._is_only_overwritten[value]

    def _is_left_behind(self, view: Tensor) -> bool:
        """
        Whether this is a slice of an empty tensor whose whole is written, in a buffer of its own.
        To write the slice in place would keep a second buffer of the full size.
        """
        origin = view.origin
        if origin is None or self.graph.of_value[origin].storage is not ResultStorage.UNDEFINED:
            return False
        assert isinstance(view.value, OpResult)
        if not any(isinstance(use.part, Slice) for use in self.graph.uses[view.value.op]):
            return False
        if origin not in self._is_only_overwritten:
            writes = [u for u in origin.uses if _is_destination(u.operation, u.index, origin.op)]
            models = ((model_of(use.operation), use.operation, use.index) for use in writes)
            self._is_only_overwritten[origin] = bool(writes) and all(
                model and model.part(op, index) is None and not model.must_be_in_place(op, index)
                for model, op, index in models
            )
        return self._is_only_overwritten[origin]

    def _donors(self, write: Use, uses: list[Use], model: Bufferizable) -> tuple[Use, ...]:
        op, type = write.op, write.op.operands[write.index].type
        if write.reads or sum(use.choice is not None for use in uses) > 1:
            return ()
        return tuple(
            use
            for use in uses
            if use is not write
            and op.operands[use.index].type == type
            and model.same_element(op, use.index, write.index)
        )

    def _add_view(self, use: Use, result: OpResult, model: Bufferizable) -> None:
        use.part = model.part(use.op, use.index)
        view = self.graph.of_value.get(result)
        if is_first := view is None:
            view = self._add(result)
        view.origin = use.tensor.origin if is_first and use.part is not None else None
        is_same = use.part is WholeView.SAME and len(view.equals) == len(view.shows)
        # A buffer without strides is copied where it loses its rank.
        had_rank = isinstance(use.op.operands[use.index].type, TensorType)
        may_copy = had_rank and not isinstance(result.type, TensorType)
        view.equals = (*view.equals, use.tensor) if is_same and not may_copy else ()
        view.shows = plus(view.shows, use.tensor)
        use.target = view
        link(use.tensor, view)
        if isinstance(use.part, Slice) and (strides := _doubtful_strides(use.part)):
            self._protect(result, view, is_repeating=0 in strides)

    def _protect(self, result: OpResult, view: Tensor, is_repeating: bool) -> None:
        """
        Several elements of the slice may share an address. A required write says that they do not,
        but only on the paths on which it runs.
        """
        writers = [u.operation for u in result.uses if _is_required_write(u.operation, u.index)]
        if is_repeating or not writers:
            view.storage = ResultStorage.READ_ONLY
        elif all(writer.parent is not result.op.parent for writer in writers):
            self._places[result] = view
            self._add_same(result, view)
            self.graph.of_value[result].storage = ResultStorage.READ_ONLY

    def _visit_call(
        self, op: Operation, operands: list[int], results: list[int], summary: TensorSummary
    ) -> None:
        passed: dict[int, Tensor] = {}
        for index in operands:
            use = self._use(op, index, index in summary.read)
            use.is_lasting |= index in summary.read_later
            passed[index] = use.tensor
            if index in summary.written_later:
                self._choose(Kind.HAND_OVER, use, writes=True)
                passed[index] = self._add(None, ResultStorage.READ_ONLY)
            elif index in summary.written:
                passed[index] = use.target = self._add(None)
                use.target.equals = (use.tensor,)
                self._choose(self._kind_of_write(use), use, writes=True)
        returned = {
            n: self._add(
                op.results[n],
                ResultStorage.READ_ONLY if n in summary.read_only else ResultStorage.NEW,
            )
            for n in results
        }
        self.graph.received_parts += [returned[n] for n in sorted(summary.partial)]
        for argument, result in sorted(summary.returned):
            link(passed[argument], returned[result])
        for argument, result in summary.equal:
            returned[result].equals = (passed[argument],)
        for first, second in sorted(summary.shared):
            link(returned[first], returned[second])
            link(returned[second], returned[first])

    def _visit_other(self, op: Operation, operands: list[int], defined: list[SSAValue]) -> None:
        """Control flow, and ops that stay on tensors. Those may pass any tensor on anywhere."""
        loose: list[Use] = []
        for index in operands:
            slot = Slot(op, index)
            web = self.graph.webs.of_slot.get(slot)
            if web is not None and web in self.graph.of_web:
                self._add_slot(slot, web)
            else:
                loose.append(use := self._use(op, index, reads=True))
                if not has(op, FunctionReturn):
                    use.is_lasting |= self.keeps(slot)
        opaque = [tensor for tensor in map(self._opaque, defined) if tensor.stays]
        if not loose and not opaque:
            return
        owner = op.parent_op() if op.next_op is None and not op.successors else None
        if owner is not None and owner is not self.graph.body.root and owner in self.graph.uses:
            entries = [r.first_block for r in owner.regions if r.first_block]
            values = [*owner.results, *(a for entry in entries for a in entry.args)]
            opaque += [self._opaque(values[index]) for index in tensor_positions(values)]
        for use in loose:
            for tensor in opaque:
                link(use.tensor, tensor)
        is_kept = self.settings.leaves_out(op) or has(op, FunctionReturn)
        if not (is_kept or self.settings.allow_unknown_ops):
            model = model_of(op)
            why = model and model.refusal(op) or "nothing says how. Give it the Bufferizable trait"
            self._refuse(op, f"{why}, or pass allow-unknown-ops to leave it on tensors")

    def _add_slot(self, slot: Slot, web: Web) -> None:
        use = self._use(slot.op, slot.position, reads=False)
        join = use.target = self.graph.of_web[web]
        join.equals = join.shows = plus(join.shows, use.tensor)
        if web.back_slots:
            kind = Kind.NEXT_ITERATION if slot in web.back_slots else Kind.LOOP_ENTRY
            self._choose(kind, use, writes=False)
        else:
            link(use.tensor, join)

    def _check_unreachable_blocks(self) -> None:
        """They are erased, unless an unknown op may have its own way into them."""
        root = self.graph.body.root
        for block in self.graph.body.dead_blocks:
            owner = block.parent_op()
            if owner is None or owner is root or region_flow(owner) is not None:
                continue
            for op in (inner for top in ops_in(block) for inner in nested_ops(top)):
                if tensor_positions([*op.operands, *op.results]):
                    self._refuse(op, f"no branch leads to its block in {op_name(owner)}")

    def _refuse(self, op: Operation, why: str) -> NoReturn:
        function = body_name(self.graph.body.root)
        raise BufoptError(f"cannot bufferize {op_name(op)} in {function}: {why}", at=op)


def _is_explained(op: Operation) -> bool:
    return has(op, Wrapper) or states_all_edges(op) and model_of(op) is None


def _doubtful_strides(part: Slice) -> list[int | None]:
    """Those that are zero or unknown, and that lead to a second element."""
    return [
        number
        for size, stride in zip(part.sizes, part.strides)
        if not (number := integer_of(stride)) and integer_of(size) not in (0, 1)
    ]


def _is_required_write(op: Operation, index: int) -> bool:
    model = model_of(op)
    return model is not None and model.writes(op, index) and model.must_be_in_place(op, index)


def _is_destination(op: Operation, index: int, beside: Operation) -> bool:
    model = model_of(op)
    return op.parent is beside.parent and model is not None and model.writes(op, index)
