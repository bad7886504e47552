"""Parts that are computed only to be copied, copies that are only read, and near misses of both."""

from programs.properties import Line
from programs.writer import Writer, commas


def _type(shape, kind="tensor", layout=""):
    return f"{kind}<{'x'.join(map(str, shape))}xi32{layout}>"


class _Parts(Writer):
    """Builds a tensor of a wanted shape from smaller ones, each of which may be used again."""

    def __init__(self, rng):
        super().__init__(rng)
        self.made = []

    def number(self):
        return self.constant(self.rng.randint(1, 99), "i32")

    def empty(self, shape):
        return self.let(f"tensor.empty() : {_type(shape)}")

    def tensor(self, shape, depth):
        again = [value for value, its in self.made if its == shape]
        if again and self.chance(20):
            return self.rng.choice(again)
        ways = {self.counted: 1}
        if depth:
            ways |= {self.updated: 3, self.joined: 4, self.padded: 3, self.inserted: 2}
            ways |= {self.reshaped: 1, self.chosen: 2, self.called: 2}
        value = self.weighted(ways)(shape, depth - 1)
        self.made.append((value, shape))
        return value

    def counted(self, shape, _, source=None, out=None):
        type, out = _type(shape), out or self.empty(shape)
        maps = commas(["affine_map<(i, j) -> (i, j)>"] * (2 if source else 1))
        name, factor = self.fresh(), self.number()
        head = (
            f'{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", '
            f'"parallel"]}} {f"ins({source} : {type}) " if source else ""}outs({out} : {type})'
        )
        with self.region(head, f" -> {type}"):
            cell = self.fresh() if source else "%x"
            self.emit(f"^bb0({f'{cell}: i32, ' if source else ''}{self.fresh()}: i32):")
            for dim in range(2):
                index = self.let(f"arith.index_cast {self.let(f'linalg.index {dim} : index')} : "
                                 "index to i32")  # fmt: skip
                product = self.let(f"arith.muli {cell}, {factor} : i32")
                cell = self.let(f"arith.addi {product}, {index} : i32")
            self.emit(f"linalg.yield {cell} : i32")
        return name

    def updated(self, shape, depth):
        source = self.tensor(shape, depth)
        if self.chance(60):
            return self.counted(shape, 0, source)
        zero = self.constant(0)
        return self.let(f"tensor.insert %x into {source}[{zero}, {zero}] : {_type(shape)}")

    def joined(self, shape, depth):
        if shape[axis := self.rng.randrange(2)] < 2:
            return self.updated(shape, depth)
        cut = self.rng.randint(1, shape[axis] - 1)
        shapes = [(n, shape[1]) if axis == 0 else (shape[0], n) for n in (cut, shape[axis] - cut)]
        parts = [self.tensor(part, depth) for part in shapes]
        types = f"({commas(map(_type, shapes))}) -> {_type(shape)}"
        return self.let(f"tensor.concat dim({axis}) {commas(parts)} : {types}")

    def window(self, shape):
        inner = tuple(self.rng.randint(max(n - 2, 1), n) for n in shape)
        return inner, [self.rng.randint(0, n - m) for n, m in zip(shape, inner)]

    def padded(self, shape, depth):
        inner, low = self.window(shape)
        source, name = self.tensor(inner, depth), self.fresh()
        high = [n - m - start for n, m, start in zip(shape, inner, low)]
        border, zero = self.number(), self.constant(0)
        if self.chance(15):
            border = self.let(f"tensor.extract {source}[{zero}, {zero}] : {_type(inner)}")
        is_dynamic = self.chance(30)
        starts = commas(self.constant(n) if is_dynamic else str(n) for n in low)
        type = _type("??" if is_dynamic else shape)
        head = f"{name} = tensor.pad {source} {'nofold ' * self.chance(10)}low[{starts}] high{high}"
        with self.region(head, f" : {_type(inner)} to {type}"):
            self.emit(f"^bb0({self.fresh()}: index, {self.fresh()}: index):")
            self.emit(f"tensor.yield {border} : i32")
        return self.let(f"tensor.cast {name} : {type} to {_type(shape)}") if is_dynamic else name

    def inserted(self, shape, depth):
        inner, low = self.window(shape)
        values = {n: self.tensor((inner, shape)[n], depth) for n in self.shuffled([0, 1])}
        where = f"{low} {list(inner)} [1, 1] : {_type(inner)} into {_type(shape)}"
        return self.let(f"tensor.insert_slice {values[0]} into {values[1]}{where}")

    def reshaped(self, shape, depth):
        source, flat = self.tensor(shape[::-1], depth), _type([shape[0] * shape[1]])
        row = self.let(
            f"tensor.collapse_shape {source} [[0, 1]] : {_type(shape[::-1])} into {flat}"
        )
        sizes = f"output_shape {list(shape)} : {flat} into {_type(shape)}"
        return self.let(f"tensor.expand_shape {row} [[0, 1]] {sizes}")

    def chosen(self, shape, depth):
        name, known = self.fresh(), len(self.made)
        for head in (f"{name} = scf.if {self.rng.choice(['%p', '%q'])} -> {_type(shape)}", "else"):
            with self.region(head):
                self.emit(f"scf.yield {self.tensor(shape, depth)} : {_type(shape)}")
            del self.made[known:]
        return name

    def called(self, shape, depth):
        type, name = _type(shape), self.fresh("@f")
        takes_place = self.chance(40)
        given = self.empty(shape) if takes_place else self.tensor(shape, depth)
        outer, self.made = self.made, [] if takes_place else [("%t", shape)]
        with self.function(f"private {name}(%t: {type}, %x: i32, %p: i1, %q: i1) -> {type}"):
            value = self.counted(shape, 0, out="%t") if takes_place else self.tensor(shape, depth)
            self.emit(f"return {value} : {type}")
        self.made = outer
        call = f"func.call {name}({given}, %x, %p, %q) : ({type}, i32, i1, i1) -> {type}"
        if self.chance(30):
            self.made.append((self.let(call), shape))
        return self.let(call)


def parts_program(rng, size=None):
    parts = _Parts(rng)
    shape = (rng.randint(2, 5), rng.randint(2, 5))
    with parts.function(f"@main(%x: i32, %p: i1, %q: i1) -> ({_type(shape)}, i32)"):
        digest, zero = "%x", parts.constant(0)
        if parts.chance(60):
            # A peak elsewhere leaves room for the destinations.
            large = parts.counted((12, 12), 0)
            digest = parts.let(f"tensor.extract {large}[{zero}, {zero}] : {_type((12, 12))}")
        whole = parts.tensor(shape, 3)
        for value, its in parts.made:
            if parts.chance(15):
                cell = parts.let(f"tensor.extract {value}[{zero}, {zero}] : {_type(its)}")
                digest = parts.let(f"arith.addi {digest}, {cell} : i32")
        parts.emit(f"return {whole}, {digest} : {_type(shape)}, i32")
    return parts.module()


_ROW, _ROWS = "memref<4xi32>", "memref<12xi32>"


class _Copies(Writer):
    """Copies between new rows and windows of longer buffers, among reads and writes of both."""

    def __init__(self, rng):
        super().__init__(rng)
        self.wholes, self.rows, self.digest = ["%m"], [], "%x"

    def window(self):
        start, step = self.rng.choice([0, 0, 2, 4, 4]), 2 if self.chance(10) else 1
        type = f"memref<4xi32, strided<[{step}], offset: {start}>>"
        whole = self.rng.choice(self.wholes)
        return self.let(f"memref.subview {whole}[{start}] [4] [{step}] : {_ROWS} to {type}"), type

    def any(self):
        return (
            (self.rng.choice(self.rows), _ROW) if self.rows and self.chance(60) else self.window()
        )

    def fill(self, buffer, type):
        self.digest = self.let(f"arith.addi {self.digest}, {self.constant(7, 'i32')} : i32")
        self.emit(f"linalg.fill ins({self.digest} : i32) outs({buffer} : {type})")

    def copy(self, source, destination):
        if self.chance(70):
            self.emit(
                f"memref.copy {source[0]}, {destination[0]} : {source[1]} to {destination[1]}"
            )
        else:
            ins, outs = (" : ".join(end) for end in (source, destination))
            self.emit(f"linalg.copy ins({ins}) outs({outs})")

    def read(self, buffer, type):
        cell = self.let(f"memref.load {buffer}[{self.constant(self.rng.randrange(4))}] : {type}")
        tripled = self.let(f"arith.muli {self.digest}, {self.constant(3, 'i32')} : i32")
        self.digest = self.let(f"arith.addi {tripled}, {cell} : i32")

    def disturb(self):
        for _ in range(self.rng.randrange(3)):
            buffer, type = self.any()
            match self.rng.randrange(8):
                case 0 | 1 | 2:
                    self.read(buffer, type)
                case 3:
                    self.fill(buffer, type)
                case 4:
                    self.emit(f"memref.store %x, {buffer}[{self.constant(2)}] : {type}")
                case 5:
                    self.emit("func.call @touch(%x) : (i32) -> ()")
                case 6 if type == _ROW:
                    self.emit(f"func.call @bump({buffer}) : ({_ROW}) -> ()")
                case _:
                    with self.region("scf.if %p"):
                        self.emit(f"memref.store %x, {buffer}[{self.constant(1)}] : {type}")

    def stage(self):
        row = self.let(f"memref.alloc() : {_ROW}"), _ROW
        is_loaded = self.chance(50)
        self.copy(self.window(), row) if is_loaded else self.fill(*row)
        self.rows.append(row[0])
        self.disturb()
        if not is_loaded or self.chance(30):
            self.copy(row, self.window())
            self.disturb()
        if is_loaded or self.chance(30):
            self.read(*row)
        if self.chance(60):
            self.rows.pop()
            if self.chance(30):
                self.emit(f"memref.dealloc {row[0]} : {_ROW}")


def staged_program(rng, size=None):
    copies = _Copies(rng)
    copies.declare(f'memref.global "private" @g : {_ROWS} = dense<{list(range(12))}>')
    with copies.function("private @touch(%x: i32)"):
        shared = copies.let(f"memref.get_global @g : {_ROWS}")
        copies.emit(f"linalg.fill ins(%x : i32) outs({shared} : {_ROWS})")
        copies.emit("return")
    with copies.function(f"private @bump(%r: {_ROW})"):
        cell = copies.let(f"memref.load %r[{copies.constant(0)}] : {_ROW}")
        copies.emit(f"memref.store {cell}, %r[{copies.constant(3)}] : {_ROW}")
        copies.emit("return")
    with copies.function(f"private @work(%m: {_ROWS}, %n: {_ROWS}, %x: i32, %p: i1) -> i32"):
        own = copies.let(f"memref.alloc() : {_ROWS}")
        copies.fill(own, _ROWS)
        shared = copies.let(f"memref.get_global @g : {_ROWS}")
        either = f"arith.select %p, {own}, %n : {_ROWS}"
        copies.wholes += ["%n", shared, own, own, *([copies.let(either)] * copies.chance(15))]
        for _ in range(rng.randint(1, 4)):
            copies.stage()
        for at in range(12):
            cell = copies.let(f"memref.load {own}[{copies.constant(at)}] : {_ROWS}")
            copies.digest = copies.let(f"arith.addi {copies.digest}, {cell} : i32")
        copies.emit(f"return {copies.digest} : i32")
    with copies.function(f"@main(%m: {_ROWS}, %x: i32, %p: i1) -> i32"):
        other = rng.choice(["%m", copies.let(f"memref.get_global @g : {_ROWS}")])
        type = f"({_ROWS}, {_ROWS}, i32, i1) -> i32"
        copies.emit(f"return {copies.let(f'func.call @work(%m, {other}, %x, %p) : {type}')} : i32")
    return copies.module()


LINES = [
    Line(parts_program, "bufopt{explain}", no_leaks=True),
    Line(parts_program, "bufopt{out-params},plan-static-memory", no_leaks=True),
    Line(parts_program, "bufopt-with-hooks", no_leaks=True),
    Line(staged_program, "bufopt{explain}", no_leaks=True),
]
