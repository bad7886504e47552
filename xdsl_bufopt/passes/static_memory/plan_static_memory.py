"""Gives the temporaries of each function fixed places."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.dialects.builtin import (
    IntegerAttr,
    ModuleOp,
    NoneAttr,
    StringAttr,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.bitwise_casts import is_power_of_two

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import memory_space
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import OFFSET, is_heap_allocation
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.passes.static_memory.addresses import addresses
from xdsl_bufopt.passes.static_memory.arenas import SizeHook
from xdsl_bufopt.passes.static_memory.memory_plan import ArenaKind, Effort, MemoryPlan
from xdsl_bufopt.passes.static_memory.unplaced import unplaced
from xdsl_bufopt.passes.static_memory.views import ArenaRewriter
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.options import PYTHON_ONLY
from xdsl_bufopt.support.errors import BufoptError, OptionError


@dataclass(frozen=True)
class PlanStaticMemoryPass(BufferPass):
    """Gives each temporary of bounded size an offset in one arena for each memory space."""

    name = "plan-static-memory"

    memory_space: int | str | None = None
    """Plan only this memory space, instead of all. 0 is the default space."""
    alignment: int = 1
    """The least alignment of any offset. Those of allocations and of elements are kept too."""
    capacity: int | None = None
    """Refuse if an arena needs more bytes, and warn of each buffer that has no place."""
    arena: ArenaKind = "heap"
    """Where the memory comes from: an allocation, a global, a new argument, or fixed addresses."""
    effort: Effort = "fast"
    """How hard to pack: `fast` is greedy, and `thorough` searches."""
    explain: bool = False
    """Print to standard error each buffer's offset, or why it has no place."""
    base: int = 0
    """The address of the first byte, under `arena=none`."""
    plan_all: bool = False
    """Refuse if a buffer has no place."""
    size_of: SizeHook | None = field(default=None, metadata=PYTHON_ONLY)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alignment < 1 or not is_power_of_two(self.alignment):
            raise OptionError(f"{self.name}: alignment must be a power of 2")
        for option, value in (("capacity", self.capacity or 0), ("base", self.base)):
            if value < 0:
                raise OptionError(f"{self.name}: {option} cannot be negative")
        if self.base and self.arena != "none":
            raise OptionError(f"{self.name}: base needs arena=none")

    def run(self, module: ModuleOp) -> None:
        plan = MemoryPlan(
            Program(module),
            self._is_wanted,
            self.arena,
            self.alignment,
            self.capacity,
            self.effort,
            self.base,
            self.size_of,
        )
        places = addresses(plan) if self.arena == "none" else {}
        for function in plan.arenas if self.explain else ():
            _explain(plan, function, places)
        gaps = list(unplaced(plan)) if self.plan_all or self.capacity is not None else []
        if gaps and self.plan_all:
            raise BufoptError("\n".join(gaps))
        for warning in (*gaps, *self._why_nothing_is_planned(plan)):
            print(f"warning: {warning}", file=sys.stderr)
        if self.arena == "none":
            _record(plan, places)
        else:
            ArenaRewriter(plan).run()

    def _is_wanted(self, space: Attribute) -> bool:
        return self.memory_space is None or str(self.memory_space) == _spelling(space)

    def _why_nothing_is_planned(self, plan: MemoryPlan) -> Iterator[str]:
        spaces: dict[str, None] = {}
        for body in plan.program.bodies():
            made = [op.results[0] for op in body.ops if is_heap_allocation(op)]
            own = [memory_space(layouts.type_of(buffer)) for buffer in made]
            spaces.update(dict.fromkeys(map(_spelling, own)))
            name = body_name(body.root)
            if body.root not in plan.tenancies and any(map(self._is_wanted, own)):
                yield f"{name} is skipped, because it is not known to be a function"
            elif not made and not self.explain and _works_on_tensors(body):
                yield f"{name} still works on tensors, so nothing is planned: run bufopt first"
        if self.memory_space is not None and str(self.memory_space) not in spaces:
            others = f"; the allocations are in {', '.join(spaces)}" if spaces else ""
            yield f"nothing is allocated in memory space {self.memory_space}{others}"


def _spelling(space: Attribute) -> str:
    if isinstance(space, NoneAttr | IntegerAttr):
        return str(space.value.data if isinstance(space, IntegerAttr) else 0)
    return space.data if isinstance(space, StringAttr) else str(space)


def _works_on_tensors(body: Body) -> bool:
    return any(is_tensor(type) for op in body.ops for type in (*op.operand_types, *op.result_types))


def _record(plan: MemoryPlan, places: dict[Operation, int]) -> None:
    for tenancy in plan.tenancies.values():
        # The place from an earlier run may now be another buffer's.
        for buffer in tenancy.left:
            defining_op(buffer).attributes.pop(OFFSET, None)
    for op, address in places.items():
        op.attributes[OFFSET] = IntegerAttr(address, i64)


def _explain(plan: MemoryPlan, function: Operation, places: dict[Operation, int]) -> None:
    explanation = Explanation(function, True)
    tenancy = plan.tenancies[function]
    if _works_on_tensors(tenancy.body):
        has_buffers = tenancy.left or plan.arenas[function]
        outcome = "only its buffers are planned" if has_buffers else "there is nothing to plan"
        message = f"{body_name(function)} still works on tensors, so {outcome}: run bufopt first"
        print(message, file=sys.stderr)
    for buffer, obstacle in tenancy.left.items():
        explanation.tell(buffer, "stays", obstacle.reason)
    for arena in plan.arenas[function]:
        size, bound = arena.packing.size, arena.packing.lower_bound
        for tenant, offset in arena.places():
            place = f"{tenant.size} bytes in an arena of {size}, whose lower bound is {bound}"
            verdict = f"goes to offset {places.get(tenant.op, offset)}"
            explanation.tell(tenant.op.results[0], verdict, place)
