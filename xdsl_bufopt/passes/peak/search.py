"""Finds orders for one stretch of tasks: the best by a search, or good ones at once."""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from xdsl_bufopt.passes.peak.tasks import Tasks


@dataclass
class Budget:
    """How many more times a search may weigh a task. It stands in for a clock."""

    steps: int


def best_order(tasks: Tasks, floor: int, budget: Budget) -> list[int] | None:
    """
    An order with the least peak, or `None` if the budget runs out. A peak up to `floor` is as good
    as any.

    What is held after some tasks depends only on the set of them. So this is a search for the path
    through those sets whose highest step is lowest, and it settles each set once.
    """
    count, followers = len(tasks), tasks.followers()
    needs = [sum(1 << other for other in earlier) for earlier in tasks.waits_for]
    uses: list[list[tuple[int, int, int]]] = [[] for _ in needs]
    for storage in tasks.storages:
        users = sum(1 << task for task in storage.users)
        taken = 0 if storage.is_held_before else storage.size
        released = 0 if storage.is_held_after else storage.size
        for task in storage.users:
            uses[task].append((users, taken, released))
    held = tasks.background + sum(s.size for s in tasks.storages if s.is_held_before)
    ready = tuple(task for task in range(count) if not needs[task])
    # Among equal peaks the fullest set goes first, and then the one nearest to the given order.
    pending = [(max(floor, tasks.lower_bound()), count, 0, -1, held, ready)]
    last_of: dict[int, int] = {}
    while budget.steps > 0:
        peak, left, done, last, held, ready = heappop(pending)
        if done in last_of:
            continue
        last_of[done] = last
        if not left:
            return _path(last_of, done)
        if done:
            freed = (task for task in followers[last] if not needs[task] & ~done)
            ready = tuple(sorted((*(task for task in ready if task != last), *freed)))
        moves: list[tuple[int, int, int]] = []
        for task in ready:
            budget.steps -= 1
            during, fall, undone = held, 0, ~(done | 1 << task)
            for users, taken, released in uses[task]:
                if not users & done:
                    during += taken
                if not users & undone:
                    fall += released
            if during <= peak and during - fall <= held:
                # It costs nothing now and leaves no more held, so nothing is gained by waiting.
                moves = [(task, during, during - fall)]
                break
            moves.append((task, during, during - fall))
        for task, during, after in moves:
            heappush(pending, (max(peak, during), left - 1, done | 1 << task, task, after, ready))
    return None


def _path(last_of: dict[int, int], done: int) -> list[int]:
    order: list[int] = []
    while done:
        order.append(last_of[done])
        done ^= 1 << order[-1]
    return order[::-1]


def quick_orders(tasks: Tasks) -> list[list[int]]:
    """Each is good on some graphs and poor on others."""
    return [_on_demand(tasks), _greedy(tasks, lambda task: task), _greedy(tasks, lambda t: -t)]


def _on_demand(tasks: Tasks) -> list[int]:
    """Finishes one input of a task before starting the next, the hungriest input first."""
    own = [sum(tasks.storages[index].size for index in used) for used in tasks.used()]
    hunger: list[int] = []
    for task, earlier in enumerate(tasks.waits_for):
        hunger.append(max([own[task], *(hunger[other] for other in earlier)]))
    order: dict[int, None] = {}
    ends = [task for task, later in enumerate(tasks.followers()) if not later]
    pending = [(task, False) for task in reversed(ends)]
    while pending:
        task, is_ready = pending.pop()
        if is_ready:
            order[task] = None
        elif task not in order:
            inputs = sorted(tasks.waits_for[task], key=lambda other: (hunger[other], -other))
            pending += [(task, True), *((other, False) for other in inputs)]
    return list(order)


def _greedy(tasks: Tasks, tie: Callable[[int], int]) -> list[int]:
    """Always takes the ready task that leaves the least held."""
    storages, used, followers = tasks.storages, tasks.used(), tasks.followers()
    is_held = [storage.is_held_before for storage in storages]
    remaining = [set(storage.users) for storage in storages]
    waiting = [len(earlier) for earlier in tasks.waits_for]
    growth = [0] * len(tasks)
    for storage in storages:
        ends = len(storage.users) == 1 and not storage.is_held_after
        for task in storage.users:
            growth[task] += storage.size * ((not storage.is_held_before) - ends)
    ready = [(growth[task], tie(task), task) for task in range(len(tasks)) if not waiting[task]]
    heapify(ready)
    order: dict[int, None] = {}
    while ready:
        # Growth only falls, so a task's latest entry comes out first.
        if (task := heappop(ready)[2]) in order:
            continue
        order[task] = None
        changed: list[int] = []
        for index in used[task]:
            storage, others = storages[index], remaining[index]
            others.remove(task)
            reliefs = (not is_held[index]) + (len(others) == 1 and not storage.is_held_after)
            is_held[index] = True
            for other in others if reliefs else ():
                growth[other] -= reliefs * storage.size
                changed.append(other)
        for other in followers[task]:
            waiting[other] -= 1
        for other in (*changed, *followers[task]):
            if not waiting[other]:
                heappush(ready, (growth[other], tie(other), other))
    return list(order)
