"""What xDSL's branches lack."""

from xdsl.dialects import cf
from xdsl.dialects.builtin import DenseArrayBase, IndexType, IntegerType, i32

from xdsl_bufopt.compat.editing import allow_types, optional_property, use_format

DIALECT = cf.Cf


def branch_weights() -> None:
    optional_property(cf.ConditionalBranchOp, "branch_weights", DenseArrayBase.constr(i32))
    use_format(
        cf.ConditionalBranchOp,
        "$cond (`weights` `(` $branch_weights^ `)`)? `,` "
        "$then_block (`(` $then_arguments^ `:` type($then_arguments) `)`)? `,` "
        "$else_block (`(` $else_arguments^ `:` type($else_arguments) `)`)? attr-dict",
    )


def signed_integer_switch() -> None:
    allow_types(cf.SwitchOp, flag=IntegerType | IndexType)
