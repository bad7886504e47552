"""
The tensors that may stand for a buffer which the program has given to them, as `to_tensor restrict
writable` does. A write into one can be seen through that buffer, even if its result is unused.
"""

from collections.abc import Iterator, Set

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.heirs import (
    operand_heirs,
)
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import Bufferizable, ResultStorage
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.lookup import trait_of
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
        found = (
            heir for use in value.uses for heir in operand_heirs(program, use.operation, use.index)
        )
        return (heir for heir in found if heir is not None and is_tensor(heir.type))

    return reached(starts, heirs).keys()


def writes_into(op: Operation, tensors: Set[SSAValue]) -> bool:
    written = (n for n, operand in enumerate(op.operands) if operand in tensors)
    return any((model := model_of(op)) and model.writes(op, index) for index in written)
