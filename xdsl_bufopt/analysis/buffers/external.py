"""
The tensors that may stand for a buffer which the program has given to them, as `to_tensor restrict
writable` does. A write into one can be seen through that buffer, even if its result is unused.
Also those whose buffer the program may free itself.
"""

from collections.abc import Iterator, Set

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Bufferizable, ResultStorage, Retention, Wrapper
from xdsl_bufopt.interfaces.buffers import is_tensor, tensor_positions
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.support.graphs import reached


def external_tensors(program: Program) -> Set[SSAValue]:
    starts = [
        result
        for body in program.bodies()
        for op in body.ops
        if (model := trait_of(op, Bufferizable)) is not None
        for result in op.results
        if is_tensor(result.type) and model.storage(result) is ResultStorage.EXTERNAL
    ]

    def heirs(value: SSAValue) -> Iterator[SSAValue]:
        found = (heir for use in value.uses for heir in _heirs(program, use.operation, use.index))
        return (heir for heir in found if heir is not None and is_tensor(heir.type))

    return reached(starts, heirs).keys()


def frees_tensor(op: Operation, index: int) -> bool:
    model = trait_of(op, Bufferizable)
    if model is None or model.retention(op, index) is not Retention.WRITTEN:
        return False
    return not model.reads(op, index)


def freed_tensors(program: Program) -> Set[SSAValue]:
    def slots() -> Iterator[tuple[Operation, int]]:
        ops = (op for body in program.bodies() for op in body.ops)
        return ((op, index) for op in ops for index in tensor_positions(op.operands))

    freed = [op.operands[index] for op, index in slots() if frees_tensor(op, index)]
    givers: dict[SSAValue | None, list[SSAValue]] = {}
    for op, index in slots() if freed else ():
        for heir in _heirs(program, op, index):
            givers.setdefault(heir, []).append(op.operands[index])
    for body in program.bodies() if freed else ():
        for call in body.calls:
            callee = program.callee(call)
            for end in program.body(callee).returns if callee is not None else ():
                for result, returned in zip(call.results, end.operands):
                    givers.setdefault(result, []).append(returned)
    return reached(freed, lambda value: givers.get(value, ())).keys()


def writes_into(op: Operation, tensors: Set[SSAValue]) -> bool:
    written = (n for n, operand in enumerate(op.operands) if operand in tensors)
    return any((model := model_of(op)) and model.writes(op, index) for index in written)


def _heirs(program: Program, op: Operation, index: int) -> Iterator[SSAValue | None]:
    """The values that may get the operand's buffer."""
    if (model := model_of(op)) is not None:
        yield model.aliases(op, index)
        yield model.region_argument(op, index) if model.writes(op, index) else None
    elif (callee := program.callee(op)) is not None:
        yield from op.results
        if (entry := callee.regions[0].first_block) is not None:
            yield from entry.args[index : index + 1]
    elif op.next_op is None and (owner := op.parent_op()) is not None and has(owner, Wrapper):
        yield from owner.results[index : index + 1]
    else:
        for edge in edges_from(op):
            if edge.operands is not None and index in edge.operands:
                yield edge.inputs[edge.operands.index(index)]
