"""Gives buffer types to block arguments and region results, and drops those that never change."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from xdsl.ir import Block, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.graphs import reached
from xdsl_bufopt.analysis.tensors.graph import Tensor, TensorGraph, Use
from xdsl_bufopt.analysis.webs import Slot, Web
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.bufferization import Wrapper
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.transforms.bufferize.builder import TensorBuilder
from xdsl_bufopt.transforms.web_edits import remove_webs, retyped


class Joins:
    def __init__(
        self,
        graph: TensorGraph,
        builder: TensorBuilder,
        buffers: dict[Tensor, SSAValue],
        starts_strided: Callable[[Tensor], bool],
    ) -> None:
        self._graph = graph
        self._builder = builder
        self._buffers = buffers
        self._starts_strided = starts_strided
        self._given: dict[Slot, SSAValue] = {}
        self._types: dict[Web, layouts.BufferType | None] = {}
        """`None` for a web that is dropped."""

    def pass_on(self, use: Use, buffer: SSAValue) -> None:
        self._given[Slot(use.op, use.index)] = buffer

    def settle(self, web: Web) -> None:
        """Gives the receivers their buffers. Only the slots that close a loop may be missing."""
        tensor_type = web.receivers[0].type
        given = [self._given[slot] for slot in web.slots if self._is_news(slot, web)]
        awaited = [
            slot for slot in web.slots if slot not in self._given and not self._repeats(slot, web)
        ]
        only = given[0] if given and not awaited and len(set(given)) == 1 else None
        if only is not None and _is_droppable(web) and _is_visible(only, web):
            self._types[web] = None
            self._buffers.update((self._graph.of_value[value], only) for value in web.receivers)
            return
        types = [layouts.type_of(buffer) for buffer in given]
        types = types or [self._builder.target.type_for(tensor_type, "identity-layout-map")]
        for slot in awaited:
            is_strided = self._uses[slot].tensor in self._strided and self._is_in_place(slot)
            guess = layouts.dynamic_type if is_strided else layouts.identity_type
            types.append(guess(tensor_type, types[0].memory_space))
        type = self._types[web] = layouts.common_type(types, tensor_type)
        for value in web.receivers:
            buffer = self._buffers[self._graph.of_value[value]] = retyped(value, type)
            if only is not None:
                self._builder.aliases[buffer] = only

    def finish(self) -> None:
        for web in self._graph.of_web:
            if web not in self._types:
                self.settle(web)
        for web, type in self._types.items():
            if type is None:
                continue
            for slot in web.slots:
                self._builder.point = InsertPoint.before(slot.op)
                # A copy would make it another buffer than the analysis has promised.
                adapt = self._builder.cast if self._repeats(slot, web) else self._builder.convert
                slot.op.operands[slot.position] = adapt(self._given[slot], type)
        remove_webs([web for web, type in self._types.items() if type is None])

    @cached_property
    def same(self) -> dict[Tensor, Tensor]:
        return self._graph.same_buffers(hoping=False)

    @cached_property
    def _uses(self) -> dict[Slot, Use]:
        return {Slot(use.op, use.index): use for use in self._graph.all_uses()}

    @cached_property
    def _strided(self) -> dict[Tensor, Tensor]:
        """The tensors whose buffer may have another layout than the identity."""
        return reached(filter(self._starts_strided, self._graph.tensors), lambda t: t.sinks)

    def _is_in_place(self, slot: Slot) -> bool:
        choice = self._uses[slot].choice
        return choice is None or choice.in_place

    def _repeats(self, slot: Slot, web: Web) -> bool:
        """Whether the slot hands the web the buffer that it already has."""
        if slot not in web.back_slots or not self._is_in_place(slot):
            return False
        return self.same[self._uses[slot].tensor] is self.same[self._graph.of_web[web]]

    def _is_news(self, slot: Slot, web: Web) -> bool:
        return slot in self._given and not self._repeats(slot, web)


def _is_droppable(web: Web) -> bool:
    """The results of conditionals and of `scf.execute_region` stay, as they do in MLIR."""
    return any(not isinstance(v, OpResult) or has(v.op, Wrapper) for v in web.receivers)


def _is_visible(buffer: SSAValue, web: Web) -> bool:
    """It dominates every slot, so it is enough that its region holds the receivers."""
    home = _region_of(buffer)
    return all(home.is_ancestor(_region_of(value)) for value in web.receivers)


def _region_of(value: SSAValue) -> Region:
    owner = value.owner
    region = owner.parent if isinstance(owner, Block) else owner.parent_region()
    assert region is not None
    return region
