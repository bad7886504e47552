"""Transposes, broadcasts and fills, seen through views by readers, and what must hold them back."""

from math import prod
from typing import NamedTuple

from programs.properties import Line
from programs.writer import Writer, commas, typed


class Tensor(NamedTuple):
    name: str
    shape: tuple
    open: tuple
    """For each dimension, whether the type leaves its size open."""

    def __str__(self):
        return self.name

    @property
    def type(self):
        sizes = ("?" if is_open else n for n, is_open in zip(self.shape, self.open))
        return f"tensor<{''.join(f'{n}x' for n in sizes)}i32>"


def _map(loops, results):
    return f"affine_map<({commas(f'd{n}' for n in range(loops))}) -> ({commas(results)})>"


def _dims(numbers):
    return [f"d{n}" for n in numbers]


class Transposes(Writer):
    def __init__(self, rng):
        super().__init__(rng)
        self.parameters, self.results, self.later = ["%x: i32", "%c: i1"], [], []
        self.is_dynamic = self.chance(35)

    def tensor(self, text, shape, open=None):
        """`text` has `@` for the type."""
        made = Tensor("", tuple(shape), tuple(open or [False] * len(shape)))
        return made._replace(name=self.let(text.replace("@", made.type)))

    def parameter(self, shape):
        made = Tensor(self.fresh("%a"), tuple(shape), (False,) * len(shape))
        self.parameters.append(f"{made}: {made.type}")
        return made

    def empty(self, shape, open=None):
        open = open or [False] * len(shape)
        sizes = commas(self.constant(n) for n, is_open in zip(shape, open) if is_open)
        return self.tensor(f"tensor.empty({sizes}) : @", shape, open)

    def into(self, head, inputs, out, tail="-> @"):
        text = f"linalg.{head} ins({typed(inputs)}) outs({typed([out])}) {tail}"
        return self.tensor(text, out.shape, out.open)

    def filled(self, shape, open=None):
        out = self.empty(shape, open)
        return self.tensor(f"linalg.fill ins(%x : i32) outs({out} : @) -> @", shape, open)

    def generic(self, inputs, out, maps, loops, reduced=(), passes=False):
        kinds = commas('"reduction"' if n in reduced else '"parallel"' for n in range(loops))
        head = (
            f"indexing_maps = [{commas(_map(loops, m) for m in maps)}], iterator_types = [{kinds}]"
        )
        elements = [self.fresh() for _ in range(len(inputs) + 1)]
        total, lines = elements[0], []
        # The result depends on the order of the iterations.
        for element in () if passes else [*elements[:-1], *elements[-1:] * bool(reduced)]:
            scaled, before, total = self.fresh(), total, self.fresh()
            lines.append(f"{scaled} = arith.muli {element}, {self.constant(3, 'i32')} : i32")
            lines.append(f"{total} = arith.addi {scaled}, {before} : i32")
        block = f"^bb0({commas(f'{e}: i32' for e in elements)}):"
        body = f"{{ {block} {' '.join(lines)} linalg.yield {total} : i32 }} -> @"
        return self.into(f"generic {{{head}}}", inputs, out, body)

    def pointwise(self, *inputs, out=None):
        same, out = _dims(range(len(inputs[0].shape))), out or self.empty(*inputs[0][1:])
        return self.generic(inputs, out, [same] * (len(inputs) + 1), len(same))

    def source(self):
        shape = [self.rng.choice([1, 2, 2, 3, 4]) for _ in range(self.rng.randint(1, 3))]
        kind = self.weighted({"given": 5, "computed": 5, "part": 2, "fill": 1, "buffer": 1})
        if kind == "fill":
            return self.filled(shape)
        value = self.parameter(shape)
        if kind == "buffer":
            return self.in_buffer(value)
        if kind != "given":
            value = self.pointwise(self.transposed(value))
        if self.is_dynamic:
            value = self.cast(value)
        value = self.sliced(value) if kind == "part" else value
        if self.chance(25):
            change = self.rng.choice([self.updated, self.pointwise])
            self.later.append(lambda: self.results.append(change(value)))
        return value

    def in_buffer(self, value):
        type, zeros = value.type.replace("tensor", "memref"), self.zeros(value)
        self.parameters.append(f"{(buffer := self.fresh('%m'))}: {type}")
        self.later.append(lambda: self.emit(f"memref.store %x, {buffer}[{zeros}] : {type}"))
        shown = self.tensor(f"bufferization.to_tensor {buffer} restrict : {type} to @", value.shape)
        return self.transposed(shown)

    def zeros(self, value):
        return commas(self.constant(0) for _ in value.shape)

    def updated(self, value):
        return self.tensor(f"tensor.insert %x into {value}[{self.zeros(value)}] : @", *value[1:])

    def transposed(self, value):
        order = self.shuffled(range(len(value.shape)))
        out = self.empty(*([each[n] for n in order] for each in value[1:]))
        if self.chance(70):
            return self.into("transpose", [value], out, f"permutation = {order}")
        maps = [_dims(range(len(order))), _dims(order)]
        return self.generic([value], out, maps, len(order), passes=True)

    def broadcast(self, value):
        at, size = self.rng.randint(0, len(value.shape)), self.rng.randint(1, 3)
        shape, open = list(value.shape), list(value.open)
        shape.insert(at, size)
        open.insert(at, self.is_dynamic and self.chance(30))
        if self.chance(50):
            return self.into("broadcast", [value], self.empty(shape, open), f"dimensions = [{at}]")
        read = _dims(n for n in range(len(shape)) if n != at)
        for n, (size, is_open) in enumerate(zip(value.shape, value.open)):
            if size == 1 and not is_open:
                read[n], shape[n + (n >= at)] = "0", 2
        maps = [read, _dims(range(len(shape)))]
        return self.generic([value], self.empty(shape, open), maps, len(shape), passes=True)

    def regrouped(self, value):
        shape, open, rank = value.shape, value.open, len(value.shape)
        if rank > 1 and self.chance(65):
            at = self.rng.randrange(rank - 1)
            groups = [[n] for n in range(at)] + [[at, at + 1]] + [[n] for n in range(at + 2, rank)]
            return self.tensor(
                f"tensor.collapse_shape {value} {groups} : {value.type} into @",
                (*shape[:at], prod(shape[at : at + 2]), *shape[at + 2 :]),
                (*open[:at], any(open[at : at + 2]), *open[at + 2 :]),
            )
        at = self.rng.randrange(rank)
        inner = self.rng.choice([n for n in range(1, 7) if shape[at] % n == 0])
        shape = (*shape[:at], shape[at] // inner, inner, *shape[at + 1 :])
        open = (*open[:at], *self.shuffled([open[at], False]), *open[at + 1 :])
        groups = [[n] for n in range(at)] + [[at, at + 1]] + [[n + 1] for n in range(at + 1, rank)]
        sizes = commas(self.constant(n) if is_open else n for n, is_open in zip(shape, open))
        text = f"tensor.expand_shape {value} {groups} output_shape [{sizes}] : {value.type} into @"
        return self.tensor(text, shape, open)

    def sliced(self, value):
        offsets, sizes, strides, kept = [], [], [], []
        for extent in value.shape:
            stride = self.rng.choice([1, 1, 2])
            size = self.rng.randint(1, (extent - 1) // stride + 1)
            offset = self.rng.randint(0, extent - 1 - (size - 1) * stride)
            is_open = self.is_dynamic and self.chance(30)
            offsets.append(self.either("%c", offset, 0) if self.chance(20) else offset)
            sizes.append(self.constant(size) if is_open else size)
            strides.append(stride)
            if size > 1 or is_open or not kept or self.chance(50):
                kept.append((size, is_open))
        where = " ".join(f"[{commas(each)}]" for each in (offsets, sizes, strides))
        return self.tensor(f"tensor.extract_slice {value}{where} : {value.type} to @", *zip(*kept))

    def cast(self, value):
        open = [self.is_dynamic and self.chance(50) for _ in value.shape]
        return self.tensor(f"tensor.cast {value} : {value.type} to @", value.shape, open)

    def product(self, value):
        if len(value.shape) not in (2, 3):
            return self.reduced(value)
        *batch, rows, columns = value.shape
        name = "batch_matmul" if batch else "matmul"
        if self.chance(50):
            other = self.parameter([*batch, 2, rows])
            return self.into(name, [other, value], self.filled([*batch, 2, columns]))
        other = self.transposed(self.parameter([columns] * 2)) if not batch else None
        other = other or self.parameter([*batch, columns, columns])
        return self.into(name, [value, other], self.filled(value.shape))

    def convolved(self, value):
        if len(value.shape) > 3:
            return self.reduced(value)
        name, shape = f"conv_{len(value.shape)}d", value.shape
        if self.chance(50):
            image = self.parameter([n + 1 for n in shape])
            return self.into(name, [image, value], self.filled([2] * len(shape)))
        window = self.parameter([min(n, 2) for n in shape])
        return self.into(name, [value, window], self.filled([max(n - 1, 1) for n in shape]))

    def reduced(self, value):
        """Along a dimension that was broadcast, nothing else says how long the loop is."""
        loops = len(value.shape)
        maps = [_dims(range(loops)), _dims(range(loops - 1))]
        out = self.filled(value.shape[:-1], value.open[:-1])
        return self.generic([value], out, maps, loops, reduced=[loops - 1])

    def added(self, value):
        other = self.rng.choice([lambda: value, lambda: self.filled(*value[1:])])()
        return self.into("add", [value, other], self.empty(*value[1:]))

    def extracted(self, value):
        at = commas(self.either("%c", n - 1, self.rng.randrange(n)) for n in value.shape)
        element = self.let(f"tensor.extract {value}[{at}] : {value.type}")
        size = self.let(f"tensor.dim {value}, {self.constant(0)} : {value.type}")
        size = self.let(f"arith.index_cast {size} : index to i32")
        return self.tensor(f"tensor.from_elements {element}, {size} : @", [2])

    def accumulated(self, value):
        """It starts from the value."""
        loops = len(value.shape) + 1
        maps = [[f"d{loops - 1}"], _dims(range(loops - 1))]
        total = self.generic([self.parameter([2])], value, maps, loops, reduced=[loops - 1])
        return self.extracted(total) if self.chance(70) else total

    def read(self, value):
        readers = [self.pointwise, self.product, self.convolved, self.reduced, self.added]
        reader = self.rng.choice([*readers * 2, self.product, self.extracted, self.updated])
        return self.repeated(reader, value) if self.chance(15) else reader(value)

    def repeated(self, reader, value):
        first, result, carried = self.parameter([2]), self.fresh(), self.fresh()
        bounds = f"{self.constant(0)} to {self.constant(2)} step {self.constant(1)}"
        head = f"scf.for {self.fresh()} = {bounds} iter_args({carried} = {first})"
        with self.region(f"{result} = {head} -> {first.type}"):
            found = reader(value)
            found = self.extracted(found) if found.shape else first
            total = self.pointwise(found, out=first._replace(name=carried))
            self.emit(f"scf.yield {typed([total])}")
        return first._replace(name=result)

    def chain(self):
        value = self.rng.choice([self.transposed, self.broadcast])(self.source())
        if self.chance(25):
            value = self.broadcast(value) if self.chance(70) else self.filled(*value[1:])
            uses = [self.accumulated, lambda v: self.repeated(self.accumulated, v), self.read]
            readers = [self.accumulated, *(self.rng.choice(uses) for _ in range(2))]
        else:
            steps = [self.regrouped] * 3 + [self.sliced, self.sliced, self.cast, self.transposed]
            for _ in range(self.rng.randrange(4)):
                value = self.rng.choice(steps)(value)
            readers = [self.read] * self.rng.randint(1, 2)
        self.later += [lambda r=reader: self.results.append(r(value)) for reader in readers]
        for step in self.shuffled(self.later):
            step()
        self.later = []


def transpose_program(rng):
    writer = Transposes(rng)
    with writer.function("HEAD"):
        for _ in range(rng.randint(1, 2)):
            writer.chain()
        writer.emit(f"return {typed(writer.results)}")
    types = commas(result.type for result in writer.results)
    return writer.module().replace("HEAD", f"@main({commas(writer.parameters)}) -> ({types})")


LINES = [
    Line(transpose_program, "fold-transposes-and-broadcasts{explain}"),
    Line(transpose_program, "remake-fills-and-broadcasts{explain}"),
    Line(transpose_program, "bufopt{minimize-peak}", no_leaks=True),
]
