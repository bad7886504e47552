"""A nest of loops that must store its tiles in place, while it reads what it started from."""

from programs.lasting_reads import WHOLE
from programs.properties import Line

T, TILE = "tensor<4xi32>", "tensor<2xi32>"


def tiled_store_program(rng):
    """Only a copy on the way into the inner loop makes room for the store."""
    read = rng.choice(["%own", "%own", "%other", "%a"])
    passed = rng.choice(["%new, %new", "%other, %new", "%own, %new"])
    return f"""
    func.func @main(%a: {T}, %b: {T}, %x: i32) -> ({T}, {T}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %trips = arith.constant {rng.randrange(1, 4)} : index
      %r:2 = scf.for %k = %c0 to %trips step %c1 iter_args(%other = %a, %own = %b) -> ({T}, {T}) {{
        %new = scf.for %i = %c0 to %c4 step %c2 iter_args(%so_far = %own) -> {T} {{
          %from = tensor.extract_slice {read}[{rng.randrange(3)}] [2] [1] : {T} to {TILE}
          %step = tensor.splat %x : {TILE}
          %sum = arith.addi %from, %step : {TILE}
          %to = tensor.extract_slice %so_far[%i] [2] [1] : {T} to {TILE}
          %stored = bufferization.materialize_in_destination %sum in %to
            : ({TILE}, {TILE}) -> {TILE}
          %next = tensor.insert_slice %stored into %so_far[%i] [2] [1] : {TILE} into {T}
          scf.yield %next : {T}
        }}
        scf.yield {passed} : {T}, {T}
      }}
      return %r#0, %r#1 : {T}, {T}
    }}"""


LINES = [Line(tiled_store_program, WHOLE), Line(tiled_store_program, "bufopt", no_leaks=True)]
