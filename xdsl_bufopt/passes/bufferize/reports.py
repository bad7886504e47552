"""Tells the user what was decided: on standard error, or as attributes in MLIR's spelling."""

from itertools import count

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import attributes_at, signature_of
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.conflicts import Conflicts
from xdsl_bufopt.passes.bufferize.decisions import Decisions, ReadOnly
from xdsl_bufopt.passes.bufferize.graph import Kind
from xdsl_bufopt.passes.bufferize.plan import NewBuffer, replacement_for
from xdsl_bufopt.passes.bufferize.summary import ACCESS, ACCESS_NAMES, TensorSummary
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.function_edits import set_attributes

_VERDICTS = {NewBuffer.EMPTY: "is replaced by a new buffer", NewBuffer.COPY: "is copied"}


def explain_copies(decisions: Decisions, explanation: Explanation) -> None:
    conflicts = Conflicts(decisions)
    for loaded in decisions.graph.snapshots:
        explanation.tell(loaded, "is copied", "its global may be stored to while it is in use")
    for choice in decisions.graph.choices:
        if choice.in_place or choice.kind is Kind.DETACHED:
            continue
        use = choice.use
        replacement = replacement_for(decisions.graph, use)
        verdict = (
            _VERDICTS[replacement] if isinstance(replacement, NewBuffer) else "is filled again"
        )
        reason = conflicts.describe(choice, explanation.names)
        explanation.tell(use.op.operands[use.index], f"{verdict} for {op_name(use.op)}", reason)


def annotate(analysis: TensorAnalysis, print_conflicts: bool) -> None:
    conflict_numbers, read_only_numbers = count(), count()
    for root, decisions in analysis.decisions.items():
        _annotate_operands(decisions)
        if root in analysis.converted:
            _annotate_function(root, analysis.summaries[root], decisions.graph.returns)
        conflicts = Conflicts(decisions)
        for choice, obstacle in decisions.obstacles.items() if print_conflicts else ():
            if isinstance(obstacle, ReadOnly):
                value = obstacle.origin.value or choice.use.op.operands[choice.use.index]
                _mark_value(value, f"W_{next(read_only_numbers)}[NOT-WRITABLE")
                continue
            definition, write, read = conflicts.behind(choice, obstacle)
            label = f"C_{next(conflict_numbers)}"
            _mark_value(definition, f"{label}[DEF")
            write.op.attributes[f"{label}[CONFL-WRITE: {write.index}]"] = UnitAttr()
            read.op.attributes[f"{label}[READ: {read.index}]"] = UnitAttr()


def _annotate_operands(decisions: Decisions) -> None:
    for op, uses in decisions.graph.uses.items():
        marks = ["none"] * len(op.operands)
        for use in uses:
            marks[use.index] = "true" if use.choice is None or use.choice.in_place else "false"
        if uses:
            op.attributes["__inplace_operands_attr__"] = ArrayAttr(map(StringAttr, marks))


def _annotate_function(
    function: Operation, summary: TensorSummary, returns: list[Operation]
) -> None:
    inputs = signature_of(function).inputs.data
    tables = [dict(table.data) for table in attributes_at(function, "arg_attrs", len(inputs))]
    for index, type in enumerate(inputs):
        if is_tensor(type):
            access = ACCESS_NAMES[index in summary.read, index in summary.written]
            tables[index][ACCESS] = StringAttr(access)
            set_attributes(function, "arg_attrs", list(map(DictionaryAttr, tables)))
    arguments = {result: argument for argument, result in summary.equal}
    for op in returns if arguments else ():
        numbers = (IntegerAttr(arguments.get(n, -1), i64) for n in range(len(op.operands)))
        op.attributes["__equivalent_func_args__"] = ArrayAttr(numbers)


def _mark_value(value: SSAValue, label: str) -> None:
    if isinstance(value, OpResult):
        value.op.attributes[f"{label}: result {value.index}]"] = UnitAttr()
    elif isinstance(block := value.owner, Block) and (op := block.parent_op()) is not None:
        op.attributes[f"{label}: bbArg {block.args.index(value)}]"] = UnitAttr()
