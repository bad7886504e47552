"""The vector ops that build, take apart and rearrange vectors."""

from math import prod
from typing import Self

from xdsl.dialects.builtin import I64, ArrayAttr, DenseArrayBase, IndexType, IntegerAttr, VectorType
from xdsl.dialects.vector import ExtractOp
from xdsl.ir import Attribute
from xdsl.irdl import (
    AnyAttr,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufopt.compat.editing import method_of
from xdsl_bufopt.compat.syntax import print_tail
from xdsl_bufopt.compat.vector.common import (
    Dim,
    ValueOp,
    dims,
    element,
    require,
    require_type,
    vector_of,
)

_ELEMENT = VarConstraint("ELEMENT", AnyAttr())
_SAME_ELEMENTS = VectorType.constr(_ELEMENT)
_SAME_VECTOR = VarConstraint("VECTOR", _SAME_ELEMENTS)
_INTEGERS = ArrayAttr[IntegerAttr[I64]]


def one_element_extracts() -> None:
    """MLIR lets a vector of one element stand for the extracted scalar."""
    verify_exactly = ExtractOp.verify_

    @method_of(ExtractOp, "verify_")
    def _(op: ExtractOp) -> None:
        is_element = len(op.static_position) == len(dims(op.vector.type))
        if is_element and dims(op.result.type) == [Dim(1)]:
            return op.get_irdl_definition().verify(op)
        verify_exactly(op)


def _element_count(type: Attribute) -> int:
    return prod(dim.size for dim in dims(type))


def _doubled(type: Attribute) -> VectorType:
    *outer, last = dims(type) or [Dim(1)]
    return vector_of(element(type), [*outer, Dim(2 * last.size, last.scalable)])


@irdl_op_definition
class ShapeCastOp(ValueOp):
    name = "vector.shape_cast"
    source = operand_def(_SAME_ELEMENTS)
    result = result_def(_SAME_ELEMENTS)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        same = _element_count(self.source.type) == _element_count(self.result.type)
        require(self, same, "as many elements in the result as in the source")


@irdl_op_definition
class TransposeOp(ValueOp):
    name = "vector.transpose"
    vector = operand_def(_SAME_ELEMENTS)
    result = result_def(_SAME_ELEMENTS)
    permutation = prop_def(DenseArrayBase[I64])
    assembly_format = "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)"

    def verify_(self) -> None:
        order, source = self.permutation.get_values(), dims(self.vector.type)
        require(self, sorted(order) == list(range(len(source))), "a permutation of the dimensions")
        permuted = tuple(source[i].size for i in order)
        require(self, self.result.type.get_shape() == permuted, "a result of the permuted shape")


@irdl_op_definition
class InterleaveOp(ValueOp):
    name = "vector.interleave"
    lhs = operand_def(_SAME_VECTOR)
    rhs = operand_def(_SAME_VECTOR)
    result = result_def(VectorType)
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"

    def verify_(self) -> None:
        require_type(self, "a result", self.result.type, _doubled(self.lhs.type))


@irdl_op_definition
class DeinterleaveOp(ValueOp):
    name = "vector.deinterleave"
    source = operand_def(VectorType)
    even = result_def(_SAME_VECTOR)
    odd = result_def(_SAME_VECTOR)
    assembly_format = "$source attr-dict `:` type($source) `->` type($even)"

    def verify_(self) -> None:
        require_type(self, "a source", self.source.type, _doubled(self.even.type))


@irdl_op_definition
class ExtractStridedSliceOp(ValueOp):
    name = "vector.extract_strided_slice"
    source = operand_def(_SAME_ELEMENTS)
    result = result_def(_SAME_ELEMENTS)
    offsets = prop_def(_INTEGERS)
    sizes = prop_def(_INTEGERS)
    strides = prop_def(_INTEGERS)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        sizes = tuple(size.value.data for size in self.sizes)
        aligned = len(self.offsets) == len(sizes) == len(self.strides)
        require(self, aligned, "as many offsets as sizes and strides")
        shape = sizes + tuple(dim.size for dim in dims(self.source.type)[len(sizes) :])
        require(self, self.result.type.get_shape() == shape, "a result of the given sizes")


@irdl_op_definition
class InsertStridedSliceOp(ValueOp):
    name = "vector.insert_strided_slice"
    source = operand_def(_SAME_ELEMENTS)
    dest = operand_def(_SAME_VECTOR)
    result = result_def(_SAME_VECTOR)
    offsets = prop_def(_INTEGERS)
    strides = prop_def(_INTEGERS)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"

    def verify_(self) -> None:
        offsets, strides = len(dims(self.dest.type)), len(dims(self.source.type))
        require(self, len(self.offsets) == offsets, "an offset for each destination dimension")
        require(self, len(self.strides) == strides, "a stride for each source dimension")


@irdl_op_definition
class ScalableExtractOp(ValueOp):
    name = "vector.scalable.extract"
    source = operand_def(_SAME_ELEMENTS)
    result = result_def(_SAME_ELEMENTS)
    pos = prop_def(IntegerAttr[I64])
    assembly_format = "$source `[` $pos `]` attr-dict `:` type($result) `from` type($source)"


@irdl_op_definition
class ScalableInsertOp(ValueOp):
    name = "vector.scalable.insert"
    source = operand_def(_SAME_ELEMENTS)
    dest = operand_def(_SAME_VECTOR)
    result = result_def(_SAME_VECTOR)
    pos = prop_def(IntegerAttr[I64])
    assembly_format = (
        "$source `,` $dest `[` $pos `]` attr-dict `:` type($source) `into` type($dest)"
    )


@irdl_op_definition
class FromElementsOp(ValueOp):
    name = "vector.from_elements"
    elements = var_operand_def(_ELEMENT)
    dest = result_def(_SAME_ELEMENTS)
    assembly_format = "$elements attr-dict `:` type($dest)"

    def verify_(self) -> None:
        complete = len(self.elements) == _element_count(self.dest.type)
        require(self, complete, "an operand for each element")


@irdl_op_definition
class ToElementsOp(ValueOp):
    name = "vector.to_elements"
    source = operand_def(_SAME_ELEMENTS)
    elements = var_result_def(_ELEMENT)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        return cls.create(
            operands=[parser.resolve_operand(source, type)],
            result_types=[element(type)] * _element_count(type),
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        print_tail(printer, self.attributes, self.source.type)

    def verify_(self) -> None:
        complete = len(self.elements) == _element_count(self.source.type)
        require(self, complete, "a result for each element")


@irdl_op_definition
class StepOp(ValueOp):
    name = "vector.step"
    result = result_def(VectorType[IndexType])
    assembly_format = "attr-dict `:` type($result)"


@irdl_op_definition
class VScaleOp(ValueOp):
    name = "vector.vscale"
    result = result_def(IndexType)
    assembly_format = "attr-dict"


OPS = (
    DeinterleaveOp,
    ExtractStridedSliceOp,
    FromElementsOp,
    InsertStridedSliceOp,
    InterleaveOp,
    ScalableExtractOp,
    ScalableInsertOp,
    ShapeCastOp,
    StepOp,
    ToElementsOp,
    TransposeOp,
    VScaleOp,
)
