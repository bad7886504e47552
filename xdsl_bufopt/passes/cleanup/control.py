"""Rules for conditions, loops and branches whose course is known."""

from collections.abc import Iterable, Set

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import InvocationBounds, RegionBranchTerminatorOpTrait

from xdsl_bufopt.analysis.control.affine_symbols import derived_symbols, is_always_symbol
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import arms_of, edges_from, region_flow, states_sequence
from xdsl_bufopt.analysis.control.safety import changed_buffers
from xdsl_bufopt.analysis.control.webs import Webs
from xdsl_bufopt.analysis.walk import ops_in
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.constants import constant_of, integer_of
from xdsl_bufopt.interfaces.control_flow import BranchOperands, StackScope
from xdsl_bufopt.interfaces.integers import Asserts, Binary, CountedLoop, width_of
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import Index, integers
from xdsl_bufopt.passes.cleanup.dead import is_editable
from xdsl_bufopt.passes.cleanup.limits import Limits, is_core
from xdsl_bufopt.passes.cleanup.scalars import selected
from xdsl_bufopt.passes.cleanup.sweep import Sweep, constant, replace


def fold_regions(op: Operation, sweep: Sweep) -> bool:
    """Replaces an op whose regions never run, or of which just one runs, once."""
    if not op.regions or (flow := region_flow(op)) is None or changed_buffers(op) != []:
        return False
    bounds = flow.region_invocation_bounds(op, [constant_of(value) for value in op.operands])
    loop = trait_of(op, CountedLoop)
    counters = loop.counters(op) if loop else []
    running = [
        (block, runs)
        for region, runs in zip(op.regions, bounds)
        if runs.upper != 0 and (block := region.first_block) is not None
    ]
    if not running or any(counter.start is counter.stop for counter in counters):
        results = _passed_to(op, op) if op.results else []
        return results is not None and replace(op, results)
    (block, runs), *others = running
    if others or runs != InvocationBounds(1, 1) or not states_sequence(op) or has(op, StackScope):
        return False
    starts = [counter.start for counter in counters if not isinstance(counter.start, Binary)]
    arguments = [*starts, *(_passed_to(op, block.parent) or ())]
    return len(arguments) == len(block.args) and _inline(op, block, arguments, sweep)


def fold_flags(op: Operation, sweep: Sweep) -> bool:
    """A result that is true from one arm and false from the other is the condition."""
    ends = [arm.block.last_op for arm in arms_of(op)] if op.regions and op.results else []
    columns = [end.operands for end in ends if end and has(end, RegionBranchTerminatorOpTrait)]
    changed = False
    for result, first, second in zip(op.results, *columns) if len(columns) == 2 else ():
        if result.first_use and selected(op.operands[0], first, second) is op.operands[0]:
            result.replace_all_uses_with(op.operands[0])
            changed = True
    return changed


def fold_branch(op: Operation, sweep: Sweep) -> bool:
    if has(op, Asserts):
        return bool(integer_of(op.operands[0])) and replace(op, ())
    if op.name not in ("cf.cond_br", "cf.switch") or not (trait := trait_of(op, BranchOperands)):
        return False
    from xdsl.dialects.cf import BranchOp

    operands = tuple(op.operands)
    ways = [
        (block, [operands[index] for index in trait.forwarded(op, n)])
        for n, block in enumerate(op.successors)
    ]
    taken = 0 if all(way == ways[0] for way in ways) else _taken_successor(op)
    if taken is not None:
        Rewriter.replace_op(op, BranchOp(ways[taken][0], *ways[taken][1]))
    return taken is not None


def merge_blocks(body: Body, limits: Limits) -> bool:
    """Joins each block to the one from which alone it is reached, by a plain jump."""
    changed = False
    for block in body.places:
        while (region := block.parent) is not None and (jump := block.last_op) is not None:
            if jump.name != "cf.br" or jump in limits.sealed:
                break
            target, owner = jump.successors[0], region.parent
            if not target.has_one_use() or target is block or not (owner and is_core(owner)):
                break
            for argument, value in zip(target.args, jump.operands, strict=True):
                argument.replace_all_uses_with(value)
            Rewriter.erase_op(jump)
            block.add_ops([target.detach_op(op) for op in ops_in(target)])
            region.detach_block(target)
            changed = True
    return changed


def forward_unchanged(body: Body, webs: Webs, limits: Limits) -> bool:
    """Uses a value itself in place of the arguments and results that can only be that value."""
    receivers = [
        value
        for web in webs.all
        if is_editable(web, limits)
        for value in web.receivers
        if value.first_use and (limits.tensors_are_values or not is_tensor(value.type))
    ]
    earliest = webs.earliest(receivers, lambda _: ())
    symbols, changed = derived_symbols(body), False
    for value in receivers:
        if (same := earliest[value]) is value:
            continue
        if isinstance(value, OpResult) and _loses_symbol(value.op, [same], symbols):
            continue
        # A value from inside a region is not visible after it, nor in the next one.
        home, here = body.definition_of(same), body.definition_of(value)
        if home.depth <= here.depth and here.ancestor_at(home.depth) is home:
            value.replace_all_uses_with(same)
            changed = True
    return changed


def _loses_symbol(op: Operation, results: Iterable[SSAValue], symbols: Set[Operation]) -> bool:
    """If a loop's operands are affine symbols, so are its results, but not what it yields."""
    if op not in symbols or not all(isinstance(type, IndexType) for type in op.operand_types):
        return False
    return not all(is_always_symbol(value) or value in op.operands for value in results)


def _passed_to(op: Operation, target: object) -> list[SSAValue] | None:
    for edge in edges_from(op):
        if edge.target is target and edge.operands is not None:
            return [op.operands[index] for index in edge.operands]
    return None


def _inline(op: Operation, block: Block, arguments: list[Index], sweep: Sweep) -> bool:
    end = block.last_op
    if end is None or not has(end, RegionBranchTerminatorOpTrait):
        return False
    if end.operand_types != op.result_types or any(v.owner is op for v in end.operands):
        return False
    if _loses_symbol(op, end.operands, sweep.symbols):
        return False
    for argument, value in zip(block.args, arguments):
        given = constant(value, argument.type, op) if isinstance(value, int) else value
        argument.replace_all_uses_with(given)
    moved = [block.detach_op(inner) for inner in ops_in(block) if inner is not end]
    Rewriter.insert_op(moved, InsertPoint.before(op))
    return replace(op, tuple(end.operands))


def _taken_successor(op: Operation) -> int | None:
    if (selector := integer_of(op.operands[0])) is None:
        return None
    if op.name == "cf.cond_br":
        return 0 if selector else 1
    cases, type = op.properties.get("case_values"), op.operands[0].type
    modulus = 1 << width_of(type)
    numbered = enumerate(() if cases is None else integers(cases), 1)
    return next((n for n, case in numbered if (case - selector) % modulus == 0), 0)
