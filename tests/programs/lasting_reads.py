"""Programs that read a tensor's buffer as a buffer, long after the tensor was last named."""

from programs.borders import HEAD, Borders, memref, tensor
from programs.properties import Line

ANY_LAYOUT = "strided<[?], offset: ?>"
WHOLE = "one-shot-bufferize{bufferize-function-boundaries}"


def shown(w, value, size):
    types = f"{tensor(size)} to {memref(size, ANY_LAYOUT)}"
    return w.let(f"bufferization.to_buffer {value} read_only : {types}")


def loads(w, buffer, size):
    type = memref(size, ANY_LAYOUT)
    return [w.let(f"memref.load {buffer}[{w.constant(n)}] : {type}") for n in range(size)]


def reads(w, value, size):
    type = tensor(size)
    return [w.let(f"tensor.extract {value}[{w.constant(n)}] : {type}") for n in range(size)]


def copied(w, source, destination, size):
    type = tensor(size)
    return w.let(f"linalg.copy ins({source} : {type}) outs({destination} : {type}) -> {type}")


def shown_part_program(rng):
    """A part is shown as a buffer. Writes that leave it alone are followed by some that do not."""
    w, size, whole = Borders(rng), rng.randrange(1, 3), rng.randrange(3, 6)
    with w.function(f"@main({HEAD}) -> i32"):
        value = w.computed(whole)
        buffer = shown(w, w.slice(value, size, whole), size)
        for _ in range(rng.randrange(1, 3)):
            value = w.store(w.computed(1), 1, value, whole)
        for _ in range(rng.randrange(3)):
            value = rng.choice([w.update, w.fill])(value, whole)
        w.finish([*loads(w, buffer, size), *reads(w, value, whole)])
    return w.module()


def shown_round_program(rng):
    """Each iteration reads the buffer that the one before has shown."""
    w, size = Borders(rng), rng.randrange(2, 4)
    all, type = tensor(size), memref(size, ANY_LAYOUT)
    with w.function(f"@main({HEAD}) -> i32"):
        carried = f"%t = {w.computed(size)}, %m = {shown(w, w.computed(size), size)}, %sum = %x"
        bounds = f"%i = {w.constant(0)} to {w.constant(3)} step {w.constant(1)}"
        with w.region(f"%r:3 = scf.for {bounds} iter_args({carried}) -> ({all}, {type}, i32)"):
            count = w.let("arith.index_cast %i : index to i32")
            new = w.let(f"tensor.insert {count} into %t[{w.cell(size)}] : {all}")
            buffer = shown(w, new, size)
            back = copied(w, new, rng.choice(["%t", "%t", new]), size)
            total = "%sum"
            for scalar in (w.read(back, size), *loads(w, "%m", size)):
                total = w.let(f"arith.addi {total}, {scalar} : i32")
            w.emit(
                f"scf.yield {rng.choice([new, new, back])}, {buffer}, {total} : {all}, {type}, i32"
            )
        w.finish(["%r#2"])
    return w.module()


def shown_elsewhere_program(rng):
    """The buffer is shown by an op or a callee that only a second run will bufferize."""
    w, size, depth = Borders(rng), rng.randrange(2, 4), rng.randrange(3)
    all, type = tensor(size), memref(size, ANY_LAYOUT)
    table = f"memref<1x{type}>"

    def keep(value, level):
        if level:
            w.emit(f"func.call @keep{level - 1}({value}, %table) : ({all}, {table}) -> ()")
            return
        if w.chance(30):
            value = w.let(
                f"arith.select {w.constant(1, 'i1')}, {value}, {w.computed(size)} : {all}"
            )
        w.emit(f"memref.store {shown(w, value, size)}, %table[{w.constant(0)}] : {table}")

    for level in range(depth):
        with w.function(f"private @keep{level}(%t: {all}, %table: {table})"):
            w.emit("%x = arith.constant 5 : i32")
            w.emit("%y = arith.constant 6 : i32")
            keep("%t", level)
            w.emit("return")
    with w.function(f"@main({HEAD}) -> i32"):
        w.emit(f"%table = memref.alloca() : {table}")
        value = w.let(f"tensor.from_elements {', '.join(['%x'] * size)} : {all}")
        keep(value, depth)
        value = w.update(value, size)
        buffer = w.let(f"memref.load %table[{w.constant(0)}] : {table}")
        w.finish([*loads(w, buffer, size), *reads(w, value, size)])
    return w.module()


def outlived_version_program(rng):
    """The buffer behind a destination's first version is freed before a tile for it is begun."""
    w, size, whole = Borders(rng), 2, rng.randrange(3, 6)
    type = memref(whole)
    with w.function(f"@main({HEAD}) -> i32"):
        buffer = w.let(f"memref.alloc() : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        value = w.update(w.to_tensor(buffer, type, whole, "restrict"), whole)
        if is_freed_early := w.chance(70):
            w.emit(f"memref.dealloc {buffer} : {type}")
        tile = w.let(f"tensor.empty() : {tensor(size)}")
        for n in range(size):
            tile = w.let(f"tensor.insert %y into {tile}[{w.constant(n)}] : {tensor(size)}")
        for _ in range(rng.randrange(3)):
            value = w.update(value, whole)
        seen = reads(w, w.store(tile, size, value, whole), whole)
        if not is_freed_early:
            w.emit(f"memref.dealloc {buffer} : {type}")
        w.finish(seen)
    return w.module()


def outlived_view_program(rng):
    """An empty tensor is only passed on at first, and written after a buffer has been freed."""
    w, whole = Borders(rng), rng.randrange(3, 6)
    type, open = memref(whole), tensor("?")
    with w.function(f"@main({HEAD}) -> i32"):
        buffer = w.let(f"memref.alloc() : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        value = w.to_tensor(buffer, type, whole, "restrict")
        empty = w.let(f"tensor.empty({w.constant(2)}) : {open}")
        tile = view = w.let(f"tensor.cast {empty} : {open} to {tensor(2)}")
        if is_freed_early := w.chance(50):
            value = w.update(value, whole)
            w.emit(f"memref.dealloc {buffer} : {type}")
        for n in range(2):
            tile = w.let(f"tensor.insert %y into {tile}[{w.constant(n)}] : {tensor(2)}")
        seen = reads(w, w.store(tile, 2, value, whole), whole)
        if not is_freed_early:
            w.emit(f"memref.dealloc {buffer} : {type}")
        if w.chance(70):
            other = w.let(f"tensor.insert %x into {view}[{w.constant(0)}] : {tensor(2)}")
            seen += [w.let(f"tensor.extract {other}[{w.constant(0)}] : {tensor(2)}")]
        w.finish(seen)
    return w.module()


def shown_output_program(rng):
    """Each thread shows its part of a shared output, and the buffers are read after the loop."""
    w, size = Borders(rng), rng.randrange(2, 4)
    all, part, type = tensor(size), tensor(1), memref(1, ANY_LAYOUT)
    table, bounds = f"memref<{size}x{type}>", "[%i] [1] [1]"
    with w.function(f"private @keep(%t: {part}, %table: {table}, %i: index)"):
        w.emit(f"memref.store {shown(w, '%t', 1)}, %table[%i] : {table}")
        w.emit("return")
    with w.function(f"@main({HEAD}) -> i32"):
        w.emit(f"%table = memref.alloca() : {table}")
        output = w.let(f"tensor.from_elements {', '.join(['%x'] * size)} : {all}")
        with w.region(f"%r = scf.forall (%i) in ({size}) shared_outs(%o = {output}) -> {all}"):
            old = w.let(f"tensor.extract_slice %o{bounds} : {all} to {part}")
            if w.chance(50):
                w.emit(f"func.call @keep({old}, %table, %i) : ({part}, {table}, index) -> ()")
            else:
                buffer = shown(w, old, 1)
                if w.chance(40):
                    buffer = shown(w, w.to_tensor(buffer, type, 1, ""), 1)
                w.emit(f"memref.store {buffer}, %table[%i] : {table}")
            new = w.update(old if w.chance(50) else w.computed(1), 1)
            with w.region("scf.forall.in_parallel"):
                w.emit(f"tensor.parallel_insert_slice {new} into %o{bounds} : {part} into {all}")
        buffer = w.let(f"memref.load %table[{w.cell(size)}] : {table}")
        w.finish([*loads(w, buffer, 1), *reads(w, "%r", size)])
    return w.module()


LINES = [
    Line(outlived_view_program, f"eliminate-empty-tensors,{WHOLE}"),
    Line(shown_output_program, WHOLE),
    Line(shown_output_program, "bufopt"),
    Line(shown_part_program, WHOLE),
    Line(shown_part_program, "bufopt"),
    Line(shown_round_program, "bufopt"),
    Line(shown_elsewhere_program, f"one-shot-bufferize,{WHOLE}"),
    Line(shown_elsewhere_program, f"one-shot-bufferize{{dialect-filter=tensor}},{WHOLE}"),
    Line(outlived_version_program, f"eliminate-empty-tensors,{WHOLE}"),
]
