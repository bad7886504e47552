"""Functions as values: `func.constant` and `func.call_indirect`."""

from typing import Self

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FlatSymbolRefAttrConstr,
    FunctionType,
    SymbolRefAttr,
)
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import SymbolTable, SymbolUserOpInterface
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.syntax import print_tail


class _NamesFunction(SymbolUserOpInterface):
    def verify(self, op: Operation) -> None:
        assert isinstance(op, ConstantOp)
        function = SymbolTable.lookup_symbol(op, op.value)
        if not isinstance(function, func.FuncOp):
            raise VerifyException(f"{op.value} is not a function")
        if function.function_type != op.result.type:
            raise VerifyException(f"{op.value} has type {function.function_type}")


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "func.constant"

    value = prop_def(FlatSymbolRefAttrConstr)
    result = result_def(FunctionType)

    traits = traits_def(_NamesFunction())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        value = SymbolRefAttr(parser.parse_symbol_name())
        parser.parse_punctuation(":")
        return cls.create(
            result_types=[parser.parse_type()], properties={"value": value}, attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        printer.print_list((self.value, self.result.type), printer.print_attribute, " : ")


@irdl_op_definition
class CallIndirectOp(IRDLOperation):
    name = "func.call_indirect"

    callee = operand_def(FunctionType)
    arguments = var_operand_def()
    arg_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    res_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    res = var_result_def()

    def verify_(self) -> None:
        used_as = FunctionType.from_lists(self.arguments.types, self.result_types)
        if self.callee.type != used_as:
            raise VerifyException(f"a callee of type {self.callee.type} is called as {used_as}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        callee = parser.parse_unresolved_operand()
        arguments = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        names = [name for name in cls.get_irdl_definition().properties if name in attributes]
        properties = {name: attributes.pop(name) for name in names}
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands([callee, *arguments], [type, *type.inputs], start),
            result_types=type.outputs.data,
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.callee)
        printer.print_operands(self.arguments)
        print_tail(printer, self.properties | self.attributes, self.callee.type)
