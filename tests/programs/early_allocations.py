"""Buffers that are allocated long before their first use, with ops between that nothing passes."""

from programs.orders import MINIMIZE, ORDER
from programs.properties import Line
from programs.writer import Writer

_DYNAMIC = "memref<?xi32>"


def early_allocation_program(rng):
    """The sizes are computed among ops that can be put in a better order."""
    w = Writer(rng)
    unwritten, unread, total = [], [], "%x"

    def allocate():
        size = rng.choice([
            f"arith.select %c, {w.constant(2)}, {w.constant(3)} : index",
            f"memref.dim {w.let(f'memref.cast %m : memref<4xi32> to {_DYNAMIC}')}, "
            f"{w.constant(0)} : {_DYNAMIC}",
        ])  # fmt: skip
        kind = rng.choice(["alloc", "alloc", "alloca"])
        unwritten.append((w.let(f"memref.{kind}({w.let(size)}) : {_DYNAMIC}"), _DYNAMIC))

    def write(buffer, type):
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        unread.append((buffer, type))

    def read_all():
        nonlocal total
        while unread:
            buffer, type = unread.pop(0)
            element = w.let(f"memref.load {buffer}[{w.constant(0)}] : {type}")
            total = w.let(f"arith.subi {element}, {total} : i32")

    def stretch(is_last):
        for _ in range(0 if is_last else rng.randint(1, 2)):
            allocate()
        for _ in range(rng.choice([0, 0, 2] if is_last else [0, 2, 2, 3])):
            write(w.let("memref.alloc() : memref<16xi32>"), "memref<16xi32>")
        while unwritten and (is_last or w.chance(30)):
            write(*unwritten.pop(rng.randrange(len(unwritten))))
        read_all()

    def stay():
        if w.chance(30):
            label = w.fresh("^b")
            w.emit(f"cf.br {label}")
            w.block(label)
        elif w.chance(50):
            w.emit("func.call @pause() : () -> ()")
        else:
            chosen = w.let("arith.select %d, %m, %m : memref<4xi32>")
            w.emit(f"memref.store {total}, {chosen}[{w.constant(0)}] : memref<4xi32>")

    w.symbols.append("func.func private @pause() -> ()")
    with w.function("@main(%m: memref<4xi32>, %c: i1, %d: i1, %x: i32) -> i32"):
        for _ in range(rng.randint(1, 3)):
            stretch(is_last=False)
            stay()
        stretch(is_last=True)
        w.emit(f"func.return {total} : i32")
    return w.module()


def many_sizes_program(rng):
    """Too many unrelated sizes to compare two orders, and too many buffers to try them all."""
    w = Writer(rng)
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        buffers, total = [], "%x"
        for _ in range(rng.randint(30, 40)):
            size = w.let(f"arith.select %c, {w.constant(1)}, {w.constant(2)} : index")
            buffers.append(w.let(f"memref.alloc({size}) : {_DYNAMIC}"))
            w.emit(f"memref.store %x, {buffers[-1]}[{w.constant(0)}] : {_DYNAMIC}")
        for buffer in w.shuffled(buffers * 2):
            element = w.let(f"memref.load {buffer}[{w.constant(0)}] : {_DYNAMIC}")
            total = w.let(f"arith.subi {element}, {total} : i32")
            w.emit(f"memref.store {total}, {buffer}[{w.constant(0)}] : {_DYNAMIC}")
        w.emit(f"func.return {total} : i32")
    return w.module()


LINES = [
    Line(early_allocation_program, ORDER),
    Line(early_allocation_program, MINIMIZE, no_leaks=True),
    Line(many_sizes_program, ORDER),
]
