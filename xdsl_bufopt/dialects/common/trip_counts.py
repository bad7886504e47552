"""How often a counted loop runs, given those of its bounds that are constant."""

from collections.abc import Iterable
from math import prod

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute
from xdsl.traits import InvocationBounds

from xdsl_bufopt.interfaces.integers import INDEX_WIDTH, wrap

NEVER = InvocationBounds(0, 0)
ONCE = InvocationBounds(1, 1)


def integer(constant: Attribute | None) -> int | None:
    return constant.value.data if isinstance(constant, IntegerAttr) else None


def trips(
    lower: int | None,
    upper: int | None,
    step: int | None,
    width: int = INDEX_WIDTH,
    unsigned: bool = False,
) -> InvocationBounds:
    """The runs of a loop over `width`-bit integers. `None` stands for any value."""
    if lower is None or upper is None:
        return InvocationBounds.UNKNOWN

    def read(bits: int) -> int:
        return bits % (1 << width) if unsigned else wrap(bits, width)

    lower, upper = read(lower), read(upper)
    if lower >= upper:
        return NEVER
    if step is None or (step := read(step)) <= 0:
        return InvocationBounds(1, None)
    count = -((lower - upper) // step)
    # Once lowered to branches, a loop whose counter wraps around goes on.
    end = lower + count * step
    return InvocationBounds(count, count if read(end) == end else None)


def nest_trips(dimensions: Iterable[InvocationBounds]) -> InvocationBounds:
    """The runs of the body of a nest of such loops."""
    dimensions = list(dimensions)
    if NEVER in dimensions:
        return NEVER
    known = [bounds.upper for bounds in dimensions if bounds.upper is not None]
    return InvocationBounds(
        prod(bounds.lower for bounds in dimensions),
        prod(known) if len(known) == len(dimensions) else None,
    )
