"""Passes on the output of other passes."""

from xdsl.dialects.builtin import StringAttr

from programs import buffer_program, tensor_program
from programs.borders import given_buffer_program, shared_output_program, shifting_program
from programs.properties import Line, parse
from programs.tiles import tile_program
from xdsl_bufopt.universe import PASSES

_ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries}"
_PLAIN = "memref<2x2xi32>"
_LAYOUTS = ["strided<[?, ?], offset: ?>", "strided<[1, 2]>", "affine_map<(i, j) -> (i, j)>"]


def _only(dialects):
    return f"one-shot-bufferize{{bufferize-function-boundaries dialect-filter={dialects}}}"


def converted_output_program(rng):
    """Each thread reads its own cell of a shared output, but through a buffer of another type."""
    given, wanted = rng.choice(_LAYOUTS), rng.choice(_LAYOUTS)
    type, tensor = f"memref<2x2xi32, {wanted}>", "tensor<2x2xi32>"
    shown = f"%m = bufferization.to_buffer %o read_only : {tensor} to {type}"
    read = rng.choice(
        [
            f"%e = func.call @get(%o, %i) : ({tensor}, index) -> i32",
            f"{shown}\n    %e = memref.load %m[%i, %c0] : {type}",
            f"""{shown}
    %all = memref.alloc() : {_PLAIN}
    memref.copy %m, %all : {type} to {_PLAIN}
    %e = memref.load %all[%i, %c0] : {_PLAIN}""",
        ]
    )
    get = rng.choice(
        [
            f"%e = tensor.extract %t[%i, %c0] : {tensor}",
            f"""%flat = tensor.collapse_shape %t [[0, 1]] : {tensor} into tensor<4xi32>
  %at = arith.addi %i, %i : index
  %e = tensor.extract %flat[%at] : tensor<4xi32>""",
        ]
    )
    return f"""
func.func private @get(%t: {tensor} {{bufferization.buffer_layout = {wanted}}}, %i: index) -> i32 {{
  %c0 = arith.constant 0 : index
  {get}
  return %e : i32
}}
func.func @main(%d: {tensor} {{bufferization.buffer_layout = {given}}}, %x: i32) -> {tensor} {{
  %c0 = arith.constant 0 : index
  %r = scf.forall (%i) in (2) shared_outs(%o = %d) -> {tensor} {{
    {read}
    %sum = arith.addi %e, %x : i32
    %own = tensor.extract_slice %o[%i, 0] [1, 2] [1, 1] : {tensor} to tensor<1x2xi32>
    %new = tensor.insert %sum into %own[%c0, %c0] : tensor<1x2xi32>
    scf.forall.in_parallel {{
      tensor.parallel_insert_slice %new into %o[%i, 0] [1, 2] [1, 1] : tensor<1x2xi32> into {tensor}
    }}
  }}
  return %r : {tensor}
}}"""


_GENERATORS = [
    buffer_program,
    tensor_program,
    converted_output_program,
    given_buffer_program,
    shared_output_program,
    shifting_program,
    tile_program,
]
# Not `arena=none`, whose addresses hold only if it comes last.
_STEPS = [
    *PASSES,
    _ONE_SHOT,
    "buffer-deallocation-pipeline{private-function-dynamic-ownership}",
    "buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs}",
    "bufopt-canonicalize",
    "bufopt-cse",
    "bufopt{minimize-peak promote-to-stack}",
    "bufopt{out-params}",
    "plan-static-memory{arena=argument}",
    "plan-static-memory{arena=global}",
]


def any_order_program(rng):
    """Another generator's program, which lists random passes for `listed-passes` to run."""
    module, steps = parse(text := rng.choice(_GENERATORS)(rng)), []
    if "tensor<" in text:
        dialects = rng.sample(["arith", "func", "linalg", "scf", "tensor"], rng.randrange(1, 4))
        steps += [_only(",".join(dialects)), rng.choice(_STEPS), rng.choice([_ONE_SHOT, "bufopt"])]
    steps += [rng.choice(_STEPS) for _ in range(rng.randrange(2, 6))]
    module.attributes["test.passes"] = StringAttr(",".join(steps))
    return str(module)


LINES = [
    Line(any_order_program, "listed-passes"),
    Line(converted_output_program, _ONE_SHOT),
    Line(converted_output_program, "bufopt", no_leaks=True),
    Line(converted_output_program, f"{_only('scf,tensor')},{_ONE_SHOT}"),
    Line(shared_output_program, f"{_only('tensor')},{_ONE_SHOT}"),
    Line(
        shared_output_program,
        _only("func function-boundary-type-conversion=identity-layout-map") + ",bufopt",
    ),
]
