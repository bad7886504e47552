"""
Makes up arguments. The same seed, trial and attempt give the same ones.

Nothing says which inputs a function accepts, so integers are small, and each further attempt at a
trial takes another style, in the hope that the original is defined on one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle
from math import prod
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    MemRefType,
    TensorType,
    VectorType,
    i1,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, SSAValue

from xdsl_bufopt.check.constants import reals
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.run import dtype_of
from xdsl_bufopt.check.signatures import Parameter, inputs_of
from xdsl_bufopt.check.values import BUFFER_TYPES, SHAPED_TYPES

MOST_COMBINED_FLAGS = 4
_RANKED = (MemRefType, TensorType, VectorType)


class _Style(NamedTuple):
    """Inclusive ranges."""

    indices: tuple[int, int]
    integers: tuple[int, int]
    elements: tuple[int, int]
    extents: tuple[int, int]
    equal_extents: bool = True


_STYLES = (
    _Style(indices=(2, 3), integers=(2, 9), elements=(1, 99), extents=(4, 6)),
    _Style(indices=(0, 4), integers=(-4, 6), elements=(-50, 50), extents=(3, 5)),
    _Style(indices=(0, 0), integers=(0, 0), elements=(0, 3), extents=(1, 3)),
    _Style(indices=(3, 8), integers=(1, 20), elements=(1, 99), extents=(6, 9)),
    _Style(indices=(1, 1), integers=(1, 1), elements=(0, 2), extents=(2, 4)),
    _Style(indices=(0, 3), integers=(0, 3), elements=(-9, 9), extents=(1, 6), equal_extents=False),
    _Style(indices=(1, 2), integers=(1, 3), elements=(1, 3), extents=(8, 8)),
    _Style(indices=(0, 2), integers=(0, 2), elements=(0, 1), extents=(0, 2)),
)
ATTEMPTS = 2 * len(_STYLES)


@dataclass(frozen=True)
class Input:
    parameters: Sequence[Parameter]
    values: Sequence[Any]

    def describe(self) -> tuple[str, ...]:
        return tuple(f"{p.name} = {show(value)}" for p, value in zip(self.parameters, self.values))

    def identity(self) -> tuple[object, ...]:
        return tuple((np.shape(value), np.asarray(value).tobytes()) for value in self.values)


class InputMaker:
    def __init__(
        self, function: FuncOp, seed: int, extents: Sequence[int], memory_bytes: int
    ) -> None:
        self._parameters = inputs_of(function)
        self._arguments = function.body.blocks[0].args
        self._seed, self._extents, self._memory_bytes = seed, extents, memory_bytes
        self.tries_bounds = not extents and any(p.max_shape for p in self._parameters)
        self.flags = [parameter for parameter in self._parameters if parameter.type == i1]
        self.combinations = 2 ** min(len(self.flags), MOST_COMBINED_FLAGS)
        ranked = [p.type for p in self._parameters if isinstance(p.type, _RANKED)]
        self._static_extents = sorted({n for t in ranked for n in t.get_shape()} - {DYNAMIC_INDEX})

    def is_at_bounds(self, trial: int, attempt: int) -> bool:
        """Each combination of flags starts at the bounds, where a place that is too small shows."""
        return self.tries_bounds and trial < self.combinations and attempt < 2

    def make(self, trial: int, attempt: int) -> Input:
        random = np.random.default_rng([self._seed, trial, attempt])
        style = _STYLES[(trial // self.combinations + attempt) % len(_STYLES)]
        flags = self._flag_values(trial, attempt)
        extents = self._dynamic_extents(random, style, attempt)
        rank = 1 + (trial + attempt) % 3
        at_bounds = self.is_at_bounds(trial, attempt)
        if at_bounds and attempt:
            # An extent without a bound may have to equal one that has.
            extents = cycle([n for p in self._parameters for n in _bounds(p).values()][:1] or [1])
        shapes = [
            self._bounded(parameter, _shape(parameter.type, extents, rank), at_bounds)
            for parameter in self._parameters
        ]
        require_room([p.type for p in self._parameters], shapes, self._memory_bytes)
        values: list[Any] = []
        for parameter, shape in zip(self._parameters, shapes):
            if parameter.type == i1:
                values.append(next(flags))
            elif isinstance(parameter.type, SHAPED_TYPES):
                values.append(_cells(random, parameter.type, shape, style.elements))
            else:
                bounds = _scalar_range(self._arguments[parameter.position], style)
                values.append(_cells(random, parameter.type, shape, bounds).item())
        return Input(self._parameters, values)

    def _bounded(
        self, parameter: Parameter, shape: tuple[int, ...], at_bounds: bool
    ) -> tuple[int, ...]:
        extents = list(shape)
        for dim, most in _bounds(parameter).items():
            if self._extents and extents[dim] > most:
                raise CannotRun(f"the extents given pass the bufopt.max_shape of {parameter.name}")
            extents[dim] = most if at_bounds else min(extents[dim], most)
        return tuple(extents)

    def _flag_values(self, trial: int, attempt: int) -> Iterator[bool]:
        """The first flags count through every combination; the rest flip at each odd trial."""
        combined = min(len(self.flags), MOST_COMBINED_FLAGS)
        yield from (not trial >> bit & 1 for bit in range(combined))
        random = np.random.default_rng([self._seed, trial // 2, attempt, 1])
        yield from (bool(bit != trial % 2) for bit in random.integers(2, size=len(self.flags)))

    def _dynamic_extents(
        self, random: np.random.Generator, style: _Style, attempt: int
    ) -> Iterator[int]:
        if self._extents:
            return cycle(self._extents)
        # A dynamic extent must often equal a static one of another argument.
        late = attempt >= len(_STYLES) and self._static_extents
        choices = self._static_extents if late else range(style.extents[0], style.extents[1] + 1)
        if style.equal_extents and not (late and attempt % 2):
            return cycle([int(random.choice(choices))])
        return (int(random.choice(choices)) for _ in count())


def _bounds(parameter: Parameter) -> dict[int, int]:
    """For each dynamic dimension that has one."""
    if not parameter.max_shape:
        return {}
    kind = parameter.type
    if not isinstance(kind, _RANKED) or kind.get_num_dims() != len(parameter.max_shape):
        raise CannotRun(f"the bufopt.max_shape of {parameter.name} does not have its rank")
    pairs = enumerate(zip(kind.get_shape(), parameter.max_shape))
    return {dim: most for dim, (size, most) in pairs if size == DYNAMIC_INDEX and most >= 0}


def unwritten(kind: Attribute, shape: Sequence[int], memory_bytes: int) -> np.ma.MaskedArray:
    require_room([kind], [shape], memory_bytes)
    return np.ma.MaskedArray(np.zeros(shape, _dtype(kind)), mask=True)


def require_room(kinds: Sequence[Attribute], shapes: Sequence[Sequence[int]], limit: int) -> None:
    size = sum(prod(shape) * _dtype(kind).itemsize for kind, shape in zip(kinds, shapes))
    if size > limit:
        raise CannotRun(f"the arguments need {size:,} bytes, over the memory limit of {limit:,}")


def show(value: Any) -> str:
    if value is np.ma.masked:
        return "undefined"
    if not isinstance(value, np.ndarray):
        return str(value).lower()
    cells = [show(cell) for cell in np.ma.asarray(value).ravel()[:12]]
    cells += ["..."] * (value.size > len(cells))
    shape = f" ({'x'.join(map(str, value.shape))})" if value.ndim > 1 or value.size > 12 else ""
    return f"[{', '.join(cells)}]{shape}"


def _element(kind: Attribute) -> Attribute:
    while isinstance(kind, SHAPED_TYPES):
        kind = kind.element_type
        if isinstance(kind, BUFFER_TYPES):
            raise CannotRun(f"cannot make up an argument that holds buffers of type {kind}")
    return kind


def _dtype(kind: Attribute) -> np.dtype[Any]:
    dtype = dtype_of(_element(kind))
    if dtype.kind not in "biufc":
        raise CannotRun(f"cannot make up an argument of type {kind}")
    return dtype


def _shape(kind: Attribute, extents: Iterator[int], unknown_rank: int) -> tuple[int, ...]:
    if not isinstance(kind, SHAPED_TYPES):
        return ()
    declared = kind.get_shape() if isinstance(kind, _RANKED) else [DYNAMIC_INDEX] * unknown_rank
    own = tuple(next(extents) if extent == DYNAMIC_INDEX else extent for extent in declared)
    return own + _shape(kind.element_type, extents, unknown_rank)


def _scalar_range(argument: SSAValue, style: _Style) -> tuple[int, int]:
    loops = [use.operation for use in argument.uses if isinstance(use.operation, scf.ForOp)]
    if any(loop.step is argument for loop in loops):
        return 1, max(1, min(2, style.indices[0]))
    if any(loop.lb is argument for loop in loops):
        return 0, min(1, style.indices[1] // 4)
    return style.indices if isinstance(argument.type, IndexType) else style.integers


def _cells(
    random: np.random.Generator, kind: Attribute, shape: tuple[int, ...], bounds: tuple[int, int]
) -> np.ndarray[Any, Any]:
    dtype, element = _dtype(kind), _element(kind)
    if element == i1:
        return np.asarray(random.integers(2, size=shape, dtype=np.int8), dtype)
    # An element of an index tensor is most likely a position.
    if isinstance(kind, SHAPED_TYPES) and isinstance(element, IndexType):
        bounds = 0, min(bounds[1], 3)
    if dtype.kind in "fc":
        return reals(random, shape, dtype, signed=bounds[0] <= 0)
    cells = random.integers(*bounds, size=shape, endpoint=True, dtype=np.int8)
    width = getattr(element, "bitwidth", 64)
    return np.asarray(cells % 2 ** (width - 1) if width < 8 else cells).astype(dtype)
