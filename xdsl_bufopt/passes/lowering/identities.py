"""
Numbers that stand for addresses where those are only compared, as deallocation compares them.

Each run of a function counts its allocations, starting above every number that it was given. Its
caller moves the new numbers that come back above its own count. So two buffers that one run can
see have the same number only if they are the same, and no state is shared between threads.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce
from operator import or_

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.guards import Guards
from xdsl_bufopt.analysis.control.edges import region_flow
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import BooleanLogic
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.slices import Index
from xdsl_bufopt.interfaces.work import may_run_later
from xdsl_bufopt.passes.lowering.emitter import Emitter
from xdsl_bufopt.passes.lowering.flow import Distance, Flow, returns_of
from xdsl_bufopt.passes.lowering.legality import refusal
from xdsl_bufopt.passes.lowering.storage import Storage, is_allocation
from xdsl_bufopt.support.graphs import reached

Address = memref.ExtractAlignedPointerAsIndexOp
_EQUALITIES = (0, 1)
"""The predicates `eq` and `ne`."""


def _may_run_concurrently(op: Operation) -> bool:
    return has(op, ParallelLoop) or may_run_later(op) or region_flow(op) is None


class Identities:
    def __init__(self, emit: Emitter, flow: Flow, storage: Storage) -> None:
        self._emit, self._flow = emit, flow
        addresses = [op for op in flow.ops if isinstance(op, Address)]
        self.tracked = set(
            reached((op.source for op in addresses), lambda v: flow.sources.get(v, ()))
        )
        for web in flow.joins:
            if web.receivers[0] in self.tracked:
                self.tracked.update(web.receivers)
        self._counters: dict[Operation, SSAValue] = {}
        self._numbers: dict[SSAValue | Operation, int] = {}
        """For the buffers that no allocation here makes."""
        given = {root: frozenset([self._key(root)]) for root in flow.roots if root in self.tracked}
        self._given = flow.spread(
            {r: keys for r, keys in given.items() if not is_allocation(r)}, or_
        )
        for op in addresses:
            if storage.distances[op.source] == Distance.SHIFTED:
                raise refusal(op, "it takes the address of a memref.view")
            for use in op.results[0].uses:
                self._check(op, use.operation)

    def _key(self, root: SSAValue) -> SSAValue | Operation:
        op = root.owner
        return isinstance(op, memref.GetGlobalOp) and self._flow.symbol(op, op.name_) or root

    def _check(self, address: Operation, user: Operation) -> None:
        sides = [value.owner for value in user.operands]
        is_test = isinstance(user, arith.CmpiOp) and user.predicate.value.data in _EQUALITIES
        buffers = [side.source for side in sides if isinstance(side, Address)]
        if not is_test or len(buffers) != 2:
            raise refusal(address, f"{user.name} does more than compare it with another address")
        first, second = (self._given.get(buffer, frozenset()) for buffer in buffers)
        unknown = [key for key in first | second if isinstance(key, SSAValue)]
        # A result of an unknown call may be any buffer, and an argument any that is not made here.
        may_be_one = unknown and first and second and len(first | second) > 1
        if not all(isinstance(key, BlockArgument) for key in unknown) or (
            may_be_one and not self._counts_only_for_own(user, buffers)
        ):
            raise refusal(address, "only addresses can tell whether buffers from outside are one")

    def _counts_only_for_own(self, test: Operation, buffers: Sequence[SSAValue]) -> bool:
        """Whether every use of the answer is masked by a flag that rules out outside buffers."""
        guards = self._guards[test]

        def factors(flag: SSAValue) -> Sequence[SSAValue]:
            return flag.owner.operands if isinstance(flag.owner, arith.AndIOp) else ()

        def unmasked_users(op: Operation) -> Iterator[Operation]:
            for use in op.results[0].uses if op is test or has(op, BooleanLogic) else ():
                user, is_and = use.operation, isinstance(use.operation, arith.AndIOp)
                masks = reached([user.operands[1 - use.index]] if is_and else [], factors)
                if not any(guards.implies_own(m, buffer) for m in masks for buffer in buffers):
                    yield user

        return all(op is test or has(op, BooleanLogic) for op in reached([test], unmasked_users))

    @cached_property
    def _guards(self) -> dict[Operation, Guards]:
        program = self._flow.program
        made = ((body, Guards(body, program.aliases(body))) for body in program.bodies())
        return {op: guards for body, guards in made for op in body.ops}

    def of_root(self, root: SSAValue) -> Index:
        if root not in self.tracked:
            return 0
        if not is_allocation(root):
            return self._numbers.setdefault(self._key(root), -1 - len(self._numbers))
        emit, counter = self._emit, self._counter(defining_op(root))
        number = emit.index(emit.add(emit.load(counter, ()), 1))
        emit.store(number, counter, ())
        return number

    def enter(self, function: Operation, given: Sequence[Index]) -> None:
        if any(number != 0 for number in given):
            self._emit.store(self._highest(given), self._counter(function), ())

    def after_call(
        self, call: Operation, given: Sequence[Index], returned: Sequence[Index]
    ) -> Sequence[Index]:
        if all(number == 0 for number in returned):
            return returned
        emit, counter, known = self._emit, self._counter(call), self._highest(given)
        shift = emit.sub(count := emit.load(counter, ()), known)
        numbers = [
            emit.select(emit.compare("sgt", number, known), emit.add(number, shift), number)
            for number in returned
        ]
        emit.store(self._highest([count, *numbers]), counter, ())
        return numbers

    def _highest(self, numbers: Sequence[Index]) -> SSAValue:
        return self._emit.index(reduce(partial(self._emit.binary, arith.MaxSIOp), numbers, 0))

    def _counter(self, op: Operation) -> SSAValue:
        """It is on the heap, since xDSL's interpreter has no stack."""
        emit, function = self._emit, op
        while not isinstance(function, func.FuncOp):
            if (function := function.parent_op()) is None:
                raise refusal(op, "its buffer's address is taken outside a func.func")
            if not isinstance(function, func.FuncOp) and _may_run_concurrently(function):
                why = f"its address is compared, and the runs of {op_name(function)}"
                raise refusal(op, f"{why} would share one counter of allocations")
        if function not in self._counters:
            point, emit.point = emit.point, InsertPoint.at_start(function.body.blocks[0])
            counter = emit.value(memref.AllocOp([], [], MemRefType(IndexType(), [])))
            counter.name_hint = "allocations"
            emit.store(emit.index(0), counter, ())
            emit.point, self._counters[function] = point, counter
        return self._counters[function]

    def free_counters(self) -> None:
        for function, counter in self._counters.items():
            for last in returns_of(function):
                self._emit.before(last)
                self._emit.insert(memref.DeallocOp.get(counter))
