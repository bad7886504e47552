"""The loads and stores of globals that xDSL lacks, and the forms of its own ops that it refuses."""

from xdsl.dialects import ml_program
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.editing import (
    add_property,
    method_of,
    optional_property,
    parser_of,
    verifier_of,
)
from xdsl_bufopt.compat.extension import extended


@irdl_attr_definition
class ExternAttr(ParametrizedAttribute):
    """The value of a global that is defined elsewhere."""

    name = "ml_program.extern"

    type: Attribute

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> list[Attribute]:
        if parser.parse_optional_punctuation("<"):
            type = parser.parse_type()
            parser.parse_punctuation(">")
            return [type]
        parser.parse_punctuation(":")
        return [parser.parse_type()]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(" : ")
        printer.print_attribute(self.type)


@irdl_op_definition
class GlobalLoadOp(IRDLOperation):
    """Gives the value that a global has now."""

    name = "ml_program.global_load"

    symbol = prop_def(SymbolRefAttr, prop_name="global")
    result = result_def()

    assembly_format = "$global `:` type($result) attr-dict"

    def __init__(self, symbol: SymbolRefAttr, type: Attribute) -> None:
        super().__init__(properties={"global": symbol}, result_types=[type])


@irdl_op_definition
class GlobalStoreOp(IRDLOperation):
    """Gives a mutable global a new value."""

    name = "ml_program.global_store"

    symbol = prop_def(SymbolRefAttr, prop_name="global")
    value = operand_def()

    assembly_format = "$global `=` $value `:` type($value) attr-dict"

    def __init__(self, symbol: SymbolRefAttr, value: SSAValue) -> None:
        super().__init__(properties={"global": symbol}, operands=[value])


DIALECT = extended(ml_program.MLProgram, (GlobalLoadOp, GlobalStoreOp), (ExternAttr,))


def global_attributes() -> None:
    """xDSL wants a visibility, and has no attributes after the type."""
    optional_property(ml_program.GlobalOp, "sym_visibility", StringAttr)
    print_plain = ml_program.GlobalOp.print

    @parser_of(ml_program.GlobalOp)
    def _(cls: type[ml_program.GlobalOp], parser: Parser) -> ml_program.GlobalOp:
        attributes = parser.parse_optional_attr_dict()
        properties: dict[str, Attribute | None] = {
            "sym_visibility": parser.parse_optional_visibility_keyword(),
            "is_mutable": UnitAttr() if parser.parse_optional_keyword("mutable") else None,
            "sym_name": parser.parse_symbol_name(),
        }
        if parser.parse_optional_punctuation("("):
            properties["value"] = parser.parse_attribute()
            parser.parse_punctuation(")")
        parser.parse_punctuation(":")
        properties["type"] = parser.parse_type()
        order = ("sym_name", "type", "is_mutable", "value", "sym_visibility")
        return cls.build(
            properties={name: properties.get(name) for name in order},
            attributes=attributes | parser.parse_optional_attr_dict(),
        )

    @method_of(ml_program.GlobalOp, "print")
    def _(op: ml_program.GlobalOp, printer: Printer) -> None:
        print_plain(op, printer)
        printer.print_op_attributes(op.attributes)


def constant_load_symbol() -> None:
    """xDSL calls the property `global_attr`, and MLIR `global`. Either is read."""
    load = ml_program.GlobalLoadConstantOp
    optional_property(load, "global_attr", SymbolRefAttr)
    add_property(load, "global", SymbolRefAttr)
    parse_plain = load.parse

    def symbol(op: ml_program.GlobalLoadConstantOp) -> Attribute | None:
        return op.properties.get("global_attr", op.properties.get("global"))

    journal.replace(load, "global_attr", property(symbol))

    @verifier_of(load)
    def _(op: ml_program.GlobalLoadConstantOp) -> None:
        if len(op.properties) != 1:
            raise VerifyException("expected the name of one global")

    @parser_of(load)
    def _(cls: type, parser: Parser) -> ml_program.GlobalLoadConstantOp:
        op = parse_plain(parser)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    print_plain = load.print

    @method_of(load, "print")
    def _(op: ml_program.GlobalLoadConstantOp, printer: Printer) -> None:
        print_plain(op, printer)
        printer.print_op_attributes(op.attributes)
