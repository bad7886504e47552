"""Tensors of known shape: making, slicing and passing them. All their elements are defined."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

from programs.control_flow import ControlFlow
from programs.writer import Value, commas, declared, typed


def tensor(shape, dynamic=False):
    """A slot. If `dynamic`, its type hides the first extent."""
    extents = ["?" if dynamic and n == 0 else extent for n, extent in enumerate(shape)]
    return Value(f"tensor<{''.join(f'{extent}x' for extent in extents)}i32>", shape=tuple(shape))


def is_dynamic(value):
    return "?" in value.type


class Window(NamedTuple):
    """Where a slice lies, and its type."""

    text: str
    slot: Value


class Tensors(ControlFlow):
    def __init__(self, rng, size, unknown):
        self.shape = rng.choice([(4,), (4,), (2, 2), (6,), (4, 2), (4, 4)])
        self.slices = {}
        """For a slice, and what was computed into it: the tensor and window that it came from."""
        super().__init__(rng, size, unknown)

    def slot(self, scope):
        shape = self.shape
        if scope and scope.values and self.chance(25):
            shape = self.rng.choice(scope.values).shape
        return tensor(shape, dynamic=self.chance(12))

    def fill(self, scope, slots, closing):
        values = []
        for slot in slots:
            unused = [v for v in scope.locals if v.type == slot.type and v.shape == slot.shape]
            unused = [v for v in unused if v.name not in self.used]
            values.append(
                self.pick(unused) if unused and self.chance(70) else self.like(scope, slot)
            )
        if closing:
            self.observe_rest(scope, values)
        return values

    def define(self, scope, slot, text, into=None):
        scope.values.append(value := replace(slot, name=self.let(text)))
        self.inherit_window(value, into)
        return value

    def inherit_window(self, value, destination):
        if destination in self.slices:
            self.slices[value] = self.slices[destination]

    def any(self, scope, rank=None):
        fitting = [value for value in scope.values if rank in (None, len(value.shape))]
        if fitting:
            return self.pick(fitting)
        return self.like(scope, tensor({None: self.shape, 1: (4,), 2: (2, 2)}[rank]))

    def like(self, scope, slot):
        """A tensor of the slot's type and shape: an old one, a slice of one, or a new one."""
        same = [value for value in scope.values if value.shape == slot.shape]
        larger = [v for v in scope.values if _holds(v.shape, slot.shape) and v.shape != slot.shape]
        if same and not self.chance(30 if larger else 7):
            value = self.pick(same)
        elif larger:
            source = self.pick(larger)
            value = self.slice_of(scope, source, self.window(scope, source.shape, slot.shape))
        else:
            value = self.create(scope, slot.shape)
        self.used.add(value.name)
        return self.cast(scope, value, slot)

    def cast(self, scope, value, slot):
        if value.type == slot.type:
            return value
        cast = self.define(scope, slot, f"tensor.cast {value} : {value.type} to {slot.type}", value)
        self.used.add(cast.name)
        return cast

    def static(self, scope, value):
        return self.cast(scope, value, tensor(value.shape))

    # Making

    def _extent(self, scope, slot):
        return self.number(scope, slot.shape[0]) if is_dynamic(slot) else ""

    def empty(self, scope, slot):
        """Only for an op that writes all of it. Many such ops share one."""
        key = slot.type, slot.shape
        if key not in scope.empties or self.chance(25):
            op = "bufferization.alloc_tensor" if self.chance(20) else "tensor.empty"
            name = self.let(f"{op}({self._extent(scope, slot)}) : {slot.type}")
            scope.empties = scope.empties | {key: replace(slot, name=name)}
        return scope.empties[key]

    def create(self, scope, shape=None):
        slot = tensor(shape or self.shape)
        kinds = {self._filled: 5, self._constant: 3, self._splat: 1, self._generated: 1}
        kinds |= {self._from_elements: 1} if prod(slot.shape) <= 6 else {}
        return self.weighted(kinds)(scope, slot)

    def _filled(self, scope, slot):
        slot = tensor(slot.shape, dynamic=self.chance(50 if scope.guarded else 15))
        return self.filled(scope, self.empty(scope, slot))

    def filled(self, scope, out):
        text = f"linalg.fill ins({self.scalar(scope)} : i32) outs({typed([out])}) -> {out.type}"
        return self.define(scope, out, text, out)

    def _constant(self, scope, slot):
        # Few different contents, so that equal constants meet.
        first = self.rng.choice([7, 100])
        numbers = [*range(first, first + prod(slot.shape))]
        for extent in reversed(slot.shape[1:]):
            numbers = [numbers[n : n + extent] for n in range(0, len(numbers), extent)]
        contents = first if self.chance(25) else numbers
        return self.define(scope, slot, f"arith.constant dense<{contents}> : {slot.type}")

    def _splat(self, scope, slot):
        return self.define(scope, slot, f"tensor.splat {self.scalar(scope)} : {slot.type}")

    def _from_elements(self, scope, slot):
        elements = commas(self.scalar(scope) for _ in range(prod(slot.shape)))
        return self.define(scope, slot, f"tensor.from_elements {elements} : {slot.type}")

    def _generated(self, scope, slot):
        return self.by_index(scope, slot, "tensor.generate", f" : {slot.type}")

    def by_index(self, scope, slot, head, tail):
        """An op whose region gives an element for its indices."""
        value, indices = self.names([slot])[0], self.names([Value("index")] * len(slot.shape))
        with self.region(f"{value} = {head}", tail):
            self.emit(f"{self.fresh('^bb')}({declared(indices)}):")
            element = self.scalar(scope)
            if scope.values and self.chance(50):
                inner = replace(scope, counters=[index.name for index in indices])
                element = self.element(inner, self.any(scope))
            self.emit(f"tensor.yield {element} : i32")
        scope.values.append(value)
        return value

    # Slices

    def window(self, scope, outer, shape=None):
        """A slice of `outer`. If `shape` has a lower rank, the slice drops a dimension."""
        if shape is None:
            shape = [self.rng.choice([min(2, n), (n + 1) // 2, n, max(n - 1, 1)]) for n in outer]
            shape = shape[1:] if len(shape) > 1 and self.chance(30) else shape
        sizes = [*shape]
        if len(shape) < len(outer):
            column = shape[0] <= outer[0] and (shape[0] > outer[1] or self.chance(50))
            sizes.insert(column, 1)
        offsets, strides = [], []
        for extent, size in zip(outer, sizes):
            strides.append(2 if 1 < size and 2 * size - 1 <= extent and self.chance(25) else 1)
            starts = extent - (size - 1) * strides[-1]
            dynamic = self.chance(60) if scope.guarded else starts > 1 and self.chance(30)
            offsets.append(self.index(scope, starts) if dynamic else self.rng.randrange(starts))
        dynamic = len(shape) == len(outer) and self.chance(12)
        if dynamic:
            sizes[0] = self.number(scope, sizes[0])
        text = f"[{commas(offsets)}] [{commas(sizes)}] [{commas(strides)}]"
        return Window(text, tensor(shape, dynamic))

    def slice_of(self, scope, source, window):
        text = f"tensor.extract_slice {source}{window.text} : {source.type} to {window.slot.type}"
        value = self.define(scope, window.slot, text)
        self.slices[value] = source, window
        return value

    def put(self, scope, value, target, window):
        self.used |= {value.name, target.name}
        value = self.cast(scope, value, window.slot)
        types = f"{value.type} into {target.type}"
        text = f"tensor.insert_slice {value} into {target}{window.text} : {types}"
        return self.define(scope, target, text, target)

    # Reading

    def position(self, scope, value):
        return commas(self.index(scope, extent) for extent in value.shape)

    def element(self, scope, value):
        return self.let(f"tensor.extract {value}[{self.position(scope, value)}] : {value.type}")

    def observe(self, scope, value):
        self.used.add(value.name)
        if self.chance(25):
            return self.mix(scope, self.element(scope, value))
        # Weighted by position, so that elements that change places show.
        count = prod(value.shape)
        vector, flat = f"vector<{'x'.join(map(str, value.shape))}xi32>", f"vector<{count}xi32>"
        read = self.read_vector(value, commas([self.constant(0)] * len(value.shape)), vector)
        if vector != flat:
            read = self.let(f"vector.shape_cast {read} : {vector} to {flat}")
        weights = self.constant(f"dense<{[*range(1, 2 * count, 2)]}>", flat)
        weighted = self.let(f"arith.muli {read}, {weights} : {flat}")
        self.mix(scope, self.let(f"vector.reduction <add>, {weighted} : {flat} into i32"))

    def read_vector(self, value, position, vector):
        padding = self.constant(-1, "i32")
        return self.let(
            f"vector.transfer_read {value}[{position}], {padding} : {value.type}, {vector}"
        )


def _holds(outer, shape):
    if len(shape) == len(outer):
        return all(size <= extent for size, extent in zip(shape, outer))
    return len(shape) < len(outer) and shape[0] <= max(outer)
