"""Loops that can only just alternate between their buffers, or only just cannot."""

from programs.notes import DYNAMIC, STATIC, SUM, Notes
from programs.properties import Line


def restarted_steps_program(rng):
    """The first buffer belongs to a loop further out, which may need it again."""
    w = Notes(rng)

    def steps(first):
        return w.loop([first], lambda old: [w.new(old)])[0]

    def outer(old):
        last = steps(old)
        return [w.new(last) if w.chance(75) else last]

    with w.define("@main"):
        first, way = w.new(), w.weighted({"shared": 2, "carried": 3, "own": 1})
        if way == "carried":
            w.read(*w.loop([first], outer, w.constant(3)))
        else:
            w.loop([], lambda: w.read(steps(first if way == "shared" else w.new(first))))
    return w.module()


def kept_first_program(rng):
    """The first buffer is also in a table, where the function or its helper has put it."""
    w = Notes(rng)

    def make(table):
        w.put(kept := w.new(), table)
        return kept if w.chance(80) else w.new(kept)

    with w.define("@main"):
        table, kind = w.table(), f"memref<{STATIC}>"
        if w.chance(50):
            with w.define("private @make", f"%table: {kind}", results=[STATIC]):
                w.emit(f"return {make('%table')} : {STATIC}")
            [first] = w.call("@make", [(table, kind)], [STATIC])
        else:
            first = make(table)
        w.read(*w.loop([first], lambda old: [w.new(old)]), w.get(table))
    return w.module()


def lingering_step_program(rng):
    """Further lanes hold on to the new buffer or the old one, under another name."""
    w = Notes(rng)

    def step(old, second, third):
        new = w.new(old, second, third)
        kept = rng.choice([new, old])
        kept = w.view(kept) if w.chance(60) else w.select(w.flag(), kept, second)
        return [new, kept, second if w.chance(75) else third]

    with w.define("@main"):
        w.read(*w.loop([w.new(), w.new(), w.new()], step, w.constant(3)))
    return w.module()


def short_history_program(rng):
    """The loop may end while a first buffer that is needed later is still on its way."""
    w = Notes(rng)
    with w.define("@main"):
        firsts = [w.new() for _ in range(rng.randint(2, 3))]
        trips, loop = w.constant(rng.choice([1, 1, 2])), rng.choice([w.loop, w.while_loop])
        w.read(*loop(firsts, lambda *olds: [w.new(*olds), *olds[:-1]], trips))
        w.read(*(first for first in firsts if w.chance(75)))
    return w.module()


def uneven_steps_program(rng):
    """The new buffer has the size of an old one, and the first ones may differ in size."""
    w = Notes(rng, DYNAMIC)

    def step(old, older):
        return [w.new(older, size=w.size(older if w.chance(75) else old)), old]

    with w.define("@main"):
        sizes = [w.either("%a", 2, 3), w.either("%b", 4, 5)]
        firsts = [w.new(size=sizes[0]), w.new(size=sizes[w.chance(80)])]
        w.read(*w.loop(firsts, step, w.constant(3)), *firsts[: rng.choice([0, 1, 2])])
    return w.module()


def guarded_steps_program(rng):
    """The size of the new buffers may be valid only if the loop runs."""
    w = Notes(rng, DYNAMIC)
    with w.define("@main"):
        first = w.new(size=w.constant(2))
        size, trips = w.either("%a", 3, rng.choice([-1, -1, 2])), w.either("%a", 2, 0)
        w.read(*w.loop([first], lambda old: [w.new(old, size=size)], trips))
        if w.chance(75):
            w.read(first)
    return w.module()


def chosen_first_program(rng):
    """The first buffer has one of two sizes. A loop for each leaves no safe guess."""
    w = Notes(rng, DYNAMIC)
    with w.define("@main"):
        sizes = [w.either("%a", 2, 3), w.either("%a", 4, 5)]
        for size in sizes:
            offered = sizes if w.chance(80) else [size, size]
            first = w.choice(w.flag(), *(lambda n=n: w.new(size=n) for n in offered))
            w.read(*w.loop([first], lambda _, n=size: [w.new(size=n)], w.constant(2)))
    return w.module()


def sent_step_program(rng):
    """An iteration starts to send a buffer away, and only the next one waits for that."""
    w = Notes(rng)

    def send(buffer):
        ends = f"{buffer}[{zero}], {target}[{zero}]"
        w.emit(f"memref.dma_start {ends}, {four}, %tag[{zero}] : {STATIC}, {STATIC}, {SUM}")

    def wait():
        w.emit(f"memref.dma_wait %tag[{zero}], {four} : {SUM}")
        w.read(target)

    def step(*olds):
        new = w.new(*olds)
        wait()
        send(rng.choice([new, *olds, olds[-1]]))
        return [new, *olds[:-1]]

    with w.define("@main"):
        zero, four, target = w.constant(0), w.constant(4), w.new()
        w.emit(f"%tag = memref.alloca() : {SUM}")
        send(w.new())
        lasts = w.loop([w.new() for _ in range(rng.randint(1, 2))], step, w.constant(3))
        wait()
        w.read(*lasts)
    return w.module()


def conditional_scratch_program(rng):
    """Small buffers under conditions in a loop may be needed together, or be freed."""
    w = Notes(rng)

    def step():
        for _ in range(rng.randint(1, 2)):
            with w.region(f"scf.if {w.flag()}"):
                buffers = []
                for _ in range(rng.randint(1, 2)):
                    buffers.append(w.new(*buffers * w.chance(75)))
                    w.read(buffers[-1])
                for buffer in buffers * frees:
                    w.free(buffer)

    frees = w.chance(50)
    with w.define("@main"):
        w.loop([], step)
    return w.module()


LINES = [
    Line(sent_step_program, "bufopt"),
    Line(conditional_scratch_program, "bufopt", no_leaks=True),
    Line(restarted_steps_program, "bufopt", no_leaks=True),
    Line(kept_first_program, "bufopt"),
    Line(lingering_step_program, "bufopt", no_leaks=True),
    Line(short_history_program, "bufopt", no_leaks=True),
    Line(uneven_steps_program, "bufopt", no_leaks=True),
    Line(guarded_steps_program, "bufopt", no_leaks=True),
    Line(chosen_first_program, "bufopt", no_leaks=True),
]
