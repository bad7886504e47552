"""Graph algorithms that know nothing of IR."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Self, TypeVar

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

    __slots__ = ("_jump", "depth", "parent")

    def __init__(self, parent: Self | None) -> None:
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self._jump: Self = parent or self
        if parent is not None:
            far = parent._jump
            if parent.depth - far.depth == far.depth - far._jump.depth:
                self._jump = far._jump

    def ancestor_at(self, depth: int) -> Self:
        node = self
        while node.depth > depth and node.parent is not None:
            node = node._jump if node._jump.depth >= depth else node.parent
        return node

    def contains(self, other: Self) -> bool:
        """Whether `other` is this node or lies below it."""
        return other.ancestor_at(self.depth) is self

    def common_ancestor(self, other: Self) -> Self:
        if other is self:
            return self
        left, right = self.ancestor_at(other.depth), other.ancestor_at(self.depth)
        while left is not right and left.parent is not None and right.parent is not None:
            if left._jump is right._jump:
                left, right = left.parent, right.parent
            else:
                left, right = left._jump, right._jump
        return left
