"""The `BufferBuilder` that ops are rewritten with."""

from collections.abc import Hashable, Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import AffineSetAttr, NoneAttr, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.ir.affine import AffineConstraintExpr, AffineConstraintKind, AffineExpr, AffineSet
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.walk import ops_in
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.interfaces.symbols import table_around
from xdsl_bufopt.interfaces.views import without_casts
from xdsl_bufopt.passes.bufferize.targets import Target
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_unread_writes
from xdsl_bufopt.rewriting.symbols import SymbolNamer


def _content(op: Operation) -> tuple[Attribute | None, ...]:
    return tuple(op.properties.get(name) for name in ("initial_value", "type", "alignment"))


class TensorBuilder(BufferOps):
    def __init__(self, target: Target) -> None:
        super().__init__(target.alignment)
        self.target = target
        self.exposed: set[SSAValue] = set()
        """The buffers that the program's own memref ops use. Their stores are left alone."""
        self.copied_operands: set[Slot] = set()
        """Those that a view, a join, a call or a return passes on as a copy, for its type."""
        self._namer = SymbolNamer()
        self._constants: dict[Block, dict[Hashable, memref.GlobalOp]] = {}
        self._loads: list[tuple[Operation, Operation, Block]] = []

    def allocate(
        self, type: Attribute, sizes: Sequence[Index] = (), memory_space: Attribute | None = None
    ) -> SSAValue:
        space = self.target.space_for(type, memory_space)
        return self.allocate_buffer(layouts.identity_type(type, space), sizes)

    def convert_operand(self, slot: Slot, buffer: SSAValue, type: Attribute) -> SSAValue:
        converted = self.convert(buffer, type)
        if converted is not buffer and without_casts(converted) is not without_casts(buffer):
            self.copied_operands.add(slot)
        return converted

    def constant(self, value: Attribute, type: Attribute) -> SSAValue:
        around = self.point.block.parent_op()
        holder = around and table_around(around)
        assert holder is not None
        if (table := holder.regions[0].blocks[0]) not in self._constants:
            there = (op for op in ops_in(table) if isinstance(op, memref.GlobalOp) and op.constant)
            self._constants[table] = {_content(op): op for op in there}
        buffer = self.target.type_for(type, "identity-layout-map")
        alignment = self.alignment_for(buffer)
        wanted = memref.GlobalOp.get(
            StringAttr(""), buffer, value, constant=UnitAttr(), alignment=alignment
        )
        if (found := self._constants[table].setdefault(_content(wanted), wanted)) is wanted:
            spelled = str(layouts.identity_type(type, NoneAttr()))
            stem = "".join(letter for letter in spelled.removeprefix("memref") if letter.isalnum())
            self._namer.name(wanted, f"__constant_{stem}", table)
        load = self.insert(memref.GetGlobalOp(SymbolRefAttr(found.sym_name), buffer))
        self._loads.append((load, found, table))
        return load.memref

    def global_buffer(self, name: SymbolRefAttr, type: Attribute) -> SSAValue:
        buffer = self.target.type_for(type, "identity-layout-map")
        return self.insert(memref.GetGlobalOp(name, buffer)).memref

    def make_symbol(self, index: OpResult) -> None:
        """Has its users take it from an op without operands or effects."""
        # Only a program that has affine ops pays for the import.
        from xdsl.dialects import affine

        uses, zero = list(index.uses), AffineExpr.constant(0)
        always = AffineSet(0, 0, (AffineConstraintExpr(AffineConstraintKind.eq, zero, zero),))
        symbol = affine.IfOp.create(
            result_types=[index.type],
            properties={"condition": AffineSetAttr(always)},
            regions=[Region(Block([affine.YieldOp.get(index)])) for _ in range(2)],
        )
        Rewriter.insert_op(symbol, InsertPoint.after(index.op))
        for use in uses:
            use.operation.operands[use.index] = symbol.results[0]

    def finish(self) -> None:
        self.remove_needless()
        # Last first, since a buffer may only be read by the copy into a later one.
        erase_unread_writes(op for op in self.made[::-1] if self.exposed.isdisjoint(op.results))
        self.remove_needless()
        for load, constant, table in reversed(self._loads):
            if load.parent is not None and constant.parent is None:
                assert table.first_op is not None
                table.insert_op_before(constant, table.first_op)
