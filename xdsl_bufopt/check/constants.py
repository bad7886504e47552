"""The values of attributes, and made-up ones for weights that an export left out."""

import re
from math import prod
from typing import Any

import numpy as np
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import builtin

from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.values import Dense, element_of, scalar_element

_ALIGNMENT_BYTES = 4
"""A blob starts with its alignment."""


def constant(attribute: Any) -> Any:
    if isinstance(attribute, builtin.IntegerAttr):
        bits = np.array(attribute.value.data % 2**64, np.uint64)
        return scalar_element(attribute.type).fit(bits).item()
    if isinstance(attribute, builtin.FloatAttr):
        return scalar_element(attribute.type).fit(np.array(attribute.value.data)).item()
    if isinstance(attribute, builtin.DenseIntOrFPElementsAttr):
        return _from_bytes(attribute.data.data, attribute.type)
    if isinstance(attribute, builtin.DenseResourceAttr):
        return _resource(attribute.resource_handle.data, attribute.type)
    raise CannotRun(f"cannot read a constant of kind {attribute.name}")


def _from_bytes(raw: bytes, type: Any) -> Dense:
    element, shape = element_of(type), type.get_shape()
    if len(raw) != prod(shape) * element.stored.itemsize:
        raise CannotRun(f"a constant of type {type} has {len(raw)} bytes")
    return Dense.of(element.fit(element.decode(np.frombuffer(raw, element.stored))).reshape(shape))


def _resource(name: str, type: Any) -> Dense:
    resources = builtin.Builtin.get_interface(OpAsmDialectInterface)
    if blob := resources and resources.lookup(name):
        try:
            raw = bytes.fromhex(blob.removeprefix("0x"))
        except ValueError:
            raise CannotRun(f"the resource {name} is not hexadecimal") from None
        return _from_bytes(raw[_ALIGNMENT_BYTES:], type)
    # xDSL appends a number to a name that it has read before, even in another file.
    random = np.random.default_rng(list(re.sub(r"(_\d+)+$", "", name).encode()))
    element, shape = element_of(type), type.get_shape()
    if element.dtype.kind in "fc":
        return Dense.of(element.fit(reals(random, shape, element.dtype, signed=False)))
    return Dense.of(element.fit(np.asarray(random.integers(2, size=shape, dtype=np.int8))))


def reals(
    random: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any], *, signed: bool
) -> np.ndarray[Any, Any]:
    """Exact in 16-bit floats, and smaller in a large array so that a network does not overflow."""
    scale = 8 * 2 ** max(0, prod(shape[1:]).bit_length() - 2)

    def part() -> np.ndarray[Any, Any]:
        numerators = random.integers(-64 if signed else 1, 64, size=shape, dtype=np.int8)
        return np.asarray(numerators, np.float32) / scale

    return np.asarray(part() + 1j * part() if dtype.kind == "c" else part(), dtype)
