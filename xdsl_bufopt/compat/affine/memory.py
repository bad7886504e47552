"""The affine ops that address a buffer: loads, stores, prefetches and DMAs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    I32,
    AffineMapAttr,
    BoolAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    attr_def,
    irdl_op_definition,
    operand_def,
    prop_def,
    var_operand_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufopt.compat.affine.expressions import (
    num_inputs,
    parse_subscripts,
    print_subscripts,
    verify_inputs,
)
from xdsl_bufopt.compat.editing import method_of, parser_of
from xdsl_bufopt.compat.syntax import (
    parse_index,
    parse_prefetch_hints,
    print_prefetch_hints,
    print_tail,
)

Load = affine.LoadOp | affine.VectorLoadOp
Store = affine.StoreOp | affine.VectorStoreOp


class _Address(NamedTuple):
    """A `%buffer[subscripts]` whose type is still to come."""

    buffer: UnresolvedOperand
    map: AffineMapAttr
    indices: list[SSAValue]

    def operands(self, parser: Parser, type: Attribute) -> list[SSAValue]:
        return [parser.resolve_operand(self.buffer, type), *self.indices]


def _parse_address(parser: Parser) -> _Address:
    return _Address(parser.parse_unresolved_operand(), *parse_subscripts(parser))


def _print_address(
    printer: Printer, buffer: SSAValue, map: AffineMapAttr, indices: Sequence[SSAValue]
) -> None:
    printer.print_ssa_value(buffer)
    print_subscripts(printer, map.data, indices)


def _parse_buffer_type(parser: Parser, after: str) -> MemRefType:
    parser.parse_characters(after)
    if not isa(type := parser.parse_type(), MemRefType):
        parser.raise_error("Expected memref type")
    return type


def _verify_address(buffer: SSAValue, map: AffineMapAttr, indices: Sequence[SSAValue]) -> None:
    verify_inputs(map, indices)
    if not isa(buffer.type, MemRefType):
        raise VerifyException(f"expected a ranked memref, but got {buffer.type}")
    if len(map.data.results) != buffer.type.get_num_dims():
        raise VerifyException(f"{map} does not give one subscript a dimension of {buffer.type}")


def _parse_access(cls: type[Load | Store], parser: Parser) -> Operation:
    stored = None
    if issubclass(cls, Store):
        stored = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
    address = _parse_address(parser)
    attributes = parser.parse_optional_attr_dict()
    buffer_type = _parse_buffer_type(parser, ":")
    value_type = buffer_type.element_type
    if issubclass(cls, affine.VectorLoadOp | affine.VectorStoreOp):
        parser.parse_punctuation(",")
        value_type = parser.parse_type()
    if issubclass(cls, affine.VectorLoadOp) and not isa(value_type, VectorType):
        parser.raise_error(f"Expected {cls.name} to return a vector, but found: {value_type}")
    values = [] if stored is None else [parser.resolve_operand(stored, value_type)]
    return cls.create(
        operands=[*values, *address.operands(parser, buffer_type)],
        result_types=[] if values else [value_type],
        properties={"map": address.map},
        attributes=attributes,
    )


def _print_access(op: Load | Store, printer: Printer) -> None:
    value = op.value if isinstance(op, Store) else op.result
    printer.print_string(" ")
    if isinstance(op, Store):
        printer.print_ssa_value(value)
        printer.print_string(", ")
    _print_address(printer, op.memref, op.map, op.indices)
    print_tail(printer, op.attributes, op.memref.type)
    if isinstance(op, affine.VectorLoadOp | affine.VectorStoreOp):
        printer.print_string(", ")
        printer.print_attribute(value.type)


def subscripts() -> None:
    """xDSL prints a symbol as a dimension, and drops attributes."""
    for op in (affine.LoadOp, affine.VectorLoadOp, affine.StoreOp, affine.VectorStoreOp):
        parser_of(op)(_parse_access)
        method_of(op, "print")(_print_access)


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    name = "affine.prefetch"

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    isWrite = prop_def(BoolAttr)
    localityHint = prop_def(IntegerAttr[I32])
    isDataCache = prop_def(BoolAttr)
    map = prop_def(AffineMapAttr)

    def verify_(self) -> None:
        _verify_address(self.memref, self.map, self.indices)
        if not 0 <= self.localityHint.value.data <= 3:
            raise VerifyException("the locality hint must be between 0 and 3")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        address = _parse_address(parser)
        properties = {"map": address.map, **parse_prefetch_hints(parser)}
        attributes = parser.parse_optional_attr_dict()
        operands = address.operands(parser, _parse_buffer_type(parser, ":"))
        return cls.create(operands=operands, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        _print_address(printer, self.memref, self.map, self.indices)
        print_prefetch_hints(printer, self)
        print_tail(printer, self.attributes, self.memref.type)


class _DmaOp(IRDLOperation):
    """Its operands are a buffer and its indices for each map, then sizes."""

    arguments = var_operand_def()

    @classmethod
    def map_names(cls) -> Sequence[str]:
        return list(cls.get_irdl_definition().attributes)

    def addresses(self) -> Iterable[tuple[int, AffineMapAttr]]:
        """The operand index of each buffer, with its map."""
        position = 0
        for name in self.map_names():
            map = self.attributes[name]
            assert isinstance(map, AffineMapAttr)
            yield position, map
            position += 1 + num_inputs(map)

    def verify_operands(self, size_counts: Sequence[int]) -> None:
        addresses = list(self.addresses())
        addressing = sum(1 + num_inputs(map) for _, map in addresses)
        if len(self.operands) - addressing not in size_counts:
            raise VerifyException(f"{self.name} has the wrong number of operands for its maps")
        for start, map in addresses:
            indices = self.operands[start + 1 : start + 1 + num_inputs(map)]
            _verify_address(self.operands[start], map, indices)
        if self.operand_types.count(IndexType()) != len(self.operands) - len(addresses):
            raise VerifyException(f"the indices and sizes of {self.name} must have type index")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        addresses: dict[str, _Address] = {}
        for name in cls.map_names():
            addresses[name] = _parse_address(parser)
            parser.parse_punctuation(",")
        sizes = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, lambda: parse_index(parser)
        )
        attributes = parser.parse_optional_attr_dict()
        operands: list[SSAValue] = []
        for name, address in addresses.items():
            operands += address.operands(
                parser, _parse_buffer_type(parser, "," if operands else ":")
            )
            attributes[name] = address.map
        return cls.create(operands=[*operands, *sizes], attributes=attributes)

    @property
    def needs_generic_form(self) -> bool:
        """MLIR's custom form has no attribute dictionary."""
        return set(self.attributes) != set(self.map_names())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        types: list[Attribute] = []
        end = 0
        for start, map in self.addresses():
            end = start + 1 + num_inputs(map)
            _print_address(printer, self.operands[start], map, self.operands[start + 1 : end])
            printer.print_string(", ")
            types.append(self.operands[start].type)
        printer.print_list(self.operands[end:], printer.print_ssa_value)
        printer.print_string(" : ")
        printer.print_list(types, printer.print_attribute)


@irdl_op_definition
class DmaStartOp(_DmaOp):
    name = "affine.dma_start"

    src_map = attr_def(AffineMapAttr)
    dst_map = attr_def(AffineMapAttr)
    tag_map = attr_def(AffineMapAttr)

    def verify_(self) -> None:
        self.verify_operands(size_counts=(1, 3))


@irdl_op_definition
class DmaWaitOp(_DmaOp):
    name = "affine.dma_wait"

    tag_map = attr_def(AffineMapAttr)

    def verify_(self) -> None:
        self.verify_operands(size_counts=(1,))
