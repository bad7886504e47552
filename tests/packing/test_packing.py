"""The packer, against slow and obvious versions of itself."""

import re
from itertools import combinations, permutations
from random import Random

import pytest

from xdsl_bufopt import BufferRequest, BufoptError, Packing, pack, packing
from xdsl_bufopt.packing import busiest_point, improve
from xdsl_bufopt.packing.budget import Budget
from xdsl_bufopt.packing.first_fit import first_fit
from xdsl_bufopt.packing.problem import independent_problems
from xdsl_bufopt.packing.search import Failure, Search, can_search
from xdsl_bufopt.packing.skyline import fill_skyline
from xdsl_bufopt.packing.verify import verify

EFFORTS = ["fast", "thorough"]


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(improve, "STEPS", 2_000_000)


@pytest.fixture
def only_greedy(monkeypatch):
    monkeypatch.setattr(improve, "BRIEF_STEPS", 0)


def live_together(a, b):
    return max(a.start, b.start) < min(a.stop, b.stop)


def is_valid(requests, offsets):
    placed = list(zip(requests, offsets))
    return all(at >= 0 and at % each.alignment == 0 for each, at in placed) and not any(
        live_together(a, b) and max(x, y) < min(x + a.size, y + b.size)
        for (a, x), (b, y) in combinations(placed, 2)
    )


def naive_first_fit(requests, order):
    offsets = {}
    for index in order:
        new = requests[index]
        taken = [
            (at, at + requests[other].size)
            for other, at in offsets.items()
            if live_together(new, requests[other])
        ]
        offset = 0
        for low, high in sorted(taken):
            if low < offset + new.size and offset < high:
                offset = high + -high % new.alignment
        offsets[index] = offset
    return [offsets[index] for index in range(len(requests))]


def random_requests(rng, count, *, times=8, least=1, alignments=(1,)):
    return [
        BufferRequest(
            start := rng.randrange(times),
            start + rng.randint(least, times // 2),
            rng.randint(least, 9),
            rng.choice(alignments),
        )
        for _ in range(count)
    ]


def as_requests(problem):
    return list(
        map(BufferRequest, problem.starts, problem.stops, problem.sizes, problem.alignments)
    )


def tiling(rng, count, height):
    """Buffers that fill `height` exactly: each lies on a flat stretch of those before it."""
    skyline, requests = [0] * (count // 3), []
    while (floor := min(skyline)) < height:
        start = stop = skyline.index(floor)
        size = min(height - floor, rng.randint(1, 3) * height // 16)
        for _ in range(rng.randint(1, 9)):
            if stop < len(skyline) and skyline[stop] == floor:
                skyline[stop] += size
                stop += 1
        requests.append(BufferRequest(start, stop, size))
    rng.shuffle(requests)
    return requests


@pytest.mark.parametrize("effort", EFFORTS)
def test_edges(effort):
    assert pack([], effort=effort) == Packing([], 0, 0)
    assert pack([(0, 5, 0), (0, 5, 8)], effort=effort) == Packing([0, 0], 8, 8)
    assert pack([(-2, 1, 8), (1, 2, 8)], effort=effort) == Packing([0, 0], 8, 8)
    assert pack([(3, 3, 16), (0, 5, 8)], effort=effort) == Packing([0, 0], 16, 8)
    assert pack([(0, 1, 4, 64)] * 2, effort=effort) == Packing([0, 64], 68, 8)


@pytest.mark.parametrize(
    ("requests", "options", "message"),
    [
        ([(0, 1, 1), (2, 1, 1)], {}, "request 1 stops at 1, before it starts at 2"),
        ([(0, 1, -1)], {}, "negative size -1"),
        ([(0, 1, 1, 0)], {}, "alignment 0"),
        ([(0, 1)], {}, "must be the integers"),
        ([(0, 1, 1.5)], {}, "must be the integers"),
        ([7], {}, "must be the integers"),
        ([], {"effort": "best"}, "effort must be"),
        ([], {"capacity": -1}, "capacity must be"),
    ],
)
def test_bad_input(requests, options, message):
    with pytest.raises(BufoptError, match=re.escape(message)):
        pack(requests, **options)


def test_busiest_point():
    assert busiest_point([]) == (0, [])
    rng = Random(0)
    for _ in range(200):
        requests = random_requests(rng, 8, least=0)
        live = [[i for i, r in enumerate(requests) if r.start <= t < r.stop] for t in range(12)]
        loads = [sum(requests[index].size for index in indices) for indices in live]
        assert busiest_point(requests) == (max(loads), live[loads.index(max(loads))])


def test_verify_agrees_with_comparing_all_pairs():
    rng = Random(1)
    verdicts = set()
    for _ in range(2000):
        requests = random_requests(rng, 5, least=0, alignments=(1, 1, 1, 2))
        offsets = [rng.randrange(-1, 20) for _ in requests]
        verdicts.add(valid := is_valid(requests, offsets))
        if valid:
            verify(requests, offsets)
        else:
            with pytest.raises(BufoptError, match="invalid packing"):
                verify(requests, offsets)
    assert verdicts == {True, False}


def test_an_overlap_is_never_returned(monkeypatch):
    monkeypatch.setattr(packing, "pack_greedily", lambda problem, goal: [0, 0])
    with pytest.raises(BufoptError, match="overlaps"):
        pack([(0, 2, 4), (1, 3, 4)])


def test_greedy_packers():
    rng = Random(2)
    for _ in range(150):
        requests = random_requests(rng, 40, times=rng.choice([4, 40]), alignments=(1, 1, 3, 4))
        for problem in independent_problems(requests):
            buffers = as_requests(problem)
            order = rng.sample(range(len(buffers)), len(buffers))
            assert first_fit(problem, order, Budget(10**6)) == naive_first_fit(buffers, order)
            assert first_fit(problem, order, Budget(1)) is None
            assert is_valid(buffers, fill_skyline(problem))


@pytest.mark.parametrize("alignments", [(1,), (4,), (1, 2, 8), (3, 5)])
def test_packings_are_valid_and_thorough_is_no_worse(alignments, monkeypatch):
    monkeypatch.setattr(improve, "STEPS", 50_000)
    rng = Random(3)
    for _ in range(25):
        scale = rng.choice([1, 8, 10**4 + 1, 10**12 + 1, 10**20 + 1])
        requests = [
            each._replace(size=each.size * scale + rng.randrange(2))
            for each in random_requests(rng, 30, times=16, least=0, alignments=alignments)
        ]
        fast, searched = (pack(requests, effort=effort) for effort in EFFORTS)
        assert is_valid(requests, fast.offsets) and is_valid(requests, searched.offsets)
        assert searched.lower_bound <= searched.size <= fast.size


@pytest.mark.parametrize("alignments", [(1,), (1, 2, 4), (2, 3)])
def test_search_is_exact_on_small_problems(alignments):
    rng = Random(4)
    for _ in range(30):
        for problem in independent_problems(random_requests(rng, 6, alignments=alignments)):
            buffers = as_requests(problem)
            orders = permutations(range(len(buffers)))
            least = min(problem.height(naive_first_fit(buffers, order)) for order in orders)
            offsets = Search(problem).fit(least, Budget(10**6))
            assert is_valid(buffers, offsets) and problem.height(offsets) == least
            assert Search(problem).fit(least - 1, Budget(10**6)) is Failure.IMPOSSIBLE


def test_fast_searches_where_greedy_is_poor(monkeypatch):
    tilings = [tiling(Random(seed), 60, 160) for seed in range(20)]
    assert max(pack(requests).size for requests in tilings) <= 160 * 1.04
    monkeypatch.setattr(improve, "BRIEF_STEPS", 0)
    assert max(pack(requests).size for requests in tilings) > 160 * 1.04


def test_thorough_finds_tilings_that_greedy_misses(only_greedy):
    tilings = [tiling(Random(seed), 60, 160) for seed in range(20)]
    assert sum(pack(requests).size > 160 for requests in tilings) >= 5
    for requests in tilings:
        result = pack(requests, effort="thorough")
        assert result.size == result.lower_bound == 160
        assert result == pack(requests, effort="thorough")


def test_capacity_is_only_a_goal(only_greedy):
    tilings = (tiling(Random(seed), 60, 160) for seed in range(20))
    requests = next(each for each in tilings if pack(each).size > 160)
    fast = pack(requests)
    assert pack(requests, effort="thorough", capacity=fast.size) == fast
    assert pack(requests, effort="thorough", capacity=fast.size - 1).size < fast.size
    assert pack(requests, effort="thorough", capacity=1).size == 160


def test_a_problem_too_large_to_search_is_still_improved(monkeypatch):
    monkeypatch.setattr(improve, "STEPS", 8_000_000)
    rng = Random(5)
    requests = [
        BufferRequest(at, at + rng.randint(2, 24), rng.randint(1, 999)) for at in range(1200)
    ]
    (problem,) = independent_problems(requests)
    assert not can_search(problem, max(problem.loads))
    assert pack(requests, effort="thorough").size < pack(requests).size


@pytest.mark.parametrize(
    "lifetime",
    [lambda i: (0, 1), lambda i: (i, i + 2), lambda i: (i, 6000 - i), lambda i: (i, i + 1)],
    ids=["together", "chain", "nested", "apart"],
)
def test_fast_reaches_the_bound_on_simple_shapes(lifetime):
    rng = Random(6)
    result = pack([(*lifetime(i), 64 * rng.randint(1, 999), 64) for i in range(3000)])
    assert result.size == result.lower_bound
