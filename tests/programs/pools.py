"""Allocations that have an operand which is no size."""

from programs.notes import DYNAMIC, STATIC, Notes
from programs.properties import Line


def pool_program(rng):
    """A buffer from a pool is made in a loop that may not run, or in one arm of a condition."""
    w = Notes(rng, rng.choice([STATIC, DYNAMIC]))
    with w.define("@main"):
        operands = [rng.choice([("%x", "i32"), ("%x", "i32"), (w.constant(1, "i32"), "i32")])]
        if w.type == DYNAMIC:
            operands.append((w.either(w.flag(), 2, 3), "index"))
        names, types = (", ".join(parts) for parts in zip(*operands))

        def new():
            w.fill(buffer := w.let(f'"own.pool_alloc"({names}) : ({types}) -> {w.type}'))
            return buffer

        for _ in range(rng.randint(1, 2)):
            w.read(w.choice(w.flag(), new, new))
            w.loop([], lambda: w.read(new()), w.constant(2) if w.chance(30) else None)
    return w.module()


LINES = [
    Line(pool_program, "buffer-hoisting"),
    Line(pool_program, "buffer-loop-hoisting"),
    Line(pool_program, "bufopt", no_leaks=True),
    Line(pool_program, "promote-buffers-to-stack,plan-static-memory"),
]
