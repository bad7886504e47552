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


LINES = [
    Line(loop_symbol_program, "bufopt-canonicalize"),
    Line(loop_symbol_program, "fold-index-arithmetic"),
]
