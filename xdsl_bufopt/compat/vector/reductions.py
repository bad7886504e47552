"""The vector ops that combine elements."""

from enum import auto
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    StringAttr,
    VectorType,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    AnyAttr,
    ParsePropInAttrDict,
    VarConstraint,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.hints import isa
from xdsl.utils.str_enum import StrEnum

from xdsl_bufopt.compat.syntax import bracketed, print_tail
from xdsl_bufopt.compat.vector.common import (
    ValueOp,
    dims,
    element,
    require,
    require_type,
    vector_of,
)

_ADD = CombiningKindAttr(CombiningKindFlag.ADD)


def combining_kinds() -> None:
    """xDSL does not read the whole attribute in a custom form, and crashes on an unknown kind."""
    bracketed(CombiningKindAttr)


class IteratorType(StrEnum):
    PARALLEL = auto()
    REDUCTION = auto()


@irdl_attr_definition
@bracketed
class IteratorTypeAttr(EnumAttribute[IteratorType]):
    name = "vector.iterator_type"


_ITERATORS: dict[Attribute, Attribute] = {
    StringAttr(str(kind)): IteratorTypeAttr(kind) for kind in IteratorType
}


def _parse_product(
    parser: Parser,
) -> tuple[list[UnresolvedOperand], dict[str, Attribute], Attribute, Attribute]:
    """Reads `%lhs, %rhs, ... {attributes} : lhs_type, rhs_type`."""
    operands = parser.parse_comma_separated_list(
        Parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    attributes = dict(parser.parse_optional_attr_dict())
    parser.parse_punctuation(":")
    lhs = parser.parse_type()
    parser.parse_punctuation(",")
    return operands, attributes, lhs, parser.parse_type()


def _print_product(printer: Printer, op: Operation, attributes: dict[str, Attribute]) -> None:
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_ssa_value)
    print_tail(printer, attributes, *op.operand_types[:2])


@irdl_op_definition
class ContractionOp(ValueOp):
    name = "vector.contract"
    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def()
    result = result_def()
    indexing_maps = prop_def(ArrayAttr[AffineMapAttr])
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    kind = prop_def(CombiningKindAttr, default_value=_ADD)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance(leading := parser.parse_attribute(), DictionaryAttr):
            parser.raise_error("expected a dictionary with indexing_maps and iterator_types")
        operands, trailing, lhs, rhs = _parse_product(parser)
        if parser.parse_optional_keyword("to") is None:
            parser.parse_keyword("into")
        result = parser.parse_type()
        attributes = {**leading.data, **trailing}
        names = cls.get_irdl_definition().properties
        properties = {name: attributes.pop(name) for name in names if name in attributes}
        if isa(iterators := properties.get("iterator_types"), ArrayAttr):
            properties["iterator_types"] = ArrayAttr(_ITERATORS.get(i, i) for i in iterators)
        return cls.create(
            operands=parser.resolve_operands(operands, (lhs, rhs, result), parser.pos),
            result_types=[result],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        iterators = ArrayAttr(StringAttr(str(kind.data)) for kind in self.iterator_types)
        printer.print_op_attributes({**self.properties, "iterator_types": iterators})
        _print_product(printer, self, self.attributes)
        printer.print_string(" into ")
        printer.print_attribute(self.result.type)

    def verify_(self) -> None:
        require_type(self, "an accumulator", self.acc.type, self.result.type)
        loops = len(self.iterator_types)
        found = [(map.data.num_dims, len(map.data.results)) for map in self.indexing_maps]
        expected = [(loops, len(dims(type))) for type in self.operand_types]
        require(self, found == expected, "a map from the iterators to each operand's dimensions")


def _outer_type(lhs: Attribute, rhs: Attribute) -> VectorType:
    return vector_of(element(lhs), dims(lhs) + dims(rhs))


@irdl_op_definition
class OuterProductOp(ValueOp):
    name = "vector.outerproduct"
    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(VectorType)
    result = result_def(VectorType)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, attributes, lhs, rhs = _parse_product(parser)
        if not isa(lhs, VectorType):
            parser.raise_error("expected a vector type for the first operand")
        result = _outer_type(lhs, rhs)
        types = (lhs, rhs, result) if len(operands) > 2 else (lhs, rhs)
        return cls.create(
            operands=parser.resolve_operands(operands, types, parser.pos),
            result_types=[result],
            properties={"kind": attributes.pop("kind", _ADD)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        kind: dict[str, Attribute] = {} if self.kind == _ADD else {"kind": self.kind}
        _print_product(printer, self, kind | self.attributes)

    def verify_(self) -> None:
        # Whether a dimension of the result is scalable is left open, as in MLIR.
        sizes = _outer_type(self.lhs.type, self.rhs.type).get_shape()
        require(self, self.result.type.get_shape() == sizes, "a result with its operands' sizes")
        if self.acc is not None:
            require_type(self, "an accumulator", self.acc.type, self.result.type)


@irdl_op_definition
class MultiReductionOp(ValueOp):
    name = "vector.multi_reduction"
    T: ClassVar = VarConstraint("T", AnyAttr())
    source = operand_def(VectorType)
    acc = operand_def(T)
    dest = result_def(T)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(DenseArrayBase[I64])
    assembly_format = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($dest)"
    )

    def verify_(self) -> None:
        reduced = self.reduction_dims.get_values()
        kept = [dim for i, dim in enumerate(dims(self.source.type)) if i not in reduced]
        require(self, dims(self.dest.type) == kept, "a result of the dimensions not reduced")


@irdl_op_definition
class ScanOp(ValueOp):
    name = "vector.scan"
    SOURCE: ClassVar = VarConstraint("SOURCE", base(VectorType))
    INITIAL: ClassVar = VarConstraint("INITIAL", base(VectorType))
    source = operand_def(SOURCE)
    initial_value = operand_def(INITIAL)
    dest = result_def(SOURCE)
    accumulated_value = result_def(INITIAL)
    kind = prop_def(CombiningKindAttr)
    reduction_dim = prop_def(IntegerAttr[I64])
    inclusive = prop_def(BoolAttr)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
    )


OPS = (ContractionOp, MultiReductionOp, OuterProductOp, ScanOp)
