"""
Moves the allocations of a private function that a loop calls to just before each of its calls.

The function gets each buffer as one more argument, and no longer returns it. Every call still has
a new buffer, so nothing can tell. From there, the allocation leaves the loop like any other.
"""

from collections.abc import Container
from typing import NamedTuple

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.buffers.frees import own_frees
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.unreadable import Undefined
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import is_bookkeeping
from xdsl_bufopt.analysis.control.scopes import Runs, Scope
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import is_freed_by_hand, is_heap_allocation
from xdsl_bufopt.interfaces.functions import has_body, is_function, is_parameter, is_private
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.passes.placement.buffer_loop_hoisting import hoist_buffers_and_tiles
from xdsl_bufopt.passes.placement.buffer_reuse import reuse_buffers
from xdsl_bufopt.passes.placement.shapes import (
    SMALL_BYTES,
    Dim,
    Extent,
    Replicas,
    Shape,
    can_be_asked,
    estimated_bytes,
    is_plain_allocation,
    is_small,
    risky_sizes,
    shape_key,
    value_in,
)
from xdsl_bufopt.passes.placement.speculation import Speculation
from xdsl_bufopt.rewriting.body_rewrite import rewrite_bodies
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_unused
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.function_edits import add_inputs, add_operands, remove_results
from xdsl_bufopt.rewriting.web_edits import appended
from xdsl_bufopt.support.graphs import reached

_DEEPEST_CALL = 4
_MOST_BUFFERS = 16
"""For one function. Both limits keep the time and the signatures linear."""


class _Lifted(NamedTuple):
    allocation: Operation
    shape: Shape
    frees: list[Operation]
    results: dict[int, list[Operation]]
    """Those that are the buffer, each with the views that lead to it."""


def lift_from_helpers(program: Program, ops: BufferOps, explain: bool = False) -> None:
    """Each round serves the functions whose own callees are done."""
    done: set[Operation] = set()
    for _ in range(_DEEPEST_CALL):
        if not (helpers := _called_by_loops(program).keys() - done):
            return
        rewrite_bodies(program, hoist_buffers_and_tiles, explain=False, only=helpers)
        planner, plans = _Planner(program, explain), dict[Operation, list[_Lifted]]()
        waiting: set[Operation] = set()
        for function in filter(helpers.__contains__, planner.callers.functions):
            if any(c in plans or c in waiting for c in program.defined_callees(function)):
                waiting.add(function)
            elif lifted := planner.plan(function):
                plans[function] = lifted
        if not plans:
            return
        done |= helpers - waiting
        replicas = Replicas(ops)
        with program.editing():
            for function, lifted in plans.items():
                _lift(function, lifted, planner.callers.calls[function], replicas)
        reuse_buffers(program)


def _called_by_loops(program: Program) -> dict[Operation, Operation]:
    def helpers(calls: list[Operation]) -> list[Operation]:
        callees = filter(None, map(program.callee, calls))
        return [f for f in callees if has_body(f) and is_private(f) and is_function(f)]

    calls = [
        call
        for body in program.bodies()
        if len(body.places) > 1
        for call in body.calls
        if (loop := body.place_of(call).scope.loop) and loop.runs is Runs.IN_SEQUENCE
    ]
    return reached(helpers(calls), lambda function: helpers(program.body(function).calls))


class _Planner:
    def __init__(self, program: Program, explain: bool) -> None:
        self._program, self._explain = program, explain
        self.callers = Callers(program)
        self._undefined = Undefined(program)
        self._recursive = program.recursive_functions()
        self._scopes = {c: body.place_of(c).scope for c, body in program.bodies_by_call().items()}
        self._allocating: set[Operation] = set()
        for function in self.callers.functions:
            if any(map(is_heap_allocation, program.body(function).ops)) or any(
                callee in self._allocating for callee in program.defined_callees(function)
            ):
                self._allocating.add(function)
        self._callees: dict[Scope | Operation, set[Operation]] = {}
        """Those that allocate, for each loop and for the rest of each function."""
        for call, scope in self._scopes.items():
            if (callee := program.callee(call)) is not None and callee in self._allocating:
                self._callees.setdefault(_stretch(scope), set()).add(callee)

    def plan(self, function: Operation) -> list[_Lifted]:
        body = self._program.body(function)
        if not (allocations := list(filter(is_plain_allocation, body.ops))):
            return []
        stops, obstacle = Stops(self._program, body), self._obstacle(body)
        verdicts = {op: obstacle or self._plan_one(body, stops, op) for op in allocations}
        lifted = [found for found in verdicts.values() if isinstance(found, _Lifted)]
        if len(lifted) > _MOST_BUFFERS or self._raises_peak(body, lifted):
            reason = "to keep all the buffers of its function would raise the peak"
            verdicts.update((each.allocation, reason) for each in lifted)
            lifted = []
        explanation = Explanation(function, self._explain)
        for op, found in verdicts.items():
            if isinstance(found, str):
                explanation.tell(op.results[0], "is allocated in each call", found)
            else:
                explanation.tell(op.results[0], "comes from the caller", "a loop calls for it")
        return lifted

    def _obstacle(self, body: Body) -> str | None:
        if body.root in self._recursive:
            return "its function is recursive"
        if body.root in self.callers.named_by:
            return "its function must keep its type"
        if any(map(self._program.may_start_work, body.ops)):
            return "its function has asynchronous work"
        for call in self.callers.calls[body.root]:
            scope = self._scopes.get(call)
            if scope is None or scope.runs is Runs.UNKNOWN or is_freed_by_hand(call):
                return "one of the calls can have no allocation before it"
        return None

    def _plan_one(self, body: Body, stops: Stops, op: Operation) -> _Lifted | str:
        aliases, buffer, place = self._program.aliases(body), op.results[0], body.place_of(op)
        if place.scope.loop is not None or place.parent is not None and not is_small(buffer):
            return "it is in a loop, or under a condition and not small"
        shape = shape_key(buffer)
        if not all(is_parameter(value) for value in map(value_in, shape) if value):
            return "a caller cannot tell its size"
        if not can_be_asked(shape, self._undefined):
            return "it has the size of an argument that may be undefined"
        if risky_sizes(buffer) or not Speculation(body, stops, op).is_harmless:
            if place.parent is not None or stops.between(0, body.position[op]):
                return "it could fail on a path that does not need it"
        frees = own_frees(aliases, buffer)
        if frees.other is not None or aliases.fate(buffer, Fate.ESCAPES):
            return "it escapes, or may be freed under another name"
        results = _as_results(body, buffer, aliases.viewed) if not frees.plain else {}
        if aliases.fate(buffer, Fate.RETURNED):
            shared = self._program.summary_of(body.root).shared_results
            if not results or not shared.isdisjoint(results):
                return "it is returned, but not as one result on every path"
        return _Lifted(op, shape, frees.plain, results)

    def _raises_peak(self, body: Body, lifted: list[_Lifted]) -> bool:
        """Not if the buffers are small, or all needed at once while no other callee's are."""
        buffers = [each.allocation.results[0] for each in lifted]
        if sum(map(estimated_bytes, buffers)) <= SMALL_BYTES:
            return False
        for call in self.callers.calls[body.root]:
            if (scope := self._scopes[call]).loop and len(self._callees[_stretch(scope)]) > 1:
                return True
        if any(callee in self._allocating for callee in self._program.defined_callees(body.root)):
            return True
        liveness = Liveness(body, self._program.aliases(body))
        lives = [liveness.of(op.results[0]) for op in body.ops if is_heap_allocation(op)]
        return max(life.start for life in lives) >= min(life.stop for life in lives)


def _stretch(scope: Scope) -> Scope | Operation:
    return scope.loop or scope.ancestor_at(0).op


def _as_results(
    body: Body, buffer: SSAValue, views: Container[SSAValue]
) -> dict[int, list[Operation]]:
    """A view counts if a caller can take it just as well."""
    found: dict[int, list[Operation]] = {}
    pending: list[tuple[SSAValue, list[Operation]]] = [(buffer, [])]
    for value, path in pending:
        returned: dict[int, int] = {}
        for use in value.uses:
            op = use.operation
            if op in body.returns:
                returned[use.index] = returned.get(use.index, 0) + 1
            elif len(op.operands) == len(op.results) == 1 and op.results[0] in views:
                if (
                    is_bookkeeping(op)
                    and not defining_op(buffer).operands
                    and len(path) < _DEEPEST_CALL
                ):
                    pending.append((op.results[0], [*path, op]))
        found.update((n, path) for n, count in returned.items() if count == len(body.returns))
    return found


def _lift(
    function: Operation, lifted: list[_Lifted], calls: list[Operation], replicas: Replicas
) -> None:
    for call in calls:
        add_operands(call, [_provide(call, each, replicas) for each in lifted])
    types = [each.allocation.results[0].type for each in lifted]
    add_inputs(function, types, [DictionaryAttr({})] * len(types))
    remove_results(function, calls, {index for each in lifted for index in each.results})
    for allocation, _, frees, results in lifted:
        for free in frees:
            Rewriter.erase_op(free)
        buffer, sizes = allocation.results[0], [size.owner for size in allocation.operands]
        parameter = appended(function.regions[0].blocks[0], buffer.type)
        parameter.name_hint = buffer.name_hint
        buffer.replace_all_uses_with(parameter)
        Rewriter.erase_op(allocation)
        views = [view for path in results.values() for view in reversed(path)]
        erase_unused([*views, *(op for op in sizes if not isinstance(op, Block))])


def _provide(call: Operation, lifted: _Lifted, replicas: Replicas) -> SSAValue:
    ops = replicas.ops

    def size(extent: Extent) -> Index:
        if (parameter := value_in(extent)) is None:
            return ops.index(replicas.size(extent))
        assert isinstance(parameter, BlockArgument)
        passed = call.operands[parameter.index]
        if not isinstance(extent, Dim):
            return passed
        # As early as can be, so that the size does not hold the allocation in the loop.
        owner = passed.owner
        is_argument = isinstance(owner, Block)
        ops.point = InsertPoint.at_start(owner) if is_argument else InsertPoint.after(owner)
        found = ops.size(passed, extent.dim)
        ops.point = InsertPoint.before(call)
        return found

    ops.point = InsertPoint.before(call)
    buffer = replicas.allocate(lifted.allocation, lifted.shape, size)
    # A view may need a guard that the function holds.
    ops.point = InsertPoint.after(call)
    for index, views in sorted(lifted.results.items()):
        shown = buffer
        for view in views:
            shown = ops.insert(view.clone({view.operands[0]: shown})).results[0]
        shown.name_hint = call.results[index].name_hint or shown.name_hint
        call.results[index].replace_all_uses_with(shown)
    return buffer
