"""The heap buffers that would be used after their end if they were on the stack instead."""

from xdsl.ir import SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.scopes import Scope
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.control_flow import RestoresStack, StackScope
from xdsl_bufopt.interfaces.lookup import has


def lasting_buffers(program: Program) -> set[SSAValue]:
    """Not one that is returned only to callers outside, since deallocation copies it for them."""
    callers, lasting = Callers(program), set[SSAValue]()
    for body in program.bodies():
        aliases = program.aliases(body)
        liveness = Liveness(body, aliases)
        is_called = bool(callers.calls.get(body.root)) or body.root in callers.named_by
        restores = (n for n, op in enumerate(body.ops) if has(op, RestoresStack))
        ends: dict[Scope | None, int] = {None: next(restores, len(body.ops))}
        for buffer in aliases.sources[Origin.HEAP]:
            scope, passed = body.definition_of(buffer).scope, list[Scope]()
            while scope is not None and scope not in ends:
                if scope.op is not body.root and has(scope.op, StackScope):
                    ends[scope] = min(liveness.spans.of_op(scope.op).stop, ends[None])
                else:
                    passed.append(scope)
                    scope = scope.parent
            ends.update(dict.fromkeys(passed, ends[scope]))
            is_returned = is_called and aliases.fate(buffer, Fate.RETURNED)
            if is_returned or liveness.last_position(buffer) >= ends[scope]:
                lasting.add(buffer)
    return lasting
