"""Programs in which a caller depends on what happens to a buffer inside its callee."""

from programs.borders import HEAD, Borders, memref, tensor
from programs.writer import FATAL


def late_read_program(rng):
    """A tensor brings a buffer from another function, and is read before that buffer changes."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, all = memref(size), tensor(size)
    with w.function(f"private @get(%m: {type}) -> {all}"):
        w.emit(f"return {w.to_tensor('%m', type, size, rng.choice(['', 'restrict']))} : {all}")
    with w.function(f"private @clear(%m: {type}, %y: i32)"):
        w.emit(f"linalg.fill ins(%y : i32) outs(%m : {type})")
        w.emit("return")
    with w.function(f"private @step(%t: {all}, %m: {type}, {HEAD}) -> i32"):
        source = "%t" if w.chance(50) else w.let(f"func.call @get(%m) : ({type}) -> {all}")
        part = size - 1
        old = w.read(source, size) if w.chance(60) else w.read(w.slice(source, part, size), part)
        call = f"func.call @clear(%m, %y) : ({type}, i32) -> ()"
        w.emit(rng.choice([call, f"linalg.fill ins(%y : i32) outs(%m : {type})"]))
        arms = f"{{ scf.yield {old} : i32 }} else {{ scf.yield %x : i32 }}"
        w.finish([w.let(f"scf.if %c -> i32 {arms}")])
    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        given = w.to_tensor("%m", type, size, "restrict")
        signature = f"({all}, {type}, i1, i32, i32) -> i32"
        w.finish([w.let(f"func.call @step({given}, %m, %c, %x, %y) : {signature}")])
    return w.module()


def read_before_free_program(rng):
    """A tensor is read, and a callee frees it before the one arm that needs what was read."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, part = tensor(size), size - 1
    with w.function(f"private @free(%t: {type})"):
        w.emit(f"bufferization.dealloc_tensor %t : {type}")
        w.emit("return")
    with w.function(f"private @forward(%t: {type})"):
        w.emit(f"func.call @free(%t) : ({type}) -> ()")
        w.emit("return")
    with w.function(f"@main({HEAD}) -> i32"):
        own = w.computed(size, "bufferization.alloc_tensor()")
        old = w.read(own, size) if w.chance(50) else w.read(w.slice(own, part, size), part)
        w.emit(f"func.call @{rng.choice(['free', 'forward'])}({own}) : ({type}) -> ()")
        arms = f"{{ scf.yield {old} : i32 }} else {{ scf.yield %x : i32 }}"
        w.finish([w.let(f"scf.if %c -> i32 {arms}")])
    return w.module()


def guarded_cast_program(rng):
    """A callee asserts the size of a buffer, and returns it cast to that size."""
    w, size, open = Borders(rng), rng.randrange(2, 5), memref("?")
    fixed = memref(size)
    with w.function(f"private @fit(%m: {open}) -> {fixed}"):
        buffer, length = "%m", w.let(f"memref.dim %m, {w.constant(0)} : {open}")
        if w.chance(50):
            buffer = w.let(f"memref.alloc({length}) : {open}")
            w.emit(f"memref.copy %m, {buffer} : {open} to {open}")
        fits = w.let(f"arith.cmpi eq, {length}, {w.constant(size)} : index")
        w.emit(f'cf.assert {fits}, "guard"')
        w.emit(f"return {w.let(f'memref.cast {buffer} : {open} to {fixed}')} : {fixed}")
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        is_fatal = w.let(f"arith.cmpi eq, %x, {w.constant(FATAL, 'i32')} : i32")
        given = w.let(f"memref.alloc({w.either(is_fatal, size + 2, size)}) : {open}")
        w.emit(f"linalg.fill ins(%x : i32) outs({given} : {open})")
        result = w.let(f"func.call @fit({given}) : ({open}) -> {fixed}")
        w.finish([w.let(f"memref.load {result}[{w.cell(size)}] : {fixed}")])
    return w.module()


def retained_result_program(rng):
    """A `bufferization.dealloc` spares a buffer because a call has returned that very buffer."""
    w, type = Borders(rng), memref(rng.randrange(2, 5))
    with w.function(f"private @pick(%c: i1, %a: {type}, %b: {type}) -> {type}"):
        picked = "%a" if w.chance(50) else w.let(f"arith.select %c, %a, %b : {type}")
        w.emit(f"return {picked} : {type}")
    with w.function(f"@main(%m: {type}, {HEAD}) -> i1"):
        own = w.let(f"memref.alloc() : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs({own} : {type})")
        kept = w.let(f"func.call @pick(%c, {own}, %m) : (i1, {type}, {type}) -> {type}")
        lists = f"({own} : {type}) if ({w.constant(1, 'i1')}) retain ({kept} : {type})"
        w.emit(f"return {w.let(f'bufferization.dealloc {lists}')} : i1")
    return w.module()


def pending_result_program(rng):
    """A public function returns a buffer that a transfer is still filling, or may do so."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, tag = memref(size), memref(1)
    head = f"(%c: i1, %in: {type}, %m: {type}, %tag: {tag}) -> {type}"
    zero, is_direct = "[%c0]", w.chance(50)
    with w.function(f"{'@main' if is_direct else 'private @start'}{head}"):
        w.constant(0)
        filled = result = "%m" if w.chance(40) else w.let(f"memref.alloc() : {type}")
        operands = f"%in{zero}, {filled}{zero}, {w.constant(size)}, %tag{zero}"
        w.emit(f"memref.dma_start {operands} : {type}, {type}, {tag}")
        if w.chance(60):
            result = w.let(f"arith.select %c, {filled}, %m : {type}")
        w.emit(f"return {result} : {type}")
    if not is_direct:
        with w.function(f"@main{head}"):
            call = f"func.call @start(%c, %in, %m, %tag) : (i1, {type}, {type}, {tag}) -> {type}"
            w.emit(f"return {w.let(call)} : {type}")
    return w.module()


def renamed_pending_program(rng):
    """A transfer is still filling a buffer that is returned under another name, or is not."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, tag = memref(size), memref(1)
    head, table = f"(%in: {type}, %tag: {tag})", f"memref<1x{type}>"
    for name in "gh":
        w.declare(f'memref.global "private" @{name} : {type} = dense<1>')

    def any_global():
        return w.let(f"memref.get_global @{rng.choice('ggh')} : {type}")

    def start(target):
        zero = w.constant(0)
        operands = f"%in[{zero}], {target}[{zero}], {w.constant(size)}, %tag[{zero}]"
        w.emit(f"memref.dma_start {operands} : {type}, {type}, {tag}")

    with w.function(f"private @start{head}"):
        start(any_global())
        w.emit("return")
    with w.function(f"@main{head} -> {type}"):
        is_stored = w.chance(50)
        target = w.let(f"memref.alloc() : {type}") if is_stored and w.chance(60) else any_global()
        if is_stored:
            cell = f"{w.let(f'memref.alloca() : {table}')}[{w.constant(0)}] : {table}"
            w.emit(f"linalg.copy ins(%in : {type}) outs({target} : {type})")
            w.emit(f"memref.store {w.constant(7, 'i32')}, {target}[{w.constant(0)}] : {type}")
            w.emit(f"memref.store {target}, {cell}")
        if w.chance(40):
            w.emit(f"func.call @start(%in, %tag) : ({type}, {tag}) -> ()")
        else:
            start(target)
        w.emit(f"return {w.let(f'memref.load {cell}') if is_stored else any_global()} : {type}")
    return w.module()


def untouched_result_program(rng):
    """A callee only hands back a buffer, which others are writing or which may have been freed."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type = memref(size)
    call = f"func.call @same({{}}) : ({type}) -> {type}".format
    with w.function(f"private @same(%m: {type}) -> {type}"):
        w.emit(f"return %m : {type}")

    def own_cell():
        w.emit(f"memref.store %x, %m[%i] : {type}")
        same = w.let(call("%m"))
        if w.chance(60):
            w.let(f"memref.load {same}[%i] : {type}")

    with w.function(f"private @step(%m: {type}, %i: index, %x: i32)"):
        own_cell()
        w.emit("return")
    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        if w.chance(50):
            with w.region(f"scf.forall (%i) in ({size})"):
                if w.chance(50):
                    own_cell()
                else:
                    w.emit(f"func.call @step(%m, %i, %x) : ({type}, index, i32) -> ()")
        else:
            own = w.let(f"bufferization.clone %m : {type} to {type}")
            with w.region("scf.if %c"):
                w.emit(f"memref.dealloc {own} : {type}")
            same = w.let(call(own))
            with w.region("scf.if %c {} else"):
                w.emit(
                    f"memref.copy {same}, {w.let(f'memref.alloca() : {type}')} : {type} to {type}"
                )
                w.emit(f"memref.dealloc {own} : {type}")
        w.finish([])
    return w.module()


def freed_part_program(rng):
    """A tensor that is freed comes from a call, and may be a part of another."""
    w, size = Borders(rng), rng.randrange(1, 3)
    whole = size + rng.randrange(1, 3)
    all, part = tensor(whole), tensor(size)
    with w.function(f"private @part0(%t: {all}) -> {part}"):
        w.emit(f"return {w.slice('%t', size, whole)} : {part}")
    with w.function(f"private @part1(%t: {all}) -> {part}"):
        w.emit(f"return {w.let(f'func.call @part0(%t) : ({all}) -> {part}')} : {part}")
    with w.function(f"@main(%t: {all}, {HEAD}) -> i32"):
        taken = w.let(f"func.call @part{rng.randrange(2)}(%t) : ({all}) -> {part}")
        seen = w.read(taken, size)
        w.emit(f"bufferization.dealloc_tensor {taken} : {part}")
        w.finish([seen])
    return w.module()


def kept_tensor_program(rng):
    """A buffer goes down a chain of calls as a tensor, and is put into a table at its end."""
    w, depth, type, all = Borders(rng), rng.randrange(1, 4), memref(1), tensor(1)
    table = f"memref<1x{type}>"
    for level in range(depth):
        with w.function(f"private @keep{level}(%t: {all}, %table: {table})"):
            if level:
                w.emit(f"func.call @keep{level - 1}(%t, %table) : ({all}, {table}) -> ()")
            else:
                shown = w.let(f"bufferization.to_buffer %t read_only : {all} to {type}")
                w.emit(f"memref.store {shown}, %table[{w.constant(0)}] : {table}")
            w.emit("return")
    with w.function(f"@main({HEAD}) -> i32"):

        def holding(scalar):
            buffer = w.let(f"memref.alloc() : {type}")
            w.emit(f"memref.store {scalar}, {buffer}[{w.constant(0)}] : {type}")
            return buffer

        slots, given = w.let(f"memref.alloca() : {table}"), w.to_tensor(holding("%x"), type, 1)
        w.emit(f"func.call @keep{depth - 1}({given}, {slots}) : ({all}, {table}) -> ()")
        buffers = [holding("%y"), w.let(f"memref.load {slots}[{w.constant(0)}] : {table}")]
        w.finish([w.let(f"memref.load {each}[{w.constant(0)}] : {type}") for each in buffers])
    return w.module()


def early_tile_program(rng):
    """A tile is computed before its destination's buffer is last read or written as it was."""
    w, size = Borders(rng), rng.randrange(1, 3)
    whole = size + 1
    type, all = memref(whole), tensor(whole)

    def padded(tile):
        bounds = f"[0] [{size}] [1] : {tensor(size)} into {all}"
        most = w.let(f"tensor.insert_slice {tile} into {w.let(f'tensor.empty() : {all}')}{bounds}")
        return w.let(f"tensor.insert %x into {most}[{w.constant(size)}] : {all}")

    with w.function(f"private @step(%t: {all}, %m: {type}, {HEAD}) -> i32"):
        tile = w.computed(size)
        if w.chance(50):
            seen = w.read("%t", whole)
            new = w.store(tile, size, w.computed(whole), whole) if w.chance(30) else padded(tile)
            op = "bufferization.materialize_in_destination"
            w.emit(f"{op} {new} in restrict writable %m : ({all}, {type}) -> ()")
        else:
            w.emit(f"linalg.fill ins(%y : i32) outs(%m : {type})")
            fresh = w.to_tensor("%m", type, whole, "restrict")
            seen = w.read(w.store(tile, size, fresh, whole), whole)
        w.finish([seen])
    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        given = w.to_tensor("%m", type, whole, "restrict")
        signature = f"({all}, {type}, i1, i32, i32) -> i32"
        w.finish([w.let(f"func.call @step({given}, %m, %c, %x, %y) : {signature}")])
    return w.module()
