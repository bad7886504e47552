"""
The traits of OpenACC's constructs. The number of a queue is a ticket.

The runtime knows a mapped buffer by its address, so a structured mapping counts as work that lasts
from its entry op to its exit op. The buffers of the other data ops escape.
"""

from collections.abc import Sequence

from xdsl.dialects import acc
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.dialects.common.work import Synchronous, one_ticket_each
from xdsl_bufopt.interfaces.control_flow import ParallelLoop
from xdsl_bufopt.interfaces.work import StartsOpaqueWork, StartsWork, Ticket, WaitsForWork

QUEUE, MAPPING = "acc.queue", "acc.mapping"
_EVERY_QUEUE = Ticket(QUEUE)
_SOME_QUEUE = Ticket(QUEUE, ())
"""The default queue, or one that depends on the device. Only a wait for every queue covers it."""

_Construct = acc.ParallelOp | acc.SerialOp | acc.KernelsOp | acc.KernelEnvironmentOp | acc.DataOp
_Entry = acc.CopyinOp | acc.CreateOp | acc.PresentOp | acc.NoCreateOp
_Exit = acc.CopyoutOp | acc.DeleteOp
_Update = acc.UpdateOp | acc.UpdateHostOp


def _entries(attribute: Attribute | None) -> Sequence[Attribute]:
    return attribute.data if isinstance(attribute, ArrayAttr) else ()


def _is_true(attribute: Attribute | None) -> bool:
    return isinstance(attribute, IntegerAttr) and attribute.value.data != 0


def _queue(op: Operation) -> Sequence[Ticket] | None:
    """The ticket of the op's `async` clauses, if it has any."""
    numbers: Sequence[SSAValue]
    if isinstance(op, acc.WaitOp | acc.ExitDataOp):
        numbers = () if op.async_operand is None else (op.async_operand,)
        on_default = op.async_attr is not None
    else:
        assert isinstance(op, _Construct | _Entry | _Exit | _Update)
        numbers, on_default = op.async_operands, op.async_only is not None
    if on_default or len(numbers) > 1:
        return (_SOME_QUEUE,)
    return one_ticket_each(QUEUE, numbers) or None


def _earlier_work(op: Operation) -> Sequence[Ticket]:
    """What surely ends before the op's own work, on every kind of device."""
    if isinstance(op, _Exit):
        entry = op.acc_var.owner
        is_pair = isinstance(entry, _Entry) and _queue(entry) in (None, _queue(op))
        return (Ticket(MAPPING, (op.acc_var,)),) if is_pair and _is_structured(op) else ()
    if getattr(op, "if_cond", None) is not None:
        return ()
    if isinstance(op, acc.WaitOp):
        on_this_device = op.wait_devnum is None
        return one_ticket_each(QUEUE, op.wait_operands) or (_EVERY_QUEUE,) if on_this_device else ()
    assert isinstance(op, _Construct)
    may_stay_on_host = getattr(op, "self_cond", None) is not None or "selfAttr" in op.properties
    devices = {*_entries(op.wait_only), *_entries(op.wait_operands_device_type)}
    if (
        may_stay_on_host
        or devices - {acc.DeviceTypeAttr(acc.DeviceType.NONE)}
        or any(map(_is_true, _entries(op.has_wait_devnum)))
    ):
        return ()
    return (_EVERY_QUEUE,) if _entries(op.wait_only) else one_ticket_each(QUEUE, op.wait_operands)


def _is_structured(op: _Entry | _Exit) -> bool:
    return op.structured is None or _is_true(op.structured)


class Enqueues(StartsWork):
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        return _queue(op)

    def follows(self, op: Operation) -> Sequence[Ticket]:
        return _earlier_work(op)


class WritesHost(StartsOpaqueWork):
    def tickets(self, op: Operation) -> Sequence[Ticket] | None:
        return _queue(op)


class Blocks(WaitsForWork):
    def awaited(self, op: Operation) -> Sequence[Ticket]:
        return _earlier_work(op) if _queue(op) is None else ()


class Maps(StartsWork):
    def tickets(self, op: Operation) -> Sequence[Ticket]:
        assert isinstance(op, _Entry)
        # With `var_ptr_ptr`, the address is also written into another variable.
        is_scoped = _is_structured(op) and op.var_ptr_ptr is None
        return one_ticket_each(MAPPING, op.results) if is_scoped else ()


class SelectsDevice(WaitsForWork):
    """Each device has queues of its own, and a wait is for those of the current one."""

    def stranded(self, op: Operation) -> Sequence[str]:
        assert isinstance(op, acc.SetOp)
        return () if op.device_num is None and op.device_type is None else (QUEUE,)


_QUEUED = [Enqueues(), Blocks()]

TRAITS: TraitTable = {
    (acc.ParallelOp, acc.KernelsOp): [*_QUEUED, ParallelLoop()],
    (acc.SerialOp, acc.KernelEnvironmentOp, acc.DataOp, acc.WaitOp): _QUEUED,
    acc.SetOp: [SelectsDevice()],
    acc.LoopOp: [Synchronous(), ParallelLoop()],
    (acc.DeclareOp, acc.HostDataOp, acc.AtomicCaptureOp): [Synchronous()],
    (acc.AtomicReadOp, acc.AtomicWriteOp, acc.AtomicUpdateOp): [Synchronous()],
    (acc.CopyinOp, acc.CreateOp, acc.PresentOp, acc.NoCreateOp): [Maps()],
    (acc.CopyoutOp, acc.DeleteOp): _QUEUED,
    (acc.UpdateOp, acc.UpdateHostOp, acc.ExitDataOp): [WritesHost()],
}
