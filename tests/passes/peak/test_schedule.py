"""The scheduler, against every order of small problems."""

import random

import pytest

from xdsl_bufopt.passes.peak.schedule import schedule
from xdsl_bufopt.passes.peak.search import Budget, best_order, quick_orders
from xdsl_bufopt.passes.peak.tasks import Storage, Tasks


def random_tasks(rng, count, units=(None,)):
    waits = [rng.sample(range(n), min(n, rng.choice([0, 1, 1, 2]))) for n in range(count)]
    users = [[n, *(later for later in range(count) if n in waits[later])] for n in range(count)]
    users += [rng.sample(range(count), min(count, 2)) for _ in range(rng.randrange(3))]
    storages = [
        Storage(rng.randrange(30), own, rng.random() < 0.1, rng.random() < 0.1, rng.choice(units))
        for own in users
    ]
    return Tasks(waits, storages, rng.randrange(3))


def all_orders(tasks, done=()):
    if len(done) == len(tasks):
        yield done
    for task, earlier in enumerate(tasks.waits_for):
        if task not in done and all(other in done for other in earlier):
            yield from all_orders(tasks, (*done, task))


def peak_of(tasks, order, worth=lambda unit: 1):
    def held(step):
        return sum(
            storage.size * worth(storage.unit)
            for storage in tasks.storages
            if storage.is_held_before or set(storage.users) & set(order[: step + 1])
            if storage.is_held_after or set(storage.users) & set(order[step:])
        )

    return tasks.background + max(map(held, range(len(order))))


def is_valid(tasks, order):
    step = {task: n for n, task in enumerate(order)}
    edges = ((other, task) for task, earlier in enumerate(tasks.waits_for) for other in earlier)
    return sorted(order) == list(range(len(tasks))) and all(step[a] < step[b] for a, b in edges)


def test_small_problems_get_the_best_order():
    improved = 0
    for seed in range(400):
        rng = random.Random(seed)
        tasks = random_tasks(rng, rng.randint(1, 7))
        order, is_best = schedule(tasks)
        least, given = min(map(tasks.peak, all_orders(tasks))), list(range(len(tasks)))
        assert is_best and is_valid(tasks, order), seed
        assert peak_of(tasks, order) == tasks.peak(order) == least, seed
        assert (order == given) == (least == tasks.peak(given)), seed
        improved += order != given
    assert improved > 80


def test_large_problems_get_a_valid_order_that_is_no_worse():
    unproven = 0
    for seed in range(30):
        rng = random.Random(seed)
        tasks = random_tasks(rng, rng.choice([30, 80, 400]))
        order, is_best = schedule(tasks)
        assert all(is_valid(tasks, each) for each in (order, *quick_orders(tasks))), seed
        assert tasks.peak(order) < tasks.peak(range(len(tasks))), seed
        unproven += not is_best
    assert unproven > 10


def test_an_order_is_no_worse_whatever_the_units_are_worth():
    improved = 0
    for seed in range(300):
        rng = random.Random(seed)
        tasks = random_tasks(rng, rng.randint(3, 10), units="abc")
        order, given = schedule(tasks).order, list(range(len(tasks)))
        improved += order != given
        for _ in range(4):
            worth = {unit: rng.choice([0, 1, 100]) for unit in "abc"}.get
            assert peak_of(tasks, order, worth) <= peak_of(tasks, given, worth), seed
    assert improved > 20


def test_too_many_units_to_compare_still_give_an_order():
    tasks = random_tasks(random.Random(0), 300, units=range(100))
    order = schedule(tasks).order
    assert is_valid(tasks, order) and tasks.peak(order) <= tasks.peak(range(len(tasks)))


@pytest.mark.parametrize("cells, width", [(1, 500), (200, 3)])
def test_branches_are_finished_one_by_one(cells, width):
    waits, storages = [[]], []
    for _ in range(cells):
        fork, join = len(waits) - 1, len(waits) + 2 * width
        for branch in range(fork + 1, fork + 1 + width):
            storages += [
                Storage(1000, [branch, branch + width]),
                Storage(1, [branch + width, join]),
            ]
        storages.append(Storage(1, range(fork, fork + 1 + width)))
        waits += [[fork]] * width + [[fork + 1 + n] for n in range(width)]
        waits.append(range(join - width, join))
    tasks = Tasks(waits, storages)
    order, is_best = schedule(tasks)
    assert tasks.peak(order) == 1000 + width
    assert is_best or width > 3


def test_a_search_gives_up_when_its_budget_is_spent():
    tasks = random_tasks(random.Random(0), 12)
    assert best_order(tasks, 0, Budget(5)) is None
    assert is_valid(tasks, best_order(tasks, 0, Budget(10**6)))
