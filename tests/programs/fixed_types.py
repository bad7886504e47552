"""Views that meet what lowering cannot change: a public function's type, or a byte offset."""

from programs.properties import Line
from programs.writer import Writer

_HEAD = "@main(%c: i1, %d: i1, %x: i32) -> i32"


def _count_into(w, buffer, size):
    for n in range(size):
        value = w.let(f"arith.addi %x, {w.constant(w.literal(), 'i32')} : i32")
        w.emit(f"memref.store {value}, {buffer}[{w.constant(n)}] : memref<{size}xi32>")


def public_callee_program(rng):
    """Temporaries go through a chain of public functions, which may call one another."""
    w, type = Writer(rng), f"tensor<{rng.randint(2, 4)}xi32>"

    def steps(callees, value):
        for _ in range(rng.randint(1, 2)):
            own = w.let(f"tensor.splat %x : {type}")
            value = w.let(f"arith.addi {value or own}, {own} : {type}")
            if callees:
                callee = f"@f{rng.randrange(callees)}"
                result = w.let(f"func.call {callee}({value}, %x) : ({type}, i32) -> i32")
                value = w.let(f"tensor.insert {result} into {value}[{w.constant(1)}] : {type}")
        w.emit(f"return {w.let(f'tensor.extract {value}[{w.constant(1)}] : {type}')} : i32")

    for n in range(count := rng.randint(1, 3)):
        with w.function(f"{'private ' * w.chance(25)}@f{n}(%t: {type}, %x: i32) -> i32"):
            steps(n, "%t")
    with w.function(_HEAD):
        steps(count, None)
    return w.module()


def partial_result_program(rng):
    """A public function returns the start of a buffer. Its caller reads all of it, or none."""
    w, size, is_freed = Writer(rng), rng.randint(3, 5), rng.randrange(4) == 3
    whole, part = f"memref<{size}xi32>", "memref<2xi32>"
    with w.function(f"@start(%x: i32) -> {part}"):
        _count_into(w, buffer := w.let(f"memref.alloc() : {whole}"), size)
        view = w.let(f"memref.subview {buffer}[0] [2] [1] : {whole} to {part}")
        if is_freed:
            w.emit(f"memref.dealloc {view} : {part}")
        w.emit(f"return {view} : {part}")
    with w.function(_HEAD):
        view, result = w.let(f"func.call @start(%x) : (i32) -> {part}"), "%x"
        if not is_freed:
            layout = f"offset: [0], sizes: [{size}], strides: [1]"
            buffer = w.let(f"memref.reinterpret_cast {view} to {layout} : {part} to {whole}")
            result = w.let(f"memref.load {buffer}[{w.constant(rng.randrange(size))}] : {whole}")
            w.emit(f"memref.dealloc {view} : {part}")
        w.emit(f"return {result} : i32")
    return w.module()


def shifted_bytes_program(rng):
    """Views of bytes start anywhere, also in another such view, and overlap."""
    w, bytes, words = Writer(rng), "memref<40xi8>", "memref<2xi32>"

    def shift():
        unit = rng.choice([4, 4, 2, 1])
        if w.chance(30):
            return w.constant(unit * rng.randrange(3))
        chosen = w.either(rng.choice(["%c", "%d"]), rng.randrange(3), rng.randrange(3))
        return w.let(f"arith.muli {chosen}, {w.constant(unit)} : index")

    def view():
        source, type = arena, bytes
        if w.chance(30):
            type = "memref<24xi8>"
            source = w.let(f"memref.view {arena}[{shift()}][] : {bytes} to {type}")
        return w.let(f"memref.view {source}[{shift()}][] : {type} to {words}")

    with w.function(_HEAD):
        arena, all = w.let(f"memref.alloca() : {bytes}"), "memref<10xi32>"
        _count_into(w, w.let(f"memref.view {arena}[{w.constant(0)}][] : {bytes} to {all}"), 10)
        _count_into(w, view(), 2)
        read = w.let(f"arith.select %d, {view()}, {view()} : {words}")
        w.emit(f"return {w.let(f'memref.load {read}[{w.constant(1)}] : {words}')} : i32")
    return w.module()


LINES = [
    Line(public_callee_program, "bufopt,plan-static-memory,lower-buffers", True),
    Line(public_callee_program, "bufopt,plan-static-memory{arena=global},lower-buffers", True),
    Line(partial_result_program, "lower-buffers", excuse="may have been freed"),
    Line(shifted_bytes_program, "lower-buffers"),
]
