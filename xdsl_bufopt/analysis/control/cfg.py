"""
The branches between the blocks of one region: order, dominators and cycles.

Blocks that the entry does not reach appear in none of the results.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, Region

from xdsl_bufopt.support.graphs import components


def successors(block: Block) -> Sequence[Block]:
    last = block.last_op
    return () if last is None else tuple(last.successors)


class Cfg:
    order: list[Block]
    """Only an edge within a cycle leads back, and the blocks of a cycle follow one another."""
    # Most regions have one block and no branch. They share these empty tables.
    predecessors: dict[Block, list[Block]] = {}
    """One entry for each edge."""
    dominator: dict[Block, Block] = {}
    """The immediate dominator of each block but the entry."""
    header: dict[Block, Block] = {}
    """The first block of the innermost cycle that a block is on."""
    outer_header: dict[Block, Block] = {}
    """The header of the cycle around the cycle with this header."""
    tangled: set[Block] = set()
    """Headers of cycles with several entries. No cycles are told apart inside those."""

    def __init__(self, region: Region) -> None:
        entry = region.first_block
        self.order = [] if entry is None else [entry]
        if entry is None or not successors(entry):
            return
        self.predecessors = {entry: []}
        self.dominator, self.header, self.outer_header = {}, {}, {}
        self.tangled = set()
        self._find_dominators(self._search(entry))
        self._number_dominator_tree()
        self._find_cycles()
        self._keep_cycles_together()

    def reaches(self, block: Block) -> bool:
        return block in (self.predecessors or self.order)

    def dominates(self, above: Block, below: Block) -> bool:
        if not self.predecessors:
            return above is below
        return above in self._span and self._span[below].start in self._span[above]

    def _search(self, entry: Block) -> dict[Block, Block]:
        """Fills in the order and the predecessors. Returns the search tree, in pre-order."""
        parent = {entry: entry}
        finished: list[Block] = []
        path = [(entry, iter(successors(entry)))]
        while path:
            block, rest = path[-1]
            for successor in rest:
                self.predecessors.setdefault(successor, []).append(block)
                if successor not in parent:
                    parent[successor] = block
                    path.append((successor, iter(successors(successor))))
                    break
            else:
                finished.append(path.pop()[0])
        self.order = finished[::-1]
        return parent

    def _find_dominators(self, tree: dict[Block, Block]) -> None:
        """Semi-NCA (Georgiadis), on pre-order numbers."""
        blocks = list(tree)
        number = {block: n for n, block in enumerate(blocks)}
        dominator = [number[parent] for parent in tree.values()]
        ancestor = dominator.copy()
        semi = list(range(len(blocks)))
        least = semi.copy()
        for n in range(len(blocks) - 1, 0, -1):
            for predecessor in self.predecessors[blocks[n]]:
                start = node = number[predecessor]
                path: list[int] = []
                while ancestor[node] > n:
                    path.append(node)
                    node = ancestor[node]
                for node in reversed(path):
                    least[node] = min(least[node], least[ancestor[node]])
                    ancestor[node] = ancestor[ancestor[node]]
                semi[n] = min(semi[n], least[start])
            least[n] = semi[n]
        for n in range(1, len(blocks)):
            while dominator[n] > semi[n]:
                dominator[n] = dominator[dominator[n]]
            self.dominator[blocks[n]] = blocks[dominator[n]]

    def _number_dominator_tree(self) -> None:
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            size[self.dominator[block]] += size[block]
        entry = self.order[0]
        self._span = {entry: range(size[entry])}
        free = {entry: 1}
        for block in self.order[1:]:
            start = free[self.dominator[block]]
            free[self.dominator[block]] += size[block]
            self._span[block] = range(start, start + size[block])
            free[block] = start + 1

    def _find_cycles(self) -> None:
        position = {block: n for n, block in enumerate(self.order)}
        latches = {
            block: back
            for block in self.order
            if (back := [p for p in self.predecessors[block] if position[p] >= position[block]])
        }
        side_entries = {
            head for head, back in latches.items() if not all(self.dominates(head, p) for p in back)
        }
        for component in components(self.order, successors) if side_entries else ():
            if not side_entries.isdisjoint(component):
                first = min(component, key=position.__getitem__)
                self.tangled.add(first)
                self.header.update(dict.fromkeys(component, first))
        merged_into: dict[Block, Block] = {}
        for head in reversed([head for head in latches if head not in self.header]):
            self._collect_cycle(head, latches[head], merged_into)

    def _keep_cycles_together(self) -> None:
        """Reverse post-order may put the code after a loop between its header and its body."""
        members: dict[Block | None, list[Block]] = {}
        for block in reversed(self.order):
            header = self.header.get(block)
            around = self.outer_header.get(block) if header is block else header
            members.setdefault(around, []).append(block)
        self.order, pending = [], members[None]
        while pending:
            self.order.append(block := pending.pop())
            pending += members.get(block, ())

    def _collect_cycle(
        self, head: Block, pending: list[Block], merged_into: dict[Block, Block]
    ) -> None:
        """Walks back from the latches. An inner cycle, found earlier, counts as its header."""
        self.header[head] = head
        while pending:
            block = pending.pop()
            passed: list[Block] = []
            while block in merged_into:
                passed.append(block)
                block = merged_into[block]
            merged_into.update(dict.fromkeys(passed, block))
            if block is head:
                continue
            merged_into[block] = head
            (self.outer_header if block in self.header else self.header)[block] = head
            pending.extend(self.predecessors[block])
