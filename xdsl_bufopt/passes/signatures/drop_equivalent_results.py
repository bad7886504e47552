"""Removes the results of functions that are always one of their arguments."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, UnrankedMemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.equivalence import originals
from xdsl_bufopt.analysis.callers import Callers, symbols_held_by
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import has_body, is_parameter, is_private, signature_of
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.function_edits import remove_results


def drop_equivalent_results(
    program: Program,
    ops: BufferOps,
    *,
    modify_public_functions: bool = False,
    only_buffers: bool = False,
) -> None:
    callers = Callers(program)
    passed: dict[SSAValue, SSAValue] = {}
    dropped: dict[Operation, dict[int, int]] = {}
    for function in filter(has_body, callers.functions):
        positions = _returned_arguments(program, function, passed)
        if only_buffers:
            outputs = signature_of(function).outputs.data
            positions = {r: a for r, a in positions.items() if is_buffer(outputs[r])}
        if not positions:
            continue
        for call in callers.calls[function]:
            # A call that names a second function may give the results of that one.
            if function not in symbols_held_by(program, call):
                passed.update((call.results[r], call.operands[a]) for r, a in positions.items())
        if function not in callers.named_by and (modify_public_functions or is_private(function)):
            dropped[function] = positions
    # A callee may stop before a cast that would fail.
    guards = {call for each in dropped for call in callers.calls[each] if program.may_stop(call)}
    with program.editing():
        for function, positions in dropped.items():
            for call in callers.calls[function]:
                ops.point = (InsertPoint.after if call in guards else InsertPoint.before)(call)
                for index, position in positions.items():
                    if (result := call.results[index]).first_use is not None:
                        result.replace_all_uses_with(
                            _cast_like(call.operands[position], result, ops)
                        )
            remove_results(function, callers.calls[function], positions)


def _returned_arguments(
    program: Program, function: Operation, passed: dict[SSAValue, SSAValue]
) -> dict[int, int]:
    """Maps the index of a result to that of the argument which it always is."""
    body = program.body(function)
    first = originals(body, passed)
    positions: dict[int, int] = {}
    for index, values in enumerate(zip(*(op.operands for op in body.returns))):
        source, *others = {first.get(value) for value in values}
        if not others and source is not None and is_parameter(source):
            positions[index] = source.index
    return positions


def _cast_like(buffer: SSAValue, like: SSAValue, ops: BufferOps) -> SSAValue:
    if buffer.type == like.type:
        return buffer
    have, want = layouts.type_of(buffer), layouts.type_of(like)
    if not layouts.can_cast(have, want) and not layouts.can_cast(want, have):
        # Two casts in a row need not make one valid cast.
        buffer = ops.cast(buffer, UnrankedMemRefType(have.element_type, have.memory_space))
    return ops.cast(buffer, want)


@dataclass(frozen=True)
class DropEquivalentBufferResultsPass(BufferPass):
    """Removes the results of functions that are always one of their arguments."""

    name = "drop-equivalent-buffer-results"

    modify_public_functions: bool = False
    """Also change public functions."""

    def run(self, module: ModuleOp) -> None:
        public = self.modify_public_functions
        drop_equivalent_results(Program(module), BufferOps(), modify_public_functions=public)
