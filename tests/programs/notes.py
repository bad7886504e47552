"""Small programs that note all that they read in an argument, so that no region has to yield it."""

from contextlib import contextmanager

from programs.writer import FATAL, Value, Writer, assigned, commas

STATIC, DYNAMIC, SUM = "memref<4xi32>", "memref<?xi32>", "memref<1xi32>"
PARAMETERS = f"%a: i1, %b: i1, %x: i32, %sum: {SUM}"


class Notes(Writer):
    """Every function starts with `PARAMETERS`, and buffers have one type unless told otherwise."""

    def __init__(self, rng, type=STATIC):
        super().__init__(rng)
        self.type = type

    def flag(self):
        return self.rng.choice(["%a", "%b"])

    @contextmanager
    def define(self, name, *parameters, results=()):
        """A function with results must write its own return."""
        with self.function(f"{name}({commas([PARAMETERS, *parameters])}) -> ({commas(results)})"):
            yield
            if not results:
                self.emit("return")

    def signature(self, inputs=(), results=()):
        return f"({commas(['i1', 'i1', 'i32', SUM, *inputs])}) -> ({commas(results)})"

    def call(self, callee, arguments=(), results=(), op="func.call"):
        """`arguments` are pairs of a value and its type."""
        names = [self.fresh() for _ in results]
        passed = commas(["%a", "%b", "%x", "%sum", *(value for value, _ in arguments)])
        signature = self.signature([type for _, type in arguments], results)
        self.emit(f"{commas(names)}{' = ' * bool(names)}{op} {callee}({passed}) : {signature}")
        return names

    def _so_far(self):
        return self.let(f"memref.load %sum[{self.constant(0)}] : {SUM}")

    def scalar(self):
        """Another number at each place, and after each read."""
        number = self.constant(self.literal(), "i32")
        return self.let(f"arith.addi {self._so_far()}, {number} : i32")

    def note(self, scalar):
        scaled = self.let(f"arith.muli {self._so_far()}, {self.constant(31, 'i32')} : i32")
        mixed = self.let(f"arith.addi {scaled}, {scalar} : i32")
        self.emit(f"memref.store {mixed}, %sum[{self.constant(0)}] : {SUM}")

    def size(self, buffer):
        return self.let(f"memref.dim {buffer}, {self.constant(0)} : {self.type}")

    def read(self, *buffers):
        for buffer in buffers:
            self.note(self.let(f"memref.load {buffer}[{self.constant(0)}] : {self.type}"))
            if self.type == DYNAMIC:
                self.note(self.let(f"arith.index_cast {self.size(buffer)} : index to i32"))

    def fill(self, buffer):
        self.emit(f"linalg.fill ins({self.scalar()} : i32) outs({buffer} : {self.type})")

    def new(self, *reads, size=""):
        """It is written before the others are read, so it cannot take the place of one."""
        self.fill(buffer := self.let(f"memref.alloc({size}) : {self.type}"))
        self.read(*reads)
        return buffer

    def free(self, buffer):
        self.emit(f"memref.dealloc {buffer} : {self.type}")

    def view(self, buffer):
        return self.let(f"memref.cast {buffer} : {self.type} to {self.type}")

    def select(self, flag, first, second):
        return self.let(f"arith.select {flag}, {first}, {second} : {self.type}")

    def table(self):
        return self.let(f"memref.alloca() : memref<{self.type}>")

    def put(self, buffer, table):
        self.emit(f"memref.store {buffer}, {table}[] : memref<{self.type}>")

    def get(self, table):
        return self.let(f"memref.load {table}[] : memref<{self.type}>")

    def loop(self, firsts, step, trips=None):
        """`step` takes the carried buffers and gives the next ones, if there are any."""
        trips = trips or self.either(self.flag(), self.rng.randrange(2), 3)
        olds, lasts = [self.fresh() for _ in firsts], [self.fresh() for _ in firsts]
        head = f"scf.for {self.fresh()} = {self.constant(0)} to {trips} step {self.constant(1)}"
        types = commas([self.type] * len(firsts))
        if firsts:
            head = f"{commas(lasts)} = {head} iter_args({assigned(olds, firsts)}) -> ({types})"
        with self.region(head):
            given = step(*olds)
            if firsts:
                self.emit(f"scf.yield {commas(given)} : {types}")
        return lasts

    def while_loop(self, firsts, step, trips):
        """The step is in the first region, and the second reads what that passes on."""
        kinds = [*[self.type] * len(firsts), "index"]
        olds, relayed, lasts = ([self.fresh() for _ in kinds] for _ in range(3))
        carried, types = assigned(olds, [*firsts, self.constant(1)]), commas(kinds)
        with self.region(f"{commas(lasts)} = scf.while ({carried}) : ({types}) -> ({types})"):
            given = [*step(*olds[:-1]), olds[-1]]
            more = self.let(f"arith.cmpi ult, {olds[-1]}, {trips} : index")
            self.emit(f"scf.condition({more}) {commas(given)} : {types}")
        with self.region("do"):
            self.block("^bb0", [Value(kind, name) for kind, name in zip(kinds, relayed)])
            self.read(*relayed[:-1])
            count = self.let(f"arith.addi {relayed[-1]}, {self.constant(1)} : index")
            self.emit(f"scf.yield {commas([*relayed[:-1], count])} : {types}")
        return lasts[:-1]

    def in_threads(self, out):
        """Each thread fills a buffer of its own, and copies a cell of it to `out`."""
        zero, one, four = map(self.constant, (0, 1, 4))
        with self.region(f"scf.parallel (%i) = ({zero}) to ({four}) step ({one})"):
            cell = self.let(f"memref.load {self.new()}[{zero}] : {self.type}")
            self.emit(f"memref.store {cell}, {out}[%i] : {STATIC}")
            self.emit("scf.reduce")

    def is_valid(self):
        """A condition that is false only in the runs that are to fail an assertion."""
        return self.let(f"arith.cmpi ne, %x, {self.constant(FATAL, 'i32')} : i32")

    def choice(self, flag, first, second, type=None):
        name, type = self.fresh(), type or self.type
        for head, make in ((f"{name} = scf.if {flag} -> {type}", first), ("else", second)):
            with self.region(head):
                self.emit(f"scf.yield {make()} : {type}")
        return name
