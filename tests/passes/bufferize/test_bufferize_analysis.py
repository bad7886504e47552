"""The clever parts of the in-place analysis, against slow and obvious versions."""

import random

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.passes.bufferize.timeline import Timeline
from xdsl_bufopt.support.bits import Bits
from xdsl_bufopt.support.graphs import representatives


def members(points):
    return {n for n in range(points.low + points.bits.bit_length()) if points.has(n)}


def reach(starts, successors, avoiding=None):
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found and node != avoiding:
            found.add(node)
            pending += successors[node]
    return found


def test_points_are_sets():
    rng = random.Random(0)
    for _ in range(500):
        a, b = (Bits(rng.randrange(12), rng.getrandbits(rng.randrange(9))) for _ in "ab")
        assert members(a | b) == members(a) | members(b)
        assert members(a & b) == members(a) & members(b)
        assert members(a - b) == members(a) - members(b)
        assert not a or a.first() == min(members(a))


def test_representatives():
    """A node surely is the earliest one that lies on every path to it from a node of no inputs."""
    for seed in range(500):
        rng = random.Random(seed)
        nodes = range(rng.randint(1, 9))
        inputs = {
            n: [rng.randrange(n), *rng.choices(nodes, k=rng.randrange(3))]
            if n and rng.random() < 0.8
            else []
            for n in nodes
        }
        users = {n: [user for user in nodes if n in inputs[user]] for n in nodes}
        roots = [n for n in nodes if not inputs[n]]
        expected = {n: min(d for d in nodes if n not in reach(roots, users, d)) for n in nodes}
        assert representatives(nodes, inputs.__getitem__) == expected, inputs


def random_function(rng, loops):
    def ops(depth):
        kinds = [leaf, leaf, branching] + [loop] * loops if depth else [leaf]
        return "\n".join(rng.choice(kinds)(depth - 1) for _ in range(rng.randint(1, 2)))

    def leaf(_):
        return f"%v{rng.getrandbits(48)} = arith.constant 0 : i32"

    def branching(depth):
        return f"scf.if %c {{ {ops(depth)} }} else {{ {ops(depth)} }}"

    def loop(depth):
        return f"scf.for %i{depth} = %n to %n step %n {{ {ops(depth)} }}"

    count, blocks = rng.randint(1, 7), []
    for n in range(count):
        other = rng.randint(1 if loops else n + 1, count)
        blocks.append(f"{ops(2)}\ncf.cond_br %c, ^b{n + 1}, ^b{other}\n^b{n + 1}:")
    return "func.func @f(%c: i1, %n: index) {" + "\n".join(blocks) + "\nreturn }"


def next_ops(op):
    if op.regions:
        entered = [region.block.first_op for region in op.regions]
        return entered + [op.next_op] * (op.name == "scf.for")
    if op.name == "scf.yield":
        return [op.parent_op().next_op] + [op.parent.first_op] * (op.parent_op().name == "scf.for")
    return [op.next_op] if op.next_op else [block.first_op for block in op.successors]


def test_timeline(parse):
    """It misses nothing that can run between two ops, and without loops it adds nothing."""
    checked = 0
    for seed in range(80):
        loops = bool(seed % 2)
        function = parse(random_function(random.Random(seed), loops)).body.block.first_op
        body = Body(function)
        leaves = [op for op in body.ops if op.results]
        own, count = {}, 0
        for op in body.ops:
            own[op] = range(count, count := count + len(op.results))
        timeline = Timeline(body, own)
        after = {op: next_ops(op) for op in body.ops}
        before = {op: [other for other in body.ops if op in after[other]] for op in body.ops}
        for definition in leaves:
            later = reach(after[definition], after, avoiding=definition)
            assert points_of(later, own) <= members(timeline.from_now_on(definition))
            undominated = reach(body.ops[:1], after, avoiding=definition)
            for user in leaves:
                if user in undominated or user is definition or not is_visible(definition, user):
                    continue
                expected = points_of(later & reach(before[user], before, definition), own)
                found = members(timeline.between(definition.results[0], user))
                assert found >= expected if loops else found == expected, seed
                checked += 1
    assert checked > 1000


def points_of(ops, own):
    return {point for op in ops for point in own[op]}


def is_visible(definition, user):
    return definition.parent_region().is_ancestor(user)
