"""Bufferizes a module whose analysis has found nothing to refuse."""

from xdsl.ir import Operation

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.buffers import tensor_positions
from xdsl_bufopt.passes.bufferize.alignments import raise_alignments
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder
from xdsl_bufopt.passes.bufferize.early_copies import (
    EarlyCopies,
    functions_with_pending_tensors,
)
from xdsl_bufopt.passes.bufferize.landings import Landings, writes_at_risk
from xdsl_bufopt.passes.bufferize.marks import marked_signatures, remove_tensor_marks
from xdsl_bufopt.passes.bufferize.plan import RewritePlan, plan_rewrite
from xdsl_bufopt.passes.bufferize.reports import explain_copies
from xdsl_bufopt.passes.bufferize.rewrite_body import BodyRewriter
from xdsl_bufopt.passes.bufferize.signatures import Signatures
from xdsl_bufopt.passes.bufferize.symbols import keep_symbols
from xdsl_bufopt.passes.bufferize.targets import Target
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.explanation import Explanation


def bufferize(analysis: TensorAnalysis, target: Target, explain: bool) -> list[Operation]:
    """Returns the ops that it has made. The analysis is used up."""
    check_copies(analysis, target)
    marked = marked_signatures(analysis.program, analysis.converted)
    made = _rewrite(analysis, target, explain).made
    remove_tensor_marks(analysis.program, marked)
    raise_alignments(analysis.program, made)
    return made


def check_copies(analysis: TensorAnalysis, target: Target) -> None:
    """
    Refuses a copy that would lose a required write, or that would read unfinished work. Only the
    rewrite knows all the copies, so it is tried on a clone where they matter.
    """
    writes = writes_at_risk(analysis)
    pending = functions_with_pending_tensors(analysis.program, analysis.settings)
    if not writes and not pending:
        return
    module = analysis.program.module
    clone = module.clone()
    originals = dict(zip(nested_ops(clone), nested_ops(module), strict=True))
    builder = _rewrite(TensorAnalysis(Program(clone), analysis.settings), target, explain=False)
    copied = {Slot(originals[slot.op], slot.position) for slot in builder.copied_operands}
    if writes and copied:
        Landings(analysis, copied).check(writes)
    clones = {original: op for op, original in originals.items()}
    early = EarlyCopies(Program(clone), set(builder.made), analysis.settings)
    for function in pending:
        early.check(clones[function], function)


def _rewrite(analysis: TensorAnalysis, target: Target, explain: bool) -> TensorBuilder:
    signatures, builder = Signatures(analysis, target), TensorBuilder(target)
    with analysis.program.editing():
        analysis.globals.convert(builder)
        for root in list(analysis.decisions):
            has_tensors = bool(analysis.decisions[root].graph.tensors)
            explanation = Explanation(root, explain and has_tensors)
            if has_tensors:
                keep_symbols(analysis.decisions[root].graph.body, builder)
            plan = _plan(analysis, root, signatures, explanation)
            BodyRewriter(analysis, plan, signatures, builder, explanation).run()
        builder.finish()
    return builder


def _plan(
    analysis: TensorAnalysis, root: Operation, signatures: Signatures, explanation: Explanation
) -> RewritePlan:
    """Lets go of the function's analysis, which is as large as the function."""
    decisions = analysis.decisions.pop(root)
    body = decisions.graph.body
    if explanation.enabled:
        explain_copies(decisions, explanation)
    unreached = [value for op in body.dead_ops for value in (*op.operands, *op.results)]
    unreached += [value for block in body.dead_blocks for value in block.args]
    if decisions.graph.tensors or tensor_positions(unreached):
        erase_unreachable_blocks(body)
    graph = decisions.graph
    del decisions
    return plan_rewrite(graph, signatures.is_strided)
