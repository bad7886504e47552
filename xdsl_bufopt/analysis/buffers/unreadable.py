"""The buffers that a valid program may pass around although they cannot be read whole."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Fate, Origin
from xdsl_bufopt.analysis.buffers.flows import Node, module_flows
from xdsl_bufopt.analysis.buffers.frees import EarlierFrees
from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects.common.extents import SameExtents
from xdsl_bufopt.interfaces.buffers import YieldsGlobal, is_buffer
from xdsl_bufopt.interfaces.control_flow import StackScope
from xdsl_bufopt.interfaces.functions import DirectCall, has_body, parameters_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import is_cast, view_trait
from xdsl_bufopt.support.graphs import reached


class _Followed:
    """Buffers of some kind, and all that they may become anywhere in the module."""

    def __init__(self, program: Program, starts: Callable[[Body, Aliases], Iterable[Node]]) -> None:
        self._program, self._starts = program, starts

    @cached_property
    def _found(self) -> Container[Node]:
        program = self._program
        bodies = list(program.bodies())
        starts = [node for body in bodies for node in self._starts(body, program.aliases(body))]
        if not starts:
            return ()
        edges: dict[Node, list[Node]] = {}
        for giver, taker in module_flows(program, Callers(program)):
            edges.setdefault(giver, []).append(taker)
        return reached(starts, lambda node: edges.get(node, ()))


class Unreadable(_Followed):
    """
    A copy of such a buffer would be a fault that the program does not have. It is followed through
    the whole module, since the function that would copy it may get it from any other.

        %tile = memref.reinterpret_cast %m to ...   // may reach past the end of its allocation
        %gone = memref.alloca_scope -> ...          // may be a stack buffer whose scope has ended
        %none = ub.poison                           // is `Undefined`
        memref.dealloc %m; func.call @f(%m)         // the parameter of @f has been freed
    """

    def __init__(self, program: Program) -> None:
        super().__init__(program, self._unreadable_in)

    def _unreadable_in(self, body: Body, aliases: Aliases) -> Iterator[Node]:
        yield from filter(_may_overhang, aliases.viewed)
        yield from _outliving_their_stack(body, aliases)
        yield from unknown_buffers(body, aliases)
        yield from self._passed_after_a_free(body, aliases)

    def _passed_after_a_free(self, body: Body, aliases: Aliases) -> Iterator[Node]:
        if not aliases.uses[Fate.FREED]:
            return
        frees = EarlierFrees(body, aliases)
        for op in body.returns:
            for index, value in enumerate(op.operands):
                if frees.may_be_freed_before(value, op):
                    yield body.root, index
        for call in body.calls:
            if (callee := self._program.callee(call)) is not None and has_body(callee):
                for value, parameter in zip(call.operands, parameters_of(callee)):
                    if frees.may_be_freed_before(value, call):
                        yield parameter

    def may_return(self, function: Operation, results: Iterable[int]) -> bool:
        """Whether one of these results may be such a buffer."""
        return any((function, index) in self._found for index in results)


class Undefined(_Followed):
    """
    Such a value may be no buffer at all, so its size cannot be asked for on a new path.

        %none = ub.poison : memref<?xf32>
        %some = memref.load %table[%i]              // may never have been stored
    """

    def __init__(self, program: Program, *, also_of_tensors: bool = True) -> None:
        """To doubt the buffer of each tensor that is not bufferized may cost a caller too much."""
        super().__init__(program, _of_unknown_make if also_of_tensors else unknown_buffers)

    def __contains__(self, buffer: object) -> bool:
        return isinstance(buffer, SSAValue) and buffer in self._found


def unknown_buffers(body: Body, aliases: Aliases) -> Iterator[SSAValue]:
    """Those that are loaded from memory or made by an unknown op, and poison."""
    return (value for value in _of_unknown_make(body, aliases) if is_buffer(value.type))


def _of_unknown_make(_: Body, aliases: Aliases) -> Iterator[SSAValue]:
    for value in aliases.sources[Origin.FOREIGN]:
        if not has(op := defining_op(value), YieldsGlobal) and not has(op, DirectCall):
            yield value


def _outliving_their_stack(body: Body, aliases: Aliases) -> Iterator[Node]:
    if not aliases.sources[Origin.STACK]:
        return
    yield from (v for v in aliases.sources[Origin.STACK] if has(defining_op(v), DirectCall))
    for op in body.ops:
        if op.regions and has(op, StackScope):
            yield from (result for result in op.results if aliases.origin(result, Origin.STACK))
    if any(aliases.origin(value, Origin.STACK) for value in aliases.uses[Fate.ESCAPES]):
        yield None


def _may_overhang(view: SSAValue) -> bool:
    """Only a view that addresses the allocation itself is not held to the bounds of its source."""
    op, trait = defining_op(view), view_trait(view)
    if trait is None or is_cast(view) or has(op, SameExtents) or not trait.depends_on_location(op):
        return False
    needed, given = allocated_bytes(view), allocated_bytes(op.operands[trait.source])
    return needed is None or given is None or needed > given
