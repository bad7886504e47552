"""What the rules share during one walk over a function, in which definitions come first."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.control.affine_symbols import derived_symbols
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.extents import Extent
from xdsl_bufopt.interfaces.integers import INDEX_WIDTH, wrap
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.passes.cleanup.limits import Limits


class Sweep:
    def __init__(self, body: Body, limits: Limits) -> None:
        self.limits, self.symbols = limits, derived_symbols(body)
        self.extents: dict[Extent, Index | Extent] = {}
        self.uncast: dict[SSAValue, SSAValue] = {}


Rule = Callable[[Operation, Sweep], bool]
"""Returns whether it has changed or erased the op."""


def constant(value: int | Attribute, type: Attribute, before: Operation) -> SSAValue:
    dialects.load("arith")
    from xdsl.dialects.arith import ConstantOp

    if isinstance(value, int):
        assert isinstance(type, IntegerType | IndexType)
        # xDSL truncates no index, and MLIR reads none that does not fit.
        value = wrap(value, INDEX_WIDTH) if isinstance(type, IndexType) else value
        value = IntegerAttr(value, type, truncate_bits=True)
    made = ConstantOp.create(properties={"value": value}, result_types=[type])
    Rewriter.insert_op(made, InsertPoint.before(before))
    return made.results[0]


def replace(op: Operation, values: Sequence[SSAValue | int | Attribute | None]) -> bool:
    """Gives up if a value is missing, or is of another type than the result that it stands for."""
    pairs = list(zip(values, op.results, strict=True))
    for value, result in pairs:
        if value is None:
            return False
        if isinstance(value, SSAValue) and (value.type != result.type or value.owner is op):
            return False
    for value, result in pairs:
        assert value is not None
        made = value if isinstance(value, SSAValue) else constant(value, result.type, op)
        result.replace_all_uses_with(made)
    Rewriter.erase_op(op)
    return True
