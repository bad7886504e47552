"""bufferization. A tensor is a value, so going to or from a buffer takes a snapshot."""

from dataclasses import dataclass, replace
from typing import Any

from xdsl.ir import Operation

from xdsl_bufopt.check.buffers import Buffer, Storage
from xdsl_bufopt.check.machine import Handler, Machine, Values, runs
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.signatures import first_destination
from xdsl_bufopt.check.values import Dense, all_known, check_same_shape, known, merged
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.structured import Structured

# These pass a tensor on, or look only at its shape.
_NOT_READING = (
    *("scf.", "cf.", "func.", "affine.", "arith.select"),
    *("tensor.cast", "tensor.dim", "tensor.rank"),
)


_ONLY_LOOKING = ("tensor.extract", "tensor.dim", "tensor.rank")


@dataclass(frozen=True, slots=True, eq=False)
class TensorInBuffer(Dense):
    """What `to_tensor` gives. Once bufferized it is `source`, so it must not outlive that."""

    source: Buffer
    at_risk: list[Buffer]
    """`source` if a pass may overwrite it, until the first op that gives it the chance."""


def run_with_tensors_in_buffers(
    handler: Handler, machine: Machine, op: Operation, args: Values
) -> Any:
    for value in args:
        if isinstance(value, TensorInBuffer):
            if not op.name.startswith(_NOT_READING):
                machine.check(value.source, Access.READ)
            if value.at_risk and op.name not in _ONLY_LOOKING:
                machine.forget(value.at_risk.pop())
    results = handler(machine, op, args)
    if buffer := machine.awaited_writes.pop(op, None):
        machine.write(buffer, results[0])
    return results


def _last_write(to_tensor: Any) -> Operation | None:
    """
    The end of a chain of writes that can have no purpose but to fill an argument. Each tensor in it
    is used only as the destination of the next op, so nothing calls for a copy, and the last is
    not used at all.
    """
    buffer, op = to_tensor.operands[0], to_tensor
    if (
        not buffer.has_one_use()
        or buffer.owner is not op.parent
        or op.parent_op().name != "func.func"
    ):
        return None
    while (use := op.results[0].first_use) is not None:
        if not op.results[0].has_one_use():
            return None
        op = use.operation
        if structured := trait_of(op, Structured):
            destinations = structured.inits(op)
        else:
            destinations = (1,) if op.name in ("tensor.insert", "tensor.insert_slice") else ()
        if use.index not in destinations or len(op.results) != 1 or op.parent is not buffer.owner:
            return None
    return None if op is to_tensor else op


@runs("bufferization.alloc_tensor")
def _alloc_tensor(machine: Machine, op: Any, args: Values) -> Values:
    if op.copy is not None:
        source = args[len(op.dynamic_sizes)]
        # The copy may outlive the buffer that its source stands for.
        return (Dense(source.data, source.undefined),)
    type = op.results[0].type
    return (machine.tensor(type, merged(type.get_shape(), args)),)


@runs("bufferization.clone")
def _clone(machine: Machine, op: Any, args: Values) -> Values:
    clone = machine.allocate(op.results[0].type, known(args[0]).shape, Storage.HEAP)
    machine.copy(args[0], clone)
    return (clone,)


@runs("bufferization.to_tensor")
def _to_tensor(machine: Machine, op: Any, args: Values) -> Values:
    cells = machine.read(args[0])
    machine.has_tensors_in_buffers = True
    is_writable = op.get_attr_or_prop("writable") is not None
    if is_writable and op.get_attr_or_prop("restrict") is not None and (last := _last_write(op)):
        machine.awaited_writes[last] = args[0]
    at_risk = [args[0]] if is_writable and machine.is_original else []
    return (TensorInBuffer(cells.data, cells.undefined, args[0], at_risk),)


@runs("bufferization.to_buffer")
def _to_buffer(machine: Machine, op: Any, args: Values) -> Values:
    buffer = machine.holding(args[0], op.results[0].type, Storage.TENSOR)
    buffer.allocation.constant = "read_only" in op.properties
    return (buffer,)


@runs("bufferization.materialize_in_destination")
def _materialize(machine: Machine, op: Any, args: Values) -> Values:
    source, destination = args
    check_same_shape(source.shape, known(destination).shape)
    if isinstance(destination, Buffer):
        machine.write(destination, source)
        return ()
    return (replace(source),)


@runs("bufferization.dealloc_tensor")
def _dealloc_tensor(machine: Machine, op: Any, args: Values) -> Values:
    """A value has nothing to free, but if it is an argument, another version may free that."""
    if machine.kept_tensors:
        machine.kept_tensors.discard(args[0])
        # Work that runs later may no longer see the tensor that was updated.
        if (start := first_destination(op.operands[0])) in machine.interpreter._ctx:
            machine.kept_tensors -= {*machine.interpreter.get_values([start])}
    return ()


@runs("bufferization.dealloc")
def _dealloc(machine: Machine, op: Any, args: Values) -> Values:
    count = len(op.memrefs)
    conditions = all_known(args[count : 2 * count])
    owned = {known(each).allocation: each for each, owns in zip(args, conditions) if owns}
    retained = [buffer.allocation for buffer in all_known(args[2 * count :])]
    for allocation, buffer in owned.items():
        if allocation not in retained:
            machine.free(buffer)
    return tuple(allocation in owned for allocation in retained)
