"""Globals that hold a tensor."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.traits import OpTrait


class Global(NamedTuple):
    type: Attribute
    is_mutable: bool
    initial_value: Attribute | None
    """As for `memref.global`: a unit if it is undefined, and `None` if it is defined elsewhere."""


class DefinesGlobal(OpTrait, ABC):
    @abstractmethod
    def definition(self, op: Operation) -> Global: ...


class AccessesGlobal(OpTrait, ABC):
    """The op's one result is the value of a global, or its one operand becomes that value."""

    @abstractmethod
    def symbol(self, op: Operation) -> SymbolRefAttr: ...
