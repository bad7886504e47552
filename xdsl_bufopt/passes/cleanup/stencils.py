"""Where xDSL's patterns for `stencil.apply` are right. Elsewhere they are left out."""

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

_MODULE = "xdsl.transforms.canonicalization_patterns.stencil"


def is_misapplied(pattern: RewritePattern, op: Operation) -> bool:
    """Whether the pattern is one of those, and may break this op."""
    kind = type(pattern)
    is_right = _IS_RIGHT.get(kind.__name__) if kind.__module__ == _MODULE else None
    return is_right is not None and not is_right(op)


def _merges_operands(op: Operation) -> bool:
    """
    It takes the number of a value among the distinct ones for its position, and so turns
    `(a, a, b, b)` into `(a, a, b, a)`. It then runs xDSL's `cse`, which drops endless loops.
    """
    block = op.regions[0].block
    operands = op.operands[: len(block.args)]
    numbers: dict[SSAValue, int] = {}
    for value in operands:
        if value in numbers and operands[numbers[value]] is not value:
            return False
        numbers.setdefault(value, len(numbers))
    return not any(inner.regions for inner in block.ops)


def _drops_results(op: Operation) -> bool:
    """It drops one returned value for each result, even if unrolled, and may leave none."""
    end = op.regions[0].block.last_op
    is_plain = end is not None and len(end.operands) == len(op.results)
    return is_plain and any(result.first_use for result in op.results)


def _drops_operands(op: Operation) -> bool:
    """It builds the op anew without destinations, which stand in place of results."""
    return bool(op.results)


_IS_RIGHT: dict[str, Callable[[Operation], bool]] = {
    "ApplyRedundantOperands": _merges_operands,
    "ApplyUnusedResults": _drops_results,
    "ApplyUnusedOperands": _drops_operands,
}
