"""Programs in which an affine bound is the result of a loop or a condition without effects."""

from programs.properties import Line
from programs.writer import Writer


def loop_symbol_program(rng):
    """MLIR takes the result for a symbol if the operands are, whatever the regions use."""
    w = Writer(rng)
    with w.function("@main(%c: i1, %x: i32, %m: memref<8xi32>)"):
        zero, one, two = map(w.constant, range(3))
        top = w.let(f"arith.select %c, {one}, {two} : index")
        with w.region("affine.for %outer = 0 to 3"):
            kind, stop = rng.choice(["scf.for", "affine.for", "affine.if"]), rng.choice([one, two])
            carried = f"iter_args(%carried = {zero}) -> index"
            given = rng.choice(["%outer", "%outer", top])
            if kind == "affine.if":
                condition = f"affine_set<()[s0] : (s0 - 2 >= 0)>()[{rng.choice([top, stop])}]"
                heads = [f"%n = affine.if {condition} -> index", "else"]
            else:
                step = f"step {one}" if kind == "scf.for" else ""
                heads = [f"%n = {kind} %j = {zero} to {stop} {step} {carried}"]
            for head in heads:
                with w.region(head):
                    name = rng.choice(["", "", "addi", "remsi", "remsi"])
                    value = w.let(f"arith.{name} {given}, {top} : index") if name else given
                    w.emit(f"{kind.partition('.')[0]}.yield {value} : index")
            bound = w.let(f"arith.addi %n, {one} : index") if w.chance(50) else "%n"
            with w.region(f"affine.for %i = 0 to {bound}"):
                w.emit("affine.store %x, %m[%i] : memref<8xi32>")
        w.emit("return")
    return w.module()


def tensor_symbol_program(rng):
    """The regions work on tensors, so the op has effects once it is bufferized."""
    w, type = Writer(rng), "tensor<4xindex>"
    with w.function("@main(%c: i1, %x: i32, %m: memref<8xi32>)"):
        zero, one, two = map(w.constant, range(3))
        top = w.let(f"arith.select %c, {one}, {two} : index")
        table = w.let(f"tensor.from_elements {one}, {top}, {zero}, {two} : {type}")
        with w.region("affine.for %outer = 0 to 3"):
            # MLIR never takes the result of an `scf.index_switch` for a symbol here.
            kind = rng.choice(["scf.for", "affine.for", "affine.if"])
            carried = f"iter_args(%carried = {zero}) -> index"
            heads = {
                "scf.for": [f"%j = {zero} to {two} step {one} {carried}"],
                "affine.for": [f"%j = 0 to {top} {carried}"],
                "affine.if": [f"affine_set<()[s0] : (s0 - 2 >= 0)>()[{top}] -> index", "else"],
            }[kind]
            for head in [f"%n = {kind} {heads[0]}", *heads[1:]]:
                with w.region(head):
                    read, at = table, rng.choice(["%outer", top])
                    if w.chance(50):
                        read = w.let(f"tensor.insert %outer into {table}[{top}] : {type}")
                    value = w.let(f"tensor.extract {read}[{at}] : {type}")
                    w.emit(f"{kind.partition('.')[0]}.yield {value} : index")
            bound = w.let(f"arith.addi %n, {one} : index") if w.chance(50) else "%n"
            store = "affine.store %x, %m[{}] : memref<8xi32>".format
            uses = [
                f"affine.for %i = 0 to {bound} {{ {store('%i')} }}",
                f"affine.if affine_set<()[s0] : (s0 - 2 >= 0)>()[{bound}] {{ {store('7')} }}",
                store(f"%outer + symbol({bound})"),
            ]
            w.emit(rng.choice(uses))
        w.emit("return")
    return w.module()


def fed_symbol_program(rng):
    """Only a region of the op uses a value that may trap, and so must be computed outside it."""
    w = Writer(rng)
    with w.function("@main(%c: i1, %x: i32, %m: memref<8xi32>)"):
        one, two = w.constant(1), w.constant(2)
        top = w.let(f"arith.select %c, {one}, {two} : index")
        with w.region("affine.for %outer = 0 to 3"):
            name = rng.choice(["addi", "divui", "divsi", "ceildivsi"])
            value = w.let(f"arith.{name} {rng.choice(['%outer', two])}, {top} : index")
            head = f"affine.if affine_set<()[s0] : (s0 - 2 >= 0)>()[{top}] -> index"
            depth = rng.choice([1, 2])
            with w.region(f"%n = {head}"):
                if depth == 2:
                    with w.region(f"%inner = {head}"):
                        w.emit(f"affine.yield {value} : index")
                    with w.region("else"):
                        w.emit(f"affine.yield {two} : index")
                w.emit(f"affine.yield {'%inner' if depth == 2 else value} : index")
            with w.region("else"):
                w.emit(f"affine.yield {one} : index")
            bound = w.let(f"arith.addi %n, {one} : index") if w.chance(50) else "%n"
            w.emit(f"affine.store %x, %m[%outer + symbol({bound})] : memref<8xi32>")
        w.emit("return")
    return w.module()


LINES = [
    Line(fed_symbol_program, "control-flow-sink"),
    Line(tensor_symbol_program, "one-shot-bufferize"),
    Line(tensor_symbol_program, "bufopt", no_leaks=True),
    Line(loop_symbol_program, "bufopt-canonicalize"),
    Line(loop_symbol_program, "fold-index-arithmetic"),
]
