"""The `BufferBuilder` that ops are rewritten with."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import NoneAttr, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import SymbolTable
from xdsl.utils.symbol_table import get_name_if_symbol

from xdsl_bufopt.analysis.walk import ops_in
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.passes.bufferize.dead_buffers import erase_unread_writes
from xdsl_bufopt.passes.bufferize.targets import Target
from xdsl_bufopt.rewriting.buffer_ops import BufferOps


class _Constants:
    """The constant globals of one symbol table."""

    def __init__(self, table: Operation) -> None:
        self.block = table.regions[0].block
        ops = list(ops_in(self.block))
        self.taken = {name.data for op in ops if (name := get_name_if_symbol(op))}
        self.suffixes: dict[str, int] = {}
        self.by_content = {
            _content(op): op for op in ops if isinstance(op, memref.GlobalOp) and op.constant
        }

    def free_name(self, stem: str) -> str:
        name = stem
        while name in self.taken:
            self.suffixes[stem] = self.suffixes.get(stem, -1) + 1
            name = f"{stem}_{self.suffixes[stem]}"
        self.taken.add(name)
        return name


def _content(op: Operation) -> tuple[Attribute | None, ...]:
    return tuple(op.properties.get(name) for name in ("initial_value", "type", "alignment"))


class TensorBuilder(BufferOps):
    def __init__(self, target: Target) -> None:
        super().__init__(target.alignment)
        self.target = target
        self.tables: dict[Operation, _Constants] = {}
        self._loads: list[tuple[Operation, Operation, _Constants]] = []

    def allocate(
        self, type: Attribute, sizes: Sequence[Index] = (), memory_space: Attribute | None = None
    ) -> SSAValue:
        space = self.target.space_for(type, memory_space)
        return self.allocate_buffer(layouts.identity_type(type, space), sizes)

    def constant(self, value: Attribute, type: Attribute) -> SSAValue:
        table = self.point.block.parent_op()
        while table is not None and not has(table, SymbolTable):
            table = table.parent_op()
        assert table is not None
        if table not in self.tables:
            self.tables[table] = _Constants(table)
        constants, buffer = self.tables[table], self.target.type_for(type, "identity-layout-map")
        wanted = memref.GlobalOp.get(
            StringAttr(""), buffer, value, constant=UnitAttr(), alignment=self.alignment
        )
        found = constants.by_content.setdefault(_content(wanted), wanted)
        if found is wanted:
            spelled = str(layouts.identity_type(type, NoneAttr()))
            stem = "".join(letter for letter in spelled.removeprefix("memref") if letter.isalnum())
            wanted.sym_name = StringAttr(constants.free_name(f"__constant_{stem}"))
        load = self.insert(memref.GetGlobalOp(SymbolRefAttr(found.sym_name), buffer))
        self._loads.append((load, found, constants))
        return load.memref

    def finish(self) -> None:
        self.remove_needless()
        erase_unread_writes(self.made)
        self.remove_needless()
        for load, constant, constants in reversed(self._loads):
            if load.parent is not None and constant.parent is None:
                assert constants.block.first_op is not None
                constants.block.insert_op_before(constant, constants.block.first_op)
