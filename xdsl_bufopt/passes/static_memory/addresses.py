"""
Puts the arenas of all functions into one memory for each space, for `arena=none`.

A function's buffers have the same addresses in every call. So callers are placed first, and an
arena takes the lowest gap that nothing holds during any call of its function.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush

from xdsl.ir import Attribute, Operation

from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.passes.static_memory.memory_plan import Arena, MemoryPlan, in_space
from xdsl_bufopt.support.errors import BufoptError

_Key = tuple[Operation | None, Attribute]
"""A function, and a memory space."""


def addresses(plan: MemoryPlan) -> dict[Operation, int]:
    """For each allocation that has a place."""
    found: dict[Operation, int] = {}
    held: defaultdict[_Key, list[Interval]] = defaultdict(list)
    for function, arenas in reversed(plan.arenas.items()):
        for arena in arenas:
            taken = _merged(held.pop((function, arena.space), []))
            start = _lowest_gap(taken, plan.base, arena)
            places = {tenant.op: start + offset for tenant, offset in arena.places()}
            end = max(
                (start + offset + tenant.size for tenant, offset in arena.places()), default=0
            )
            if plan.capacity is not None and end - plan.base > plan.capacity:
                raise BufoptError(
                    f"{body_name(function)} needs {end - plan.base} bytes{in_space(arena.space)}, "
                    f"but the capacity is {plan.capacity}. Its buffers have one address for all "
                    "its calls, so they lie beside all that any of its callers holds",
                    at=function,
                )
            found |= places
            for call, live in _live_at_calls(arena, places):
                held[plan.program.callee(call), arena.space] += [*taken, *live]
    return found


def _live_at_calls(
    arena: Arena, places: dict[Operation, int]
) -> Iterator[tuple[Operation, list[Interval]]]:
    """Each call that needs an arena, with the addresses that its caller holds meanwhile."""
    live: list[tuple[int, Interval]] = []
    # A buffer that is first used by the call comes before it.
    for tenant in sorted(arena.tenants, key=lambda t: (t.interval.start, t.op not in places)):
        while live and live[0][0] <= tenant.interval.start:
            heappop(live)
        if (address := places.get(tenant.op)) is None:
            yield tenant.op, [bytes for _, bytes in live]
        elif tenant.size:
            heappush(live, (tenant.interval.stop, Interval(address, address + tenant.size)))


def _merged(ranges: list[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for each in sorted(ranges):
        if merged and each.start <= merged[-1].stop:
            each = merged.pop().hull(each)
        merged.append(each)
    return merged


def _lowest_gap(taken: list[Interval], base: int, arena: Arena) -> int:
    start = base + -base % arena.alignment
    for each in taken:
        if start + arena.packing.size <= each.start:
            break
        start = max(start, each.stop + -each.stop % arena.alignment)
    return start
