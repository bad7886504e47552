"""Programs that are freed while a call still returns a tensor that stands for a buffer."""

from programs.borders import HEAD, Borders, memref, tensor
from programs.properties import Line


def returned_tensor_program(rng):
    """The buffer is the caller's or the callee's, and its last use is through the tensor."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, all = memref(size), tensor(size)

    def filled():
        buffer = w.let(f"memref.alloc() : {type}")
        w.emit(f"linalg.fill ins(%y : i32) outs({buffer} : {type})")
        return buffer

    with w.function(f"private @wrap(%m: {type}) -> {all}"):
        w.emit(f"return {w.to_tensor('%m', type, size, '')} : {all}")
    with w.function(f"private @same(%t: {all}) -> {all}"):
        w.emit(f"return %t : {all}")
    with w.function(f"private @both(%c: i1, %y: i32) -> ({all}, {type})"):
        buffer = given = filled()
        if w.chance(60):
            given = w.let(f"arith.select %c, {buffer}, {filled()} : {type}")
        w.emit(f"return {w.to_tensor(buffer, type, size, '')}, {given} : {all}, {type}")
    with w.function(f"@main({HEAD}) -> i32"):
        other = w.to_tensor(filled(), type, size, "")
        way = rng.choice(["wrap", "same", "both"])
        if way == "wrap":
            value = w.let(f"func.call @wrap({filled()}) : ({type}) -> {all}")
        elif way == "same":
            value = w.let(f"func.call @same({other}) : ({all}) -> {all}")
        else:
            w.emit(f"%shown, %given = func.call @both(%c, %y) : (i1, i32) -> ({all}, {type})")
            value = "%shown"
        early = w.read(other, size) if way != "same" else "%x"
        w.finish([early, w.read(value, size)])
    return w.module()


LINES = [
    Line(returned_tensor_program, "buffer-deallocation-pipeline"),
    Line(returned_tensor_program, "one-shot-bufferize,buffer-deallocation-pipeline"),
]
