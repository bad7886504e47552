"""Gives buffer types to block arguments and region results, and drops those that never change."""

from xdsl.ir import OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.control.webs import Slot, Web
from xdsl_bufopt.analysis.walk import defining_region
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.bufferization import Wrapper
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder
from xdsl_bufopt.passes.bufferize.plan import RewritePlan
from xdsl_bufopt.rewriting.web_edits import remove_webs, retyped


class Joins:
    def __init__(
        self, plan: RewritePlan, builder: TensorBuilder, buffers: dict[SSAValue, SSAValue]
    ) -> None:
        self._plan = plan
        self._builder = builder
        self._buffers = buffers
        self._webs = {value: web for web in plan.webs for value in web.receivers}
        self._given: dict[Slot, SSAValue | None] = {s: None for w in plan.webs for s in w.slots}
        self._choices = {slot for web in plan.webs if not web.back_slots for slot in web.slots}
        self._types: dict[Web, layouts.BufferType | None] = {}
        """`None` for a web that is dropped."""

    def is_fed_by(self, slot: Slot) -> bool:
        return slot in self._given

    def is_chosen_from(self, slot: Slot) -> bool:
        """Whether the slot feeds a join that is no loop."""
        return slot in self._choices

    def pass_on(self, slot: Slot, buffer: SSAValue) -> None:
        self._given[slot] = buffer

    def settle(self, receiver: SSAValue) -> None:
        """Gives its web their buffers. Only the slots that close a loop may be missing."""
        web, tensor_type = self._webs[receiver], receiver.type
        news = [slot for slot in web.slots if slot not in self._plan.repeating]
        given = [buffer for slot in news if (buffer := self._given[slot]) is not None]
        awaited = [slot for slot in news if self._given[slot] is None]
        only = given[0] if given and not awaited and len(set(given)) == 1 else None
        if only is not None and _is_droppable(web) and _is_visible(only, web):
            self._types[web] = None
            self._buffers.update(dict.fromkeys(web.receivers, only))
            return
        types = [layouts.type_of(buffer) for buffer in given]
        types = types or [self._builder.target.type_for(tensor_type, "identity-layout-map")]
        for slot in awaited:
            guess = layouts.dynamic_type if slot in self._plan.strided else layouts.identity_type
            types.append(guess(tensor_type, types[0].memory_space))
        type = self._types[web] = layouts.common_type(types, tensor_type)
        for value in web.receivers:
            buffer = self._buffers[value] = retyped(value, type)
            if only is not None:
                self._builder.aliases[buffer] = only

    def finish(self) -> None:
        builder = self._builder
        for web in self._plan.webs:
            if web not in self._types:
                self.settle(web.receivers[0])
        for web, type in self._types.items():
            for slot in web.slots:
                if type is None or (buffer := self._given[slot]) is None:
                    continue
                builder.point = InsertPoint.before(slot.op)
                # A copy would make it another buffer than the analysis has promised.
                slot.op.operands[slot.position] = (
                    builder.cast(buffer, type)
                    if slot in self._plan.repeating
                    else builder.convert_operand(slot, buffer, type)
                )
        remove_webs([web for web, type in self._types.items() if type is None])


def _is_droppable(web: Web) -> bool:
    """The results of conditionals and of `scf.execute_region` stay, as they do in MLIR."""
    return any(not isinstance(v, OpResult) or has(v.op, Wrapper) for v in web.receivers)


def _is_visible(buffer: SSAValue, web: Web) -> bool:
    """It dominates every slot, so it is enough that its region holds the receivers."""
    home = defining_region(buffer)
    return all(home.is_ancestor(defining_region(value)) for value in web.receivers)
