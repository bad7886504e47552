"""What an op computes on integers, for the analyses that bound a size or compare two indices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import OpTrait

from xdsl_bufopt.interfaces.lookup import trait_of

INDEX_WIDTH = 64


def is_integer(type: Attribute) -> bool:
    return isinstance(type, IndexType | IntegerType)


def width_of(type: Attribute) -> int:
    """The bits of an integer type or of `index`."""
    return type.bitwidth if isinstance(type, IntegerType) else INDEX_WIDTH


def fits_index(number: int) -> bool:
    return number == wrap(number, INDEX_WIDTH)


def wrap(number: int, width: int) -> int:
    """The signed integer of that many bits that has the number's lowest bits."""
    half = 1 << width >> 1
    return (number + half) % (1 << width) - half


class Operator(Enum):
    """Operands count as signed. Those that start with `U` read them as unsigned."""

    ADD = auto()
    SUB = auto()
    MUL = auto()
    MIN = auto()
    MAX = auto()
    UMIN = auto()
    UMAX = auto()
    FLOORDIV = auto()
    CEILDIV = auto()
    MOD = auto()
    """Never negative, as in an affine map."""
    DIV = auto()
    """Rounds towards zero."""
    REM = auto()
    UDIV = auto()
    UCEILDIV = auto()
    UREM = auto()
    SHL = auto()
    SHR = auto()
    USHR = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    LESS = auto()
    AT_MOST = auto()
    ULESS = auto()
    UAT_MOST = auto()


class Binary(NamedTuple):
    operator: Operator
    left: Formula
    right: Formula


Formula = int | SSAValue | Binary


class IntegerFormula(OpTrait, ABC):
    """The op's one result, a scalar, is a formula of its operands, wrapped to the result's type."""

    @abstractmethod
    def formula(self, op: Operation) -> Formula | None:
        """A bare operand stands for a cast that keeps its signed value wherever that fits."""


def formula_of(op: Operation) -> Formula | None:
    trait = trait_of(op, IntegerFormula)
    return trait and trait.formula(op)


class Counter(NamedTuple):
    """Takes the values from `start`, by `step`, for as long as they are less than `stop`."""

    value: SSAValue
    start: Formula
    stop: Formula
    step: Formula


class CountedLoop(OpTrait, ABC):
    @abstractmethod
    def counters(self, op: Operation) -> list[Counter]: ...


class RefusesConstants(OpTrait, ABC):
    """Some indices make the op undefined, and MLIR refuses them where they are constants."""

    @abstractmethod
    def refused(self, op: Operation) -> list[int]:
        """The positions of the operands that are such constants. A 1 must be valid in each."""


class Asserts(OpTrait):
    """The program stops at the op unless its first operand is true."""
