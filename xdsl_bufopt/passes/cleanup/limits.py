"""What the clean-up may touch, and into which regions it may bring a value from outside."""

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation, OpResult
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt.analysis.control.body import Body, isolated_ops
from xdsl_bufopt.analysis.control.safety import changed_buffers
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.bufferization import Wrapper
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.interfaces.globals import AccessesGlobal
from xdsl_bufopt.interfaces.lookup import has

_CORE = frozenset(
    "affine arith bufferization builtin cf func index linalg math memref scf tensor vector".split()
)
_WRITTEN_BODIES = ("linalg.generic", "linalg.map", "linalg.reduce")


def is_core(op: Operation) -> bool:
    """Any other op may mean more than its traits say, as one does that marks a kernel."""
    return op.dialect_name() in _CORE and not isinstance(op, UnregisteredOp)


def is_transparent(op: Operation) -> bool:
    """Whether the op's regions surely may use any value from around it."""
    return is_core(op) and not has(op, IsolatedFromAbove)


class Limits:
    def __init__(self, module: Operation) -> None:
        self.module = module
        self.sealed: set[Operation] = set()
        """Unregistered ops and all in them, masked ops, and the bodies that a name implies."""
        self.tensors_are_values = True
        """If not, it may matter which of two equal tensors an op gets, since it sees the buffer."""
        for op in nested_ops(module):
            if isinstance(op, UnregisteredOp):
                self.sealed.add(op)
            elif op is not module and (parent := op.parent_op()) is not None:
                if parent in self.sealed or _owns_its_body(parent):
                    self.sealed.add(op)
            if self.tensors_are_values and _exposes_buffer(op):
                self.tensors_are_values = False

    def roots(self) -> list[Operation]:
        return [root for root in isolated_ops(self.module) if root not in self.sealed]

    def ops(self, body: Body) -> list[Operation]:
        return [op for op in body.ops if op not in self.sealed]

    def is_ordered(self, body: Body) -> bool:
        """False for a graph, in which an op may use a later one, or itself."""
        position = body.position
        return not any(
            isinstance(value, OpResult) and position.get(value.op, -1) >= position[op]
            for op in self.ops(body)
            for value in op.operands
        )


def _owns_its_body(op: Operation) -> bool:
    return has(op, Wrapper) or op.dialect_name() == "linalg" and op.name not in _WRITTEN_BODIES


def _exposes_buffer(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    if not any(map(is_tensor, types)):
        return False
    if has(op, AccessesGlobal) or any(is_tensor(v.type) for v in changed_buffers(op) or ()):
        return True
    # A terminator or a loop only passes both kinds on.
    return any(map(is_buffer, types)) and bool(op.results) and not op.regions
