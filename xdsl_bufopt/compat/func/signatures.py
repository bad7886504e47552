"""
What xDSL drops from `func.func` and `func.call`: `no_inline`, and attributes of arguments and
results.

Where xDSL's custom syntax reads these into `op.attributes` it still does, so that such programs
print as before. The generic form has them in `op.properties`.
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, UnitAttr
from xdsl.dialects.utils import print_func_op_like
from xdsl.dialects.utils.format import print_func_output
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.compat.editing import add_property, method_of, parser_of

_CALL_PROPERTIES = ("arg_attrs", "res_attrs", "no_inline")
_SIGNATURE_NAMES = ("sym_name", "function_type", "sym_visibility", "arg_attrs")

_parse_without_unnamed_attributes = func.FuncOp.parse


def _attributes_with(op: Operation, properties: Sequence[str]) -> dict[str, Attribute]:
    return op.attributes | {n: op.properties[n] for n in properties if n in op.properties}


def _peek_unnamed_argument_attributes(parser: Parser) -> list[DictionaryAttr]:
    start = parser.pos
    parser.parse_optional_visibility_keyword()
    parser.parse_symbol_name()
    parser.parse_optional_punctuation("(")
    found: list[DictionaryAttr] = []
    while parser.parse_optional_type() is not None:
        found.append(DictionaryAttr(parser.parse_optional_dictionary_attr_dict()))
        parser.parse_optional_location()
        parser.parse_optional_punctuation(",")
    parser._resume_from(start)  # pyright: ignore[reportPrivateUsage]
    return found


def _parse_function(cls: type[func.FuncOp], parser: Parser) -> func.FuncOp:
    unnamed = _peek_unnamed_argument_attributes(parser)
    op = _parse_without_unnamed_attributes(parser)
    if any(attributes.data for attributes in unnamed):
        op.arg_attrs = ArrayAttr(unnamed)
    return op


def _print_types(
    printer: Printer, types: Iterable[Attribute], attributes: ArrayAttr[DictionaryAttr] | None
) -> None:
    remaining = iter(attributes or ())
    with printer.in_parens():
        printer.print_list(types, lambda t: print_func_output(printer, t, next(remaining, None)))


def _has_entries(attributes: ArrayAttr[DictionaryAttr] | None) -> bool:
    return any(entry.data for entry in attributes or ())


def _print_declaration(op: func.FuncOp, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_symbol_name(op.sym_name)
    _print_types(printer, op.function_type.inputs, op.arg_attrs)
    printer.print_string(" -> ")
    outputs = op.function_type.outputs.data
    if len(outputs) != 1 or _has_entries(op.res_attrs) or isinstance(outputs[0], FunctionType):
        _print_types(printer, outputs, op.res_attrs)
    else:
        printer.print_attribute(outputs[0])


def _print_function(op: func.FuncOp, printer: Printer) -> None:
    if op.sym_visibility:
        printer.print_string(f" {op.sym_visibility.data}")
    attributes = _attributes_with(op, ("no_inline",))
    if op.is_declaration:
        _print_declaration(op, printer)
        printer.print_op_attributes(
            attributes, reserved_attr_names=_SIGNATURE_NAMES, print_keyword=True
        )
        return
    res_attrs = op.res_attrs
    outputs = op.function_type.outputs.data
    if res_attrs is None and len(outputs) == 1 and isinstance(outputs[0], FunctionType):
        # Forces the parentheses without which the result would not be read back.
        res_attrs = ArrayAttr([DictionaryAttr({})])
    print_func_op_like(
        printer,
        op.sym_name,
        op.function_type,
        op.body,
        attributes,
        arg_attrs=op.arg_attrs,
        res_attrs=res_attrs,
        reserved_attr_names=_SIGNATURE_NAMES,
    )


def _print_call(op: func.CallOp, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_attribute(op.callee)
    printer.print_operands(op.arguments)
    printer.print_op_attributes(_attributes_with(op, _CALL_PROPERTIES))
    printer.print_string(" : ")
    printer.print_function_type(op.operand_types, op.result_types)


def function_attributes() -> None:
    add_property(func.FuncOp, "no_inline", UnitAttr)
    parser_of(func.FuncOp)(_parse_function)
    method_of(func.FuncOp, "print")(_print_function)


def call_attributes() -> None:
    add_property(func.CallOp, "no_inline", UnitAttr)
    add_property(func.CallOp, "arg_attrs", ArrayAttr[DictionaryAttr])
    add_property(func.CallOp, "res_attrs", ArrayAttr[DictionaryAttr])
    method_of(func.CallOp, "print")(_print_call)
