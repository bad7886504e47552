"""Loops whose temporaries have sizes that change, and that reach their bounds in some iteration."""

from contextlib import contextmanager

from programs.writer import Scope, Writer, commas


class Tiles(Writer):
    def size(self, counter):
        most, rng = self.constant(self.rng.randint(1, 4)), self.rng
        end, two = self.constant(6), self.constant(2)

        def op(name, left, right):
            return self.let(f"arith.{name} {left}, {right} : index")

        def asserted():
            size = op("addi", "%free", self.constant(1))
            holds = self.let(f"arith.cmpi ule, %free, {self.constant(3)} : index")
            self.emit(f'cf.assert {holds}, "too long"')
            return size

        def selected():
            less = self.let(f"arith.cmpi slt, {counter}, {most} : index")
            return self.let(f"arith.select {less}, {counter}, {most} : index")

        ways = [
            *[lambda: self.hashed(counter)] * 2,
            lambda: counter,
            lambda: op("minsi", op("subi", end, counter), most),
            lambda: op("subi", op("minsi", op("addi", counter, most), end), counter),
            lambda: op("muli", op("minui", "%free", two), op("remui", counter, two)),
            lambda: op("ceildivsi", counter, two),
            lambda: op("addi", "%free", op("divui", counter, most)),
            lambda: self.let(f"affine.min affine_map<(d0) -> (6 - d0, 3)>({counter})"),
            asserted,
            selected,
        ]
        return rng.choice(ways)()

    def hashed(self, counter):
        """A size from 0 to 6, taken from a number that has wrapped on purpose."""
        rng, three, zero = self.rng, self.constant(3), self.constant(0)

        def op(name, left, right):
            return self.let(f"arith.{name} {left}, {right} : index")

        if rng.randrange(2):
            seed = self.let("arith.index_castui %x : i32 to index")
            factor = rng.choice([-7046029254386353131, 6364136223846793005])
            hash = op("muli", op("addi", seed, counter), self.constant(factor))
        else:
            hash, state, sign = self.fresh(), self.fresh(), rng.choice([1, -1])
            head = f"{self.fresh()} = {zero} to {self.constant(15)} step {self.constant(1)}"
            carried = f"iter_args({state} = {self.constant(sign * rng.randint(1, 9))}) -> index"
            with self.region(f"{hash} = scf.for {head} {carried}"):
                scaled = op("muli", state, self.constant(rng.choice([31, 33])))
                self.emit(
                    f"scf.yield {op('addi' if sign > 0 else 'subi', scaled, counter)} : index"
                )
        ways = [
            lambda: op("remsi", hash, self.constant(4)),
            lambda: op("shrsi", hash, self.constant(62)),
            lambda: op("divsi", op("remsi", hash, self.constant(8)), self.constant(2)),
            lambda: op("maxsi", op("minsi", hash, three), self.constant(-3)),
        ]
        return op(rng.choice(["addi", "subi"]), three, rng.choice(ways)())

    def each_element(self, scope, sizes, visit, indices=()):
        if not sizes:
            return visit(scope, commas(indices))
        with self.loop(scope, sizes[0], 1) as (inner, counter):
            self.each_element(inner, sizes[1:], visit, (*indices, counter))

    @contextmanager
    def loop(self, scope, stop, step):
        result, counter, inner = self.fresh(), self.fresh(), Scope(self.fresh(), [])
        head = f"scf.for {counter} = {self.constant(0)} to {stop} step {self.constant(step)}"
        with self.region(f"{result} = {head} iter_args({inner.digest} = {scope.digest}) -> i32"):
            yield inner, counter
            self.emit(f"scf.yield {inner.digest} : i32")
        scope.digest = result

    def temporary(self, scope, counter, frees):
        """Writes a buffer. Returns what reads it."""
        shape = self.rng.choice(["?", "?", "?x2", "2x?", "?x?", "2x?x2"])
        sizes = [self.size(counter) if n == "?" else self.constant(2) for n in shape.split("x")]
        type = f"memref<{shape}xi32>"
        dynamic = [size for size, n in zip(sizes, shape.split("x")) if n == "?"]
        buffer = self.let(f"memref.alloc({commas(dynamic)}) : {type}")

        def write(inner, at):
            self.mix(inner, self.constant(self.literal(), "i32"))
            self.emit(f"memref.store {inner.digest}, {buffer}[{at}] : {type}")

        def read(inner, at):
            self.mix(inner, self.let(f"memref.load {buffer}[{at}] : {type}"))

        def finish():
            self.each_element(scope, sizes, read)
            if frees:
                self.emit(f"memref.dealloc {buffer} : {type}")

        self.each_element(scope, sizes, write)
        return finish


def tile_program(rng, size=None):
    tiles, scope = Tiles(rng), Scope("%x", [])
    with tiles.function("@main(%x: i32) -> i32"):
        # From 0 to 3, by a way that hides it from the analysis.
        cell = tiles.let("memref.alloca() : memref<i32>")
        low = tiles.let(f"arith.andi %x, {tiles.constant(3, 'i32')} : i32")
        tiles.emit(f"memref.store {low}, {cell}[] : memref<i32>")
        loaded = tiles.let(f"memref.load {cell}[] : memref<i32>")
        tiles.emit(f"%free = arith.index_cast {loaded} : i32 to index")
        with tiles.loop(scope, tiles.constant(6), rng.randint(1, 3)) as (inner, counter):
            for finish in [tiles.temporary(inner, counter, tiles.chance(30)) for _ in range(2)]:
                finish()
        tiles.emit(f"return {scope.digest} : i32")
    return tiles.module()
