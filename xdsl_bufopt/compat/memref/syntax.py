"""The custom syntax that xDSL's memref ops lack. Those that xDSL prints generically still are."""

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufopt.compat.core.elements import parse_sparse_elements
from xdsl_bufopt.compat.editing import (
    method_of,
    optional_property,
    parser_of,
    read_format,
    read_leading_attributes,
)
from xdsl_bufopt.compat.syntax import ATOMIC_KINDS, parse_access, parse_choice


def custom_forms() -> None:
    """xDSL reads these ops only in generic form."""
    for cast in (memref.CastOp, memref.MemorySpaceCastOp):
        read_format(cast, "$source attr-dict `:` type($source) `to` type($dest)")
    read_format(
        memref.CopyOp,
        "$source `,` $destination attr-dict `:` type($source) `to` type($destination)",
    )
    read_format(memref.RankOp, "$source attr-dict `:` type($source)")
    read_format(
        memref.ExtractAlignedPointerAsIndexOp,
        "$source `:` type($source) `->` type($aligned_pointer) attr-dict",
    )


def dim_attributes() -> None:
    """MLIR has the attributes before the operands, and xDSL after them."""
    read_leading_attributes(memref.DimOp)

    @method_of(memref.DimOp, "print")
    def _(op: memref.DimOp, printer: Printer) -> None:
        printer.print_op_attributes(op.attributes)
        printer.print_string(" ")
        printer.print_list(op.operands, printer.print_ssa_value)
        printer.print_string(" : ")
        printer.print_attribute(op.source.type)


def alloc_attributes() -> None:
    """xDSL's printer drops an attribute whose name is any substring of the reserved one."""

    @method_of(memref.AllocOp, "print")
    def _(op: memref.AllocOp, printer: Printer) -> None:
        printer.print_operands(op.dynamic_sizes)
        if op.symbol_operands:
            with printer.in_square_brackets():
                printer.print_list(op.symbol_operands, printer.print_ssa_value)
        printer.print_op_attributes(
            op.properties | op.attributes, reserved_attr_names=("operandSegmentSizes",)
        )
        printer.print_string(" : ")
        printer.print_attribute(op.memref.type)


def atomic_rmw_form() -> None:
    """xDSL reads the op only in generic form."""

    @parser_of(memref.AtomicRMWOp)
    def _(cls: type[memref.AtomicRMWOp], parser: Parser) -> memref.AtomicRMWOp:
        kind = parse_choice(parser, ATOMIC_KINDS)
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        buffer, indices = parse_access(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start = parser.pos
        signature = parser.parse_function_type()
        return cls.create(
            operands=(
                *parser.resolve_operands((value, buffer), signature.inputs.data, start),
                *indices,
            ),
            result_types=signature.outputs.data,
            properties={"kind": IntegerAttr(kind, i64)},
            attributes=attributes,
        )


def _parse_initial_value(parser: Parser, type: MemRefType) -> Attribute:
    """Parses `uninitialized`, or elements whose type is left out because the global implies it."""
    tensor = TensorType(type.element_type, type.shape)
    match parse_choice(parser, ("uninitialized", "dense", "sparse", "dense_resource")):
        case 0:
            return UnitAttr()
        case 1:
            return parser.parse_dense_int_or_fp_elements_attr(tensor)  # pyright: ignore[reportArgumentType]
        case 2:
            return parse_sparse_elements(parser, tensor)
        case _:
            return _parse_resource(parser, tensor)


def _parse_resource(parser: Parser, type: TensorType) -> DenseResourceAttr:
    interface = parser.ctx.get_dialect("builtin").get_interface(OpAsmDialectInterface)
    assert interface is not None
    with parser.in_angle_brackets():
        handle = parser._parse_dialect_resource_handle("builtin", interface)  # pyright: ignore[reportPrivateUsage]
    return DenseResourceAttr.from_params(handle, type)


def _parse_global(cls: type[memref.GlobalOp], parser: Parser) -> memref.GlobalOp:
    properties: dict[str, Attribute] = {}
    visibility = parser.parse_optional_str_literal()
    constant = parser.parse_optional_keyword("constant")
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    start = parser.pos
    properties["type"] = type = parser.parse_type()
    if not isa(type, MemRefType) or not type.has_static_shape():
        parser.raise_error(f"expected a memref of static shape, got {type}", start)
    if parser.parse_optional_punctuation("="):
        properties["initial_value"] = _parse_initial_value(parser, type)
    if visibility is not None:
        properties["sym_visibility"] = StringAttr(visibility)
    if constant:
        properties["constant"] = UnitAttr()
    attributes = parser.parse_optional_attr_dict()
    if "alignment" in attributes:
        properties["alignment"] = attributes.pop("alignment")
    return cls.create(properties=properties, attributes=attributes)


def global_form() -> None:
    """xDSL has no custom form, and wants a visibility and an initial value."""
    optional_property(memref.GlobalOp, "sym_visibility", StringAttr)
    optional_property(
        memref.GlobalOp, "initial_value", UnitAttr | DenseIntOrFPElementsAttr | DenseResourceAttr
    )
    parser_of(memref.GlobalOp)(_parse_global)
