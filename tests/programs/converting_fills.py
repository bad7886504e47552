"""Fills whose value has another type than the elements, which xDSL allows and MLIR 22 does not."""

from programs.properties import Line
from programs.writer import Writer

_TYPES = ["i8", "i32", "i64", "f32", "f64"]


def converting_fill_program(rng):
    w, given, element = Writer(rng), rng.choice(_TYPES), rng.choice(_TYPES)
    type = f"tensor<4x{element}>"
    with w.function(f"@main(%t: {type}) -> ({type}, {element})"):
        number = rng.randrange(-100, 100)
        value = w.let(f"arith.constant {number + 0.7 if given[0] == 'f' else number} : {given}")
        empty = w.let(f"tensor.empty() : {type}")
        filled = w.let(f"linalg.fill ins({value} : {given}) outs({empty} : {type}) -> {type}")
        start = rng.choice(["%t", empty, filled])
        total = w.let(
            f"linalg.add ins(%t, {filled} : {type}, {type}) outs({start} : {type}) -> {type}"
        )
        one = w.let(f"tensor.extract {rng.choice([filled, total])}[{w.constant(1)}] : {type}")
        w.emit(f"return {total}, {one} : {type}, {element}")
    return w.module()


LINES = [
    Line(converting_fill_program, "bufopt{minimize-peak}", no_leaks=True),
    Line(converting_fill_program, "bufopt,lower-buffers", no_leaks=True),
]
