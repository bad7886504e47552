"""What a function does with buffers, as its callers see it."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import or_

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.sizes import alignments_relied_on
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import argument_attribute, claimed_alignment
from xdsl_bufopt.interfaces.work import KEEPS, WAITS
from xdsl_bufopt.support.bits import Bits
from xdsl_bufopt.support.graphs import reached, spokes


@dataclass(frozen=True)
class Summary:
    """Numbers are positions."""

    fates: frozenset[tuple[int, Fate]] = frozenset()
    """What may be done to each argument."""
    returned: frozenset[tuple[int, int]] = frozenset()
    """Pairs of an argument and a result that it may become."""
    shared: frozenset[tuple[int, int]] = frozenset()
    """Results that may be the same buffer are connected by these pairs."""
    origins: frozenset[tuple[int, Origin]] = frozenset()
    """Where each result may come from, other than from an argument."""
    alignments: frozenset[tuple[int, int]] = frozenset()
    """What it assumes of each argument."""
    shifted: frozenset[int] = frozenset()
    """The results whose address may differ from that of an argument or a result that they alias."""
    is_declared: bool = False
    """Whether the function has no body."""
    kept: frozenset[int] = frozenset()
    """The arguments on which it starts work."""
    waits: bool = False
    """Whether it waits for all such work."""
    unawaited: frozenset[str] = frozenset()
    """The kinds of counted work that may be pending when it has returned."""
    uncollected: frozenset[str] = frozenset()
    """The kinds of counted tickets that may then still take a wait, even if the work is over."""

    def joined(self, other: "Summary") -> "Summary":
        """What either of two functions with a body may do."""
        return Summary(*(getattr(self, f.name) | getattr(other, f.name) for f in fields(self)))

    @property
    def shared_results(self) -> set[int]:
        """The results that may be something else than a new buffer of their own."""
        shared = {result for _, result in (*self.returned, *self.shared)}
        return shared | {result for result, origin in self.origins if origin is not Origin.HEAP}


def declared_summary(call: Operation, callee: Operation | None) -> Summary:
    arguments, results = _buffers(call.operand_types), _buffers(call.result_types)
    return Summary(
        frozenset(
            (a, fate) for a in arguments for fate in (Fate.READ, Fate.WRITTEN, Fate.SEEN_OUTSIDE)
        ),
        frozenset((a, result) for a in arguments for result in results),
        frozenset(_both_ways(results)),
        frozenset((r, origin) for r in results for origin in (Origin.HEAP, Origin.FOREIGN)),
        frozenset((a, claimed_alignment(callee, a)) for a in arguments if callee is not None),
        is_declared=True,
        kept=frozenset(
            index
            for index in range(len(call.operands))
            if callee is not None and argument_attribute(callee, index, KEEPS) is not None
        ),
        waits=callee is not None and callee.get_attr_or_prop(WAITS) is not None,
    )


def summarise(body: Body, aliases: Aliases) -> Summary:
    entry = next(iter(body.places), None)
    arguments = [a for a in entry.args if a in aliases.successors] if entry else []
    returned_as: dict[SSAValue, int] = {}
    origins: set[tuple[int, Origin]] = set()
    for op in body.returns:
        for index, value in enumerate(op.operands):
            if value in aliases.successors:
                returned_as[value] = returned_as.get(value, 0) | 1 << index
                origins.update(
                    (index, origin)
                    for origin in Origin
                    if origin is not Origin.ARGUMENT and aliases.origin(value, origin)
                )
    returnable = reached(returned_as, aliases.predecessors.__getitem__)
    reaches = aliases.fold_downstream(lambda v: returned_as.get(v, 0), or_, returnable)
    kept = (value for value in aliases.sources[Origin.HEAP] if aliases.fate(value, Fate.ESCAPES))
    origins.update((r, Origin.FOREIGN) for value in kept for r in _bits(reaches.get(value, 0)))
    alignments = alignments_relied_on(aliases, arguments)
    shifted = (returned_as.get(value, 0) for value in aliases.downstream(aliases.shifted))
    direct = [fate for fate in Fate if fate is not Fate.RETURNED]
    return Summary(
        frozenset((a.index, fate) for a in arguments for fate in direct if aliases.fate(a, fate)),
        frozenset((a.index, result) for a in arguments for result in _bits(reaches.get(a, 0))),
        frozenset(pair for mask in set(reaches.values()) for pair in _both_ways(_bits(mask))),
        frozenset(origins),
        frozenset(
            (a.index, max(alignments[a], claimed_alignment(body.root, a.index))) for a in arguments
        ),
        frozenset(result for mask in set(shifted) for result in _bits(mask)),
        unawaited=frozenset[str]().union(*aliases.unawaited.values()),
        uncollected=frozenset[str]().union(*aliases.uncollected.values()),
    )


def _buffers(types: Iterable[Attribute]) -> list[int]:
    return [index for index, type in enumerate(types) if is_buffer(type)]


def _both_ways(results: list[int]) -> list[tuple[int, int]]:
    return [pair for hub, other in spokes(results) for pair in ((hub, other), (other, hub))]


def _bits(mask: int) -> list[int]:
    return list(Bits(0, mask).members())
