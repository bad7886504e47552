"""Region ops that look like a condition or like straight code, and are neither."""

from programs.notes import DYNAMIC, STATIC, Notes
from programs.properties import Line
from programs.writer import commas

_TAGS, _TENSOR = "memref<1xi32>", "tensor<4xi32>"


def single_trip_program(rng):
    """A loop that runs once has a flag for its only operand, and that flag decides on a wait."""
    w = Notes(rng)
    with w.define("@main"):
        zero, one, flag = w.constant(0), w.constant(1), w.flag()
        tag, sent, target = w.let(f"memref.alloca() : {_TAGS}"), w.new(), w.new()
        wait = f"memref.dma_wait {tag}[{zero}], {one} : {_TAGS}"
        carried = rng.choice([flag, flag, w.flag()])
        head = f"affine.for %once = 0 to 1 iter_args(%flag = {carried}) -> i1"
        with w.region(f"%last = {head}"):
            with w.region("affine.for %i = 0 to 1"):
                w.emit(
                    f"memref.dma_start {sent}[{zero}], {target}[{zero}], {one}, {tag}[{zero}]"
                    f" : {STATIC}, {STATIC}, {_TAGS}"
                )
                with w.region(f"scf.if {flag}"):
                    w.emit(wait)
            w.emit("affine.yield %flag : i1")
        w.read(w.new())
        is_late = w.let(f"arith.xori {flag}, {w.constant(1, 'i1')} : i1")
        with w.region(f"scf.if {is_late}"):
            w.emit(wait)
        w.read(target)
    return w.module()


def _phases(w, write):
    """`write` is given the turn of each region, which need not be its place in the text."""
    order = w.shuffled(range(w.rng.randint(2, 3)))
    w.emit(f'"own.phases"() <{{order = array<i32: {commas(order)}>}}> (')
    for place in range(len(order)):
        with w.region("", "," * (place + 1 < len(order))):
            write(order.index(place))
            w.emit('"toy.end"() : () -> ()')
    w.emit(") : () -> ()")


def phased_buffer_program(rng):
    """Buffers enter, leave or stay within regions that run in another order than they stand."""
    w = Notes(rng)
    with w.define("@main"):
        given, made = w.new(), w.let(f"memref.alloc() : {STATIC}")
        reader, writer = rng.randrange(2), rng.randrange(2)

        def write(turn):
            if turn == writer:
                w.fill(made)
            w.read(w.new(*[given] * (turn == reader)))

        _phases(w, write)
        w.read(made)
    return w.module()


def phased_guard_program(rng):
    """The region that runs first asserts that the size of a later one's buffer is valid."""
    w = Notes(rng, DYNAMIC)
    with w.define("@main"):
        size = w.either(holds := w.is_valid(), 3, -1)

        def write(turn):
            if turn:
                w.read(w.new(size=size))
            else:
                w.emit(f'cf.assert {holds}, "guard"')

        w.loop([], lambda: _phases(w, write), w.constant(2))
    return w.module()


def phased_tensor_program(rng):
    """One such region updates a tensor that another reads."""
    w = Notes(rng)
    with w.define("@main"):
        zero, given = w.constant(0), w.let(f"tensor.splat %x : {_TENSOR}")

        def write(_):
            seen = given
            if w.chance(50):
                seen = w.let(f"tensor.insert {w.scalar()} into {given}[{zero}] : {_TENSOR}")
            w.note(w.let(f"tensor.extract {seen}[{zero}] : {_TENSOR}"))

        _phases(w, write)
    return w.module()


LINES = [
    Line(single_trip_program, "bufopt"),
    Line(single_trip_program, "plan-static-memory"),
    Line(phased_buffer_program, "plan-static-memory"),
    Line(phased_buffer_program, "bufopt,optimize-allocation-liveness", no_leaks=True),
    Line(phased_guard_program, "buffer-loop-hoisting"),
    Line(phased_tensor_program, "bufopt", no_leaks=True),
]
