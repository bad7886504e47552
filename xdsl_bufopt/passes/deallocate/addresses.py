"""
Keeps a pass from asking for the address of a value that may be no buffer, or a shifted view.

    %m = scf.if %c { scf.yield %new } else { scf.yield %poison }
    %m = arith.select %c, %view_at_byte_16, %other

The address of the allocation then travels beside the value. It is -1 where there is none.
"""

from collections.abc import Callable, Container, Iterable

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.buffers.aliases import Aliases, Origin
from xdsl_bufopt.analysis.buffers.unreadable import Undefined
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.control.webs import Slot, Web, Webs
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import YieldsAddress, is_buffer, selection_of
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.views import base_of, bridges_tensor_and_buffer
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.web_edits import appended, insert_operands
from xdsl_bufopt.support.graphs import reached

NO_ADDRESS = -1


def carry_addresses(program: Program, added: Iterable[Operation], ops: BufferOps) -> None:
    """`added` are the ops that deallocation has made. The program's own are left as they are."""
    if not (asking := {op for op in added if has(op, YieldsAddress)}):
        return
    undefined = Undefined(program, also_of_tensors=False)
    _carry(program, asking, ops, lambda _: undefined, only_heap=True)


def unshift_addresses(program: Program, added: Iterable[Operation], ops: BufferOps) -> None:
    """Has the `added` ops see through the views of their function that change the address."""
    if asking := {op for op in added if has(op, YieldsAddress)}:
        _carry(program, asking, ops, lambda graph: graph.downstream(graph.shifted), only_heap=False)


def is_view_of_buffer(view: SSAValue) -> bool:
    return not bridges_tensor_and_buffer(defining_op(view))


def _carry(
    program: Program,
    asking: Container[Operation],
    ops: BufferOps,
    doubtful_in: Callable[[Aliases], Container[SSAValue]],
    *,
    only_heap: bool,
) -> None:
    """With `only_heap`, a doubtful value that no allocation leads to has no address."""
    plans: list[_Addresses] = []
    for body in program.bodies():
        if here := [op for op in body.ops if op in asking]:
            doubtful = doubtful_in(aliases := program.aliases(body))
            if unsafe := [op for op in here if op.operands[0] in doubtful]:
                plans.append(_Addresses(body, aliases, unsafe, doubtful, ops, only_heap))
    if plans:
        with program.editing():
            for plan in plans:
                plan.rewrite()


class _Addresses:
    def __init__(
        self,
        body: Body,
        aliases: Aliases,
        asking: list[Operation],
        doubtful: Container[SSAValue],
        ops: BufferOps,
        only_heap: bool,
    ) -> None:
        webs, known = Webs(body, is_buffer), dict[SSAValue, SSAValue]()
        self._asking, self._ops = asking, ops
        self._bases: dict[SSAValue, SSAValue] = {}
        self._absent: set[SSAValue] = set()
        self._webs: dict[Web, None] = {}
        self._selected: list[SSAValue] = []
        self._carried: dict[SSAValue, SSAValue] = {}

        def sources(value: SSAValue) -> list[SSAValue]:
            if value not in doubtful:
                return []
            if only_heap and not aliases.origin(value, Origin.HEAP):
                self._absent.add(value)
            elif (base := base_of(value, is_view_of_buffer, known)) is not value:
                self._bases[value] = base
                return [base]
            elif selection := selection_of(value):
                self._selected.append(value)
                return selection[1:]
            elif (web := webs.of_value.get(value)) and web.is_complete and web not in self._webs:
                self._webs[web] = None
                return [slot.value for slot in web.slots]
            return []

        reached((op.operands[0] for op in asking), sources)
        self._selected.sort(key=lambda value: body.position[defining_op(value)])
        self._slots = [(slot, _last_beside(slot)) for web in self._webs for slot in web.slots]

    def rewrite(self) -> None:
        for receiver in (receiver for web in self._webs for receiver in web.receivers):
            self._carried[receiver] = appended(receiver.owner, IndexType())
            self._carried[receiver].name_hint = "address"
        for value in self._selected:
            condition, *candidates = selection_of(value)
            first, second = (self._address(each, defining_op(value)) for each in candidates)
            self._carried[value] = self._ops.insert(arith.SelectOp(condition, first, second)).result
        passed: dict[Operation, dict[int, list[SSAValue]]] = {}
        for slot, last in self._slots:
            address = self._address(slot.value, slot.op)
            passed.setdefault(slot.op, {}).setdefault(last, []).append(address)
        for op, addresses in passed.items():
            insert_operands(op, addresses)
        for op in self._asking:
            op.results[0].replace_all_uses_with(self._address(op.operands[0], op))

    def _address(self, value: SSAValue, user: Operation) -> SSAValue:
        ops, value = self._ops, self._bases.get(value, value)
        ops.point = InsertPoint.before(user)
        if value in self._carried:
            return self._carried[value]
        if value in self._absent:
            return ops.index(NO_ADDRESS)
        return ops.insert(memref.ExtractAlignedPointerAsIndexOp.get(value)).results[0]


def _last_beside(slot: Slot) -> int:
    """The position of the last operand that goes the same way."""
    ranges = (edge.operands for edge in edges_from(slot.op))
    return next(operands[-1] for operands in ranges if operands and slot.position in operands)
