"""A result is copied only if all of it can be read."""

import pytest
from programs.properties import Line, hold, parse, transform
from programs.unreadable_results import LINES

COPIES = {
    "buffer-deallocation-pipeline": "bufferization.clone",
    "buffer-results-to-out-params": "memref.copy",
}


@pytest.mark.parametrize("line", LINES, ids=str)
def test_generated(line):
    for seed in range(12):
        hold(line, line.seeded(seed))


@pytest.mark.parametrize("pipeline", COPIES)
@pytest.mark.parametrize("size", [3, 4, 5])
def test_a_view_is_copied_if_it_fits(pipeline, size):
    view = f"memref<{size}xi32>"
    module = parse(f"""
    func.func private @view(%m: memref<4xi32>) -> {view} {{
      %v = memref.reinterpret_cast %m to offset: [0], sizes: [{size}], strides: [1]
        : memref<4xi32> to {view}
      return %v : {view}
    }}
    func.func @main(%m: memref<4xi32>, %i: index) -> i32 {{
      %v = func.call @view(%m) : (memref<4xi32>) -> {view}
      %x = memref.load %v[%i] : {view}
      return %x : i32
    }}""")
    transform(Line(None, pipeline), module)
    assert (COPIES[pipeline] in str(module)) == (size <= 4)


@pytest.mark.parametrize("pipeline", ["buffer-deallocation-pipeline", "bufopt"])
def test_a_buffer_that_meets_poison_is_still_freed(pipeline):
    hold(
        Line(None, pipeline, no_leaks=True),
        """
    func.func @main(%c: i1, %d: i1, %x: i32) -> i32 {
      %none = ub.poison : memref<i32>
      cf.cond_br %d, ^make, ^read(%none, %d : memref<i32>, i1)
    ^make:
      %new = memref.alloc() : memref<i32>
      %some = scf.if %c -> memref<i32> {
        scf.yield %new : memref<i32>
      } else {
        scf.yield %none : memref<i32>
      }
      memref.store %x, %new[] : memref<i32>
      cf.br ^read(%some, %c : memref<i32>, i1)
    ^read(%m: memref<i32>, %is_there: i1):
      %y = scf.if %is_there -> i32 {
        %e = memref.load %m[] : memref<i32>
        scf.yield %e : i32
      } else {
        scf.yield %x : i32
      }
      return %y : i32
    }""",
    )
