"""
Functions without a body, and the pointers that they may be given.

What a call returns and writes is drawn from a digest of its name and of what it reads. The digest
leaves out layouts and addresses, and whether an array is a tensor or a buffer.
"""

from collections.abc import Sequence
from functools import partial
from hashlib import blake2b
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, ShapedType, StringAttr

from xdsl_bufopt.check.buffers import Buffer, Storage
from xdsl_bufopt.check.calls import Call
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.values import (
    BUFFER_TYPES,
    SHAPED_TYPES,
    UNDEFINED,
    Dense,
    Element,
    element_of,
    integers,
    known,
)
from xdsl_bufopt.check.work import Token
from xdsl_bufopt.interfaces.functions import RETURNED
from xdsl_bufopt.interfaces.work import KEEPS, WAITS

_DYNAMIC_GEP_INDEX = -(2**31)


@runs("memref.extract_aligned_pointer_as_index")
def _pointer(machine: Machine, op: Any, args: Values) -> Values:
    buffer = known(args[0])
    address = buffer.allocation.address + buffer.base
    # The latest comes last.
    machine.exposed.pop(address, None)
    machine.exposed[address] = buffer
    return (address,)


@runs("llvm.inttoptr", "llvm.ptrtoint")
def _same_address(machine: Machine, op: Any, args: Values) -> Values:
    return args


@runs("llvm.getelementptr")
def _element_pointer(machine: Machine, op: Any, args: Values) -> Values:
    index, *inner = integers(op, "rawConstantIndices")
    if inner:
        raise CannotRun("it has more than one index")
    size = element_of(op.get_attr_or_prop("elem_type")).stored.itemsize
    return (known(args[0]) + size * (known(args[1]) if index == _DYNAMIC_GEP_INDEX else index),)


def _behind(machine: Machine, value: Any) -> tuple[Buffer, int] | None:
    """The buffer that an address points into, and the distance from its first element."""
    if type(value) is int:
        for start, buffer in reversed(machine.exposed.items()):
            end = buffer.byte_range()[1] - buffer.base if buffer.bytes else 1
            if 0 <= value - start < end:
                return buffer, value - start - buffer.first_byte + buffer.base
    return None


def call_declaration(machine: Machine, function: Any, args: Values) -> Values:
    name = f"@{function.sym_name.data}"
    marks = [each.data for each in function.arg_attrs or ()] or [{}] * len(args)
    if WAITS in function.attributes:
        machine.schedule.wait(KEEPS)
    kept = [n for n, each in enumerate(marks) if KEEPS in each]
    pointers = [_behind(machine, arg) for arg in args]
    arguments = [
        _Argument(n, pointer[0] if pointer else arg, marks[n], pointer and pointer[1])
        for n, (arg, pointer) in enumerate(zip(args, pointers))
    ]
    types = function.function_type.outputs.data
    use = partial(_use, machine, (len(args), len(types)))
    call = use(name, arguments, [each for each in arguments if each.position not in kept])
    if kept:
        later = [arguments[n] for n in kept]
        machine.schedule.start(
            lambda: use(f"the work of {name}", later, later), labels=[(KEEPS, None)]
        )
    for each, mark in zip(arguments, marks):
        if RETURNED in mark and list(types) == [function.function_type.inputs.data[each.position]]:
            if isinstance(value := args[each.position], Dense) and "write" in each.access:
                # What its buffer would now hold.
                label = f"argument {each.position}"
                if each.position in kept:
                    seen = [(n, part) for n in kept for part in arguments[n].seen(machine)]
                    call = Call(f"the work of {name}", call.signature, seen, set())
                return (_made_up(call, label, value.shape, element_of(types[0]), 100),)
            return (value,)
    shapes = [arg.shape for arg in args if isinstance(arg, Buffer | Dense)]
    return tuple(_result(machine, call, n, type, shapes) for n, type in enumerate(types))


class _Argument:
    def __init__(self, position: int, value: Any, marks: Any, distance: int | None) -> None:
        self.position, self.value, self.distance = position, value, distance
        access = marks.get("bufferization.access")
        self.is_stated = isinstance(access, StringAttr)
        default = "read-write" if distance is None else "read"
        self.access: str = access.data if self.is_stated else default

    def seen(self, machine: Machine) -> list[Dense]:
        """What the function can learn from it."""
        value = self.value
        if isinstance(value, Token):
            return []
        if not isinstance(value, Buffer | Dense):
            if value is not UNDEFINED and not isinstance(value, int | float | complex):
                raise CannotRun(f"cannot give argument {self.position} to an external function")
            return [
                Dense(np.array(0 if value is UNDEFINED else value), np.array(value is UNDEFINED))
            ]
        if isinstance(value, Buffer) and value.element.is_buffer:
            raise CannotRun("cannot give a buffer of buffers to an external function")
        place = [] if self.distance is None else [Dense.of(np.array(self.distance))]
        if "read" not in self.access:
            return [Dense.of(np.array(value.shape, np.int64)), *place]
        return [machine.read(value) if isinstance(value, Buffer) else value, *place]


def _use(
    machine: Machine,
    signature: tuple[int, int],
    name: str,
    read: Sequence[_Argument],
    written: Sequence[_Argument],
) -> Call:
    buffers = [each for each in written if isinstance(each.value, Buffer)]
    # Nothing says that it writes a constant, so the original is taken to be right.
    spared = {e.position for e in buffers if e.value.allocation.constant and not e.is_stated}
    seen = [(each.position, part) for each in read for part in each.seen(machine)]
    call = machine.calls.record(Call(name, signature, seen, spared))
    for each in buffers:
        if "write" in each.access and each.position not in call.spared:
            buffer = each.value.in_scalars()
            machine.check(buffer, Access.WRITE)
            label = f"argument {each.position}"
            machine.write(buffer, _made_up(call, label, buffer.shape, buffer.element, 100))
    return call


def _made_up(call: Call, label: str, shape: Sequence[int], element: Element, bound: int) -> Dense:
    seed = blake2b(call.digest + label.encode(), digest_size=8).digest()
    numbers = np.random.default_rng(int.from_bytes(seed, "little")).integers(
        bound, size=prod(shape)
    )
    cells = (numbers + 1) / 8 if element.dtype.kind in "fc" else numbers
    return Dense.of(element.fit(cells).reshape(shape))


def _result(
    machine: Machine, call: Call, number: int, type: Any, shapes: Sequence[Sequence[int]]
) -> Any:
    label = f"result {number}"
    if not isinstance(type, SHAPED_TYPES):
        try:
            element = element_of(type)
        except CannotRun:
            if type.name.startswith(("llvm.ptr", "gpu.async", "builtin.unregistered")):
                # A handle, which only other declarations can look into.
                return -int.from_bytes(call.digest[:6], "little") - number
            raise
        # An index is most likely a position or a size.
        return _made_up(
            call, label, (), element, 4 if isinstance(type, IndexType) else 100
        ).scalar()
    if (element := element_of(type)).is_buffer:
        raise CannotRun(f"cannot make up a result of type {type}")
    declared = type.get_shape() if isinstance(type, ShapedType) else (DYNAMIC_INDEX,)
    like = next((shape for shape in shapes if len(shape) == len(declared)), [4] * len(declared))
    shape = [other if size == DYNAMIC_INDEX else size for size, other in zip(declared, like)]
    machine.admit(shape, element)
    value = _made_up(call, label, shape, element, 100)
    return machine.holding(value, type, Storage.HEAP) if isinstance(type, BUFFER_TYPES) else value
