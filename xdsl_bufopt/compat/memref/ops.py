"""The memref ops that xDSL lacks."""

from collections.abc import Sequence
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I32,
    AffineMapAttr,
    AnyFloatConstr,
    BoolAttr,
    IndexType,
    IndexTypeConstr,
    IntegerAttr,
    MemRefType,
    SignlessIntegerConstraint,
    UnrankedMemRefType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    RangeOf,
    RangeVarConstraint,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.buffer_checks import (
    ALIGNMENT,
    ANY_MEMREF,
    has_identity_layout,
    memory_space,
    verify_alignment,
    verify_indices,
    verify_same_elements,
)
from xdsl_bufopt.compat.syntax import (
    parse_access,
    parse_prefetch_hints,
    print_access,
    print_prefetch_hints,
    print_tail,
)


@irdl_op_definition
class ReallocOp(IRDLOperation):
    """Frees a one-dimensional buffer and returns one of another size with the same prefix."""

    name = "memref.realloc"

    source = operand_def(MemRefType)
    size = opt_operand_def(IndexType)
    result = result_def(MemRefType)
    alignment = opt_prop_def(ALIGNMENT)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)"

    def __init__(
        self,
        source: SSAValue,
        result_type: MemRefType,
        size: SSAValue | None = None,
        alignment: int | None = None,
    ) -> None:
        super().__init__(
            operands=(source, size),
            result_types=(result_type,),
            properties={"alignment": None if alignment is None else IntegerAttr(alignment, i64)},
        )

    def verify_(self) -> None:
        source, result = cast(MemRefType, self.source.type), self.result.type
        for type in (source, result):
            if type.get_num_dims() != 1 or not has_identity_layout(type):
                raise VerifyException(f"expected one dimension and no layout, got {type}")
        if memory_space(source) != memory_space(result):
            raise VerifyException("expected the source and the result in one memory space")
        if (self.size is not None) != (DYNAMIC_INDEX in result.get_shape()):
            raise VerifyException("expected a size operand exactly if the result is dynamic")
        verify_same_elements(source, result)
        verify_alignment(self)


@irdl_op_definition
class DistinctObjectsOp(IRDLOperation):
    """Returns its operands, with the promise that they do not overlap."""

    name = "memref.distinct_objects"

    TYPES: ClassVar = RangeVarConstraint("TYPES", RangeOf(MemRefType.constr()))

    sources = var_operand_def(TYPES)
    views = var_result_def(TYPES)

    traits = traits_def(Pure())
    assembly_format = "$sources attr-dict `:` type($sources)"

    def __init__(self, sources: Sequence[SSAValue]) -> None:
        super().__init__(operands=(sources,), result_types=([each.type for each in sources],))

    def verify_(self) -> None:
        if not self.sources:
            raise VerifyException("expected at least one operand")


@irdl_op_definition
class ReshapeOp(IRDLOperation):
    """Views a contiguous buffer with the sizes that another buffer holds."""

    name = "memref.reshape"

    source = operand_def(ANY_MEMREF)
    shape = operand_def(MemRefType.constr(SignlessIntegerConstraint | IndexTypeConstr))
    result = result_def(ANY_MEMREF)

    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def __init__(
        self, source: SSAValue, shape: SSAValue, result_type: MemRefType | UnrankedMemRefType
    ) -> None:
        super().__init__(operands=(source, shape), result_types=(result_type,))

    def verify_(self) -> None:
        result = self.result.type
        verify_same_elements(self.source.type, result)
        for type in (self.source.type, result):
            if isinstance(type, MemRefType) and not has_identity_layout(cast(MemRefType, type)):
                raise VerifyException(f"expected the identity layout, got {type}")
        lengths = cast(MemRefType, self.shape.type).get_shape()
        if len(lengths) != 1:
            raise VerifyException("expected a one-dimensional shape operand")
        if isinstance(result, MemRefType) and lengths[0] != result.get_num_dims():
            raise VerifyException("expected the shape operand's length to be the result's rank")


@irdl_op_definition
class TransposeOp(IRDLOperation):
    """Views a buffer with its dimensions permuted."""

    name = "memref.transpose"

    source = operand_def(MemRefType)
    result = result_def(MemRefType)
    permutation = prop_def(AffineMapAttr)

    traits = traits_def(Pure())

    def __init__(self, source: SSAValue, permutation: AffineMap, result_type: Attribute) -> None:
        super().__init__(
            operands=(source,),
            result_types=(result_type,),
            properties={"permutation": AffineMapAttr(permutation)},
        )

    def verify_(self) -> None:
        shape = cast(MemRefType, self.source.type).get_shape()
        map = self.permutation.data
        order = [each.position if isinstance(each, AffineDimExpr) else -1 for each in map.results]
        if map.num_dims != len(shape) or sorted(order) != list(range(len(shape))):
            raise VerifyException("expected a permutation of the source's dimensions")
        if self.result.type.get_shape() != tuple(shape[dim] for dim in order):
            raise VerifyException("expected the result to have the permuted shape")
        verify_same_elements(self.source.type, self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        permutation = parser.parse_affine_map()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(source, parser.parse_type())
        parser.parse_keyword("to")
        op = cls(source, permutation, parser.parse_type())
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        printer.print_string(f" {self.permutation.data}")
        print_tail(printer, self.attributes, self.source.type, self.result.type, between=" to ")


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """Hints that an element is about to be used."""

    name = "memref.prefetch"

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    is_write = prop_def(BoolAttr, prop_name="isWrite")
    locality = prop_def(IntegerAttr[I32], prop_name="localityHint")
    is_data_cache = prop_def(BoolAttr, prop_name="isDataCache")

    def __init__(
        self,
        memref: SSAValue,
        indices: Sequence[SSAValue],
        is_write: bool = False,
        locality: int = 3,
        is_data_cache: bool = True,
    ) -> None:
        super().__init__(
            operands=(memref, indices),
            properties={
                "isWrite": BoolAttr.from_bool(is_write),
                "localityHint": IntegerAttr(locality, i32),
                "isDataCache": BoolAttr.from_bool(is_data_cache),
            },
        )

    def verify_(self) -> None:
        verify_indices(self.memref, self.indices)
        if not 0 <= self.locality.value.data <= 3:
            raise VerifyException("expected a locality from 0 to 3")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memref, indices = parse_access(parser)
        properties = parse_prefetch_hints(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        memref = parser.resolve_operand(memref, parser.parse_type())
        return cls.create(operands=(memref, *indices), properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_access(printer, self.memref, self.indices)
        print_prefetch_hints(printer, self)
        print_tail(printer, self.attributes, self.memref.type)


@irdl_op_definition
class GenericAtomicRMWOp(IRDLOperation):
    """Atomically replaces an element by what the body computes from it."""

    name = "memref.generic_atomic_rmw"

    T: ClassVar = VarConstraint("T", AnyFloatConstr | SignlessIntegerConstraint)

    memref = operand_def(MemRefType.constr(T))
    indices = var_operand_def(IndexType)
    result = result_def(T)
    body = region_def("single_block")

    def __init__(
        self, memref: SSAValue, indices: Sequence[SSAValue], body: Region | None = None
    ) -> None:
        element = SSAValue.get(memref, type=MemRefType).type.element_type
        if body is None:
            body = Region(Block(arg_types=(element,)))
        super().__init__(operands=(memref, indices), result_types=(element,), regions=(body,))

    def verify_(self) -> None:
        block = self.body.block
        if tuple(block.arg_types) != (self.result.type,):
            raise VerifyException(f"expected one block argument, of type {self.result.type}")
        last = block.last_op
        if not isinstance(last, AtomicYieldOp) or last.operand_types != self.result_types:
            raise VerifyException(f"expected a memref.atomic_yield of {self.result.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memref, indices = parse_access(parser)
        parser.parse_punctuation(":")
        type = parser.parse_type()
        if not isinstance(type, MemRefType):
            parser.raise_error("expected a ranked memref type")
        op = cls(
            parser.resolve_operand(memref, cast(MemRefType, type)), indices, parser.parse_region()
        )
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        print_access(printer, self.memref, self.indices)
        printer.print_string(" : ")
        printer.print_attribute(self.memref.type)
        printer.print_string(" ")
        printer.print_region(self.body)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class AtomicYieldOp(IRDLOperation):
    name = "memref.atomic_yield"

    value = operand_def()

    traits = traits_def(Pure(), IsTerminator(), HasParent(GenericAtomicRMWOp))
    assembly_format = "$value attr-dict `:` type($value)"

    def __init__(self, value: SSAValue) -> None:
        super().__init__(operands=(value,))
