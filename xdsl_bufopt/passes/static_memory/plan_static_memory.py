"""Replaces the statically sized temporaries of each function by views of one arena."""

import sys
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DictionaryAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i8,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.bitwise_casts import is_power_of_two

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import Allocation
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import attributes_at, signature_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.static_memory.memory_plan import Arena, ArenaKind, Effort, MemoryPlan
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_frees, remove_if_dead
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.function_edits import add_inputs, add_operands
from xdsl_bufopt.rewriting.symbols import SymbolNamer
from xdsl_bufopt.rewriting.web_edits import appended
from xdsl_bufopt.support.errors import OptionError

ARENA = "bufopt.arena"
ALIGNMENT = "bufopt.alignment"
ARENA_BYTES = "bufopt.arena_bytes"


@dataclass(frozen=True)
class PlanStaticMemoryPass(BufferPass):
    """Gives each statically sized temporary an offset in one arena for each memory space."""

    name = "plan-static-memory"

    memory_space: int | str | None = None
    """Plan only this one. 0 is the default space."""
    alignment: int = 1
    """The least alignment of any offset. Those of allocations and of elements are kept too."""
    capacity: int | None = None
    """Refuse if an arena needs more bytes."""
    arena: ArenaKind = "heap"
    effort: Effort = "fast"
    explain: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alignment < 1 or not is_power_of_two(self.alignment):
            raise OptionError(f"{self.name}: alignment must be a power of 2")
        if self.capacity is not None and self.capacity < 0:
            raise OptionError(f"{self.name}: capacity cannot be negative")

    def run(self, module: ModuleOp) -> None:
        program = Program(module)
        plan = MemoryPlan(
            program, self._is_wanted, self.arena, self.alignment, self.capacity, self.effort
        )
        for function in plan.arenas if self.explain else ():
            _explain(plan, function)
        _Rewriter(plan).run()

    def _is_wanted(self, space: Attribute) -> bool:
        if isinstance(space, NoneAttr | IntegerAttr):
            spelled = str(space.value.data if isinstance(space, IntegerAttr) else 0)
        else:
            spelled = space.data if isinstance(space, StringAttr) else str(space)
        return self.memory_space is None or str(self.memory_space) == spelled


def _explain(plan: MemoryPlan, function: Operation) -> None:
    explanation = Explanation(function, True)
    tenancy = plan.tenancies[function]
    types = (type for op in tenancy.body.ops for type in (*op.operand_types, *op.result_types))
    if any(map(is_tensor, types)):
        has_buffers = tenancy.left or plan.arenas[function]
        outcome = "only its buffers are planned" if has_buffers else "there is nothing to plan"
        message = f"{body_name(function)} still works on tensors, so {outcome}: run bufopt first"
        print(message, file=sys.stderr)
    for buffer, reason in tenancy.left.items():
        explanation.tell(buffer, "stays", reason)
    for arena in plan.arenas[function]:
        size, bound = arena.packing.size, arena.packing.lower_bound
        for tenant, offset in zip(arena.tenants, arena.packing.offsets):
            if has(tenant.op, Allocation):
                place = f"{tenant.size} bytes in an arena of {size}, whose lower bound is {bound}"
                explanation.tell(tenant.op.results[0], f"goes to offset {offset}", place)


def _type_of(arena: Arena) -> MemRefType:
    return MemRefType(i8, [arena.packing.size], NoneAttr(), arena.space)


def _arena_bytes(function: Operation) -> int:
    """Counts the arenas of earlier runs too, which may have planned other memory spaces."""
    inputs = signature_of(function).inputs
    marked = zip(inputs, attributes_at(function, "arg_attrs", len(inputs)))
    return sum(static_bytes(type) or 0 for type, attributes in marked if ARENA in attributes.data)


class _Rewriter:
    def __init__(self, plan: MemoryPlan) -> None:
        self.plan = plan
        self.program = plan.program
        self.ops, self.namer = BufferOps(), SymbolNamer()
        self.parts: dict[tuple[Operation, Attribute], SSAValue] = {}
        """The part of its caller's arena that a call gets, in each memory space."""

    def run(self) -> None:
        plan, program = self.plan, self.program
        ops = (op for body in program.bodies() for op in (*body.ops, *body.dead_ops))
        calls = [(op, arenas) for op in ops if (arenas := plan.needed_by(op))]
        with program.editing():
            orphans = {f: self._rewrite(f, arenas) for f, arenas in plan.arenas.items() if arenas}
            for call, arenas in calls if plan.kind == "argument" else ():
                add_operands(call, [self._arena_for(call, arena) for arena in arenas])
        for function, values in orphans.items():
            # A free under a flag, or through a view's base, leaves those behind.
            if any(value.type == i1 or value.first_use is None for value in values):
                remove_if_dead(program, function, values)

    def _rewrite(self, function: Operation, arenas: list[Arena]) -> list[SSAValue]:
        """Returns the values that may have served only the frees."""
        orphans = erase_frees(self.plan.tenancies[function].frees)
        for arena in arenas:
            self._place(arena, self._provide(function, arena))
        if self.plan.kind == "argument":
            function.attributes[ARENA_BYTES] = IntegerAttr(_arena_bytes(function), i64)
        return orphans

    def _provide(self, function: Operation, arena: Arena) -> SSAValue:
        ops, type, entry = self.ops, _type_of(arena), function.regions[0].blocks[0]
        alignment = IntegerAttr(arena.alignment, i64)
        ops.point = InsertPoint.at_start(entry)
        if self.plan.kind == "argument":
            add_inputs(
                function, [type], [DictionaryAttr({ARENA: UnitAttr(), ALIGNMENT: alignment})]
            )
            buffer = appended(entry, type)
        elif self.plan.kind == "global":
            storage = memref.GlobalOp.get(StringAttr(""), type, UnitAttr(), alignment=alignment)
            name = self.namer.insert_after(function, storage, "arena")
            buffer = ops.insert(memref.GetGlobalOp(SymbolRefAttr(name), type)).memref
        else:
            buffer = ops.insert(memref.AllocOp([], [], type, alignment)).memref
            for last in self.plan.tenancies[function].body.returns:
                Rewriter.insert_op(memref.DeallocOp.get(buffer), InsertPoint.before(last))
        buffer.name_hint = "arena"
        return buffer

    def _place(self, arena: Arena, buffer: SSAValue) -> None:
        ops = self.ops
        for tenant, offset in zip(arena.tenants, arena.packing.offsets):
            ops.point = InsertPoint.before(op := tenant.op)
            is_call = not has(op, Allocation)
            type = (
                MemRefType(i8, [tenant.size], NoneAttr(), arena.space)
                if is_call
                else op.results[0].type
            )
            view = memref.ViewOp.create(operands=[buffer, ops.index(offset)], result_types=[type])
            ops.insert(view)
            if is_call:
                self.parts[op, arena.space] = view.result
            else:
                Rewriter.replace_op(op, [], view.results)

    def _arena_for(self, call: Operation, arena: Arena) -> SSAValue:
        """A recursive or parallel call gets one from the heap."""
        if (part := self.parts.get((call, arena.space))) is not None:
            return part
        alloc = memref.AllocOp([], [], _type_of(arena), IntegerAttr(arena.alignment, i64))
        Rewriter.insert_op(alloc, InsertPoint.before(call))
        Rewriter.insert_op(memref.DeallocOp.get(alloc), InsertPoint.after(call))
        return alloc.memref
