"""What a plan leaves out of a memory space, for users who read `capacity` as a promise."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import or_

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Origin
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import Names, body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import memory_space
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import Allocation, is_heap_allocation
from xdsl_bufopt.interfaces.buffers import BufferCopy, YieldsGlobal, is_buffer
from xdsl_bufopt.interfaces.functions import DirectCall
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.passes.static_memory.arenas import Obstacle
from xdsl_bufopt.passes.static_memory.memory_plan import MemoryPlan, bytes_by_space, in_space


def unplaced(plan: MemoryPlan) -> Iterator[str]:
    """A sentence for each buffer that has no place, and for arenas that add up to too much."""
    seen: set[Attribute | None] = set()
    for body in plan.program.bodies():
        names, tenancy = Names(body.root), plan.tenancies.get(body.root)
        placed = {tenant.op for tenant in tenancy.tenants} if tenancy else ()
        for buffer in new_buffers(plan.program, body):
            op = defining_op(buffer)
            if op in placed or not plan.is_wanted(memory_space(layouts.type_of(buffer))):
                continue
            if (trait := trait_of(op, YieldsGlobal)) is not None:
                if (symbol := op.get_attr_or_prop(trait.symbol)) in seen:
                    continue
                seen.add(symbol)
            reason, remedy = tenancy and tenancy.left.get(buffer) or _not_a_candidate(op, body)
            yield f"{names.located(buffer)} has no place, because {reason}. To place it, {remedy}"
        yield from _calls_from_the_heap(plan, body) if plan.kind == "argument" else ()
    yield from _excess(plan) if plan.capacity is not None and not plan.nests else ()


def new_buffers(program: Program, body: Body) -> list[SSAValue]:
    """Those that the body's own ops make or take from a global."""
    sources = program.aliases(body).sources
    return [
        result
        for op in body.ops
        if not has(op, DirectCall)
        for result in op.results
        if is_buffer(result.type)
        if has(op, YieldsGlobal)
        or result in sources[Origin.HEAP]
        or result in sources[Origin.STACK]
    ]


def _not_a_candidate(op: Operation, body: Body) -> Obstacle:
    if has(op, YieldsGlobal):
        return Obstacle("it is a global", "copy it into an allocation from another memory space")
    if has(op, BufferCopy):
        return Obstacle("it is a clone", "run convert-bufferization-to-memref first")
    if not has(op, Allocation):
        return Obstacle(f"{op_name(op)} makes it", "use an op that has the Allocation trait")
    if not is_heap_allocation(op):
        return Obstacle("it is on the stack", "allocate it with memref.alloc")
    remedy = "allocate it in an op with CallableOpInterface, a function_type and a FunctionReturn"
    return Obstacle(f"{op_name(body.root)} is not known to be a function", remedy)


def _calls_from_the_heap(plan: MemoryPlan, body: Body) -> Iterator[str]:
    nested = {tenant.op for arena in plan.arenas.get(body.root, ()) for tenant in arena.tenants}
    for call in body.calls:
        if call not in nested and plan.needed_by(call) and (callee := plan.program.callee(call)):
            yield (
                f"the arena of {body_name(callee)} has no place in {body_name(body.root)}, because "
                "that call is recursive or parallel. To place it, call it in sequence"
            )


def _excess(plan: MemoryPlan) -> Iterator[str]:
    """Global arenas all exist at once, and those on the heap along a chain of calls."""
    totals: dict[Operation, Counter[Attribute]] = {}
    most = Counter[Attribute]()
    for function, arenas in plan.arenas.items():
        own = bytes_by_space(arenas)
        inner = (totals.get(callee, Counter()) for callee in plan.program.defined_callees(function))
        totals[function] = own + reduce(or_, inner, Counter[Attribute]())
        most = most + own if plan.kind == "global" else most | totals[function]
    for space, size in most.items():
        if size > (plan.capacity or 0):
            yield (
                f"the arenas of several functions take {size} bytes{in_space(space)} together, but "
                f"the capacity is {plan.capacity}. To make them share, use arena=argument or none"
            )
