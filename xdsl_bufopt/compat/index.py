"""MLIR's dialect of arithmetic on `index`, which xDSL lacks."""

from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.dialects.utils import EnumAttribute
from xdsl.interfaces import HasFolderInterface
from xdsl.ir import Attribute, Dialect, Operation, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Commutative, ConstantLike, NoMemoryEffect, OpTrait, Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from xdsl_bufopt.compat.extension import extended


class BinaryOp(IRDLOperation):
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)

    assembly_format = "$lhs `,` $rhs attr-dict"

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation) -> None:
        super().__init__(operands=(lhs, rhs), result_types=(IndexType(),))


def _binary(name: str, *traits: OpTrait) -> type[BinaryOp]:
    fields = {
        "name": f"index.{name.lower()}",
        "traits": traits_def(*traits),
        "__module__": __name__,
    }
    return irdl_op_definition(type(f"{name}Op", (BinaryOp,), fields))


AddOp = _binary("Add", Pure(), Commutative())
SubOp = _binary("Sub", Pure())
MulOp = _binary("Mul", Pure(), Commutative())
DivSOp = _binary("DivS", NoMemoryEffect())
DivUOp = _binary("DivU", NoMemoryEffect())
CeilDivSOp = _binary("CeilDivS", NoMemoryEffect())
CeilDivUOp = _binary("CeilDivU", NoMemoryEffect())
FloorDivSOp = _binary("FloorDivS", NoMemoryEffect())
RemSOp = _binary("RemS", NoMemoryEffect())
RemUOp = _binary("RemU", NoMemoryEffect())
MaxSOp = _binary("MaxS", Pure(), Commutative())
MaxUOp = _binary("MaxU", Pure(), Commutative())
MinSOp = _binary("MinS", Pure(), Commutative())
MinUOp = _binary("MinU", Pure(), Commutative())
ShlOp = _binary("Shl", Pure())
ShrSOp = _binary("ShrS", Pure())
ShrUOp = _binary("ShrU", Pure())
AndOp = _binary("And", Pure(), Commutative())
OrOp = _binary("Or", Pure(), Commutative())
XOrOp = _binary("XOr", Pure(), Commutative())


class _Cast(IRDLOperation):
    input = operand_def(IntegerType | IndexType)
    output = result_def(IntegerType | IndexType)

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($output)"

    def __init__(self, input: SSAValue | Operation, target_type: Attribute) -> None:
        super().__init__(operands=(input,), result_types=(target_type,))

    def verify_(self) -> None:
        if isinstance(self.input.type, IndexType) == isinstance(self.output.type, IndexType):
            raise VerifyException("exactly one of the operand and the result must be an index")


@irdl_op_definition
class CastSOp(_Cast):
    """Casts to or from `index`, extending the sign."""

    name = "index.casts"


@irdl_op_definition
class CastUOp(_Cast):
    """Casts to or from `index`, extending with zeros."""

    name = "index.castu"


class Predicate(StrEnum):
    EQ = auto()
    NE = auto()
    SLT = auto()
    SLE = auto()
    SGT = auto()
    SGE = auto()
    ULT = auto()
    ULE = auto()
    UGT = auto()
    UGE = auto()


@irdl_attr_definition
class PredicateAttr(EnumAttribute[Predicate], SpacedOpaqueSyntaxAttribute):
    name = "index.cmp_predicate"


@irdl_op_definition
class CmpOp(IRDLOperation):
    name = "index.cmp"

    pred = prop_def(PredicateAttr)
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)

    traits = traits_def(Pure())
    assembly_format = "$pred `` `(` $lhs `,` $rhs `)` attr-dict"

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation, pred: str) -> None:
        super().__init__(
            operands=(lhs, rhs),
            result_types=(i1,),
            properties={"pred": PredicateAttr(Predicate(pred))},
        )


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    """The number of bits in an `index`."""

    name = "index.sizeof"

    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=(IndexType(),))


class _Constant(IRDLOperation, HasFolderInterface):
    traits = traits_def(Pure(), ConstantLike())
    assembly_format = "attr-dict $value"

    def fold(self) -> Sequence[Attribute]:
        return (self.properties["value"],)


@irdl_op_definition
class ConstantOp(_Constant):
    name = "index.constant"

    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)

    def __init__(self, value: int) -> None:
        super().__init__(
            result_types=(IndexType(),), properties={"value": IntegerAttr(value, IndexType())}
        )


@irdl_op_definition
class BoolConstantOp(_Constant):
    name = "index.bool.constant"

    value = prop_def(BoolAttr)
    result = result_def(i1)

    def __init__(self, value: bool) -> None:
        super().__init__(result_types=(i1,), properties={"value": IntegerAttr.from_bool(value)})


DIALECT = extended(
    Dialect("index"),
    (
        *(AddOp, SubOp, MulOp, DivSOp, DivUOp, CeilDivSOp, CeilDivUOp, FloorDivSOp, RemSOp, RemUOp),
        *(MaxSOp, MaxUOp, MinSOp, MinUOp, ShlOp, ShrSOp, ShrUOp, AndOp, OrOp, XOrOp),
        *(CastSOp, CastUOp, CmpOp, SizeOfOp, ConstantOp, BoolConstantOp),
    ),
    (PredicateAttr,),
)
