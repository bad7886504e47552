"""
Packs buffers with known lifetimes into one arena. It knows nothing of IR.

The smallest packing is NP-hard to find, so the result comes with a lower bound. It does not
rest on the heuristics for being right: `verify` checks every packing before it is returned.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from xdsl_bufopt.packing.greedy import pack_greedily
from xdsl_bufopt.packing.improve import improve_briefly, improve_thoroughly
from xdsl_bufopt.packing.problem import independent_problems
from xdsl_bufopt.packing.requests import BufferRequest, busiest_point, validated
from xdsl_bufopt.packing.verify import verify
from xdsl_bufopt.support.errors import BufoptError

__all__ = ["BufferRequest", "Packing", "busiest_point", "pack"]


class Packing(NamedTuple):
    """An offset for each request, the bytes that they span, and a size that none can beat."""

    offsets: list[int]
    size: int
    lower_bound: int


def pack(
    requests: Sequence[BufferRequest | tuple[int, ...]],
    *,
    effort: Literal["fast", "thorough"] = "fast",
    capacity: int | None = None,
) -> Packing:
    """
    Gives each request an aligned offset, such that no two share a byte while both are live.

    `fast` is greedy, with a brief search if that does poorly. `thorough` goes on searching, within
    a budget counted in steps, and stops at the lower bound or as soon as it fits `capacity`. The
    result may be larger than `capacity`.
    """
    if effort not in ("fast", "thorough"):
        raise BufoptError(f"effort must be 'fast' or 'thorough', not {effort!r}")
    if capacity is not None and (not isinstance(capacity, int) or capacity < 0):
        raise BufoptError(f"capacity must be a number of bytes, not {capacity!r}")
    checked = validated(requests)
    lower_bound, _ = busiest_point(checked)
    problems = independent_problems(checked)
    solutions = [
        pack_greedily(problem, max(lower_bound // problem.unit, *problem.loads))
        for problem in problems
    ]
    solutions = improve_briefly(problems, solutions)
    if effort == "thorough":
        solutions = improve_thoroughly(problems, solutions, capacity or 0)
    offsets = [0] * len(checked)
    for problem, solution in zip(problems, solutions):
        for index, offset in zip(problem.indices, solution):
            offsets[index] = offset * problem.unit
    verify(checked, offsets)
    size = max((offset + request.size for offset, request in zip(offsets, checked)), default=0)
    return Packing(offsets, size, lower_bound)
