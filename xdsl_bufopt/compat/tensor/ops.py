"""The tensor ops that xDSL lacks."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    FixedBitwidthType,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.dialects.utils import (
    DynamicIndexList,
    split_dynamic_index_list,
    verify_dynamic_index_list,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure, RecursiveMemoryEffect, SingleBlockImplicitTerminator
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self, have_compatible_shape

from xdsl_bufopt.compat.buffer_checks import ANY_TENSOR, verify_same_elements
from xdsl_bufopt.interfaces.slices import shape_of

_COORDINATES = TensorType[IntegerType | IndexType]
_SIGNATURE = "attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class BitcastOp(IRDLOperation):
    """Reads the bits of each element as another type of the same width."""

    name = "tensor.bitcast"

    source = operand_def(ANY_TENSOR)
    dest = result_def(ANY_TENSOR)

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"

    def __init__(self, source: SSAValue | Operation, result_type: Attribute) -> None:
        super().__init__(operands=(source,), result_types=(result_type,))

    def verify_(self) -> None:
        before, after = map(get_element_type_or_self, (self.source.type, self.dest.type))
        if not (
            isinstance(before, FixedBitwidthType)
            and isinstance(after, FixedBitwidthType)
            and before.bitwidth == after.bitwidth
        ):
            raise VerifyException(f"{before} and {after} must be numbers of the same width")
        if not have_compatible_shape(self.source.type, self.dest.type):
            raise VerifyException("the source and the result must have the same shape")


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"

    tensor = operand_def(ANY_TENSOR)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue | Operation) -> None:
        super().__init__(operands=(tensor,), result_types=(IndexType(),))


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """A tensor whose elements the body computes from their indices."""

    name = "tensor.generate"

    dynamic_extents = var_operand_def(IndexType)
    result = result_def(TensorType[Attribute])
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect(), SingleBlockImplicitTerminator(tensor.YieldOp))
    assembly_format = "$dynamic_extents $body attr-dict `:` type($result)"

    def __init__(
        self, dynamic_extents: Sequence[SSAValue | Operation], body: Region, result_type: Attribute
    ) -> None:
        super().__init__(operands=(dynamic_extents,), result_types=(result_type,), regions=(body,))

    def verify_(self) -> None:
        type, block = self.result.type, self.body.block
        if type.get_shape().count(DYNAMIC_INDEX) != len(self.dynamic_extents):
            raise VerifyException(f"expected one operand for each dynamic size of {type}")
        if tuple(block.arg_types) != (IndexType(),) * type.get_num_dims():
            raise VerifyException(f"the body must take one index for each dimension of {type}")
        if block.last_op is None or tuple(block.last_op.operand_types) != (type.element_type,):
            raise VerifyException(f"the body must yield one {type.element_type}")


@irdl_op_definition
class ParallelInsertSliceOp(IRDLOperation):
    """
    Writes one iteration's slice of a shared output of `scf.forall`.

    It has no result, so xDSL's `dce` would erase it if it were `Pure`.
    """

    name = "tensor.parallel_insert_slice"

    source = operand_def(TensorType[Attribute])
    dest = operand_def(TensorType[Attribute])
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = tensor.InsertSliceOp.assembly_format
    custom_directives = (DynamicIndexList,)

    def __init__(
        self,
        source: SSAValue | Operation,
        dest: SSAValue | Operation,
        offsets: Sequence[SSAValue | int],
        sizes: Sequence[SSAValue | int],
        strides: Sequence[SSAValue | int],
    ) -> None:
        parts = [split_dynamic_index_list(p, DYNAMIC_INDEX) for p in (offsets, sizes, strides)]
        names = ("static_offsets", "static_sizes", "static_strides")
        super().__init__(
            operands=(source, dest, *(dynamic for _, dynamic in parts)),
            properties={
                name: DenseArrayBase.from_list(i64, static)
                for name, (static, _) in zip(names, parts, strict=True)
            },
        )

    def verify_(self) -> None:
        rank = len(shape_of(self.dest))
        for kind, static, dynamic in (
            ("offsets", self.static_offsets, self.offsets),
            ("sizes", self.static_sizes, self.sizes),
            ("strides", self.static_strides, self.strides),
        ):
            if len(static) != rank:
                raise VerifyException(f"expected {rank} {kind}, got {len(static)}")
            verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX, f" in {kind}")
        sizes = self.static_sizes.get_values()
        if [n for n in sizes if n != 1] != [n for n in shape_of(self.source) if n != 1]:
            raise VerifyException(f"the sizes of the slice do not match {self.source.type}")
        verify_same_elements(self.source.type, self.dest.type)


@irdl_op_definition
class GatherOp(IRDLOperation):
    """The slices of `source` at the coordinates that `indices` holds."""

    name = "tensor.gather"

    source = operand_def(TensorType[Attribute])
    indices = operand_def(_COORDINATES)
    gather_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType[Attribute])

    traits = traits_def(Pure())
    assembly_format = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? "
        + _SIGNATURE
    )

    def __init__(
        self,
        source: SSAValue | Operation,
        indices: SSAValue | Operation,
        dims: Sequence[int],
        result_type: Attribute,
        unique: bool = False,
    ) -> None:
        super().__init__(
            operands=(source, indices),
            result_types=(result_type,),
            properties={
                "gather_dims": DenseArrayBase.from_list(i64, dims),
                "unique": UnitAttr() if unique else None,
            },
        )

    def verify_(self) -> None:
        _verify_slices(self.result, self.source, self.indices, self.gather_dims.get_values())


@irdl_op_definition
class ScatterOp(IRDLOperation):
    """`dest`, with the slices of `source` at the distinct coordinates that `indices` holds."""

    name = "tensor.scatter"

    source = operand_def(TensorType[Attribute])
    dest = operand_def(TensorType[Attribute])
    indices = operand_def(_COORDINATES)
    scatter_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType[Attribute])

    traits = traits_def(Pure())
    assembly_format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` "
        "(`unique` $unique^)? " + _SIGNATURE
    )

    def __init__(
        self,
        source: SSAValue | Operation,
        dest: SSAValue | Operation,
        indices: SSAValue | Operation,
        dims: Sequence[int],
    ) -> None:
        super().__init__(
            operands=(source, dest, indices),
            result_types=(SSAValue.get(dest).type,),
            properties={"scatter_dims": DenseArrayBase.from_list(i64, dims), "unique": UnitAttr()},
        )

    def verify_(self) -> None:
        if self.unique is None:
            raise VerifyException("a scatter must be marked `unique`")
        _verify_slices(self.source, self.dest, self.indices, self.scatter_dims.get_values())


def _verify_slices(
    slices: SSAValue, whole: SSAValue, indices: SSAValue, dims: Sequence[int]
) -> None:
    shape = shape_of(whole)
    if not dims or list(dims) != [dim for dim in range(len(shape)) if dim in dims]:
        raise VerifyException(f"expected increasing dimensions of {whole.type}, got {list(dims)}")
    if shape_of(indices)[-1:] != (len(dims),):
        raise VerifyException(f"the last size of {indices.type} must be {len(dims)}")
    batch = shape_of(indices)[:-1]
    full = (*batch, *(1 if dim in dims else n for dim, n in enumerate(shape)))
    reduced = (*batch, *(n for dim, n in enumerate(shape) if dim not in dims))
    if shape_of(slices) not in (full, reduced):
        raise VerifyException(f"{slices.type} is not the type of these slices of {whole.type}")
    verify_same_elements(slices.type, whole.type)
