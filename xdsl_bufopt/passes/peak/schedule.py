"""
Orders tasks for the least peak.

A task that only prepares for one other is tied to it. What remains falls into stretches at its
narrow points, where every earlier task must precede every later one. Neither step loses the best
order. Each stretch that reaches the peak is searched exactly. If that takes too long, it gets the
best of some quick orders, and only the tasks around its peak are searched.
"""

from typing import NamedTuple

from xdsl_bufopt.passes.peak.search import Budget, best_order, quick_orders
from xdsl_bufopt.passes.peak.tasks import Tasks

_LONGEST_TIE = 32
_LONGEST_SEARCH = 256
_WINDOW = 12
_MOST_WINDOWS = 8
_STEPS_FOR_ANY = 1024
_STEPS_PER_TASK = 64


class Schedule(NamedTuple):
    order: list[int]
    """The given one, unless another has a lower peak."""
    is_best: bool
    """Whether no order has a lower peak."""


def schedule(tasks: Tasks) -> Schedule:
    given = list(range(len(tasks)))
    peak, floor = tasks.peak(given), tasks.lower_bound()
    if peak <= floor:
        return Schedule(given, True)
    tied, groups = _tied(tasks)
    stops = _narrow_points(tied)
    stretches = tied.split(range(len(tied)), stops)
    orders = [list(range(len(stretch))) for stretch in stretches]
    peaks = [stretch.peak(order) for stretch, order in zip(stretches, orders)]
    proven = floor = max(stretch.lower_bound() for stretch in stretches)
    for index in sorted(range(len(stretches)), key=lambda index: -peaks[index]):
        if peaks[index] <= floor:
            break
        stretch = stretches[index]
        order, is_best = _order_stretch(stretch, floor)
        if is_best and (least := stretch.peak(order)) > floor:
            proven = least
        if stretch.peak(order) < peaks[index] and stretch.is_never_higher(order):
            orders[index] = order
        floor = max(floor, stretch.peak(orders[index]))
    starts = zip([0, *stops], orders)
    order = [task for start, own in starts for group in own for task in groups[start + group]]
    return Schedule(order if tasks.peak(order) < peak else given, floor <= proven)


def _tied(tasks: Tasks) -> tuple[Tasks, list[list[int]]]:
    """A task with one follower may as well run just before it, if it can release nothing."""
    used = [set(indices) for indices in tasks.used()]
    members = [[task] for task in range(len(tasks))]
    leader = list(range(len(tasks)))
    for task, followers in enumerate(tasks.followers()):
        if len(followers) != 1 or len(members[task]) >= _LONGEST_TIE:
            continue
        follower = followers[0]
        if all(n in used[follower] or tasks.storages[n].is_held_after for n in used[task]):
            leader[task] = follower
            used[follower] |= used[task]
            members[follower] += members[task]
    leaders = [task for task in range(len(tasks)) if leader[task] == task]
    groups = [sorted(members[task]) for task in leaders]
    group_of = {task: number for number, group in enumerate(groups) for task in group}
    waits = [
        sorted({group_of[other] for task in group for other in tasks.waits_for[task]} - {number})
        for number, group in enumerate(groups)
    ]
    storages = [s._replace(users=sorted({group_of[t] for t in s.users})) for s in tasks.storages]
    return Tasks(waits, storages, tasks.background), groups


def _narrow_points(tasks: Tasks) -> list[int]:
    """The stops of stretches, such that a task which all others precede or follow stands alone."""
    count = len(tasks)
    # A task follows all earlier ones if each of those has a follower that is no later than it.
    follows_all, reach = list[bool](), 0
    for task, later in enumerate(tasks.followers()):
        follows_all.append(reach <= task)
        reach = max(reach, min(later, default=count))
    stops, reach = {count}, count
    for task in reversed(range(count)):
        if follows_all[task] and reach >= task:
            stops |= {task, task + 1}
        reach = min(reach, max(tasks.waits_for[task], default=-1))
    return sorted(stops - {0})


def _budget(tasks: Tasks) -> Budget:
    return Budget(_STEPS_FOR_ANY + _STEPS_PER_TASK * len(tasks))


def _order_stretch(tasks: Tasks, floor: int) -> Schedule:
    if len(tasks) <= _LONGEST_SEARCH and (order := best_order(tasks, floor, _budget(tasks))):
        return Schedule(order, True)
    orders = sorted([list(range(len(tasks))), *quick_orders(tasks)], key=tasks.peak)
    order, budget = next(filter(tasks.is_never_higher, orders)), _budget(tasks)
    for _ in range(_MOST_WINDOWS):
        levels = tasks.levels(order)
        if (peak := max(levels)) <= floor:
            break
        start = max(levels.index(peak) - _WINDOW // 2, 0)
        stop = min(start + _WINDOW, len(order))
        window = tasks.split(order, [start, stop, len(order)])[1]
        if not (better := best_order(window, floor, budget)) or window.peak(better) >= peak:
            break
        order[start:stop] = [order[start + step] for step in better]
    return Schedule(order, False)
