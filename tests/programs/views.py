"""Views of every kind of buffer, which meet in selects, regions, branches and calls."""

from programs.writer import Writer

ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
"""Every view has this type, and at least two rows and two columns."""
PARALLEL = 'iterator_types = ["parallel", "parallel"]'
DIVISIONS = ("divsi", "remsi", "floordivsi", "ceildivsi", "minsi", "maxsi", "divui", "remui")

HELPERS = f"""
memref.global "private" @table : memref<2x3x2xi32> = dense<7>
func.func private @pick(%c: i1, %a: {ANY}, %b: {ANY}) -> {ANY} {{
  cf.cond_br %c, ^done(%a : {ANY}), ^other
^other:
  %t = memref.transpose %b (i, j) -> (j, i) : {ANY} to {ANY}
  cf.br ^done(%t : {ANY})
^done(%r: {ANY}):
  return %r : {ANY}
}}
"""


def view_program(rng):
    return HELPERS + _Views(rng).main()


class _Views(Writer):
    def main(self):
        with self.function("@main(%p: i1, %q: i1, %in: memref<3x4xi32>) -> i32"):
            self.sum = self.let("memref.alloca() : memref<i32>")
            self.emit(f"memref.store {self.constant(0, 'i32')}, {self.sum}[] : memref<i32>")
            self.frees, self.views = [], []
            roots = [self.argument, self.table, self.allocation, self.allocation, self.arena]
            for _ in range(self.rng.randint(1, 3)):
                self.views.append(self.rng.choice(roots)())
            steps = [self.corner, self.transposed, self.regrouped, self.selected, self.branched]
            steps += [self.looped, self.called, self.gathered, self.written, self.restated]
            for _ in range(self.rng.randint(3, 8)):
                self.views.append(self.rng.choice(steps)(self.rng.choice(self.views)))
            for view in self.views:
                self.observe(view)
            for free in self.frees:
                self.emit(free)
            self.emit(f"return {self.let(f'memref.load {self.sum}[] : memref<i32>')} : i32")
        return self.module()

    def flag(self):
        return self.rng.choice(["%p", "%q"])

    def any_of(self, buffer, type):
        return self.let(f"memref.cast {buffer} : {type} to {ANY}")

    def twelve(self, buffer, type):
        """Some view of a buffer of twelve elements."""
        if self.chance(50) and type.count("x") == 2:
            return self.any_of(buffer, type)
        start, sizes, steps = self.rng.choice(
            [(0, [4, 3], [1, 4]), (2, [3, 2], [0, 5]), (11, [2, 3], [-6, -2]), (1, [2, 2], [3, 1])]
        )
        new = f"memref<{sizes[0]}x{sizes[1]}xi32, strided<{steps}, offset: {start}>>"
        where = f"offset: [{start}], sizes: {sizes}, strides: {steps}"
        cast = self.let(f"memref.reinterpret_cast {buffer} to {where} : {type} to {new}")
        return self.any_of(cast, new)

    def argument(self):
        return self.twelve("%in", "memref<3x4xi32>")

    def table(self):
        type = "memref<2x3x2xi32>"
        return self.twelve(self.let(f"memref.get_global @table : {type}"), type)

    def allocation(self):
        type = self.rng.choice(["3x4xi32", "?x6xi32", "5x3xi32", "2x2xi32, strided<[5, 2]>"])
        size = self.either(self.flag(), 2, 3) if "?" in type else ""
        buffer = self.let(f"memref.alloc({size}) : {(type := f'memref<{type}>')}")
        self.frees.append(f"memref.dealloc {buffer} : {type}")
        self.written(whole := self.any_of(buffer, type), fresh=True)
        return whole if "strided" in type else self.twelve(buffer, type)

    def arena(self):
        arena = self.let("memref.alloc() {alignment = 64} : memref<128xi8>")
        self.frees.append(f"memref.dealloc {arena} : memref<128xi8>")

        def part(start, type):
            return self.let(f"memref.view {arena}[{start}][] : memref<128xi8> to {type}")

        start = self.either(self.flag(), 16, 64) if self.chance(40) else self.constant(32)
        buffer = part(start, type := "memref<3x4xi32>")
        self.written(self.any_of(buffer, type), fresh=True)
        if self.chance(50):
            element, number, back = self.rng.choice(
                [("f64", -77.5, "fptosi"), ("f32", 3.25, "fptosi"), ("i8", -3, "extsi")]
                + [("index", -9, "index_cast"), ("i1", 1, "extui"), ("f16", 5.5, "fptosi")]
            )
            other = part(self.constant(8), cell := f"memref<{element}>")
            self.emit(f"memref.store {self.constant(number, element)}, {other}[] : {cell}")
            loaded = self.let(f"memref.load {other}[] : {cell}")
            self.note(self.let(f"arith.{back} {loaded} : {element} to i32"))
        return self.twelve(buffer, type)

    def size(self, view, dim):
        return self.let(f"memref.dim {view}, {self.constant(dim)} : {ANY}")

    def square(self, view):
        row = self.let(f"arith.subi {self.size(view, 0)}, {self.constant(2)} : index")
        step = self.let(f"arith.subi {self.size(view, 1)}, {self.constant(1)} : index")
        type = ANY.replace("?x?", "2x2")
        part = f"memref.subview {view}[{row}, 0] [2, 2] [1, {step}] : {ANY} to {type}"
        return self.let(part), type

    def corner(self, view):
        return self.any_of(*self.square(view))

    def transposed(self, view):
        return self.let(f"memref.transpose {view} (i, j) -> (j, i) : {ANY} to {ANY}")

    def regrouped(self, view):
        """The stride of the added dimension of size 1 must not count."""
        wide = "memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>"
        sizes = f"{self.size(view, 0)}, {self.constant(1)}, {self.size(view, 1)}"
        split = f"{view} [[0], [1, 2]] output_shape [{sizes}] : {ANY} into {wide}"
        split = self.let(f"memref.expand_shape {split}")
        return self.let(f"memref.collapse_shape {split} [[0, 1], [2]] : {wide} into {ANY}")

    def restated(self, view):
        types = ", ".join(["memref<i32>", *["index"] * 5])
        self.emit(
            f"{(m := self.fresh())}:6 = memref.extract_strided_metadata {view} : {ANY} -> {types}"
        )
        where = f"offset: [{m}#1], sizes: [{m}#3, {m}#2], strides: [{m}#5, {m}#4]"
        return self.let(f"memref.reinterpret_cast {m}#0 to {where} : memref<i32> to {ANY}")

    def selected(self, view):
        return self.let(
            f"arith.select {self.flag()}, {view}, {self.rng.choice(self.views)} : {ANY}"
        )

    def branched(self, view):
        with self.region(f"{(result := self.fresh())} = scf.if {self.flag()} -> {ANY}"):
            self.emit(f"scf.yield {self.corner(view)} : {ANY}")
        with self.region("else"):
            self.emit(f"scf.yield {self.rng.choice(self.views)} : {ANY}")
        return result

    def looped(self, view):
        result, i, a, b = (self.fresh() for _ in range(4))
        bounds = f"{self.constant(0)} to {self.either(self.flag(), 1, 2)} step {self.constant(1)}"
        carried = f"iter_args({a} = {view}, {b} = {self.rng.choice(self.views)}) -> ({ANY}, {ANY})"
        with self.region(f"{result}:2 = scf.for {i} = {bounds} {carried}"):
            self.emit(f"scf.yield {b}, {self.transposed(a)} : {ANY}, {ANY}")
        return f"{result}#0"

    def called(self, view):
        operands = f"{self.flag()}, {view}, {self.rng.choice(self.views)}"
        return self.let(f"func.call @pick({operands}) : (i1, {ANY}, {ANY}) -> {ANY}")

    def expression(self, depth=3):
        if depth == 0:
            return self.rng.choice(["i", "j", str(self.rng.randint(-9, 9))])
        inner = self.expression(depth - 1)
        if self.chance(40):
            return f"({inner} * {self.rng.randint(-4, 6)} + {self.expression(depth - 1)})"
        op = self.rng.choice(["floordiv", "ceildiv", "mod"])
        return f"({inner} {op} {self.rng.randint(1, 6)})"

    def generic(self, source, map, target, target_type, target_map, kinds=PARALLEL):
        maps = f"affine_map<(i, j) -> ({map})>, affine_map<(i, j) -> ({target_map})>"
        operands = f"ins({source} : {ANY}) outs({target} : {target_type})"
        return self.region(f"linalg.generic {{indexing_maps = [{maps}], {kinds}}} {operands}")

    def gathered(self, view):
        new = self.let(f"memref.alloca() : {(type := 'memref<3x5xi32>')}")
        map = f"{self.expression()} mod 2, {self.expression()} mod 2"
        with self.generic(view, map, new, type, "i, j"):
            self.block(f"^bb0({(x := self.fresh())}: i32, {self.fresh()}: i32)")
            self.emit(f"linalg.yield {x} : i32")
        return self.any_of(new, type)

    def arithmetic(self, i, j):
        value = self.let(f"affine.apply affine_map<(i, j) -> ({self.expression()})>({i}, {j})")
        for _ in range(self.rng.randrange(3)):
            by = self.constant(self.rng.choice([1, 2, 3, 4, -2]))
            by = self.either(self.flag(), 3, -5) if self.chance(25) else by
            value = self.let(f"arith.{self.rng.choice(DIVISIONS)} {value}, {by} : index")
        return value

    def written(self, view, fresh=False):
        i, j = self.fresh(), self.fresh()
        # Cells may repeat, so the loops are not parallel.
        sizes = [self.size(view, dim) if fresh else self.constant(2) for dim in (0, 1)]
        heads = [
            f"scf.for {n} = {self.constant(0)} to {size} step {self.constant(1)}"
            for n, size in zip((i, j), sizes)
        ]
        with self.region(heads[0]), self.region(heads[1]):
            place = self.let(f"affine.apply affine_map<(i, j) -> (i * 100 + j * 10)>({i}, {j})")
            value = self.let(f"arith.addi {place}, {self.arithmetic(i, j)} : index")
            value = self.let(f"arith.index_cast {value} : index to i32")
            self.emit(f"memref.store {value}, {view}[{i}, {j}] : {ANY}")
        return view

    def mixed(self, total, value):
        scaled = self.let(f"arith.muli {total}, {self.constant(31, 'i32')} : i32")
        return self.let(f"arith.addi {scaled}, {value} : i32")

    def note(self, value):
        total = self.mixed(self.let(f"memref.load {self.sum}[] : memref<i32>"), value)
        self.emit(f"memref.store {total}, {self.sum}[] : memref<i32>")

    def observe(self, view):
        kinds = PARALLEL.replace("parallel", "reduction")
        with self.generic(view, "i, j", self.sum, "memref<i32>", "", kinds):
            self.block(f"^bb0({(x := self.fresh())}: i32, {(total := self.fresh())}: i32)")
            self.emit(f"linalg.yield {self.mixed(total, x)} : i32")
