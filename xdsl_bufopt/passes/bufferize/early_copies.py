"""
Refuses a program in which a tensor would be copied while asynchronous work is still writing it.

    %new, %token = mine.fetch %source, %empty
    scf.for ... iter_args(%own = %new) {      // is copied here if %new is read after the loop
      mine.wait %token
"""

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import BufferCopy, is_tensor
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.work import is_asynchronous
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.graphs import reached


def functions_with_pending_tensors(program: Program) -> list[Operation]:
    return [
        body.root
        for body in program.bodies()
        if any(is_asynchronous(op) and any(map(is_tensor, op.result_types)) for op in body.ops)
    ]


def check_copies_are_late(
    program: Program, root: Operation, made: set[Operation], original: Operation
) -> None:
    """`root` is a bufferized clone of `original`, and `made` has the ops that this has added."""
    aliases = program.aliases(body := program.body(root))
    for start, stretches in aliases.pending.items():
        writes = (v for v in start.operands if start in aliases.uses[Fate.WRITTEN].get(v, ()))
        filled = aliases.downstream(map(aliases.base, writes))
        for first, stop, buffers in stretches:
            names = [value for value in buffers if value in filled]
            if names and _copies_any(body, aliases, range(first, stop), names, made):
                raise BufoptError(
                    f"a result of {op_name(start)} in {body_name(original)} would be copied before "
                    "the wait for it. Wait before the result is updated or passed on",
                    at=original,
                )


def _copies_any(
    body: Body, aliases: Aliases, positions: range, names: list[SSAValue], made: set[Operation]
) -> bool:
    def heirs(value: SSAValue) -> list[SSAValue]:
        # The work goes by the name of a loop's argument once it has gone round that loop.
        return [heir for heir in aliases.successors[value] if heir not in aliases.carried_by]

    return any(
        use.operation in made
        and body.position.get(use.operation, -1) in positions
        and (copy := trait_of(use.operation, BufferCopy)) is not None
        and use.index == copy.source
        for value in reached(map(aliases.base, names), heirs)
        for use in value.uses
    )
