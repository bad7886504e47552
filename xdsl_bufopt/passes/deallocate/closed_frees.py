"""
Takes over the frees of arguments that no version of one callee could do without.

    func.func private @step(%given) {
      %made = memref.alloc()
      memref.dealloc (arith.select %c, %given, %made)    // the other one leaks
      func.call @step(...)

The frees, and all the buffers that they may get in any function, form a *circle*. If nothing enters
or leaves it unseen, all of its frees are dropped at once, and each buffer is freed by its owner.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.flows import Node, module_flows
from xdsl_bufopt.analysis.buffers.guards import Guards, guard_of
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.allocation import ConditionalFrees, Reallocation, is_standard_free
from xdsl_bufopt.interfaces.functions import DirectCall, is_parameter, is_private
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.dead_code import erase_frees
from xdsl_bufopt.support.graphs import Partition, reached

_TRIALS = 2
"""A circle that fails may take another with it. Each trial plans the whole module."""


@dataclass
class _Circle:
    values: list[SSAValue] = field(default_factory=list)
    frees: dict[Operation, None] = field(default_factory=dict)
    is_closed: bool = True


def drop_closed_frees(
    program: Program, left_alone_in: Callable[[Program], Container[SSAValue]]
) -> None:
    """`left_alone_in` plans a copy of the module, and names the buffers that would get no free."""
    if not any(body.calls for body in program.bodies()) or not program.frees_buffers:
        return
    if not (wanted := set(_hard_frees(program))):
        return
    circles = [c for c in _circles(program) if c.is_closed and not wanted.isdisjoint(c.frees)]
    circles = [circle for circle in circles if any(map(_only_frees, circle.frees))]
    # Frees that miss no path stay in the callee, where they may come earlier.
    sure = set(_freed_in_their_block(program))
    circles = [circle for circle in circles if not sure.issuperset(circle.values)]
    for _ in range(_TRIALS):
        if not circles:
            return
        freed = _all_freed_anew(program, circles, left_alone_in)
        if len(freed) == len(circles):
            frees = _users_first(program, circles)
            with program.editing():
                erase_frees(frees)
            return
        circles = freed


def _hard_frees(program: Program) -> Iterator[Operation]:
    """The frees in a recursion or of its results, and those that may get more than an argument."""
    recursive = program.recursive_functions()
    for body in program.bodies():
        aliases = program.aliases(body)
        guards = Guards(body, aliases)
        for value, ops in aliases.uses[Fate.FREED].items():
            # The summary of a recursion takes its results for foreign.
            is_given = recursive and aliases.origin(value, Origin.FOREIGN)
            if not (is_given or aliases.origin(value, Origin.ARGUMENT)):
                continue
            is_simple = body.root not in recursive and is_parameter(aliases.base(value))
            for op in ops:
                is_hard = not is_simple or has(op, ConditionalFrees)
                if is_hard and not guards.spares_others(op, value):
                    yield op


def _freed_in_their_block(program: Program) -> Iterator[SSAValue]:
    """With their views. A call counts, since its parameter is in the same circle."""
    for body in program.bodies():
        aliases = program.aliases(body)
        bases = {
            base
            for value, ops in aliases.uses[Fate.FREED].items()
            for op in ops
            if body.definition_of(base := aliases.base(value)).block is op.parent
            if not has(op, ConditionalFrees)
        }
        for base in bases:
            yield from aliases.views(base)


def _circles(program: Program) -> list[_Circle]:
    callers, givers = Callers(program), dict[Node, list[Node]]()
    unseen = set[Node]()
    for giver, taker in module_flows(program, callers):
        if giver is None or taker is None:
            unseen.add(taker if giver is None else giver)
        else:
            givers.setdefault(taker, []).append(giver)
    freed: dict[Operation, list[SSAValue]] = {}
    for body in program.bodies():
        aliases = program.aliases(body)
        unseen.update(_from_other_code(body, aliases, callers))
        for value, ops in aliases.uses[Fate.FREED].items():
            for op in ops:
                freed.setdefault(op, []).append(value)
    starts: list[Node] = [value for values in freed.values() for value in values]
    members, parts = reached(starts, lambda node: givers.get(node, ())), Partition[Node]()
    for node in members:
        for giver in givers.get(node, ()):
            parts.join(node, giver)
    for op, values in freed.items():
        for value in values if has(op, ConditionalFrees) else ():
            parts.join(values[0], value)
    circles = {leader: _Circle() for leader in map(parts.find, members)}
    for node in members:
        circle = circles[parts.find(node)]
        circle.is_closed &= node not in unseen
        if isinstance(node, SSAValue):
            circle.values.append(node)
    for op, values in freed.items():
        for value in values:
            circles[parts.find(value)].frees[op] = None
    for circle in circles.values():
        circle.is_closed &= _can_go(circle.frees)
    return list(circles.values())


def _from_other_code(body: Body, aliases: Aliases, callers: Callers) -> list[SSAValue]:
    is_only_called_here = callers.calls.get(body.root) and is_private(body.root)
    return [] if is_only_called_here else list(aliases.sources[Origin.ARGUMENT])


def _only_frees(op: Operation) -> bool:
    """A call ceases to free with its callee, and a reallocation when its function is planned."""
    return not has(op, DirectCall) and not has(op, Reallocation)


def _can_go(frees: dict[Operation, None]) -> bool:
    """The flag of a free may serve only other frees."""
    direct = list(filter(_only_frees, frees))
    if not all(has(op, ConditionalFrees) or is_standard_free(type(op)) for op in direct):
        return False
    going = {*direct, *map(guard_of, direct)}
    return all(use.operation in going for op in direct for flag in op.results for use in flag.uses)


def _users_first(program: Program, circles: list[_Circle]) -> list[Operation]:
    frees = {op for circle in circles for op in circle.frees if _only_frees(op)}
    return [op for body in program.bodies() for op in reversed(body.ops) if op in frees]


def _all_freed_anew(
    program: Program,
    circles: list[_Circle],
    left_alone_in: Callable[[Program], Container[SSAValue]],
) -> list[_Circle]:
    values: dict[SSAValue, SSAValue] = {}
    module = program.module.clone(values)
    ops = dict(zip(nested_ops(program.module), nested_ops(module)))
    erase_frees(ops[op] for op in _users_first(program, circles))
    left = left_alone_in(Program(module))
    return [circle for circle in circles if not any(values[v] in left for v in circle.values)]
