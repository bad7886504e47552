"""
The syntax `predicate, operands flags attr-dict : types`, for ops whose flags or types xDSL's
declarative format cannot express.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.arith import FastMathFlagsAttr, IntegerOverflowAttr
from xdsl.dialects.builtin import IntegerAttr, i1, i32, i64
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, OptionalDef
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.compat.arith.types import bool_like
from xdsl_bufopt.compat.editing import method_of, parser_of

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""In the order of MLIR's enumeration, whose values the `roundingmode` property holds."""


@dataclass(frozen=True)
class Signature:
    """What follows the colon."""

    parse: Callable[[Parser, int], tuple[Sequence[Attribute], Attribute]]
    """Reads the types of that many operands, and of the result."""
    print: Callable[[Printer, Operation], None]


def _parse_cast(parser: Parser, count: int) -> tuple[Sequence[Attribute], Attribute]:
    types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
    parser.parse_keyword("to")
    return types, parser.parse_type()


def _print_cast(printer: Printer, op: Operation) -> None:
    printer.print_list(op.operand_types, printer.print_attribute)
    printer.print_string(" to ")
    printer.print_attribute(op.result_types[0])


def _parse_test(parser: Parser, count: int) -> tuple[Sequence[Attribute], Attribute]:
    type = parser.parse_type()
    return (type,) * count, bool_like(type)


def _parse_selection(parser: Parser, count: int) -> tuple[Sequence[Attribute], Attribute]:
    condition, type = i1, parser.parse_type()
    if parser.parse_optional_punctuation(","):
        condition, type = type, parser.parse_type()
    return (condition, type, type), type


def _print_selection(printer: Printer, op: Operation) -> None:
    types = op.operand_types
    printer.print_list(types[1:2] if types[0] == i1 else types[:2], printer.print_attribute)


CAST = Signature(_parse_cast, _print_cast)
TEST = Signature(_parse_test, lambda printer, op: printer.print_attribute(op.operand_types[0]))
SELECTION = Signature(_parse_selection, _print_selection)


def _parse_choice(parser: Parser, choices: Sequence[str]) -> int | None:
    return next((i for i, word in enumerate(choices) if parser.parse_optional_keyword(word)), None)


def _parse_flags(parser: Parser, flags: Sequence[str]) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    if "roundingmode" in flags and (mode := _parse_choice(parser, ROUNDING_MODES)) is not None:
        found["roundingmode"] = IntegerAttr(mode, i32)
    if "overflowFlags" in flags and parser.parse_optional_keyword("overflow"):
        found["overflowFlags"] = IntegerOverflowAttr(IntegerOverflowAttr.parse_parameter(parser))
    if "fastmath" in flags and parser.parse_optional_keyword("fastmath"):
        found["fastmath"] = FastMathFlagsAttr(FastMathFlagsAttr.parse_parameter(parser))
    return found


def _print_flag(printer: Printer, flag: Attribute | None) -> None:
    if isinstance(flag, IntegerAttr):
        printer.print_string(f" {ROUNDING_MODES[flag.value.data]}")
    elif isinstance(flag, IntegerOverflowAttr) and flag.data:
        printer.print_string(" overflow")
        flag.print_parameter(printer)
    elif isinstance(flag, FastMathFlagsAttr):
        printer.print_string(" fastmath")
        flag.print_parameter(printer)


def use_syntax(
    op: type[IRDLOperation], signature: Signature, *flags: str, predicates: Sequence[str] = ()
) -> None:
    """
    Makes the op read and print this syntax. `flags` names the properties that have a keyword,
    in their order. Any other property goes in the dictionary.
    """
    definition = op.get_irdl_definition()
    defaults = {name: prop.default_value for name, prop in definition.properties.items()}
    required = [n for n, prop in definition.properties.items() if not isinstance(prop, OptionalDef)]

    @parser_of(op)
    def _(cls: type[IRDLOperation], parser: Parser) -> IRDLOperation:
        properties: dict[str, Attribute] = {}
        if predicates:
            properties["predicate"] = _parse_predicate(parser, predicates)
        start = parser.pos
        operands = parser.parse_comma_separated_list(
            Parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        properties |= _parse_flags(parser, flags)
        attributes = parser.parse_optional_attr_dict()
        properties |= {name: attributes.pop(name) for name in required if name in attributes}
        parser.parse_punctuation(":")
        types, result_type = signature.parse(parser, len(operands))
        return cls.create(
            operands=parser.resolve_operands(operands, types, start),
            result_types=(result_type,),
            properties=properties,
            attributes=attributes,
        )

    @method_of(op, "print")
    def _(self: IRDLOperation, printer: Printer) -> None:
        stated = {n: value for n, value in self.properties.items() if value != defaults.get(n)}
        printer.print_string(" ")
        if isinstance(predicate := stated.pop("predicate", None), IntegerAttr):
            printer.print_string(f"{predicates[predicate.value.data]}, ")
        printer.print_list(self.operands, printer.print_ssa_value)
        for name in flags:
            _print_flag(printer, stated.pop(name, None))
        printer.print_op_attributes(stated | self.attributes)
        printer.print_string(" : ")
        signature.print(printer, self)


def _parse_predicate(parser: Parser, predicates: Sequence[str]) -> IntegerAttr:
    start = parser.pos
    word = parser.parse_identifier_or_str_literal()
    if word not in predicates:
        parser.raise_error(f"unknown predicate '{word}', expected {', '.join(predicates)}", start)
    parser.parse_punctuation(",")
    return IntegerAttr(predicates.index(word), i64)
