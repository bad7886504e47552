"""
Moves ops without effects into the innermost region that runs at most once and holds all their uses.

Ops are taken last first, so the users of an op have found their places before it looks for its own,
and one sweep sinks a whole chain.
"""

from collections.abc import Set
from dataclasses import dataclass

from xdsl.ir import Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint
from xdsl.traits import HasParent

from xdsl_bufopt.analysis.control.affine_symbols import affine_symbols, symbols_from_regions
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import impure_ops
from xdsl_bufopt.analysis.control.scopes import Runs
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.freed import freed_and_heirs
from xdsl_bufopt.analysis.tensors.imported import imported_and_heirs
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.body_rewrite import BodyPass, BodyPattern, move
from xdsl_bufopt.rewriting.explanation import Explanation


def sink_into_regions(
    program: Program, body: Body, rewriter: PatternRewriter, explanation: Explanation
) -> None:
    if len(body.scopes) == len(body.root.regions):
        return
    used = [value for op in body.ops for value in op.operands]
    shared: set[SSAValue] = set()
    if any(is_tensor(value.type) for value in used):
        # Another function may change or free the buffers of these.
        imported, freed = imported_and_heirs(program), freed_and_heirs(program)
        shared = {value for value in used if value in imported or value in freed}
    impure, pinned = impure_ops(body, program.aliases(body), shared), affine_symbols(body)
    closed = set(symbols_from_regions(body))
    for op in reversed(body.ops):
        if op.successors or not (path := _regions_around_all_uses(op)):
            continue
        entered, held = _enter(body, op, path, closed)
        if op in impure:
            entered, held = None, f"{op_name(impure[op])} may touch memory or have other effects"
        elif op in pinned:
            entered, held = None, "it is an affine symbol only at the top of the function"
        elif has(op, HasParent):
            entered, held = None, "it is only valid directly in its parent"
        if entered is None:
            explanation.tell(op.results[0], "stays", held)
            continue
        explanation.tell(op.results[0], f"sinks into {body.scopes[entered]}", held)
        move(rewriter, op, InsertPoint.at_start(body.cfgs[entered].order[0]))


def _regions_around_all_uses(op: Operation) -> list[Region]:
    """Those below the op's own region, outermost first."""
    home = op.parent_region()
    around: list[Region] = []
    seen: dict[Region | None, int] = {}
    first_shared = 0
    for result in op.results:
        for use in result.uses:
            is_first, passed = not seen, list[Region]()
            region = use.operation.parent_region()
            while region is not home and region is not None and region not in seen:
                passed.append(region)
                region = region.parent_region()
            if is_first and passed:
                around = passed
                seen = {region: n for n, region in enumerate(passed)}
            elif region in seen:
                first_shared = max(first_shared, seen[region])
                seen.update(dict.fromkeys(passed, seen[region]))
            else:
                return []
    return around[first_shared:][::-1]


def _enter(
    body: Body, op: Operation, path: list[Region], closed: Set[Operation]
) -> tuple[Region | None, str]:
    """The deepest region of the path that the op may enter, and what keeps it there."""
    entered: Region | None = None
    outer = body.place_of(op).scope
    for region in path:
        if (scope := body.scopes.get(region)) is None:
            return entered, "its uses are unreachable"
        if scope.runs is Runs.UNKNOWN:
            return entered, f"it is not known how {scope} runs"
        if scope.runs.may_repeat:
            return entered, f"it would be repeated by {scope}"
        # MLIR takes its result for a symbol only if all in it is speculatable, as no division is.
        if scope.op in closed:
            return entered, f"{scope} gives an affine symbol"
        around = body.place_of(scope.op).scope
        if around.is_tangled or not around.contains(outer):
            return entered, f"it would be repeated by {around}"
        entered, outer = region, scope
    return entered, "no region further in holds all of its uses"


@dataclass(frozen=True)
class ControlFlowSinkPass(BodyPass):
    """Moves ops without effects into the conditional region that holds all their uses."""

    name = "control-flow-sink"
    rewrite = sink_into_regions


class SinkIntoRegions(BodyPattern):
    """`control-flow-sink` as a pattern."""

    rewrite = sink_into_regions
