"""Small programs in which it matters which buffer is behind a tensor."""

from programs.writer import FATAL, Writer

HEAD = "%c: i1, %x: i32, %y: i32"


def tensor(size):
    return f"tensor<{size}xi32>"


def memref(size, layout=""):
    return f"memref<{size}xi32{layout and ', '}{layout}>"


class Borders(Writer):
    def fill(self, value, size):
        type, scalar = tensor(size), self.rng.choice(["%x", "%y"])
        return self.let(f"linalg.fill ins({scalar} : i32) outs({value} : {type}) -> {type}")

    def update(self, value, size):
        scalar, index = self.constant(self.literal(), "i32"), self.cell(size)
        return self.let(f"tensor.insert {scalar} into {value}[{index}] : {tensor(size)}")

    def cell(self, size):
        return self.constant(self.rng.randrange(size))

    def computed(self, size, maker="tensor.empty()"):
        value = self.fill(self.let(f"{maker} : {tensor(size)}"), size)
        return self.update(value, size) if self.chance(40) else value

    def read(self, value, size):
        return self.let(f"tensor.extract {value}[{self.cell(size)}] : {tensor(size)}")

    def slice(self, value, size, whole, stride=1):
        start = self.rng.randrange(whole - (size - 1) * stride)
        bounds = f"[{start}] [{size}] [{stride}] : {tensor(whole)} to {tensor(size)}"
        return self.let(f"tensor.extract_slice {value}{bounds}")

    def store(self, value, size, into, whole):
        part, all = tensor(size), tensor(whole)
        if size == whole:
            op = "bufferization.materialize_in_destination"
            return self.let(f"{op} {value} in {into} : ({part}, {all}) -> {all}")
        bounds = f"[{self.rng.randrange(whole - size + 1)}] [{size}] [1]"
        return self.let(f"tensor.insert_slice {value} into {into}{bounds} : {part} into {all}")

    def to_tensor(self, buffer, type, size, flags="restrict writable"):
        return self.let(f"bufferization.to_tensor {buffer} {flags} : {type} to {tensor(size)}")

    def finish(self, scalars):
        total = "%x"
        for scalar in scalars:
            total = self.let(f"arith.addi {total}, {scalar} : i32")
        self.emit(f"return {total} : i32")


def given_buffer_program(rng):
    """Tiles go into a buffer of the program's, which goes on to use both."""
    w, whole = Borders(rng), rng.randrange(3, 7)
    type, seen = memref(whole), []
    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        given = w.to_tensor("%m", type, whole)
        size = rng.randrange(1, whole)
        tiles = [(w.computed(size), size)]
        if w.chance(60):
            outer = rng.randrange(size + 1, whole + 1)
            tiles.append((w.store(*tiles[0], w.computed(outer), outer), outer))
        if w.chance(25):
            seen.append(w.let(f"memref.load %m[{w.cell(whole)}] : {type}"))
        if w.chance(25):
            given = w.fill(given, whole)
        seen.append(w.read(w.store(*tiles[-1], given, whole), whole))
        if w.chance(50):
            w.emit(f"linalg.fill ins({w.constant(w.literal(), 'i32')} : i32) outs(%m : {type})")
        if w.chance(75):
            tile, size = rng.choice(tiles)
            seen.append(w.read(w.update(tile, size) if w.chance(50) else tile, size))
        w.finish(seen)
    return w.module()


def freed_tensor_program(rng):
    """A tensor is stored or viewed, and then freed here or by a callee."""
    w, whole = Borders(rng), rng.randrange(2, 6)
    size = rng.randrange(1, whole + 1)
    type, seen = tensor(size), []
    with w.function(f"private @free(%t: {type})"):
        w.emit(f"bufferization.dealloc_tensor %t : {type}")
        w.emit("return")
    with w.function(f"@main(%d: {tensor(whole)}, {HEAD}) -> i32"):
        own = w.computed(size, rng.choice(["tensor.empty()", "bufferization.alloc_tensor()"]))
        if w.chance(60):
            seen.append(w.read(w.store(own, size, "%d", whole), whole))
        if is_viewed := w.chance(40):
            view = w.let(f"bufferization.to_buffer {own} read_only : {type} to {memref(size)}")
            seen.append(w.let(f"memref.load {view}[{w.cell(size)}] : {memref(size)}"))
        if not is_viewed and w.chance(40):
            w.emit(f"func.call @free({own}) : ({type}) -> ()")
        else:
            w.emit(f"bufferization.dealloc_tensor {own} : {type}")
        w.finish(seen)
    return w.module()


def shared_output_program(rng):
    """Each thread updates its row of an output that has an awkward layout."""
    w, rows, columns = Borders(rng), rng.randrange(2, 4), rng.randrange(2, 4)
    type, row, flat = tensor(f"{rows}x{columns}"), tensor(f"1x{columns}"), tensor(rows * columns)
    with w.function(f"private @get(%t: {type}, %i: index) -> i32"):
        w.emit(f"%e = tensor.extract %t[%i, {w.cell(columns)}] : {type}")
        w.emit("return %e : i32")
    is_sliced = w.chance(50)
    given = tensor(f"{rows}x{2 * columns}") if is_sliced else type
    layout = " {bufferization.buffer_layout = affine_map<(i, j) -> (j, i)>}" * w.chance(40)
    with w.function(f"@main(%d: {given}{layout}, {HEAD}) -> {type}"):
        bounds = f"[0, 1] [{rows}, {columns}] [1, {rng.randrange(1, 3)}] : {given} to {type}"
        output = w.let(f"tensor.extract_slice %d{bounds}") if is_sliced else "%d"
        with w.region(f"%r = scf.forall (%i) in ({rows}) shared_outs(%o = {output}) -> {type}"):
            scalar, reader = "%x", rng.choice(["none", "call", "collapse"])
            if reader == "call":
                scalar = w.let(f"func.call @get(%o, %i) : ({type}, index) -> i32")
            elif reader == "collapse":
                cells = w.let(f"tensor.collapse_shape %o [[0, 1]] : {type} into {flat}")
                first = w.let(f"arith.muli %i, {w.constant(columns)} : index")
                scalar = w.let(f"tensor.extract {cells}[{first}] : {flat}")
            new = w.let(f"tensor.splat {scalar} : {row}")
            with w.region("scf.forall.in_parallel"):
                bounds = f"[%i, 0] [1, {columns}] [1, 1] : {row} into {type}"
                w.emit(f"tensor.parallel_insert_slice {new} into %o{bounds}")
        w.emit(f"return %r : {type}")
    return w.module()


def shifting_program(rng):
    """One part of a buffer is stored to another, and either may be chosen at run time."""
    w, size = Borders(rng), rng.randrange(2, 5)
    whole, part = size + rng.randrange(1, 4), tensor(size)
    type, view = memref(whole), memref(size, "strided<[1], offset: ?>")
    with w.function(f"private @same(%t: {part}) -> {part}"):
        w.emit(f"return %t : {part}")
    with w.function(f"@main(%m: {type}, {HEAD})"):
        all = w.to_tensor("%m", type, whole, "restrict")
        source, other = w.slice(all, size, whole), w.slice(all, size, whole)
        branches = f"{{ scf.yield {source} : {part} }} else {{ scf.yield {other} : {part} }}"
        ways = [
            f"tensor.cast {source} : {part} to {part}",
            f"arith.select %c, {source}, {other} : {part}",
            f"scf.if %c -> {part} {branches}",
            f"func.call @same({source}) : ({part}) -> {part}",
        ]
        source = w.let(rng.choice(ways))
        first, second = (
            w.let(f"memref.subview %m[{w.cell(whole - size + 1)}] [{size}] [1] : {type} to {view}")
            for _ in range(2)
        )
        into = w.let(f"arith.select %c, {first}, {second} : {view}") if w.chance(40) else first
        op = "bufferization.materialize_in_destination"
        w.emit(f"{op} {source} in writable {into} : ({part}, {view}) -> ()")
        w.emit("return")
    return w.module()


def broadcast_program(rng):
    """A buffer is given to a tensor under a type that hides its stride, which may be zero."""
    w, size, stride = Borders(rng), rng.randrange(2, 5), rng.choice([0, 0, 1])
    plain, vague = memref(size), memref(size, "strided<[?]>")
    with w.function(f"@main(%a: {plain}, {HEAD}) -> {tensor(size)}"):
        buffer = w.let(f"memref.alloc() : {plain}")
        w.emit(f"memref.copy %a, {buffer} : {plain} to {plain}")
        is_static = w.chance(50)
        type = memref(size, f"strided<[{stride}]>") if is_static else vague
        hidden = [stride, w.constant(stride), w.let(f"index.constant {stride}")]
        step = stride if is_static else rng.choice(hidden)
        bounds = f"offset: [0], sizes: [{size}], strides: [{step}]"
        view = w.let(f"memref.reinterpret_cast {buffer} to {bounds} : {plain} to {type}")
        view = w.let(f"memref.cast {view} : {type} to {vague}")
        if w.chance(30):
            other = w.let(f"memref.cast {buffer} : {plain} to {vague}")
            view = w.let(f"arith.select %c, {other}, {view} : {vague}")
        if w.chance(30):
            view = w.let(f"memref.subview {view}[0] [{size}] [1] : {vague} to {vague}")
        w.emit(f"return {w.update(w.to_tensor(view, vague, size), size)} : {tensor(size)}")
    return w.module()


def window_program(rng):
    """A buffer is given to a tensor as rows that may overlap."""
    w, rows, columns = Borders(rng), rng.randrange(2, 4), rng.randrange(2, 4)
    shape, strides = f"{rows}x{columns}", f"{rng.randrange(1, columns + 2)}, 1"
    plain, whole = memref(16), tensor(shape)
    type = memref(shape, f"strided<[{rng.choice([strides, '?, ?'])}]>")
    with w.function(f"@main(%a: {plain}, {HEAD}) -> {whole}"):
        buffer = w.let(f"memref.alloc() : {plain}")
        w.emit(f"memref.copy %a, {buffer} : {plain} to {plain}")
        bounds = f"offset: [0], sizes: [{rows}, {columns}], strides: [{strides}]"
        view = w.let(f"memref.reinterpret_cast {buffer} to {bounds} : {plain} to {type}")
        given = w.let(f"bufferization.to_tensor {view} restrict writable : {type} to {whole}")
        updated = w.let(
            f"tensor.insert %x into {given}[{w.cell(rows)}, {w.cell(columns)}] : {whole}"
        )
        w.emit(f"return {updated} : {whole}")
    return w.module()


def nested_index_program(rng):
    """Slices lie at the indices of two loop nests, one within the other, which look alike."""
    w, size = Borders(rng), rng.randrange(2, 4)
    type, one = tensor(size), tensor(1)
    loop = 'indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]'

    def nest(indices):
        empty, result = w.let(f"tensor.empty() : {type}"), w.fresh()
        with w.region(
            f"{result} = linalg.generic {{{loop}}} outs({empty} : {type})", f" -> {type}"
        ):
            w.emit(f"^bb0({w.fresh()}: i32):")
            indices = [*indices, w.let("linalg.index 0 : index")]
            value = nest(indices) if len(indices) < 2 else moved(*w.shuffled(indices))
            w.emit(
                f"linalg.yield {w.let(f'tensor.extract {value}[{w.cell(size)}] : {type}')} : i32"
            )
        return result

    def moved(source, target):
        own = w.update("%t", size)
        part = w.let(f"tensor.extract_slice {own}[{source}] [1] [1] : {type} to {one}")
        return w.let(f"tensor.insert_slice {part} into {own}[{target}] [1] [1] : {one} into {type}")

    with w.function(f"@main(%t: {type}, {HEAD}) -> {type}"):
        w.emit(f"return {nest([])} : {type}")
    return w.module()


def far_buffer_program(rng, reverses=False):
    """A tensor is stored to its own buffer, and the two reach that place by different ways."""
    w, size = Borders(rng), rng.randrange(2, 5)
    whole = size if reverses else size + rng.randrange(1, 3)
    type, all, part = memref(whole), tensor(whole), tensor(size)
    cells = [w.literal() for _ in range(whole)]
    w.declare(f'memref.global "private" @g : {type} = dense<{cells}>')
    is_global, flags = w.chance(60), rng.choice(["", "restrict"])

    def buffer():
        return w.let(f"memref.get_global @g : {type}") if is_global and w.chance(50) else "%m"

    with w.function(f"private @get(%m: {type}) -> {all}"):
        w.emit(f"return {w.to_tensor(buffer(), type, whole, flags)} : {all}")
    with w.function(f"private @step(%t: {all}, %m: {type}, %n: {type})"):
        way = rng.choice(["argument", "result", *["buffer", "other"] * (not reverses)])
        source = "%t"
        if way == "result":
            source = w.let(f"func.call @get(%m) : ({type}) -> {all}")
        elif way != "argument":
            source = w.to_tensor("%n" if way == "other" else buffer(), type, whole, flags)
        into, view = buffer(), type
        if reverses and w.chance(30):
            open = memref(whole, "strided<[?], offset: ?>")
            shown = w.let(f"bufferization.to_buffer {source} read_only : {all} to {open}")
            source = w.to_tensor(shown, open, whole, "restrict")
        if reverses:
            maps = f"affine_map<(i) -> ({size - 1} - i)>, affine_map<(i) -> (i)>"
            source = w.let(
                f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}} '
                f"ins({source} : {all}) outs({w.let(f'tensor.empty() : {all}')} : {all}) "
                f"{{ ^bb0(%p: i32, %q: i32): linalg.yield %p : i32 }} -> {all}"
            )
        else:
            source, view = w.slice(source, size, whole), memref(size, "strided<[1], offset: ?>")
            bounds = f"[{w.cell(whole - size + 1)}] [{size}] [1] : {type} to {view}"
            into = w.let(f"memref.subview {into}{bounds}")
        op, promise = "bufferization.materialize_in_destination", "restrict " * reverses
        w.emit(f"{op} {source} in {promise}writable {into} : ({part}, {view}) -> ()")
        w.emit("return")
    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        own = w.let(f"memref.get_global @g : {type}") if is_global else "%m"
        if w.chance(50):
            given = w.to_tensor(own, type, whole, flags)
        else:
            given = w.let(f"func.call @get({own}) : ({type}) -> {all}")
        w.emit(f"func.call @step({given}, {own}, {own}) : ({all}, {type}, {type}) -> ()")
        w.finish([w.let(f"memref.load {own}[{w.constant(n)}] : {type}") for n in range(whole)])
    return w.module()


def guarded_size_program(rng):
    """One of a chain of functions asserts that the size of their result is not negative."""
    w, depth, type = Borders(rng), rng.randrange(1, 4), memref("?")
    guarded, signature = rng.randrange(depth), f"(index) -> {type}"
    with w.function("private @check(%ok: i1)"):
        w.emit('cf.assert %ok, "guard"')
        w.emit("return")
    for level in range(depth):
        with w.function(f"private @make{level}(%n: index) -> {type}"):
            if level == guarded:
                ok = w.let(f"arith.cmpi sge, %n, {w.constant(0)} : index")
                ways = [f'cf.assert {ok}, "guard"', f"func.call @check({ok}) : (i1) -> ()"]
                if w.chance(40):
                    targets = w.shuffled(["^good", "^bad"])
                    is_first = w.let(
                        f"arith.xori {ok}, {w.constant(int(targets[0] == '^bad'), 'i1')} : i1"
                    )
                    w.emit(f"cf.cond_br {is_first}, {', '.join(targets)}")
                    w.block("^bad")
                    w.emit(rng.choice(ways))
                    w.emit("cf.br ^bad")
                    w.block("^good")
                else:
                    w.emit(rng.choice(ways))
            call = f"func.call @make{level - 1}(%n) : {signature}"
            w.emit(f"return {w.let(call if level else f'memref.alloc(%n) : {type}')} : {type}")
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> index"):
        is_fatal = w.let(f"arith.cmpi eq, %x, {w.constant(FATAL, 'i32')} : i32")
        size = w.either(is_fatal, -1, rng.randrange(4))
        made = w.let(f"func.call @make{depth - 1}({size}) : {signature}")
        w.emit(f"return {w.let(f'memref.dim {made}, {w.constant(0)} : {type}')} : index")
    return w.module()


def guarded_destination_program(rng):
    """A tensor goes to a destination that is large enough only if an assertion holds."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, vague = tensor(size), tensor("?")
    with w.function(f"@main(%c: i1, %d: i1, %x: i32) -> {vague}"):
        is_fatal = w.let(f"arith.cmpi eq, %x, {w.constant(FATAL, 'i32')} : i32")
        length = w.either(is_fatal, 1, size)
        whole = w.let(f"tensor.splat %x[{length}] : {vague}")
        w.emit("%y = arith.addi %x, %x : i32")
        part = w.computed(size)
        fits = w.let(f"arith.cmpi eq, {length}, {w.constant(size)} : index")
        w.emit(f'cf.assert {fits}, "guard"')
        into = f"{part} into {whole}[0] [{size}] [1] : {type} into {vague}"
        if w.chance(50):
            result = w.let(f"tensor.insert_slice {into}")
        else:
            part = w.let(f"tensor.cast {part} : {type} to {vague}")
            types = f"({vague}, {vague}) -> {vague}"
            result = w.let(f"bufferization.materialize_in_destination {part} in {whole} : {types}")
        w.emit(f"return {result} : {vague}")
    return w.module()


def recast_program(rng):
    """On a path that is never taken, a tensor is cast by way of an open shape to another size."""
    w, size, other = Borders(rng), rng.randrange(2, 4), rng.randrange(2, 5)
    vague, whole = rng.choice([tensor("?"), "tensor<*xi32>"]), tensor(6)
    with w.function(f"@main(%t: {whole}, {HEAD}) -> {whole}"):
        taken, result = w.constant(int(size == other), "i1"), w.fresh()
        with w.region(f"{result} = scf.if {taken} -> {whole}"):
            part = w.let(f"tensor.cast {w.computed(size)} : {tensor(size)} to {vague}")
            part = w.let(f"tensor.cast {part} : {vague} to {tensor(other)}")
            into = f"{part} into %t[1] [{other}] [1] : {tensor(other)} into {whole}"
            w.emit(f"scf.yield {w.let(f'tensor.insert_slice {into}')} : {whole}")
        with w.region("else"):
            w.emit(f"scf.yield %t : {whole}")
        w.emit(f"return {result} : {whole}")
    return w.module()


def viewed_destination_program(rng):
    """A buffer is read as a tensor, and then a part of it is given a newly computed one."""
    w, size = Borders(rng), rng.randrange(1, 4)
    whole, view = size + rng.randrange(2), memref(size, "strided<[1]>")
    type, op = memref(whole), "bufferization.materialize_in_destination"
    with w.function(f"@main(%m: {type}, {HEAD}) -> i32"):
        part = w.let(f"memref.subview %m[0] [{size}] [1] : {type} to {view}")
        old = w.to_tensor("%m", type, whole, "restrict")
        new, seen = w.computed(size), w.read(old, whole)
        w.emit(f"{op} {new} in restrict writable {part} : ({tensor(size)}, {view}) -> ()")
        w.finish([seen])
    return w.module()


def creeping_program(rng):
    """Each iteration looks at one cell through a buffer, and the next works further along."""
    w, step = Borders(rng), rng.randrange(1, 3)
    open, cell, view = tensor("?"), tensor(1), memref(1, "strided<[?], offset: ?>")
    zero, one, types = "%c0", "%c1", f"{open}, {view}, i32"
    with w.function(f"@main({HEAD}) -> i32"):
        whole = w.let(f"tensor.cast {w.computed(8)} : {tensor(8)} to {open}")
        first = w.let(f"bufferization.to_buffer {w.computed(1)} read_only : {cell} to {view}")
        bounds = f"{w.constant(0)} to {w.constant(rng.randrange(2, 4))} step {w.constant(1)}"
        carried = f"iter_args(%t = {whole}, %last = {first}, %seen = %x) -> ({types})"
        with w.region(f"%r:3 = scf.for %i = {bounds} {carried}"):
            new = w.let(f"tensor.splat {w.constant(w.literal(), 'i32')} : {cell}")
            t = w.let(f"tensor.insert_slice {new} into %t[0] [1] [1] : {cell} into {open}")
            ahead = w.let(f"tensor.extract_slice {t}[{step}] [1] [1] : {open} to {cell}")
            shown = w.let(f"bufferization.to_buffer {ahead} read_only : {cell} to {view}")
            seen = w.let(f"memref.load %last[{zero}] : {view}")
            length = w.let(f"tensor.dim {t}, {zero} : {open}")
            left = w.let(f"arith.subi {length}, {w.constant(step)} : index")
            rest = w.let(f"tensor.extract_slice {t}[{step}] [{left}] [{one}] : {open} to {open}")
            w.emit(f"scf.yield {rest}, {shown}, {seen} : {types}")
        w.finish(["%r#2"])
    return w.module()


def stacked_tiles_program(rng):
    """A cast of an empty tensor is the destination of one tile, and the start of another."""
    w, size = Borders(rng), rng.randrange(1, 3)
    middle, whole = size + 2, size + 4
    small, open, tile = tensor(size), tensor("?"), tensor(middle)
    with w.function(f"@main(%d: {tensor(whole)}, {HEAD}) -> i32"):
        loose = w.let(f"tensor.empty({w.constant(middle)}) : {open}")
        inner = w.fill(w.let(f"tensor.empty() : {small}"), size)
        fitted = w.let(f"tensor.cast {loose} : {open} to {tile}")
        length = w.let(f"tensor.dim {fitted}, {w.constant(0)} : {tile}")
        length = length if w.chance(50) else w.constant(middle)
        at = w.let(f"arith.subi {length}, {w.constant(middle - rng.randrange(3))} : index")
        bounds = f"[{at}] [{middle}] [1] : {tile} into {tensor(whole)}"
        outer = w.let(f"tensor.insert_slice {w.fill(fitted, middle)} into %d{bounds}")
        bounds = f"[{at}] [{size}] [1]"
        placed = w.let(f"tensor.insert_slice {inner} into {fitted}{bounds} : {small} into {tile}")
        again = w.let(f"tensor.extract_slice {placed}{bounds} : {tile} to {small}")
        w.finish([w.read(outer, whole), w.read(again, size)])
    return w.module()


def reshaped_offset_program(rng):
    """The place of a tile comes from the shape of a view, which memory held at some moment."""
    w, open, extents = Borders(rng), "memref<?x?xi32>", "memref<2xindex>"
    with w.function(f"@main(%m: {memref(4)}, %d: {tensor(6)}, {HEAD}) -> {tensor(6)}"):
        shape = w.let(f"memref.alloca() : {extents}")

        def choose_shape():
            for dim, extent in enumerate(rng.choice([(1, 4), (2, 2), (4, 1)])):
                w.emit(f"memref.store {w.constant(extent)}, {shape}[{w.constant(dim)}] : {extents}")

        choose_shape()
        tile = w.computed(2)
        if w.chance(80):
            choose_shape()
        view = w.let(f"memref.reshape %m({shape}) : ({memref(4)}, {extents}) -> {open}")
        at = w.let(f"memref.dim {view}, {w.constant(0)} : {open}")
        placed = f"tensor.insert_slice {tile} into %d[{at}] [2] [1] : {tensor(2)} into {tensor(6)}"
        w.emit(f"return {w.let(placed)} : {tensor(6)}")
    return w.module()
