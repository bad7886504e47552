"""Graph algorithms that know nothing of IR."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, Self, TypeVar

T = TypeVar("T", bound=Hashable)


def components(roots: Iterable[T], successors: Callable[[T], Iterable[T]]) -> Iterator[list[T]]:
    """The strongly connected components, each after all those that it reaches (Tarjan)."""
    number: dict[T, int] = {}
    low: dict[T, int] = {}
    open_nodes: list[T] = []
    path: list[tuple[T, Iterator[T]]] = []

    def enter(node: T) -> None:
        number[node] = low[node] = len(number)
        open_nodes.append(node)
        path.append((node, iter(successors(node))))

    for root in roots:
        if root not in number:
            enter(root)
        while path:
            node, rest = path[-1]
            for successor in rest:
                if successor not in number:
                    enter(successor)
                    break
                if successor in low:
                    low[node] = min(low[node], number[successor])
            else:
                path.pop()
                if low[node] < number[node]:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
                    continue
                component: list[T] = []
                while node in low:
                    component.append(open_nodes.pop())
                    del low[component[-1]]
                yield component


class TreeNode:
    """
    A node of a tree that grows downwards. Ancestor queries take logarithmic time, through one
    skew-binary jump pointer for each node.
    """

    __slots__ = ("depth", "jump", "parent")

    def __init__(self, parent: Self | None) -> None:
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.jump: Self = parent or self
        if parent is not None:
            far = parent.jump
            if parent.depth - far.depth == far.depth - far.jump.depth:
                self.jump = far.jump

    def ancestor_at(self, depth: int) -> Self:
        node = self
        while node.depth > depth and node.parent is not None:
            node = node.jump if node.jump.depth >= depth else node.parent
        return node

    def contains(self, other: Self) -> bool:
        """Whether `other` is this node or lies below it."""
        return other.ancestor_at(self.depth) is self

    def common_ancestor(self, other: Self) -> Self:
        if other is self:
            return self
        left, right = self.ancestor_at(other.depth), other.ancestor_at(self.depth)
        while left is not right and left.parent is not None and right.parent is not None:
            if left.jump is right.jump:
                left, right = left.parent, right.parent
            else:
                left, right = left.jump, right.jump
        return left


class Partition(Generic[T]):
    """Disjoint sets. An item that was never joined is a set of its own."""

    def __init__(self) -> None:
        self._parent: dict[T, T] = {}

    def find(self, item: T) -> T:
        parent, root = self._parent, item
        while root in parent:
            root = parent[root]
        while item in parent:
            parent[item], item = root, parent[item]
        return root

    def join(self, kept: T, other: T) -> None:
        """The leader of `kept` leads the union."""
        kept, other = self.find(kept), self.find(other)
        if kept != other:
            self._parent[other] = kept


def is_cyclic(component: Sequence[T], neighbours: Callable[[T], Iterable[T]]) -> bool:
    return len(component) > 1 or component[0] in neighbours(component[0])


def on_cycles(roots: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    groups = components(roots, successors)
    return {node for group in groups if is_cyclic(group, successors) for node in group}


def settle(
    group: Sequence[T], inputs: Callable[[T], Iterable[T]], update: Callable[[T], bool]
) -> None:
    """
    Updates each node, and again whenever the update of one of its inputs reports a change. Nodes
    take turns, so one with many inputs is not updated after each of them.
    """
    users: dict[T, list[T]] = {node: [] for node in group}
    for node in group:
        for source in inputs(node):
            users.get(source, []).append(node)
    queue, waiting = deque(group), set(group)
    while queue:
        waiting.remove(node := queue.popleft())
        for user in users[node] if update(node) else ():
            if user not in waiting:
                waiting.add(user)
                queue.append(user)


def spokes(nodes: Sequence[T]) -> list[tuple[T, T]]:
    """Pairs that connect all the nodes, without listing every pair."""
    return [(nodes[0], other) for other in nodes[1:]]


def reached(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> dict[T, T]:
    """Every node that the starts lead to, with the nearest of them."""
    found = {start: start for start in starts}
    queue = list(found)
    for node in queue:
        for neighbour in neighbours(node):
            if neighbour not in found:
                found[neighbour] = found[node]
                queue.append(neighbour)
    return found


def representatives(nodes: Iterable[T], inputs: Callable[[T], Sequence[T]]) -> dict[T, T]:
    """
    Each node is always one of its inputs, if it has any. Finds the earliest node that each surely
    is, also round cycles (Braun et al., "Simple and Efficient Construction of SSA Form").
    """
    found: dict[T, T] = {}

    def open_inputs(node: T) -> list[T]:
        return [other for other in inputs(node) if other not in found]

    pending = [components(nodes, open_inputs)]
    while pending:
        for group in pending[-1]:
            outer = {found[other] for node in group for other in inputs(node) if other in found}
            if len(outer) == 1:
                found.update(dict.fromkeys(group, outer.pop()))
                continue
            joins = [node for node in group if any(other in found for other in inputs(node))]
            found.update((node, node) for node in joins or group)
            if inner := [node for node in group if node not in found]:
                pending.append(components(inner, open_inputs))
                break
        else:
            pending.pop()
    return found
