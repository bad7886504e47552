"""Copies from one slice of an empty tensor to another, which it may overlap."""

from programs.properties import Line
from programs.writer import Writer

_WHOLE, _PART = "tensor<6xi32>", "tensor<3xi32>"


def undefined_source_program(rng):
    w = Writer(rng)

    def bounds():
        return f"[{rng.randrange(4)}] [3] [1]"

    def part(whole):
        return w.let(f"tensor.extract_slice {whole}{bounds()} : {_WHOLE} to {_PART}")

    with w.function("@main(%x: i32) -> i32"):
        whole = w.let(f"tensor.empty() : {_WHOLE}")
        source = part(whole)
        if w.chance(30):
            whole = w.let(f"tensor.insert %x into {whole}[{w.constant(0)}] : {_WHOLE}")
        if w.chance(50):
            copy = f"tensor.insert_slice {source} into {whole}{bounds()} : {_PART} into {_WHOLE}"
            type = _WHOLE
        else:
            operands, type = f"{source} in {part(whole)} : ({_PART}, {_PART})", _PART
            copy = f"bufferization.materialize_in_destination {operands} -> {_PART}"
        updated = w.let(f"tensor.insert %x into {w.let(copy)}[{w.constant(1)}] : {type}")
        w.emit(f"return {w.let(f'tensor.extract {updated}[{w.constant(1)}] : {type}')} : i32")
    return w.module()


LINES = [
    Line(undefined_source_program, "one-shot-bufferize"),
    Line(undefined_source_program, "bufopt", no_leaks=True),
]
