"""
Functions, calls and returns.

A function has xDSL's `CallableOpInterface`. Its signature can be changed if it is kept as
`func.func` keeps it, in `function_type`, `arg_attrs` and `res_attrs`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeGuard, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.traits import CallableOpInterface, OpTrait

from xdsl_bufopt.interfaces.lookup import has

RESULT_PROMISES = ("llvm.align", "llvm.dereferenceable", "llvm.dereferenceable_or_null")
"""What a function says of the buffer that it returns need not hold for one that it is given."""
RETURNED = "llvm.returned"
"""On an argument: it is the function's result, so LLVM requires that there is one."""
NOT_READ = ("llvm.readnone", "llvm.writeonly")
"""On an argument: the function does not read it, so LLVM may drop what a caller stores there."""
NOT_WRITTEN = ("llvm.readnone", "llvm.readonly")
"""On an argument: the function does not write it, so LLVM may reuse what a caller loaded before."""
NOT_CAPTURED = "llvm.nocapture"
"""On an argument: the function neither keeps nor returns it."""
UNSHARED = "llvm.noalias"
"""On a result: it is a new buffer, which nothing else refers to."""
STATED_EFFECTS = ("llvm.readnone", "memory_effects")
"""On a function or a call: what memory it touches, by which LLVM moves, merges or drops calls."""
PASSTHROUGH = "passthrough"
"""On a function: a list of LLVM's own attributes, each a name or a name and a value."""
PASSED_EFFECTS = ("memory", "nofree", "speculatable")
"""The names in that list which state effects."""


class DirectCall(OpTrait, ABC):
    """Calls a function by name. Its operands and results are those of the function."""

    @abstractmethod
    def callee(self, op: Operation) -> SymbolRefAttr: ...


class IndirectCall(OpTrait, ABC):
    """Calls its first operand with the others."""

    @abstractmethod
    def known_callee(self, op: Operation) -> SymbolRefAttr | None:
        """The function's name, if that operand comes from an op that does nothing but name it."""

    @abstractmethod
    def direct_call(self, op: Operation, callee: SymbolRefAttr) -> Operation: ...


class FunctionReturn(OpTrait):
    """A terminator whose operands are the results of the enclosing function."""


def is_function(op: Operation) -> bool:
    """Whether the op is a function whose signature and returns are all known."""
    if not has(op, CallableOpInterface):
        return False
    lasts = (block.last_op for region in op.regions for block in region.blocks)
    return isinstance(op.get_attr_or_prop("function_type"), FunctionType) and not any(
        last.operands and not last.successors and not has(last, FunctionReturn)
        for last in lasts
        if last is not None
    )


def signature_of(function: Operation) -> FunctionType:
    return cast(FunctionType, function.get_attr_or_prop("function_type"))


def has_body(function: Operation) -> bool:
    return any(region.first_block is not None for region in function.regions)


def is_private(function: Operation) -> bool:
    """Whether only this module can call it. A `nested` function is not seen from outside either."""
    visibility = function.get_attr_or_prop("sym_visibility")
    return isinstance(visibility, StringAttr) and visibility.data in ("private", "nested")


def parameters_of(function: Operation) -> Sequence[BlockArgument]:
    """For a function with a body."""
    return function.regions[0].blocks[0].args


def is_parameter(value: SSAValue) -> TypeGuard[BlockArgument]:
    if not isinstance(value, BlockArgument) or value.block.prev_block is not None:
        return False
    owner = value.block.parent_op()
    return owner is not None and has(owner, CallableOpInterface)


def takes_a_function(op: Operation) -> bool:
    """Whether the op may make an indirect call."""
    return any(isinstance(type, FunctionType) for type in op.operand_types)


def attributes_at(op: Operation, name: str, count: int) -> list[DictionaryAttr]:
    """The `arg_attrs` or `res_attrs` of a function or a call, with an entry for each position."""
    found = op.get_attr_or_prop(name)
    return list(found.data) if isinstance(found, ArrayAttr) else [DictionaryAttr({})] * count


def argument_attribute(function: Operation, index: int, name: str) -> Attribute | None:
    found = function.get_attr_or_prop("arg_attrs")
    return found.data[index].data.get(name) if isinstance(found, ArrayAttr) and found else None


def claimed_alignment(function: Operation, index: int) -> int:
    """That of a parameter. LLVM takes it for a fact where a memref is passed as a bare pointer."""
    claim = argument_attribute(function, index, "llvm.align")
    return claim.value.data if isinstance(claim, IntegerAttr) else 1


def promised_alignment(function: Operation, index: int) -> int:
    """As `claimed_alignment`, for a result."""
    results = attributes_at(function, "res_attrs", len(signature_of(function).outputs))
    promise = results[index].data.get("llvm.align")
    return promise.value.data if isinstance(promise, IntegerAttr) else 1
