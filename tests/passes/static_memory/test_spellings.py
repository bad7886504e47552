"""What a plan must mind in the way that a type is written."""

import pytest
from programs.hazards import hazard_program
from programs.properties import Line, context, parse, pipeline, transform

from xdsl_bufopt.support.errors import BufoptError

ONE_SPACE = """
func.func @f() {
  %a = memref.alloc() : memref<16xi8, 1 : i32>
  %b = memref.alloc() : memref<16xi8, 1>
  memref.copy %a, %b : memref<16xi8, 1 : i32> to memref<16xi8, 1>
  return
}"""


def test_two_spellings_of_a_space_share_its_addresses():
    pipeline("plan-static-memory{arena=none}").apply(context(), module := parse(ONE_SPACE))
    places = [op.attributes["bufopt.offset"] for op in module.walk() if op.name == "memref.alloc"]
    assert sorted(place.value.data for place in places) == [0, 16]


@pytest.mark.parametrize("arena", ["heap", "global", "argument", "none"])
def test_two_spellings_of_a_space_share_its_capacity(arena):
    passes = pipeline(f"plan-static-memory{{arena={arena} capacity=31}}")
    with pytest.raises(BufoptError, match="needs 32 bytes in memory space 1"):
        passes.apply(context(), parse(ONE_SPACE))


def test_the_size_of_a_buffer_stays_an_affine_symbol(mlir_opt):
    line = Line(hazard_program, "plan-static-memory", options={"about": "measured_buffer"})
    modules = [parse(line.seeded(seed)) for seed in range(8)]
    for module in modules:
        transform(line, module)
    text = "\n// -----\n".join(map(str, modules))
    accepted = mlir_opt(text, "--split-input-file", "--allow-unregistered-dialect")
    assert accepted.count("@main") == len(modules)
