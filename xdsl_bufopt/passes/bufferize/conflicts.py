"""Finds, afterwards, the definition, the write and the read that forced a copy."""

from typing import NamedTuple

from xdsl.ir import SSAValue

from xdsl_bufopt.analysis.names import Names, op_name
from xdsl_bufopt.passes.bufferize.decisions import Clash, Decisions, ReadOnly
from xdsl_bufopt.passes.bufferize.graph import Choice, Kind, Tensor, Use


class Conflict(NamedTuple):
    definition: SSAValue
    write: Use
    read: Use


class Conflicts:
    def __init__(self, decisions: Decisions) -> None:
        self._decisions = decisions
        self._members: dict[Tensor, list[Tensor]] = {}
        for tensor in decisions.graph.tensors:
            self._members.setdefault(decisions.partition.find(tensor), []).append(tensor)

    def behind(self, choice: Choice, clash: Clash) -> Conflict:
        decisions = self._decisions
        write = decisions.graph.choices[clash.point].use
        candidates = [clash.member, *self._members[decisions.partition.find(clash.member)]]
        for only_held in (False, True) if choice.kind is not Kind.SOURCE else ():
            for tensor in candidates:
                for use, live, held in decisions.reads.of_uses(tensor):
                    if tensor.value and (held if only_held else live).has(clash.point):
                        return Conflict(tensor.value, write, use)
        return Conflict(choice.use.op.operands[choice.use.index], write, choice.use)

    def describe(self, choice: Choice, names: Names) -> str:
        obstacle = self._decisions.obstacles.get(choice)
        if obstacle is None:
            return "the analysis is turned off"
        if isinstance(obstacle, ReadOnly):
            origin = obstacle.origin.value
            subject = names.described(origin) if origin else "its buffer"
            return f"{subject} may not be {obstacle.verb}"
        definition, write, read = self.behind(choice, obstacle)
        verb = "overwritten" if write.choice and write.choice.writes else "passed on"
        reader = "its other runs" if read is write and read.is_lasting else _use(read, names)
        return (
            f"{names.described(definition)} would be {verb} by {_use(write, names)}, "
            f"but is still needed by {reader}"
        )


def _use(use: Use, names: Names) -> str:
    results = f"{names.of(use.op.results[0])} = " if use.op.results else ""
    operand = f"operand {use.index} of " if use.index >= 0 else ""
    return f"{operand}{results}{op_name(use.op)}"
