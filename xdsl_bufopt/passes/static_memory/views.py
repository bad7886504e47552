"""Replaces each planned allocation by a view of its arena."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DictionaryAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    UnrealizedConversionCastOp,
    i1,
    i8,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.sizes import element_bytes, static_bytes
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.interfaces.allocation import ARENA, Allocation, extents_of
from xdsl_bufopt.interfaces.functions import attributes_at, signature_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.static_memory.arenas import Tenant, static_strides
from xdsl_bufopt.passes.static_memory.memory_plan import Arena, MemoryPlan
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_frees, remove_if_dead
from xdsl_bufopt.rewriting.function_edits import add_inputs, add_operands
from xdsl_bufopt.rewriting.symbols import SymbolNamer
from xdsl_bufopt.rewriting.web_edits import appended

ALIGNMENT = "bufopt.alignment"
ARENA_BYTES = "bufopt.arena_bytes"


class ArenaRewriter:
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
        for tenant, offset in zip(arena.tenants, arena.packing.offsets):
            self.ops.point = InsertPoint.before(op := tenant.op)
            if has(op, Allocation):
                Rewriter.replace_op(op, [], [self._stand_in(buffer, offset, tenant)])
            else:
                type = MemRefType(i8, [tenant.size], NoneAttr(), arena.space)
                self.parts[op, arena.space] = self._view(buffer, offset, type)

    def _stand_in(self, arena: SSAValue, offset: int, tenant: Tenant) -> SSAValue:
        """`memref.view` gives only the identity layout. Any other is cast from a flat view."""
        type, extents = tenant.op.results[0].type, extents_of(tenant.op.results[0]) or ()
        assert isinstance(type, MemRefType)
        if has_identity_layout(type):
            return self._view(arena, offset, type, *(n for n in extents if not isinstance(n, int)))
        width = element_bytes(type.element_type)
        element, count = (
            (type.element_type, -(-tenant.size // width)) if width else (i8, tenant.size)
        )
        flat = self._view(arena, offset, MemRefType(element, [count], NoneAttr(), tenant.space))
        if (layout := static_strides(type)) is None:
            return self.ops.insert(UnrealizedConversionCastOp.get([flat], [type])).results[0]
        cast = memref.ReinterpretCastOp.from_dynamic(flat, layout[:1], extents, layout[1], type)
        return self.ops.insert(cast).result

    def _view(self, arena: SSAValue, offset: int, type: Attribute, *sizes: SSAValue) -> SSAValue:
        operands = [arena, self.ops.index(offset), *sizes]
        return self.ops.insert(memref.ViewOp.create(operands=operands, result_types=[type])).result

    def _arena_for(self, call: Operation, arena: Arena) -> SSAValue:
        """A recursive or parallel call gets one from the heap."""
        if (part := self.parts.get((call, arena.space))) is not None:
            return part
        alloc = memref.AllocOp([], [], _type_of(arena), IntegerAttr(arena.alignment, i64))
        Rewriter.insert_op(alloc, InsertPoint.before(call))
        Rewriter.insert_op(memref.DeallocOp.get(alloc), InsertPoint.after(call))
        return alloc.memref


def _type_of(arena: Arena) -> MemRefType:
    return MemRefType(i8, [arena.packing.size], NoneAttr(), arena.space)


def _arena_bytes(function: Operation) -> int:
    """Counts the arenas of earlier runs too, which may have planned other memory spaces."""
    inputs = signature_of(function).inputs
    marked = zip(inputs, attributes_at(function, "arg_attrs", len(inputs)))
    return sum(static_bytes(type) or 0 for type, attributes in marked if ARENA in attributes.data)
