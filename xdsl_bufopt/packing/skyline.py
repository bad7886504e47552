"""Greedy packing from the bottom up, in n log n time however many buffers are live together."""

from bisect import bisect_left
from heapq import heappop, heappush

from xdsl_bufopt.packing.problem import Problem


def fill_skyline(problem: Problem) -> list[int]:
    """
    Puts on the lowest stretch of the skyline the earliest buffer that lies within it, the longest
    among equals. A stretch that holds none waits for a neighbour's height, and joins it there.
    """
    waiting = _Waiting(problem)
    offsets = [0] * len(problem.sizes)
    stretches = [(0, 0, len(problem.loads))]
    idle_from: dict[int, int] = {}
    idle_until: dict[int, int] = {}
    while stretches:
        height, left, right = heappop(stretches)
        while stretches and stretches[0][:2] == (height, right):
            right = heappop(stretches)[2]
        if left in idle_until:
            left = idle_until.pop(left)
            del idle_from[left]
        if right in idle_from:
            right = idle_from.pop(right)
            del idle_until[right]
        while left < right:
            buffer = waiting.take(left, right)
            gap_end = right if buffer is None else problem.starts[buffer]
            if left < gap_end:
                idle_from[left], idle_until[gap_end] = gap_end, left
            if buffer is None:
                break
            offsets[buffer] = height + -height % problem.alignments[buffer]
            left = problem.stops[buffer]
            heappush(stretches, (offsets[buffer] + problem.sizes[buffer], gap_end, left))
    return offsets


class _Waiting:
    """The unplaced buffers in order of start, under a tree of their earliest stops."""

    def __init__(self, problem: Problem) -> None:
        starts, stops, sizes = problem.starts, problem.stops, problem.sizes
        self.order = sorted(range(len(sizes)), key=lambda b: (starts[b], -stops[b], -sizes[b]))
        self.starts = [starts[buffer] for buffer in self.order]
        self.never = len(problem.loads) + 1
        self.leaves = 1 << len(sizes).bit_length()
        self.tree = [self.never] * (2 * self.leaves)
        self.tree[self.leaves : self.leaves + len(sizes)] = [stops[b] for b in self.order]
        for node in range(self.leaves - 1, 0, -1):
            self.tree[node] = min(self.tree[2 * node], self.tree[2 * node + 1])

    def take(self, left: int, right: int) -> int | None:
        """Removes the first buffer that lies within the sections from `left` to `right`."""
        tree = self.tree
        node = self.leaves + bisect_left(self.starts, left)
        while tree[node] > right:
            node += 1
            node //= node & -node
            if node == 1:
                return None
        while node < self.leaves:
            node = 2 * node + (tree[2 * node] > right)
        buffer = self.order[node - self.leaves]
        tree[node] = self.never
        while node > 1 and tree[node >> 1] != (earliest := min(tree[node], tree[node ^ 1])):
            node >>= 1
            tree[node] = earliest
        return buffer
