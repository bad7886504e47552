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


def relayed_tensor_program(rng):
    """A function that has no `to_buffer` itself passes its tensor to one, whose buffer is kept."""
    w, size = Borders(rng), rng.randrange(2, 5)
    type, all = memref(size), tensor(size)
    table = f"memref<{type}>"
    keeper = f"({all}, {table}) -> ()"

    def filled(number):
        buffer = w.let(f"memref.alloc() : {type}")
        w.emit(f"linalg.fill ins({number} : i32) outs({buffer} : {type})")
        return buffer

    def shown():
        return w.let(f"bufferization.to_buffer %t read_only : {all} to {type}")

    with w.function(f"private @show(%t: {all}) -> {type}"):
        w.emit(f"return {shown()} : {type}")
    with w.function(f"private @keep(%t: {all}, %table: {table})"):
        w.emit(f"memref.store {shown()}, %table[] : {table}")
        w.emit("return")
    with w.function(f"private @relay(%t: {all}, %table: {table})"):
        if w.chance(70):
            buffer = w.let(f"func.call @show(%t) : ({all}) -> {type}")
            w.emit(f"memref.store {buffer}, %table[] : {table}")
        else:
            w.emit(f"func.call @keep(%t, %table) : {keeper}")
        w.emit("return")
    with w.function(f"@main({HEAD}) -> i32"):
        w.emit(f"%table = memref.alloca() : {table}")
        w.emit(f"func.call @relay({w.to_tensor(filled('%x'), type, size, '')}, %table) : {keeper}")
        early = w.read(w.to_tensor(filled("%y"), type, size, ""), size)
        kept = w.let(f"memref.load %table[] : {table}")
        w.finish([early, w.read(w.to_tensor(kept, type, size, ""), size)])
    return w.module()


# The checker's `to_buffer` copies, so the harm shows only once the tensors are buffers.
_BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries"
    " function-boundary-type-conversion=identity-layout-map}"
)
LINES = [
    Line(relayed_tensor_program, f"buffer-deallocation-pipeline,{_BUFFERIZE}"),
    Line(relayed_tensor_program, f"plan-static-memory,{_BUFFERIZE}"),
    Line(returned_tensor_program, "buffer-deallocation-pipeline"),
    Line(returned_tensor_program, "one-shot-bufferize,buffer-deallocation-pipeline"),
]
