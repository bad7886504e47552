"""Buffers and affine bounds of kinds that the lowerings and clean-ups seldom meet."""

from programs.properties import Line
from programs.writer import Writer, commas

SQUARE = "memref<2x2xi32>"


def shape_in_bytes_program(rng):
    """The sizes for a reshape are written as one type, and read through a view as another."""
    w, sizes = Writer(rng), rng.choice([(1, 4), (2, 2), (4, 1)])
    width = rng.choice([8, 16, 32])
    whole, both, each = f"memref<{width // 4}xi8>", f"i{2 * width}", f"memref<2xi{width}>"
    zero, word = "%c0", f"memref<1x{both}>"
    with w.function("@main(%m: memref<4xi32>) -> index"):
        bytes = w.let(f"memref.alloc() : {whole}")
        written = w.let(f"memref.view {bytes}[{w.constant(0)}][] : {whole} to {word}")
        packed = w.constant(sizes[0] + (sizes[1] << width), both)
        w.emit(f"memref.store {packed}, {written}[{zero}] : {word}")
        shape = w.let(f"memref.view {bytes}[{zero}][] : {whole} to {each}")
        view = w.let(f"memref.reshape %m({shape}) : (memref<4xi32>, {each}) -> memref<?x?xi32>")
        size = w.let(f"memref.dim {view}, {w.constant(rng.randrange(2))} : memref<?x?xi32>")
        w.emit(f"memref.dealloc {bytes} : {whole}")
        w.emit(f"return {size} : index")
    return w.module()


def regrouped_program(rng):
    """A buffer is flattened and gets its type back, with other sizes if it has no elements."""
    w, columns = Writer(rng), rng.choice([0, 0, 2])
    type, flat = f"memref<?x{columns}xi32>", "memref<?xi32>"
    with w.function(f"@main(%m: {type}) -> {type}"):
        rows = w.let(f"memref.dim %m, {w.constant(0)} : {type}")
        cells = w.let(f"memref.collapse_shape %m [[0, 1]] : {type} into {flat}")
        shape = f"output_shape [{rows if columns else w.constant(rng.randrange(5))}, {columns}]"
        again = w.let(f"memref.expand_shape {cells} [[0, 1]] {shape} : {flat} into {type}")
        w.emit(f"return {again} : {type}")
    return w.module()


def nested_symbol_program(rng):
    """The bound of a loop is computed below the top of the function. Only MLIR verifies it."""
    w, type = Writer(rng), "memref<64xi32>"
    names = "addi muli minsi maxsi remsi remui".split()

    def loop(bound):
        with w.region(f"affine.for {(counter := w.fresh())} = 0 to {bound}"):
            w.emit(f"affine.store %x, %m[{counter}] : {type}")

    with w.function(f"@main(%c: i1, %x: i32, %m: {type})"):
        first, second = w.either("%c", 2, 3), w.either("%c", 4, 1)
        with w.region("affine.for %i = 0 to 2"):
            for _ in range(rng.randint(1, 2)):
                first = w.let(f"arith.{rng.choice(names)} {first}, {second} : index")
            loop(first)
        sizes = commas([w.constant(1)] * 6)
        segments = "operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0>"
        tail = f") : ({commas(['index'] * 6)}) -> ()"
        with w.region(f'"gpu.launch"({sizes}) <{{{segments}}}> (', tail):
            w.emit(f"^bb0({commas(f'%id{n}: index' for n in range(12))}):")
            bound = w.either("%c", 2, 3)
            with w.region("scf.if %c"):
                loop(bound)
            w.emit('"gpu.terminator"() : () -> ()')
        w.emit("return")
    return w.module()


def chosen_dimension_program(rng):
    """The bound of an inner loop is the size of a dimension that is chosen at run time."""
    w, shape = Writer(rng), [rng.randint(1, 5) for _ in range(rng.randint(1, 4))]
    type = f"memref<{'x'.join(rng.choice([str(size), '?']) for size in shape)}xi32>"
    with w.function(f"@main(%c: i1, %m: {type}, %out: memref<1xindex>)"):
        dim = w.either("%c", *(rng.randrange(len(shape)) for _ in range(2)))
        with w.region("affine.for %i = 0 to 2"):
            size = w.let(f"memref.dim %m, {dim} : {type}")
            with w.region(f"affine.for %j = 0 to {size}"):
                w.emit("affine.store %j, %out[0] : memref<1xindex>")
        w.emit("return")
    return w.module()


def aligned_part_program(rng):
    """The caller of a public function counts on the alignment of the view that it returns."""
    w, type = Writer(rng), "memref<4xi32>"
    stated = f"{{alignment = {rng.choice([16, 256, 4096])} : i64}}"
    with w.function(f"@part(%c: i1, %x: i32) -> {type}"):
        views = []
        for alignment in rng.sample([stated, "{alignment = 8192 : i64}"], 2):
            whole = w.let(f"memref.alloc() {alignment} : memref<8xi32>")
            views.append(w.let(f"memref.subview {whole}[0] [4] [1] : memref<8xi32> to {type}"))
            w.emit(f"linalg.fill ins(%x : i32) outs({views[-1]} : {type})")
        w.emit(f"return {w.let(f'arith.select %c, {commas(views)} : {type}')} : {type}")
    with w.function(f"@main(%c: i1, %x: i32) -> {type}"):
        w.emit(f"return {w.let(f'func.call @part(%c, %x) : (i1, i32) -> {type}')} : {type}")
    return w.module()


def indexed_kernel_program(rng):
    """`linalg.index` is an affine symbol, and the counter of an `scf.for` is not."""
    w, type = Writer(rng), "memref<4xi32>"
    head = 'indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]'
    with w.function(f"@main(%m: {type}, %out: {type})"):
        with w.region(f"linalg.generic {{{head}}} outs(%out : {type})"):
            w.emit("^bb0(%old: i32):")
            at = w.let("linalg.index 0 : index")
            if w.chance(50):
                at = w.let(f"affine.apply affine_map<()[s] -> (3 - s)>()[{at}]")
            if w.chance(50):
                value = w.let(f"affine.load %m[symbol({at})] : {type}")
            else:
                loop = f"affine.for %j = 0 to {at} iter_args(%last = %old) -> i32"
                with w.region(f"{(value := w.fresh())} = {loop}"):
                    w.emit(f"affine.yield {w.let(f'affine.load %m[%j] : {type}')} : i32")
            w.emit(f"linalg.yield {value} : i32")
        w.emit("return")
    return w.module()


def restated_program(rng):
    """A library gets all of a buffer, which a `reinterpret_cast` has described anew."""
    w, whole = Writer(rng), "memref<4xi32>"
    type, layout = rng.choice([(whole, "[4], strides: [1]"), (SQUARE, "[2, 2], strides: [2, 1]")])
    w.declare(f"func.func private @update({type}) -> i32")
    with w.function(f"@main(%m: {whole}, %x: i32) -> (i32, i32)"):
        buffer = "%m" if type == whole and w.chance(50) else w.let(f"memref.alloca() : {whole}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {whole})")
        base, given = buffer, whole
        if w.chance(50):
            base, given = "%base#0", "memref<i32>"
            parts = f"{buffer} : {whole} -> {given}, index, index, index"
            w.emit(f"%base:4 = memref.extract_strided_metadata {parts}")
        place = f"offset: [0], sizes: {layout} : {given} to {type}"
        view = w.let(f"memref.reinterpret_cast {base} to {place}")
        status = w.let(f"func.call @update({view}) : ({type}) -> i32")
        cell = w.let(f"memref.load {buffer}[{w.constant(rng.randrange(4))}] : {whole}")
        w.emit(f"return {status}, {cell} : i32, i32")
    return w.module()


def merged_arguments_program(rng):
    """Two values start as arguments, and later are one new buffer, which only addresses tell."""
    w, type = Writer(rng), "memref<4xi32>"
    with w.function(f"@main(%a: {type}, %b: {type}, %c: i1, %x: i32) -> i32"):
        start = f"%i = {w.constant(0)}, %sum = %x, %first = %a, %second = %b"
        passed = f"index, i32, {type}"
        with w.region(f"%r:3 = scf.while ({start}) : ({passed}, {type}) -> ({passed})"):
            read = w.let(f"memref.load %first[{w.constant(rng.randrange(4))}] : {type}")
            total = w.let(f"arith.addi %sum, {read} : i32")
            more = w.let(f"arith.cmpi slt, %i, {w.either('%c', rng.randint(1, 3), 0)} : index")
            w.emit(f"scf.condition({more}) %i, {total}, %second : {passed}")
        with w.region("do"):
            w.emit(f"^bb0(%j: index, %so_far: i32, %kept: {type}):")
            read = w.let(f"memref.load %kept[{w.constant(1)}] : {type}")
            new = w.let(f"memref.alloc() : {type}")
            w.emit(f"linalg.fill ins({read} : i32) outs({new} : {type})")
            other = w.let(f"arith.select %c, {new}, %a : {type}") if w.chance(50) else new
            onward = w.let(f"arith.addi %j, {w.constant(1)} : index")
            w.emit(f"scf.yield {onward}, %so_far, {new}, {other} : {passed}, {type}")
        w.emit("return %r#1 : i32")
    return w.module()


LINES = [
    Line(merged_arguments_program, "buffer-deallocation-pipeline,lower-buffers", no_leaks=True),
    Line(restated_program, "lower-buffers"),
    Line(indexed_kernel_program, "convert-linalg-to-loops"),
    Line(aligned_part_program, "lower-buffers"),
    Line(shape_in_bytes_program, "lower-buffers", no_leaks=True),
    Line(regrouped_program, "lower-buffers", excuse="may be a view or a cast"),
    Line(regrouped_program, "bufopt-canonicalize"),
    Line(nested_symbol_program, "fold-index-arithmetic"),
    Line(nested_symbol_program, "control-flow-sink"),
    Line(chosen_dimension_program, "flatten-memref-views"),
]
