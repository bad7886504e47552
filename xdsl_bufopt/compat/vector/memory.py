"""The vector ops that address memory, other than the transfers."""

from typing import cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    I1,
    I64,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.editing import add_dictionary_property, allow_types, verifier_of
from xdsl_bufopt.compat.vector.common import dims, element, require, require_type


def loads_and_stores() -> None:
    """xDSL's have no alignment, and its masked ones only one dimension."""
    allow_types(vector.MaskedLoadOp, mask=VectorType[I1], result=VectorType)
    allow_types(vector.MaskedStoreOp, mask=VectorType[I1], value_to_store=VectorType)
    for op in (vector.LoadOp, vector.StoreOp, vector.MaskedLoadOp, vector.MaskedStoreOp):
        add_dictionary_property(op, "alignment", IntegerAttr[I64])

    @verifier_of(vector.LoadOp, vector.StoreOp)
    def _(op: vector.LoadOp | vector.StoreOp) -> None:
        """Unlike xDSL's, this accepts a memref of vectors."""
        base = cast(MemRefType, op.base.type)
        value = (op.result if isinstance(op, vector.LoadOp) else op.vector).type
        if base.element_type not in (value, element(value)):
            raise VerifyException("MemRef element type should match the Vector element type.")
        if base.get_num_dims() != len(op.indices):
            raise VerifyException("Expected an index for each dimension.")


def _verify_access(op: Operation, index_count: int, mask: SSAValue, value: SSAValue) -> None:
    base = cast(MemRefType | TensorType, op.operands[0].type)
    require(op, index_count == base.get_num_dims(), "an index for each dimension")
    require_type(op, "elements", element(value.type), base.element_type)
    lanes, enabled = ([dim.size for dim in dims(v.type)[:1]] for v in (value, mask))
    require(op, lanes == enabled, "a mask as long as the vector")


class _Aligned(IRDLOperation):
    alignment = opt_prop_def(IntegerAttr[I64])
    irdl_options = (ParsePropInAttrDict(),)


@irdl_op_definition
class ExpandLoadOp(_Aligned):
    name = "vector.expandload"
    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType[I1])
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)
    assembly_format = vector.MaskedLoadOp.assembly_format

    def verify_(self) -> None:
        _verify_access(self, len(self.indices), self.mask, self.result)
        require_type(self, "a pass-through value", self.pass_thru.type, self.result.type)


@irdl_op_definition
class CompressStoreOp(_Aligned):
    name = "vector.compressstore"
    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType[I1])
    value_to_store = operand_def(VectorType)
    assembly_format = vector.MaskedStoreOp.assembly_format

    def verify_(self) -> None:
        _verify_access(self, len(self.indices), self.mask, self.value_to_store)


@irdl_op_definition
class GatherOp(_Aligned):
    name = "vector.gather"
    base = operand_def(MemRefType | TensorType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType)
    mask = operand_def(VectorType[I1])
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)
    assembly_format = (
        "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base)"
        " `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def verify_(self) -> None:
        _verify_access(self, len(self.offsets), self.mask, self.result)
        require_type(self, "a pass-through value", self.pass_thru.type, self.result.type)


@irdl_op_definition
class ScatterOp(_Aligned):
    name = "vector.scatter"
    base = operand_def(MemRefType | TensorType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType)
    mask = operand_def(VectorType[I1])
    value_to_store = operand_def(VectorType)
    result = opt_result_def(TensorType[Attribute])
    assembly_format = (
        "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $value_to_store attr-dict `:`"
        " type($base) `,` type($indices) `,` type($mask) `,` type($value_to_store)"
        " (`->` type($result)^)?"
    )

    def verify_(self) -> None:
        _verify_access(self, len(self.offsets), self.mask, self.value_to_store)


def _scalars(type: MemRefType) -> tuple[list[int], Attribute]:
    """The shape and type of a memref's scalars, looking through vector elements."""
    inner = (dim.size for dim in dims(type.element_type))
    return [*type.get_shape(), *inner], element(type.element_type)


@irdl_op_definition
class TypeCastOp(IRDLOperation):
    name = "vector.type_cast"
    memref = operand_def(MemRefType)
    result = result_def(MemRefType)
    assembly_format = "$memref attr-dict `:` type($memref) `to` type($result)"

    def verify_(self) -> None:
        same = _scalars(cast(MemRefType, self.memref.type)) == _scalars(self.result.type)
        require(self, same, "the same scalars in the same shape on both sides")


OPS = (CompressStoreOp, ExpandLoadOp, GatherOp, ScatterOp, TypeCastOp)
