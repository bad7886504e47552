"""A whole shared output that reaches a call through joins, calls, reshapes and buffers."""

from programs.properties import Line

_T, _CELL, _SQUARE = "tensor<4xi32>", "tensor<1xi32>", "tensor<2x2xi32>"


def _step(rng, new, old):
    layout = rng.choice(["", ", strided<[?], offset: ?>", ", strided<[2]>"])
    buffer = f"memref<4xi32{layout}>"
    return rng.choice(
        [
            f"{new} = func.call @same({old}) : ({_T}) -> {_T}",
            f"{new} = func.call @pick(%c, {old}, %other) : (i1, {_T}, {_T}) -> {_T}",
            f"{new} = arith.select %c, {old}, %other : {_T}",
            f"""{new} = scf.if %c -> {_T} {{
      scf.yield {old} : {_T}
    }} else {{
      scf.yield %other : {_T}
    }}""",
            f"""{new}_m = bufferization.to_buffer {old} read_only : {_T} to {buffer}
    {new} = bufferization.to_tensor {new}_m : {buffer} to {_T}""",
            f"""{new}_s = tensor.expand_shape {old} [[0, 1]] output_shape [2, 2]
        : {_T} into {_SQUARE}
    {new} = tensor.collapse_shape {new}_s [[0, 1]] : {_SQUARE} into {_T}""",
        ]
    )


def _program(rng, body):
    """The body gives `%e`, which the thread puts in its own cell."""
    start = rng.choice(["%plain", "%strided"])
    return f"""
func.func private @same(%t: {_T}) -> {_T} {{
  return %t : {_T}
}}
func.func private @pick(%c: i1, %t: {_T}, %u: {_T}) -> {_T} {{
  %r = arith.select %c, %t, %u : {_T}
  return %r : {_T}
}}
func.func private @get(%t: {_T}, %i: index) -> i32 {{
  %e = tensor.extract %t[%i] : {_T}
  return %e : i32
}}
func.func @main(%a: tensor<9xi32>, %b: tensor<9xi32>, %x: i32, %c: i1) -> {_T} {{
  %plain = tensor.splat %x : {_T}
  %strided = tensor.extract_slice %a[1] [4] [2] : tensor<9xi32> to {_T}
  %other = tensor.extract_slice %b[0] [4] [{rng.choice([1, 2])}] : tensor<9xi32> to {_T}
  %r = scf.forall (%i) in (4) shared_outs(%o = {start}) -> {_T} {{
    {body}
    %sum = arith.addi %e, %x : i32
    %cell = tensor.splat %sum : {_CELL}
    scf.forall.in_parallel {{
      tensor.parallel_insert_slice %cell into %o[%i] [1] [1] : {_CELL} into {_T}
    }}
  }}
  return %r : {_T}
}}"""


def joined_output_program(rng):
    """Each thread reads only its own cell, so none may copy the whole output."""
    names = ["%o", *(f"%v{n}" for n in range(rng.randrange(1, 4)))]
    steps = [_step(rng, new, old) for old, new in zip(names, names[1:])]
    read = f"%e = func.call @get({names[-1]}, %i) : ({_T}, index) -> i32"
    return _program(rng, "\n    ".join([*steps, read]))


_ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries}"

LINES = [
    Line(joined_output_program, _ONE_SHOT),
    Line(joined_output_program, "bufopt", no_leaks=True),
]
