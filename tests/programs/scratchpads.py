"""
Kernels for a scratchpad. Every buffer in them can be given a place.

A buffer is filled with a number of its own when it is made, and each read mixes all its elements
into `%sum`, so a buffer that another has overwritten shows.
"""

from dataclasses import dataclass, field, replace
from itertools import count

SPACES = ("", ", 1", ", 1", ", 1 : i32", ', "L1"')
LAYOUTS = (
    "",
    ", strided<[6, 1]>",
    ", strided<[1, 3], offset: 2>",
    ", affine_map<(i, j) -> (i * 5 + j + 1)>",
    ", affine_map<(i, j) -> (j, i)>",
    ", affine_map<(i, j) -> (j floordiv 2 * 6 + i * 2 + j mod 2)>",
    ", affine_map<(i, j) -> (j floordiv 3, i, j mod 3)>",
    ", #pad.banked<7>",
)
TRANSFERS = 8
TILE, OUT, TAGS = "memref<2x4xi32>", f"memref<{TRANSFERS}x8xi32>", f"memref<{TRANSFERS}xi32>"
SHARED = {"%p": "i1", "%q": "i1", "%sum": "memref<i32>", "%tile": TILE, "%out": OUT, "%tags": TAGS}
"""The arguments that every function has."""
HEAP_ALIGNMENT = 16


@dataclass(frozen=True)
class Pad:
    name: str
    shape: str
    element: str
    layout: str
    space: str
    alignment: int
    is_own: bool

    @property
    def type(self):
        return f"memref<{self.shape}x{self.element}{self.layout}{self.space}>"

    @property
    def rank(self):
        return self.shape.count("x") + 1


@dataclass
class Scope:
    pads: list = field(default_factory=list)
    """The buffers that may be used now."""
    sizes: list = field(default_factory=list)
    """Indices that are not negative and have a bound."""
    depth: int = 0
    owned: list = field(default_factory=list)
    in_flight: list = field(default_factory=list)

    def child(self, *sizes):
        return Scope([*self.pads], [*self.sizes, *sizes], self.depth + 1)


class Kernel:
    def __init__(self, rng, frees):
        self.rng, self.frees = rng, frees
        self.numbers, self.slots = count(1), iter(range(TRANSFERS))
        self.lines, self.functions = [], []
        self.callees = []
        """Each with the buffer that it was written for, if it takes one."""

    def emit(self, line):
        self.lines.append(line)

    def define(self, text):
        self.emit(f"{(name := f'%v{next(self.numbers)}')} = {text}")
        return name

    def index(self, value):
        return self.define(f"arith.constant {value} : index")

    def block(self, scope, length):
        steps = [self.allocate] * 4 + [self.read] * 3 + [self.fill, self.move, self.aligned_use]
        steps += [self.start, self.start, self.wait, self.free, self.derive_size]
        steps += [self.loop, self.branch, self.call] * (scope.depth < 2)
        self.allocate(scope)
        for _ in range(length):
            self.rng.choice(steps)(scope)
        while scope.in_flight:
            self.wait(scope)
        for pad in scope.owned:
            if self.rng.random() < 0.5:
                self.mix(pad.name, pad.type, pad.rank, pad.element)
        while scope.owned:
            self.free(scope)

    def allocate(self, scope):
        choose, sizes = self.rng.choice, []
        kind = choose(["tile", "tile", "odd", "bounded" if scope.sizes else "odd"])
        if kind == "tile":
            form = "2x4", "i32", choose(LAYOUTS)
        elif kind == "odd":
            form = choose(["1", "5", "19", "3x3"]), choose(["i8", "i8", "i16"]), ""
        else:
            shape, layout = choose([("?", ""), ("3x?", ""), ("?x?", ""), ("?", ", strided<[2]>")])
            form = shape, choose(["i8", "i32"]), layout
            sizes = [choose(scope.sizes) for _ in range(shape.count("?"))]
        stated, is_own = choose([0, 0, 0, 8, 32, 64]), self.rng.random() < 0.3
        pad = Pad("", *form, choose(SPACES), max(stated, HEAP_ALIGNMENT), is_own)
        operands = f"({', '.join(sizes)})" + f" {{alignment = {stated} : i64}}" * bool(stated)
        if is_own:
            text = f'"pad.alloc"{operands} : ({", ".join(["index"] * len(sizes))}) -> {pad.type}'
        else:
            text = f"memref.alloc{operands} : {pad.type}"
        pad = replace(pad, name=self.define(text))
        scope.pads.append(pad)
        scope.owned.append(pad)
        if kind != "tile" or self.rng.random() < 0.6 or not self.transfer(scope, pad, inward=True):
            self.fill(scope, pad)

    def free(self, scope):
        if idle := [pad for pad in scope.owned if pad in scope.pads]:
            scope.owned.remove(pad := self.rng.choice(idle))
            scope.pads.remove(pad)
            if self.frees and pad.is_own:
                self.emit(f'"pad.free"({pad.name}) : ({pad.type}) -> ()')
            elif self.frees:
                self.emit(f"memref.dealloc {pad.name} : {pad.type}")

    def pick(self, scope, fits=lambda pad: True):
        return self.rng.choice([pad for pad in scope.pads if fits(pad)] or [None])

    def fill(self, scope, pad=None):
        if pad := pad or self.pick(scope):
            value = self.define(f"arith.constant {next(self.numbers) % 127 + 1} : {pad.element}")
            self.emit(f"linalg.fill ins({value} : {pad.element}) outs({pad.name} : {pad.type})")

    def read(self, scope):
        if pad := self.pick(scope):
            self.mix(pad.name, pad.type, pad.rank, pad.element)

    def mix(self, name, type, rank, element):
        dims = ", ".join("ij"[:rank])
        maps = f"affine_map<({dims}) -> ({dims})>, affine_map<({dims}) -> ()>"
        kinds = ", ".join(['"reduction"'] * rank)
        self.emit(f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}")
        self.emit(f"ins({name} : {type}) outs(%sum : memref<i32>) {{")
        self.emit(f"^bb0(%cell: {element}, %old: i32):")
        wide = "%cell" if element == "i32" else self.define(f"arith.extui %cell : {element} to i32")
        self.emit(f"linalg.yield {self.define(f'arith.addi %old, {wide} : i32')} : i32\n}}")

    def move(self, scope):
        target = self.pick(scope, lambda pad: pad.shape == "2x4")
        source = self.pick(scope, lambda pad: pad.shape == "2x4" and pad != target)
        name, type = (source.name, source.type) if source else ("%tile", TILE)
        if target and target.is_own:
            self.emit(f'"pad.move"({target.name}, {name}) : ({target.type}, {type}) -> ()')
        elif target:
            self.emit(f"memref.copy {name}, {target.name} : {type} to {target.type}")

    def aligned_use(self, scope):
        if not (pad := self.pick(scope, lambda pad: not pad.layout and "?" not in pad.shape)):
            return
        alignment = self.rng.choice([pad.alignment, HEAP_ALIGNMENT])
        cell = f"{pad.name}[{', '.join([self.index(0)] * pad.rank)}] {{alignment = {alignment}}}"
        kind = self.rng.choice(["load", "store", "vector", "assume"])
        if kind == "load":
            self.define(f"memref.load {cell} : {pad.type}")
        elif kind == "store":
            value = self.define(f"arith.constant 0 : {pad.element}")
            self.emit(f"memref.store {value}, {cell} : {pad.type}")
        elif kind == "vector":
            self.define(f"vector.load {cell} : {pad.type}, vector<1x{pad.element}>")
        else:
            same = self.define(f"memref.assume_alignment {pad.name}, {alignment} : {pad.type}")
            self.mix(same, pad.type, pad.rank, pad.element)

    def start(self, scope):
        if pad := self.pick(scope, lambda pad: pad.shape == "2x4"):
            self.transfer(scope, pad, inward=self.rng.random() < 0.4)

    def transfer(self, scope, pad, *, inward):
        """Each has a tag and a row of `%out` to itself. Gives whether one was left."""
        if (slot := next(self.slots, None)) is None:
            return False
        zero, size, slot = self.index(0), self.index(8), self.index(slot)
        near = f"{pad.name}[{zero}, {zero}]"
        ends = f"%tile[{zero}, {zero}], {near}" if inward else f"{near}, %out[{slot}, {zero}]"
        types = f"{TILE}, {pad.type}" if inward else f"{pad.type}, {OUT}"
        self.emit(f"memref.dma_start {ends}, {size}, %tags[{slot}] : {types}, {TAGS}")
        scope.pads.remove(pad)
        scope.in_flight.append((pad, f"memref.dma_wait %tags[{slot}], {size} : {TAGS}"))
        return True

    def wait(self, scope):
        if scope.in_flight:
            pad, wait = scope.in_flight.pop(self.rng.randrange(len(scope.in_flight)))
            self.emit(wait)
            scope.pads.append(pad)

    def derive_size(self, scope):
        if scope.sizes:
            size, op = self.rng.choice(scope.sizes), self.rng.choice(["addi", "muli", "minui"])
            other = self.index(2) if op == "muli" else self.rng.choice(scope.sizes)
            scope.sizes.append(self.define(f"arith.{op} {size}, {other} : index"))

    def loop(self, scope):
        """Over tiles of which the last may be short, or a few times."""
        counter, zero = f"%i{next(self.numbers)}", self.index(0)
        if scope.sizes and self.rng.random() < 0.5:
            end = self.rng.choice(scope.sizes)
            self.emit(f"scf.for {counter} = {zero} to {end} step {self.index(4)} {{")
            size = self.define(f"affine.min affine_map<(i, n) -> (n - i, 4)>({counter}, {end})")
        else:
            self.emit(f"scf.for {counter} = {zero} to {self.index(3)} step {self.index(1)} {{")
            size = counter
        self.block(scope.child(size), 3)
        self.emit("}")

    def branch(self, scope):
        self.emit(f"scf.if {self.rng.choice(['%p', '%q'])} {{")
        self.block(scope.child(), 2)
        self.emit("} else {")
        self.block(scope.child(), 2)
        self.emit("}")

    def call(self, scope):
        """A function may be called from several places, and may state its argument's alignment."""
        pad = self.pick(scope)
        parameter = pad and replace(pad, name="%given")
        known = [name for name, taken in self.callees if taken in (None, parameter)]
        if known and self.rng.random() < 0.7:
            name = self.rng.choice(known)
            pad = dict(self.callees)[name] and pad
        else:
            name, pad = f"@step{next(self.numbers)}", self.rng.choice([pad, None])
            inner = Scope([parameter] * bool(pad), depth=scope.depth + 1)
            self.function(f"private {name}", {"%given": pad.type} if pad else {}, inner, 4)
            self.callees.append((name, pad and parameter))
        arguments = SHARED | ({pad.name: pad.type} if pad else {})
        types = ", ".join(arguments.values())
        self.emit(f"func.call {name}({', '.join(arguments)}) : ({types}) -> ()")

    def function(self, name, arguments, scope, length):
        outer, self.lines = self.lines, []
        declared = ", ".join(f"{name}: {type}" for name, type in (SHARED | arguments).items())
        self.emit(f"func.func {name}({declared}) {{")
        if not scope.depth:
            scope.sizes += self.bounded_sizes()
        self.block(scope, length)
        self.functions.append("\n".join([*self.lines, "return\n}\n"]))
        self.lines = outer

    def bounded_sizes(self):
        zero, most = self.index(0), self.index(self.rng.choice([3, 5]))
        batch = self.define(f"memref.dim %batch, {zero} : memref<?xi8>")
        free = self.define(f"memref.dim %any, {zero} : memref<?xi8>")
        kind = self.rng.choice(["minsi", "minui", "assert"])
        if kind != "assert":
            return [batch, self.define(f"arith.{kind} {free}, {most} : index")]
        fits = self.define(f"arith.cmpi ule, {free}, {most} : index")
        self.emit(f'cf.assert {fits}, "too long"')
        return [batch, free]


def scratchpad_program(rng, size=8, frees=True):
    kernel = Kernel(rng, frees)
    batch = f"memref<?xi8> {{bufopt.max_shape = array<i64: {rng.choice([2, 7])}>}}"
    kernel.function("@main", {"%batch": batch, "%any": "memref<?xi8>"}, Scope(), size)
    return "".join(kernel.functions)
