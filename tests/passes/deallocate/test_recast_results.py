"""A result that is copied to an out-parameter is freed only in the space of its allocation."""

import pytest
from programs.properties import Line, parse, transform


@pytest.mark.parametrize("returned, frees", [("%recast", ["%far"]), ("%either", [])])
def test_a_free_names_the_space_of_the_allocation(returned, frees):
    module = parse(f"""
    func.func private @make(%c: i1) -> memref<4xi32> {{
      %far = memref.alloc() : memref<4xi32, 1>
      %near = memref.alloc() : memref<4xi32>
      %recast = memref.memory_space_cast %far : memref<4xi32, 1> to memref<4xi32>
      %either = arith.select %c, %recast, %near : memref<4xi32>
      return {returned} : memref<4xi32>
    }}""")
    transform(Line(None, "buffer-results-to-out-params"), module)
    lines = (line.split() for line in str(module).splitlines())
    assert [words[1] for words in lines if words[0] == "memref.dealloc"] == frees
