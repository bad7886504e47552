"""What all runs of a module share, so that a run costs nothing for the functions it never calls."""

from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_bufopt.check.faults import CannotRun, name_of
from xdsl_bufopt.check.values import TENSOR_TYPES
from xdsl_bufopt.interfaces.symbols import SymbolFinder

_FREES = ("memref.dealloc", "bufferization.dealloc")


class Symbols:
    """The module must not change while this is in use."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self._tables = SymbolFinder()

    def find(self, user: Operation, name: Any) -> Any:
        found = self._tables.find(user, name)
        if found is None:
            raise CannotRun(f"there is no symbol {name}")
        return found

    def find_unregistered(self, user: Operation, name: Any) -> Operation | None:
        return self._tables.find_unregistered(user, name)

    @cached_property
    def mutable_globals(self) -> list[Any]:
        """The globals that the module defines and that may be written."""
        return [op for op in self.module.ops if _is_mutable_global(op)]

    @cached_property
    def manages_its_memory(self) -> bool:
        """A program without any free awaits deallocation, even if it returns all it allocates."""
        ops = list(self.module.walk())
        return any(op.name in _FREES for op in ops) and not any(
            isinstance(kind, TENSOR_TYPES) for op in ops for kind in op.operand_types
        )


def _is_mutable_global(op: Operation) -> bool:
    if op.name == "memref.global":
        return "constant" not in op.properties and "initial_value" in op.properties
    return name_of(op) == "ml_program.global" and op.get_attr_or_prop("is_mutable") is not None
