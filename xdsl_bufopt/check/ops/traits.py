"""Users' ops whose traits say all that they do."""

from typing import Any

from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.traits import OpTrait

from xdsl_bufopt.check.buffers import Buffer, Storage
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Handler, Machine, Values
from xdsl_bufopt.check.ops.structured import run_structured
from xdsl_bufopt.check.values import all_known, merged
from xdsl_bufopt.interfaces.allocation import Allocation, Deallocation
from xdsl_bufopt.interfaces.buffers import BufferCopy
from xdsl_bufopt.interfaces.structured import Structured


def _allocate(machine: Machine, op: Any, args: Values) -> Values:
    if len(op.results) != 1 or not isinstance(type := op.results[0].type, MemRefType):
        raise CannotRun("its result is not one ranked buffer")
    sizes = [size for size, kind in zip(args, op.operand_types) if isinstance(kind, IndexType)]
    if len(sizes) < sum(extent < 0 for extent in type.get_shape()):
        raise CannotRun("its operands do not give its sizes")
    storage = Storage.STACK if op.get_trait(Allocation).on_stack else Storage.HEAP
    return (machine.allocate(type, merged(type.get_shape(), sizes), storage),)


def _buffers(op: Any, values: Values, results: int = 0) -> Values:
    if len(op.results) != results or not all(isinstance(v, Buffer) for v in all_known(values)):
        raise CannotRun("its trait does not say what it does with these operands and results")
    return values


def _free(machine: Machine, op: Any, args: Values) -> Values:
    machine.free(*_buffers(op, args[:1]))
    return ()


def _copy(machine: Machine, op: Any, args: Values) -> Values:
    trait = op.get_trait(BufferCopy)
    if trait.destination is not None:
        machine.copy(*_buffers(op, (args[trait.source], args[trait.destination])))
        return ()
    (source,) = _buffers(op, (args[trait.source],), results=1)
    target = machine.allocate(op.results[0].type, source.shape, Storage.HEAP)
    machine.copy(source, target)
    return (target,)


BY_TRAIT: dict[type[OpTrait], Handler] = {
    Structured: run_structured,
    Allocation: _allocate,
    Deallocation: _free,
    BufferCopy: _copy,
}
