"""Writable arguments that can only just hold a temporary, and reads that can only just move."""

from programs.notes import DYNAMIC, STATIC, Notes
from programs.properties import Line
from programs.writer import Value, commas

TENSOR, SQUARE = "tensor<4xi32>", "tensor<2x2xi32>"
DONATED = "{bufferization.writable = true}"


def _extract(w, tensor, type=TENSOR, index=None):
    indices = ", ".join([index or w.constant(0)] * type.count("x"))
    return w.let(f"tensor.extract {tensor}[{indices}] : {type}")


def _insert(w, tensor, type=TENSOR):
    return w.let(f"tensor.insert {w.scalar()} into {tensor}[{w.constant(1)}] : {type}")


def _made(w, type=TENSOR):
    return w.let(f"tensor.from_elements {', '.join(w.scalar() for _ in range(4))} : {type}")


def lent_host_program(rng):
    """What a caller passes for a writable argument may not be its own, or be a view."""
    w = Notes(rng)
    with w.define("private @helper", f"%t: {TENSOR} {DONATED}"):
        w.note(_extract(w, "%t"))
        w.read(w.new())
    mark = rng.choice(["true", "false", "false"])
    with w.define("@main", f"%in: {TENSOR} {{bufferization.writable = {mark}}}"):
        match w.weighted({"argument": 1, "constant": 1, "view": 2, "own": 2}):
            case "argument":
                w.call("@helper", [("%in", TENSOR)])
            case "constant":
                constant = w.let(f"arith.constant dense<[1, 2, 3, {w.literal()}]> : {TENSOR}")
                w.call("@helper", [(constant, TENSOR)])
            case "own":
                w.call("@helper", [(own := _made(w), TENSOR)])
                if w.chance(75):
                    w.note(_extract(w, own, index=_index(w, w.scalar(), 4)))
            case "view":
                whole = _made(w, SQUARE)
                view = w.let(f"tensor.collapse_shape {whole} [[0, 1]] : {SQUARE} into {TENSOR}")
                w.call("@helper", [(view, TENSOR)])
                if w.chance(75):
                    # An index that the call decides keeps the read below it.
                    w.note(_extract(w, whole, SQUARE, _index(w, w.scalar(), 2)))
    return w.module()


def _index(w, scalar, bound):
    number = w.let(f"arith.index_cast {scalar} : i32 to index")
    return w.let(f"arith.andi {number}, {w.constant(bound - 1)} : index")


def odd_guest_program(rng):
    """A temporary may be larger than the dead argument, or be needed once for each thread."""
    way = rng.choice(["static", "dynamic", "parallel"])
    w = Notes(rng, DYNAMIC if way == "dynamic" else f"memref<{rng.choice([2, 4, 6, 8])}xi32>")
    type = {"static": "tensor<3xi32>", "dynamic": "tensor<?xi32>", "parallel": "tensor<8xi32>"}[way]
    with w.define("@main", f"%in: {type} {DONATED}", f"%out: {STATIC}"):
        if way == "dynamic":
            zero, one = w.constant(0), w.constant(1)
            size = w.let(f"tensor.dim %in, {zero} : {type}")
            size = w.let(f"arith.addi {size}, {one} : index") if w.chance(75) else size
            w.note(w.let(f"arith.index_cast {w.size(buffer := w.new(size=size))} : index to i32"))
            with w.region(f"scf.if {w.let(f'arith.cmpi ne, {size}, {zero} : index')}"):
                w.read(buffer)
        elif way == "static":
            w.note(_extract(w, "%in", type))
            w.read(w.new())
        else:
            w.note(_extract(w, "%in", type))
            w.in_threads("%out")
    return w.module()


def late_index_program(rng):
    """A read follows an update of its tensor, and so does the work that gives its index."""
    w = Notes(rng)
    with w.define("@main"):
        old, early = _made(w), w.scalar()
        new = _insert(w, old)
        w.note(early)
        source = rng.choice([lambda: early, lambda: _extract(w, new), w.scalar, w.scalar])
        w.note(_extract(w, old, index=_index(w, source(), 4)))
        w.note(_extract(w, new, index=w.constant(1)))
    return w.module()


def crowded_host_program(rng):
    """Temporaries of several sizes overlap in time, are freed, or go round a loop."""
    w = Notes(rng)
    with w.define("@main", f"%in: {TENSOR} {DONATED}"):
        w.note(_extract(w, "%in"))
        match rng.choice(["overlap", "overlap", "freed", "carried"]):
            case "overlap":
                made = []
                for size in w.shuffled([2, 3, 4])[: rng.randint(2, 3)]:
                    w.type = f"memref<{size}xi32>"
                    made.append((w.new(), w.type))
                for buffer, type in w.shuffled(made):
                    w.type = type
                    w.read(buffer)
            case "freed":
                w.read(buffer := w.new())
                w.free(buffer)
            case "carried":

                def step(old):
                    return [w.choice(w.flag(), lambda: w.new(old), lambda: old)]

                w.fill(first := w.let(f"memref.alloca() : {STATIC}"))
                w.read(*w.loop([first], step, w.constant(3)))
    return w.module()


def exposed_host_program(rng):
    """The program gets at the very buffer of a writable argument, before it needs a temporary."""
    w, way = Notes(rng), rng.choice(["table", "freed", "written", "stored"])
    is_called = w.chance(30)
    with w.define("private @helper" if is_called else "@main", f"%in: {TENSOR} {DONATED}"):
        w.note(_extract(w, "%in"))
        if way == "table":
            buffer = w.let(f"bufferization.to_buffer %in read_only : {TENSOR} to {STATIC}")
            w.put(buffer, table := w.table())
        elif way == "freed":
            w.emit(f"bufferization.dealloc_tensor %in : {TENSOR}")
        elif way == "written":
            kinds = f"({TENSOR}, {TENSOR}) -> {TENSOR}"
            w.let(f"bufferization.materialize_in_destination {_made(w)} in %in : {kinds}")
        else:
            w.fill(w.let(f"bufferization.to_buffer %in : {TENSOR} to {STATIC}"))
        w.read(w.new())
        if way == "table":
            w.read(w.get(table))
    if is_called:
        with w.define("@main"):
            w.call("@helper", [(_made(w), TENSOR)])
    return w.module()


def guarded_read_program(rng):
    """A read follows an update of its tensor. Its index is out of bounds if an assertion fails."""
    w = Notes(rng)
    with w.define("@main"):
        old, holds = _made(w), w.is_valid()
        index = w.either(holds, 1, rng.choice([9, 9, 2]))
        new = _insert(w, old)
        w.emit(f'cf.assert {holds}, "guard"')
        w.note(_extract(w, old, index=index))
        w.note(_extract(w, new, index=w.constant(1)))
    return w.module()


def _note_all(w, tensor):
    for index in range(4):
        w.note(_extract(w, tensor, index=w.constant(index)))


def donor_program(rng):
    """An elementwise op has one or two results, and its dead input may not be a whole buffer."""
    w, count = Notes(rng), rng.randint(1, 2)
    with w.define("@main", f"%in: {TENSOR}", "%long: tensor<8xi32>"):
        match rng.choice(["own", "own", "argument", "slice"]):
            case "own":
                donor = _made(w)
            case "argument":
                donor = "%in"
            case _:
                text = f"tensor.extract_slice %long[{rng.randrange(2)}] [4] [2]"
                donor = w.let(f"{text} : tensor<8xi32> to {TENSOR}")
        outs = [w.let(f"tensor.empty() : {TENSOR}") for _ in range(count)]
        results, types = [w.fresh() for _ in outs], commas([TENSOR] * count)
        maps = commas(["affine_map<(i) -> (i)>"] * (count + 1))
        head = (
            f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}} '
            f"ins({donor} : {TENSOR}) outs({commas(outs)} : {types})"
        )
        with w.region(f"{commas(results)} = {head}", f" -> ({types})"):
            w.block("^bb0", [Value("i32", name) for name in ["%e", *(w.fresh() for _ in outs)]])
            sums = [w.let(f"arith.addi %e, {w.constant(w.literal(), 'i32')} : i32") for _ in outs]
            w.emit(f"linalg.yield {commas(sums)} : {commas(['i32'] * count)}")
        for result in results:
            _note_all(w, result)
        for result in results * w.chance(50):
            w.emit(f"bufferization.dealloc_tensor {result} : {TENSOR}")
    return w.module()


def moving_slice_program(rng):
    """A loop of branches writes another slice in each round. Its last offset is used after it."""
    w, part = Notes(rng), "tensor<1xi32>"
    with w.define("@main"):
        whole = _made(w)
        w.emit(f"cf.br ^round({w.constant(0)} : index)")
        w.block("^round", [Value("index", "%i")])
        offset = "%i" if w.chance(80) else w.constant(1)
        old = w.let(f"tensor.extract_slice {whole}[{offset}] [1] [1] : {TENSOR} to {part}")
        new = w.let(f"linalg.fill ins({w.scalar()} : i32) outs({old} : {part}) -> {part}")
        w.note(_extract(w, new, part))
        following = w.let(f"arith.addi %i, {w.constant(1)} : index")
        more = w.let(f"arith.cmpi ult, {following}, {w.either(w.flag(), 1, 3)} : index")
        w.emit(f"cf.cond_br {more}, ^round({following} : index), ^end")
        w.block("^end")
        last = w.let(f"tensor.from_elements {w.scalar()} : {part}")
        place = f"{whole}[{offset}] [1] [1] : {part} into {TENSOR}"
        _note_all(w, w.let(f"tensor.insert_slice {last} into {place}"))
    return w.module()


def tangled_update_program(rng):
    """A cycle of blocks has two entries. One block updates a tensor that another may read."""
    w, labels = Notes(rng), [f"^at{n}" for n in range(rng.randint(2, 3))]
    with w.define("@main"):
        old, writer, reader = _made(w), rng.choice(labels), rng.choice(labels)
        entries = (f"{label}({w.constant(0)} : index)" for label in w.shuffled(labels)[:2])
        w.emit(f"cf.cond_br {w.flag()}, {commas(entries)}")
        for label, onward in zip(labels, [*labels[1:], labels[0]]):
            w.block(label, [Value("index", count := w.fresh())])
            if label == reader:
                _note_all(w, old)
            if label == writer:
                _note_all(w, w.let(f"linalg.fill ins(%x : i32) outs({old} : {TENSOR}) -> {TENSOR}"))
            count = w.let(f"arith.addi {count}, {w.constant(1)} : index")
            more = w.let(f"arith.cmpi ult, {count}, {w.constant(5)} : index")
            w.emit(f"cf.cond_br {more}, {onward}({count} : index), ^end")
        w.block("^end")
    return w.module()


LINES = [
    Line(donor_program, "bufopt", no_leaks=True),
    Line(moving_slice_program, "one-shot-bufferize"),
    Line(tangled_update_program, "one-shot-bufferize"),
    Line(crowded_host_program, "bufopt", no_leaks=True),
    Line(exposed_host_program, "bufopt"),
    Line(guarded_read_program, "bufopt", no_leaks=True),
    Line(lent_host_program, "bufopt", no_leaks=True),
    Line(odd_guest_program, "bufopt", no_leaks=True),
    Line(late_index_program, "bufopt", no_leaks=True),
]
