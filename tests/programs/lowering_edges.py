"""Programs on which a lowering's own arithmetic could wrap, or its own state be shared."""

from programs.borders import Borders
from programs.properties import Line

_MOST = 2**63 - 1


def extreme_division_program(rng):
    """Affine divisions whose operands lie near the ends of an index."""
    w, count = Borders(rng), 8
    types = ", ".join(["index"] * count)

    def divide():
        a = rng.choice([1, -1]) * rng.choice([_MOST - rng.randrange(3), rng.randrange(9)])
        b = rng.choice([_MOST - rng.randrange(3), 2**62 + rng.randrange(3), rng.randrange(1, 6)])
        symbol = w.constant(b)
        if w.chance(60):
            symbol = w.let(f"arith.select %c, {symbol}, {w.constant(3)} : index")
        map = f"(d0)[s0] -> (d0 {rng.choice(['ceildiv', 'floordiv', 'mod'])} s0)"
        return w.let(f"affine.apply affine_map<{map}>({w.constant(a)})[{symbol}]")

    with w.function(f"@main(%c: i1) -> ({types})"):
        w.emit(f"func.return {', '.join(divide() for _ in range(count))} : {types}")
    return w.module()


def extreme_index_program(rng):
    """Index arithmetic on a loop's counter and on constants near the ends of an index."""
    w, count = Borders(rng), 12
    type = f"memref<3x{count}xindex>"
    divisions = "divsi divui remsi remui ceildivsi ceildivui floordivsi".split()

    def extreme():
        near = rng.choice([0, 2**62, _MOST, _MOST, _MOST]) - rng.randrange(4)
        return w.constant(rng.choice([near, -near - 1]))

    with w.function(f"@main(%m: {type})"):
        bounds = f"{w.constant(0)} to {w.constant(3)} step {w.constant(1)}"
        with w.region(f"scf.for %i = {bounds}"):
            values = ["%i"]
            for n in range(count):
                a, b = (rng.choice(values) if w.chance(55) else extreme() for _ in range(2))
                name = rng.choice(["addi", "addi", "subi", "muli", "minsi", "maxsi"])
                if w.chance(45):
                    name, b = rng.choice(divisions), w.constant(rng.randint(1, 7))
                values.append(w.let(f"arith.{name} {a}, {b} : index"))
                w.emit(f"memref.store {values[-1]}, %m[%i, {w.constant(n)}] : {type}")
        w.emit("func.return")
    return w.module()


def parallel_addresses_program(rng):
    """Each iteration compares the addresses of buffers from before the loop, or of its own."""
    w, type = Borders(rng), "memref<2xi32>"

    def allocate(count):
        return [w.let(f"memref.alloc() : {type}") for _ in range(count)]

    def free(buffers):
        for buffer in buffers:
            w.emit(f"memref.dealloc {buffer} : {type}")

    with w.function("@main(%c: i1, %m: memref<4xi1>)"):
        outer = allocate(2)
        bounds = f"({w.constant(0)}) to ({w.constant(4)}) step ({w.constant(1)})"
        with w.region(f"scf.parallel (%i) = {bounds}"):
            inner = allocate(rng.randrange(3))
            first, second = (outer + inner)[-2:]
            p, q = (
                w.let(f"memref.extract_aligned_pointer_as_index {buffer} : {type} -> index")
                for buffer in (first, w.let(f"arith.select %c, {first}, {second} : {type}"))
            )
            w.emit(
                f"memref.store {w.let(f'arith.cmpi eq, {p}, {q} : index')}, %m[%i] : memref<4xi1>"
            )
            free(inner)
            w.emit("scf.reduce")
        free(outer)
        w.emit("func.return")
    return w.module()


LINES = [
    Line(extreme_division_program, "lower-affine"),
    Line(extreme_division_program, "lower-affine,fold-index-arithmetic"),
    Line(extreme_index_program, "fold-index-arithmetic"),
    Line(extreme_index_program, "bufopt-canonicalize"),
    Line(parallel_addresses_program, "flatten-memref-views", excuse="would share one counter"),
    Line(parallel_addresses_program, "lower-buffers"),
]
