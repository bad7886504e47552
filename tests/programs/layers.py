"""Layers of a network, tiled and nested at random, on tensors whose types hide some sizes."""

from math import prod
from typing import NamedTuple

from programs.properties import Line


class _Value(NamedTuple):
    name: str
    shape: tuple
    known: tuple
    """The shape as the type states it."""

    @property
    def type(self):
        return _type(self.known)


def _type(known):
    return f"tensor<{''.join(f'{size}x' for size in known)}i32>"


def _list(items):
    return ", ".join(map(str, items))


def _typed(values):
    return f"{_list(v.name for v in values)} : {_list(v.type for v in values)}"


class _Layers:
    def __init__(self, rng):
        self.rng, self.lines, self.values, self.helpers, self.count = rng, [], [], [], 0
        self.hides = rng.choice([0, 0, 0.3, 0.9])

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def let(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return name

    def number(self):
        return self.let(f"arith.constant {self.rng.randrange(2, 99)} : i32")

    def index(self, number):
        return self.let(f"arith.constant {number} : index")

    def vague(self, shape):
        return tuple("?" if self.rng.random() < self.hides else size for size in shape)

    def cast(self, value, known):
        if value.known == known:
            return value
        name = self.let(f"tensor.cast {value.name} : {value.type} to {_type(known)}")
        return _Value(name, value.shape, known)

    def sizes(self, shape, known):
        return [self.size(size) if its == "?" else size for size, its in zip(shape, known)]

    def size(self, size):
        found = [(v, dim) for v in self.values for dim, its in enumerate(v.shape) if its == size]
        if not found or self.rng.random() < 0.3:
            return self.index(size)
        value, dim = self.rng.choice(found)
        return self.let(f"tensor.dim {value.name}, {self.index(dim)} : {value.type}")

    def empty(self, shape, known=None):
        known = known or self.vague(shape)
        sizes = [size for size in self.sizes(shape, known) if isinstance(size, str)]
        return _Value(self.let(f"tensor.empty({_list(sizes)}) : {_type(known)}"), shape, known)

    def out(self, shape):
        return self.some(shape, 0) if self.rng.random() < 0.35 else self.empty(shape)

    def some(self, shape, depth):
        again = [value for value in self.values if value.shape == shape]
        if again and (depth <= 0 or self.rng.random() < 0.3):
            return self.rng.choice(again[-3:])
        ways = [self.filled, self.sliced] if prod(shape) <= 16 else [self.filled]
        if depth > 0:
            ways += [self.mapped] * 3 + [self.inserted, self.carried, self.tiled] * 2
            ways += [self.joined, self.padded, self.chosen, self.called, self.reshaped]
            if len(shape) == 2:
                ways += [self.transposed, self.broadcast, self.product, self.unpacked]
        self.values.append(value := self.rng.choice(ways)(shape, depth - 1))
        return value

    def into(self, out, text):
        return out._replace(name=self.let(text))

    def filled(self, shape, depth):
        out = self.empty(shape)
        text = f"linalg.fill ins({self.number()} : i32) outs({_typed([out])}) -> {out.type}"
        return self.into(out, text)

    def mapped(self, shape, depth):
        ins, out = [self.some(shape, depth), self.some(shape, depth - 1)], self.out(shape)
        dims = _list(f"d{n}" for n in range(len(shape)))
        maps = _list([f"affine_map<({dims}) -> ({dims})>"] * 3)
        kinds, factor = _list(['"parallel"'] * len(shape)), self.number()
        return self.into(
            out,
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
            f" ins({_typed(ins)}) outs({_typed([out])}) {{\n^bb0(%p: i32, %q: i32, %r: i32):\n"
            f"%i = linalg.index 0 : index\n%j = arith.index_cast %i : index to i32\n"
            f"%u = arith.muli %p, {factor} : i32\n%w = arith.addi %u, %q : i32\n"
            f"%z = arith.addi %w, %j : i32\nlinalg.yield %z : i32\n}} -> {out.type}",
        )

    def place(self, whole, shape, known):
        """A slice of that shape, which may drop leading dimensions."""
        ones = [1] * (len(whole) - len(shape))
        offsets = [self.rng.randint(0, a - b) for a, b in zip(whole, [*ones, *shape])]
        offsets = [self.index(n) if self.rng.random() < self.hides else n for n in offsets]
        sizes = [*ones, *self.sizes(shape, known)]
        return f"[{_list(offsets)}] [{_list(sizes)}] [{_list([1] * len(whole))}]"

    def sliced(self, shape, depth):
        wholes = [
            v
            for v in self.values
            if len(v.shape) >= len(shape)
            and all(a >= b for a, b in zip(v.shape[-len(shape) :], shape))
        ]
        if not wholes:
            return self.filled(shape, depth)
        whole, known = self.rng.choice(wholes), self.vague(shape)
        place = self.place(whole.shape, shape, known)
        name = self.let(
            f"tensor.extract_slice {whole.name}{place} : {whole.type} to {_type(known)}"
        )
        return _Value(name, shape, known)

    def smaller(self, shape):
        return tuple(self.rng.choice([size, max(size // 2, 1)]) for size in shape)

    def inserted(self, shape, depth):
        whole, small = self.some(shape, depth), self.smaller(shape)
        part = self.some(small[-1:] if self.rng.random() < 0.3 else small, depth)
        ends = f"{part.name} into {whole.name}{self.place(shape, part.shape, part.known)}"
        return self.into(whole, f"tensor.insert_slice {ends} : {part.type} into {whole.type}")

    def joined(self, shape, depth):
        if shape[dim := self.rng.randrange(len(shape))] < 2:
            return self.mapped(shape, depth)
        sizes = shape[dim] // 2, shape[dim] - shape[dim] // 2
        parts = [self.some((*shape[:dim], size, *shape[dim + 1 :]), depth) for size in sizes]
        known = tuple("?" if "?" in each else n for n, *each in zip(shape, *(p[2] for p in parts)))
        parts = [
            self.cast(p, tuple(a if k != "?" else k for a, k in zip(p.shape, known))) for p in parts
        ]
        names, types = _typed(parts).split(" : ")
        name = self.let(f"tensor.concat dim({dim}) {names} : ({types}) -> {_type(known)}")
        return _Value(name, shape, known)

    def padded(self, shape, depth):
        part = self.some(self.smaller(shape), depth)
        lows = [self.rng.randint(0, a - b) for a, b in zip(shape, part.shape)]
        highs = [a - b - low for a, b, low in zip(shape, part.shape, lows)]
        known = tuple("?" if its == "?" else size for size, its in zip(shape, part.known))
        indices = _list(f"%k{n}: index" for n in range(len(shape)))
        name = self.let(
            f"tensor.pad {part.name} low[{_list(lows)}] high[{_list(highs)}] {{\n^bb0({indices}):\n"
            f"tensor.yield {self.number()} : i32\n}} : {part.type} to {_type(known)}"
        )
        return _Value(name, shape, known)

    def reshaped(self, shape, depth):
        if len(shape) == 2:
            flat = self.cast(self.some((prod(shape),), depth), (prod(shape),))
            text = f"tensor.expand_shape {flat.name} [[0, 1]] output_shape [{_list(shape)}]"
            return _Value(self.let(f"{text} : {flat.type} into {_type(shape)}"), shape, shape)
        rows = 2 if shape[0] % 2 == 0 else 1
        grid = self.some((rows, shape[0] // rows), depth)
        known = ("?",) if "?" in grid.known else shape
        text = f"tensor.collapse_shape {grid.name} [[0, 1]] : {grid.type} into {_type(known)}"
        return _Value(self.let(text), shape, known)

    def named(self, op, source, shape, known, rest):
        out = self.cast(self.out(shape), known)
        return self.into(out, f"{op} ins({_typed([source])}) outs({_typed([out])}) {rest}")

    def transposed(self, shape, depth):
        source = self.some(shape[::-1], depth)
        return self.named(
            "linalg.transpose", source, shape, source.known[::-1], "permutation = [1, 0]"
        )

    def broadcast(self, shape, depth):
        row = self.some(shape[1:], depth)
        return self.named(
            "linalg.broadcast", row, shape, (shape[0], *row.known), "dimensions = [0]"
        )

    def product(self, shape, depth):
        ins = [self.some((shape[0], 2), depth), self.some((2, shape[1]), depth - 1)]
        out = self.some(shape, 0)
        return self.into(
            out, f"linalg.matmul ins({_typed(ins)}) outs({_typed([out])}) -> {out.type}"
        )

    def unpacked(self, shape, depth):
        source, tile = self.cast(self.some(shape, depth), shape), self.rng.choice([1, 2, 3])
        tiles = (-(-shape[0] // tile), shape[1], tile)
        room, how = self.empty(tiles, tiles), f"inner_dims_pos = [0] inner_tiles = [{tile}]"
        packed = self.let(
            f"linalg.pack {source.name} padding_value({self.number()} : i32) {how}"
            f" into {room.name} : {source.type} -> {room.type}"
        )
        self.values.append(room._replace(name=packed))
        out = self.cast(self.out(shape), shape)
        return self.into(
            out, f"linalg.unpack {packed} {how} into {out.name} : {room.type} -> {out.type}"
        )

    def block(self, given, write, is_isolated=False):
        outer = self.lines, self.values
        self.lines, self.values = [], [*(() if is_isolated else self.values), *given]
        self.lines.append(write())
        text = "\n".join(self.lines)
        self.lines, self.values = outer
        return f"{{\n{text}\n}}"

    def ending(self, op, likes, depth):
        ends = [self.cast(self.some(like.shape, depth), like.known) for like in likes]
        return f"{op} {_typed(ends)}"

    def results(self, likes, text):
        made = [like._replace(name=self.fresh()) for like in likes]
        self.lines.append(f"{_list(v.name for v in made)} = {text}")
        self.values += made[1:]
        return made[0]

    def state(self, shape, depth):
        others = self.rng.choices(self.values, k=self.rng.randrange(3))
        return [self.some(shape, depth), *(v for v in others if len(v.shape) < 3)]

    def carried(self, shape, depth):
        inits = self.state(shape, depth - 1)
        given = [v._replace(name=self.fresh()) for v in inits]
        body = self.block(given, lambda: self.ending("scf.yield", inits, depth))
        trips = self.let(
            f"arith.select %d, {self.index(self.rng.randrange(3))}, {self.index(3)} : index"
        )
        pairs = _list(f"{a.name} = {b.name}" for a, b in zip(given, inits))
        head = f"scf.for {self.fresh()} = {self.index(0)} to {trips} step {self.index(1)}"
        return self.results(
            inits, f"{head} iter_args({pairs}) -> ({_list(v.type for v in inits)}) {body}"
        )

    def chosen(self, shape, depth):
        likes = self.state(shape, 0)
        a, b = (self.block([], lambda: self.ending("scf.yield", likes, depth)) for _ in "ab")
        return self.results(likes, f"scf.if %c -> ({_list(v.type for v in likes)}) {a} else {b}")

    def called(self, shape, depth):
        passed = self.state(shape, depth - 1)
        given, types = (
            [v._replace(name=self.fresh()) for v in passed],
            _list(v.type for v in passed),
        )
        body = self.block(given, lambda: self.ending("return", passed, depth), is_isolated=True)
        name, head = f"@f{self.fresh()[2:]}", _list(f"{v.name}: {v.type}" for v in given)
        self.helpers.append(
            f"func.func private {name}({head}, %c: i1, %d: i1) -> ({types}) {body}\n"
        )
        for _ in range(self.rng.randrange(1, 3)):
            call = f"func.call {name}({_list(v.name for v in passed)}, %c, %d)"
            first = self.results(passed, f"{call} : ({types}, i1, i1) -> ({types})")
            passed = [first, *passed[1:]]
        return first

    def tiled(self, shape, depth):
        step = 2 if shape[0] % 2 == 0 else 1
        reads, is_parallel = self.rng.random() < 0.6, self.rng.random() < 0.5
        init = self.some(shape, depth - 1) if reads else self.out(shape)
        sources = [self.some(shape, depth - 1)]
        whole, at = init._replace(name=self.fresh()), self.fresh()
        small = (step, *shape[1:])
        known = self.vague(small)

        def body():
            offsets, strides = [at, *[0] * (len(shape) - 1)], [1] * len(shape)
            place = f"[{_list(offsets)}] [{_list(self.sizes(small, known))}] [{_list(strides)}]"
            for v in sources + [whole] * reads:
                name = self.let(
                    f"tensor.extract_slice {v.name}{place} : {v.type} to {_type(known)}"
                )
                self.values.append(_Value(name, small, known))
            tile = self.cast(self.some(small, depth), known)
            text = f"{tile.name} into {whole.name}{place} : {tile.type} into {whole.type}"
            if is_parallel:
                return f"scf.forall.in_parallel {{\ntensor.parallel_insert_slice {text}\n}}"
            return f"scf.yield {self.let(f'tensor.insert_slice {text}')} : {whole.type}"

        if is_parallel:
            head = f"scf.forall ({at}) = (0) to ({shape[0]}) step ({step}) shared_outs"
        else:
            bounds = f"{self.index(0)} to {self.size(shape[0])} step {self.index(step)}"
            head = f"scf.for {at} = {bounds} iter_args"
        return self.into(
            init, f"{head}({whole.name} = {init.name}) -> ({init.type}) {self.block([], body)}"
        )


def layered_program(rng):
    w = _Layers(rng)
    shapes = [(4, 4), (2, 4), (4,)]
    given = [_Value(f"%t{n}", shape, shape) for n, shape in enumerate(shapes)]
    likes = [_Value("", shape, w.vague(shape)) for shape in rng.choices(shapes, k=2)]
    body = w.block(given, lambda: w.ending("return", likes, rng.randrange(2, 5)))
    mark = rng.choice(["", " {bufferization.writable = true}"])
    head = _list(f"{v.name}: {v.type}{mark}" for v in given)
    main = f"func.func @main({head}, %c: i1, %d: i1) -> ({_list(v.type for v in likes)}) {body}"
    return "".join(w.helpers) + main


LINES = [
    Line(layered_program, "bufopt", no_leaks=True),
    Line(layered_program, "bufopt{minimize-peak out-params}", no_leaks=True),
]
