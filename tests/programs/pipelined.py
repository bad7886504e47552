"""
Loops that fetch tiles ahead of the one that they compute on, with two or three stages.

A flawed loop leaves transfers pending. They are waited for at the very end, through indices that
are read from memory, so the program is valid and its buffers must outlive all the rest.
"""

from itertools import count
from typing import NamedTuple

TILE, INPUT, SUMS = "memref<4xi32, 1>", "memref<64xi32>", "memref<4xi32>"
FLAWS = ("no last wait", "one too many", "may not run")
"""A loop may also have the "wrong parity", which makes a race, so that it cannot be run."""


class Shape(NamedTuple):
    stages: int
    slots: str
    """How the next slot is computed."""
    tags: str
    tiles: str
    is_affine: bool
    drains: bool
    """The last waits follow the loop, in place of a guard on the start."""
    bound: str
    start: int
    step: int
    trips: int
    flaw: str | None


def random_shape(rng, flaw=None):
    stages = rng.choice([2, 2, 3])
    is_two = stages == 2
    slots = rng.choice(["ahead", "affine", *["minus", "xor", "phase", "mask"] * is_two])
    tags, tiles = (rng.choice(["index", "subview", *["select"] * is_two]) for _ in range(2))
    bound = rng.choice(["constant", "constant", "if", "assert", "max"])
    drains = rng.random() < 0.4
    if flaw == "no last wait":
        drains = True
    elif flaw == "one too many":
        drains = False
    elif flaw == "may not run":
        drains, bound = False, "unguarded"
    sizes = rng.choice([0, 0, 3]), rng.choice([1, 1, 2, 4]), rng.randint(3, 6)
    return Shape(stages, slots, tags, tiles, rng.random() < 0.3, drains, bound, *sizes, flaw)


class _Writer:
    def __init__(self):
        self.lines, self._numbers = [], count()

    def fresh(self):
        return f"%v{next(self._numbers)}"

    def let(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return name

    def index(self, value):
        return value if isinstance(value, str) else self.let(f"arith.constant {value} : index")

    def op(self, name, *operands):
        return self.let(f"arith.{name} {', '.join(map(self.index, operands))} : index")


class _Loop:
    def __init__(self, writer, shape):
        self.w, self.shape, self.emit = writer, shape, writer.lines.append
        self.zero, self.four = writer.index(0), writer.index(4)
        self.tags = self._allocate(shape.tags, 1, "")
        self.tiles = self._allocate(shape.tiles, 4, ", 1")

    def _allocate(self, way, size, space):
        rows = "" if way == "select" else f"{self.shape.stages}x"
        type = f"memref<{rows}{size}xi32{space}>"
        names = [self.w.let(f"memref.alloc() : {type}") for _ in range(1 if rows else 2)]
        return way, names, type, size, space

    def _at(self, store, slot, column=None):
        """An element of the slot, and the type of the buffer that it is named through."""
        (way, names, type, size, space), column = store, column or self.zero
        if way == "index":
            return f"{names[0]}[{slot}, {column}]", type
        if way == "select":
            is_first = self.w.op("cmpi eq,", slot, 0)
            picked = self.w.let(f"arith.select {is_first}, {names[0]}, {names[1]} : {type}")
            return f"{picked}[{column}]", type
        row = f"memref<{size}xi32, strided<[1], offset: ?>{space}>"
        view = f"memref.subview {names[0]}[{slot}, 0] [1, {size}] [1, 1] : {type} to {row}"
        return f"{self.w.let(view)}[{column}]", row

    def fetch(self, tile, slot):
        (target, type), (tag, tag_type) = self._at(self.tiles, slot), self._at(self.tags, slot)
        source = f"%in[{self.w.op('muli', tile, 4)}]"
        self.emit(
            f"memref.dma_start {source}, {target}, {self.four}, {tag} : {INPUT}, {type}, {tag_type}"
        )

    def wait(self, slot):
        tag, type = self._at(self.tags, slot)
        self.emit(f"memref.dma_wait {tag}, {self.four} : {type}")

    def compute(self, slot):
        self.wait(slot)
        element, type = self._at(self.tiles, slot, self.w.index(2))
        accumulate(self.w, self.w.let(f"memref.load {element} : {type}"))

    def write(self):
        w, shape = self.w, self.shape
        lead, stop = shape.stages - 1, shape.start + shape.step * shape.trips
        least = shape.start + shape.step * (lead - 1) + 1
        if shape.bound != "constant":
            short = shape.start if shape.bound in ("if", "unguarded") else least
            stop = w.op("select %c,", stop - shape.step // 2, short)
        if shape.bound == "max":
            stop = w.op("maxsi", stop, least)
        elif shape.bound == "assert":
            self.emit(f'cf.assert {w.op("cmpi sge,", stop, least)}, "too short"')
        elif shape.bound == "if":
            self.emit(f"scf.if {w.op('cmpi sge,', stop, least)} {{")
        for tile in range(lead):
            self.fetch(tile, w.index(tile))
        self._loop(stop, lead)
        if shape.drains:
            trips = w.op("ceildivsi", w.op("subi", stop, shape.start), shape.step)
            for back in range(lead, int(shape.flaw == "no last wait"), -1):
                self.compute(w.op("remui", w.op("subi", trips, back), shape.stages))
        self._leave_pending(stop)
        if shape.bound == "if":
            self.emit("}")

    def _loop(self, stop, lead):
        """If it drains, the counter is that of the tile to fetch, and else of that to wait for."""
        w, shape, i, phase = self.w, self.shape, self.w.fresh(), self.w.fresh()
        first = shape.start + shape.step * lead * shape.drains
        carries = f" iter_args({phase} = {self.zero}) -> (index)" * (shape.slots == "phase")
        dialect = "affine" if shape.is_affine else "scf"
        bounds = (first, stop, shape.step)
        bounds = bounds if shape.is_affine else [w.index(bound) for bound in bounds]
        result = f"{w.fresh()} = " * bool(carries)
        self.emit(
            "{}{}.for {} = {} to {} step {}{} {{".format(result, dialect, i, *bounds, carries)
        )
        tile = w.op("divui", w.op("subi", i, first), shape.step)
        slot, ahead = w.op("remui", tile, shape.stages), w.op("addi", tile, lead)
        match shape.slots:
            case "phase":
                slot, following = phase, w.op("xori", phase, 1)
            case "minus":
                following = w.op("subi", 1, slot)
            case "xor":
                following = w.op("xori", slot, 1)
            case "mask":
                following = w.op("andi", ahead, 1)
            case "affine" if shape.is_affine:
                expression = f"((d0 - {first}) floordiv {shape.step} + {lead}) mod {shape.stages}"
                following = w.let(f"affine.apply affine_map<(d0) -> ({expression})>({i})")
            case _:
                following = w.op("remsi", ahead, shape.stages)
        if not shape.drains:
            reach = w.op("addi", i, shape.step * lead - (shape.flaw == "one too many"))
            self.emit(f"scf.if {w.op('cmpi slt,', reach, stop)} {{")
        self.fetch(ahead, following)
        if not shape.drains:
            self.emit("}")
        self.compute(following if shape.flaw == "wrong parity" else slot)
        self.emit(f"{dialect}.yield {following} : index }}" if carries else "}")

    def _leave_pending(self, stop):
        """Notes in memory how many transfers the flaw leaves pending, and from which tile on."""
        w, shape = self.w, self.shape
        if shape.flaw not in FLAWS:
            return
        span = w.op("subi", stop, shape.start)
        tile = w.op("ceildivsi", span, shape.step)
        if shape.flaw == "no last wait":
            tile, pending = w.op("subi", tile, 1), 1
        elif shape.flaw == "one too many":
            pending = w.op("subi", w.op("divui", w.op("addi", span, shape.step), shape.step), tile)
        else:
            pending = w.op("select %c,", 0, shape.stages - 1)
        for n, value in enumerate([tile, w.op("addi", tile, pending)]):
            self.emit(f"memref.store {value}, {self.notes}[{w.index(n)}] : memref<2xindex>")

    def prepare_notes(self):
        self.notes = self.w.let("memref.alloca() : memref<2xindex>")
        self.emit(f"linalg.fill ins({self.zero} : index) outs({self.notes} : memref<2xindex>)")

    def wait_late(self):
        w, tile = self.w, self.w.fresh()
        first, stop = (
            w.let(f"memref.load {self.notes}[{w.index(n)}] : memref<2xindex>") for n in range(2)
        )
        self.emit(f"scf.for {tile} = {first} to {stop} step {w.index(1)} {{")
        self.wait(w.op("remui", tile, self.shape.stages))
        self.emit("}")


def accumulate(w, value):
    cell = f"%out[{w.index(0)}] : {SUMS}"
    old = w.let(f"memref.load {cell}")
    tripled = w.let(f"arith.muli {old}, {w.let('arith.constant 3 : i32')} : i32")
    w.lines.append(f"memref.store {w.let(f'arith.addi {tripled}, {value} : i32')}, {cell}")


def program_of(shapes, waits_late=True):
    """The loops in a row, and then a buffer that is glad to take their place."""
    w, flawed = _Writer(), []
    for shape in shapes:
        loop = _Loop(w, shape)
        if shape.flaw in FLAWS:
            loop.prepare_notes()
            flawed.append(loop)
        loop.write()
    probe, seven = w.let(f"memref.alloc() : {TILE}"), w.let("arith.constant 7 : i32")
    w.lines.append(f"linalg.fill ins({seven} : i32) outs({probe} : {TILE})")
    for loop in flawed * waits_late:
        loop.wait_late()
    accumulate(w, w.let(f"memref.load {probe}[{w.index(2)}] : {TILE}"))
    head = f"func.func @main(%c: i1, %d: i1, %in: {INPUT}, %out: {SUMS}) {{"
    return "\n".join([head, *w.lines, "return", "}", ""])


def pipelined_program(rng, flaws=True):
    kinds = [None, *FLAWS] if flaws else [None]
    return program_of([random_shape(rng, rng.choice(kinds)) for _ in range(rng.randint(1, 2))])
