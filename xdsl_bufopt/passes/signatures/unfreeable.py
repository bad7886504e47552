"""The functions that return a new buffer which `memref.dealloc` may not free after a copy."""

from collections.abc import Container, Iterable

from xdsl.ir import Operation

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.allocation import makes_standard_buffer
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.support.graphs import reached


def returning_unfreeable(program: Program, functions: Iterable[Operation]) -> Container[Operation]:
    """
    Those that make such a buffer, and those that pass it on, also round a recursion.

        %a = own.alloc                          // needs its own kind of free
        %t = bufferization.to_tensor %new       // stands for %new, and is returned or leads there
    """
    makers: list[Operation] = []
    forwarders: dict[Operation, list[Operation]] = {}
    for function in functions:
        aliases = program.aliases(program.body(function))
        if _returns_through_tensor(aliases):
            makers.append(function)
        for value in aliases.sources[Origin.HEAP]:
            if aliases.fate(value, Fate.RETURNED):
                if (callee := program.callee(op := defining_op(value))) is not None:
                    forwarders.setdefault(callee, []).append(function)
                elif not makes_standard_buffer(op):
                    makers.append(function)
    return reached(makers, lambda function: forwarders.get(function, ()))


def _returns_through_tensor(aliases: Aliases) -> bool:
    """A buffer that escapes is not freed in any case."""
    ours = (v for v in aliases.sources[Origin.HEAP] if not aliases.fate(v, Fate.ESCAPES))
    return any(
        is_tensor(value.type) and aliases.fate(value, Fate.RETURNED)
        for value in aliases.downstream(ours)
    )
