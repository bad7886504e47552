"""Helpers whose allocations can only just leave a loop, or only just cannot."""

from contextlib import nullcontext

from programs.notes import DYNAMIC, STATIC, Notes
from programs.properties import Line


def named_helper_program(rng):
    """A helper that a loop calls may also be called as a value."""
    w = Notes(rng)
    results = [STATIC] * w.chance(50)
    with w.define("private @helper", results=results):
        w.read(buffer := w.new())
        if results:
            w.emit(f"return {buffer} : {STATIC}")
    with w.define("@main"):
        w.loop([], lambda: w.read(*w.call("@helper", results=results)))
        if w.chance(75):
            value = w.let(f"func.constant @helper : {w.signature(results=results)}")
            w.read(*w.call(value, results=results, op="func.call_indirect"))
    return w.module()


def guarded_helper_program(rng):
    """The size of a helper's temporary is negative where an assertion fails."""
    w = Notes(rng, DYNAMIC)
    with w.define("private @helper", "%holds: i1", "%n: index"):
        if w.chance(40):
            w.read(w.new(size=w.constant(2)))
        w.emit('cf.assert %holds, "guard"')
        w.read(w.new(size="%n"))
    with w.define("@main"):
        holds = w.is_valid()
        size = w.either(holds, 3, rng.choice([-1, -1, 2]))
        w.loop([], lambda: w.call("@helper", [(holds, "i1"), (size, "index")]))
    return w.module()


def freeing_helper_program(rng):
    """A helper frees its own temporary, perhaps under a condition or by another name."""
    w, way = Notes(rng), rng.choice(["plain", "plain", "selected", "callee", "either", "table"])
    with w.define("private @release", f"%m: {STATIC}"):
        w.free("%m")
    with w.define("private @helper"), w.region("scf.if %b") if w.chance(60) else nullcontext():
        w.read(buffer := w.new())
        if way == "selected":
            w.read(other := w.new(buffer))
            w.free(w.select("%a", buffer, other))
            w.free(w.select("%a", other, buffer))
        elif way == "callee":
            w.call("@release", [(buffer, STATIC)])
        elif way == "either":
            with w.region("scf.if %a"):
                w.free(buffer)
            with w.region("else"):
                w.call("@release", [(buffer, STATIC)])
        else:
            if way == "table":
                w.put(buffer, table := w.table())
                w.read(w.get(table))
            w.free(buffer)
    with w.define("@main"):
        w.loop([], lambda: w.call("@helper"))
    return w.module()


def returning_helper_program(rng):
    """A helper has two returns, or two results that may be one buffer."""
    w, results = Notes(rng), [STATIC] * 2

    def give(*buffers):
        w.emit(f"return {buffers[0]}, {buffers[1]} : {STATIC}, {STATIC}")

    with w.define("private @helper", results=results):
        first, second, third = w.new(), w.new(), w.new()
        w.read(first, second, third)
        if w.chance(50):
            w.emit(f"cf.cond_br {w.flag()}, ^one, ^other")
            w.block("^one")
            give(first, second)
            w.block("^other")
            give(*rng.choice([(third, second), (first, third), (first, first), (first, second)]))
        else:
            give(first, rng.choice([first, w.view(first), w.select(w.flag(), first, second)]))

    def step(*olds):
        news = w.call("@helper", results=results)
        w.read(*news)
        w.fill(news[0])
        w.read(*news, *olds)
        return news[: len(olds)]

    with w.define("@main"):
        w.read(*w.loop([w.new() for _ in range(rng.randrange(3))], step))
    return w.module()


def busy_helper_program(rng):
    """A helper's temporary belongs to one of its threads, or to a task that outlasts the call."""
    w, has_task = Notes(rng), rng.choice([False, True])
    with w.define("private @helper", f"%out: {STATIC}"):
        if has_task:
            with w.region('"own.task"() (', ") : () -> ()"):
                w.read(buffer := w.new())
                if w.chance(50):
                    w.free(buffer)
                w.emit('"toy.end"() : () -> ()')
        else:
            w.in_threads("%out")

    def step():
        w.call("@helper", [("%out", STATIC)])
        if has_task:
            w.emit('"own.join"() : () -> ()')
        w.read("%out")

    with w.define("@main", f"%out: {STATIC}"):
        w.loop([], step)
    return w.module()


def own_kind_program(rng):
    """A buffer with a free of its own may be returned, or meet one from `memref.alloc`."""
    w = Notes(rng)

    def own():
        w.fill(buffer := w.let(f'"own.alloc"() : () -> {STATIC}'))
        return buffer

    def chosen():
        first, second = w.shuffled([own, rng.choice([own, w.new, w.new])])
        if w.chance(50):
            return w.choice(w.flag(), first, second)
        return w.select(w.flag(), first(), second())

    with w.define("private @make", results=[STATIC]):
        w.emit(f"return {rng.choice([own, own, chosen])()} : {STATIC}")
    with w.define("@main"):
        w.read(chosen(), *w.call("@make", results=[STATIC]))
    return w.module()


LINES = [
    Line(own_kind_program, "buffer-deallocation-pipeline"),
    Line(busy_helper_program, "bufopt", no_leaks=True),
    Line(named_helper_program, "bufopt"),
    Line(guarded_helper_program, "bufopt", no_leaks=True),
    Line(freeing_helper_program, "bufopt", no_leaks=True),
    Line(returning_helper_program, "bufopt", no_leaks=True),
]
