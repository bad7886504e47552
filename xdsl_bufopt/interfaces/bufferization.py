"""How an op on tensors becomes ops on buffers. `index` is always that of a tensor operand."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, TypeVar

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr
from xdsl.traits import IsTerminator, OpTrait

from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Index, Slice, WholeView, shape_of
from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured

OpT = TypeVar("OpT", bound=Operation)


class BufferBuilder(Protocol):
    """What `Bufferizable.rewrite` builds with. Everything goes just before the old op."""

    def insert(self, op: OpT) -> OpT: ...

    def allocate(
        self, type: Attribute, sizes: Sequence[Index] = (), memory_space: Attribute | None = None
    ) -> SSAValue:
        """A new buffer for a ranked tensor type, given its dynamic sizes."""
        ...

    def copy(self, source: SSAValue, destination: SSAValue) -> None: ...

    def clone(self, buffer: SSAValue, memory_space: Attribute | None = None) -> SSAValue:
        """A new buffer with the same contents and the identity layout."""
        ...

    def convert(self, buffer: SSAValue, type: Attribute) -> SSAValue:
        """The contents in a buffer of that type: by a cast where that is safe, else by a copy."""
        ...

    def size(self, buffer: SSAValue, dim: int) -> Index: ...

    def index(self, index: Index) -> SSAValue:
        """The index as a value."""
        ...

    def constant(self, value: Attribute, type: Attribute) -> SSAValue:
        """A read-only buffer that holds the elements of a tensor of that type."""
        ...

    def global_buffer(self, name: SymbolRefAttr, type: Attribute) -> SSAValue:
        """The buffer that a global of that tensor type becomes."""
        ...


class ResultStorage(Enum):
    """What is behind a result that aliases no operand."""

    NEW = auto()
    UNDEFINED = auto()
    """A new buffer that holds nothing yet."""
    READ_ONLY = auto()
    EXTERNAL = auto()
    """A writable buffer that existed before."""


class Retention(Enum):
    """What may be done to an operand's buffer after the op, by something other than tensor ops."""

    READ = auto()
    WRITTEN = auto()


class Bufferizable(OpTrait):
    """
    The defaults describe an op that only reads its tensors and also accepts buffers. An op that
    writes overrides `writes` and `aliases`; one with new tensor results overrides `rewrite`.
    """

    def reads(self, op: Operation, index: int) -> bool:
        """Whether the op needs the contents. Keeping some and overwriting others is a read."""
        return True

    def writes(self, op: Operation, index: int) -> bool:
        return False

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        """The result that is this operand's buffer after the write, or else a view of it."""
        return None

    def rewrite(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        """
        Builds the op on buffers, and returns what stands for each result. `operands` has a buffer
        for each tensor; one that the op writes is the op's to overwrite.
        """
        updated = {
            self.aliases(op, index): operands[index]
            for index, operand in enumerate(op.operands)
            if is_tensor(operand.type)
        }
        others = [result.type for result in op.results if result not in updated]
        built = iter(builder.insert(rebuilt(op, operands, others)).results)
        return [updated.get(result) or next(built) for result in op.results]

    # The remaining questions only save copies, or serve unusual ops.

    def part(self, op: Operation, index: int) -> Slice | WholeView | None:
        """What a view shows of the operand, or the one slice that a write replaces whole."""
        return None

    def same_element(self, op: Operation, read: int, written: int) -> bool:
        """Whether each element of `read` is needed only for that element of `written`."""
        return False

    def copied_from(self, op: Operation, written: int) -> int | None:
        """The operand whose contents the write stores unchanged."""
        return None

    def fill_value(self, result: OpResult) -> SSAValue | Attribute | None:
        """The scalar that every element equals."""
        return None

    def storage(self, result: OpResult) -> ResultStorage:
        return ResultStorage.NEW

    def refusal(self, op: Operation) -> str | None:
        """Why this one op cannot be rewritten, and the remedy. It then counts as unknown."""
        return None

    def must_be_in_place(self, op: Operation, index: int) -> bool:
        return False

    def retention(self, op: Operation, index: int) -> Retention | None:
        return None

    def region_argument(self, op: Operation, index: int) -> BlockArgument | None:
        """The argument through which the op's region updates a written operand."""
        return None


class Wrapper(OpTrait):
    """
    The ops in the op's one block run as part of it, and nothing may be put among them. Its
    results are the operands of the last.
    """


def anchor_of(op: Operation) -> Operation:
    """The op, or the `Wrapper` of which it is a part."""
    parent = op.parent_op()
    is_wrapped = parent is not None and has(parent, Wrapper) and not has(op, IsTerminator)
    return parent if parent is not None and is_wrapped else op


class EmptyTensor(OpTrait):
    """The op's result is only a shape, so any tensor of that shape can take its place."""


class StoresTensor(OpTrait, ABC):
    """
    The op puts its first operand, unchanged, into all or part of its second. The other operands
    say where.
    """

    @abstractmethod
    def destination(self, op: Operation, whole: SSAValue) -> Operation | None:
        """
        A new op that gives that part of `whole` as a tensor, or `None` if `whole` is that already.
        `whole` is the second operand or an earlier version of it. This may change `op` to suit.
        """


@dataclass(frozen=True)
class BufferizesWith(OpTrait):
    """The op can only change together with ops of another dialect, which a filter must name too."""

    dialect: str


def rebuilt(op: OpT, operands: Sequence[SSAValue], result_types: Sequence[Attribute]) -> OpT:
    """The same op with other operands and results. It takes the regions from the old one."""
    return op.create(
        operands=operands,
        result_types=result_types,
        properties=op.properties,
        attributes=op.attributes,
        location=op.location,
        regions=[op.detach_region(region) for region in op.regions],
    )


@dataclass(frozen=True)
class DestinationModel(Bufferizable):
    """What follows from `DestinationStyle` alone."""

    style: DestinationStyle

    def writes(self, op: Operation, index: int) -> bool:
        return index in self.style.inits(op)

    def aliases(self, op: Operation, index: int) -> OpResult | None:
        inits = self.style.inits(op)
        return op.results[index - inits.start] if index in inits else None

    def reads(self, op: Operation, index: int) -> bool:
        return not (self.style.overwrites and self.writes(op, index))


@dataclass(frozen=True)
class StructuredModel(DestinationModel):
    style: Structured

    def reads(self, op: Operation, index: int) -> bool:
        argument = self.style.body_arguments(op)[index]
        if argument is not None and argument.first_use or not all(self.style.parallel_dims(op)):
            return True
        return self.writes(op, index) and not self._visits_every_element(op, index)

    def same_element(self, op: Operation, read: int, written: int) -> bool:
        maps = self.style.indexing_maps(op)
        loops = self._loops(op, written)
        return maps[read] == maps[written] and loops == maps[written].num_dims

    def _visits_every_element(self, op: Operation, index: int) -> bool:
        loops = self._loops(op, index)
        if loops is None or loops == self.style.indexing_maps(op)[index].num_dims:
            return loops is not None
        # Nothing at all is written if one of the other loops is empty.
        shaped = (v for v in op.operands if is_tensor(v.type) or isinstance(v.type, MemRefType))
        return all(size > 0 for value in shaped for size in shape_of(value))

    def _loops(self, op: Operation, index: int) -> int | None:
        """How many loops index the operand, if each of its dimensions has one to itself."""
        seen: set[int] = set()
        subscripts = self.style.indexing_maps(op)[index].results
        for subscript, size in zip(subscripts, shape_of(op.operands[index])):
            if isinstance(subscript, AffineDimExpr) and subscript.position not in seen:
                seen.add(subscript.position)
            elif size != 1 or subscript != AffineConstantExpr(0):
                return None
        return len(seen)
