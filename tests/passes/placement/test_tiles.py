"""`bufopt` takes a temporary of bounded size out of its loop."""

import pytest
from programs.properties import Line, context, hold, pipeline
from programs.tiles import tile_program

from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.support.errors import BufoptError

FOR = "scf.for %i = %c0 to %n step %c1"
USE = "func.call @use(%tile) : (memref<?xi8>) -> ()"


def program(loop=FOR, most=8, use=USE, size="%i", attributes=""):
    return f"""
    func.func @f(%n: index, %in: memref<?xi8> {attributes}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {loop} {{
        %size = affine.min affine_map<(d0) -> (d0, {most})>({size})
        %tile = memref.alloc(%size) : memref<?xi8>
        {use}
      }}
      return
    }}
    func.func private @use(memref<?xi8>)"""


def allocations(parse, text, passes="bufopt"):
    module = parse(text)
    pipeline(passes).apply(context(), module)
    module.verify()
    found = [op for op in module.walk() if op.name == "memref.alloc"]
    return [(str(op.results[0].type), op.parent_op().name) for op in found]


def test_a_tile_leaves_its_loop(parse):
    assert allocations(parse, program()) == [("memref<8xi8>", "func.func")]


def test_it_can_then_be_planned(parse):
    passes = "bufopt,plan-static-memory{arena=argument}"
    assert allocations(parse, program(), passes) == []


SYMBOL = f"%d = memref.dim %tile, %c0 : memref<?xi8>\naffine.for %j = 0 to %d {{ {USE} }}"


@pytest.mark.parametrize(
    ("text", "passes", "holder"),
    [
        (program(), "buffer-loop-hoisting", "scf.for"),
        (program(most=2**20 + 1), "bufopt", "scf.for"),
        (program(loop="scf.forall (%i) in (%n)"), "bufopt", "scf.forall"),
        (program(use=SYMBOL, size="%n"), "bufopt", "scf.for"),
    ],
    ids=["plain hoisting", "large", "parallel", "affine symbol"],
)
def test_a_tile_that_stays_is_unchanged(parse, text, passes, holder):
    assert allocations(parse, text, passes) == [("memref<?xi8>", holder)]


def test_a_malformed_max_shape_changes_nothing(parse):
    module = parse(program(use="", attributes="{bufopt.max_shape = array<i64: 1, 2>}"))
    before = str(module)
    with pytest.raises(BufoptError, match="argument 1 .* of @f has length 2"):
        pipeline("bufopt").apply(context(), module)
    assert str(module) == before


def test_max_shape_survives_bufferization(parse):
    text = """
    func.func @f(%t: tensor<?xf32> {bufopt.max_shape = array<i64: 5>}, %n: index) {
      %c0 = arith.constant 0 : index
      affine.for %i = 0 to %n {
        %size = tensor.dim %t, %c0 : tensor<?xf32>
        %tile = tensor.empty(%size) : tensor<?xf32>
        func.call @use(%tile) : (tensor<?xf32>) -> ()
      }
      return
    }
    func.func private @use(tensor<?xf32>)"""
    assert allocations(parse, text) == [("memref<5xf32>", "func.func")]


def test_a_bound_that_is_too_low_is_caught(monkeypatch):
    extents = Bounds.extents

    def too_low(self, buffer):
        return (found := extents(self, buffer)) and [max(found[0] - 1, 1), *found[1:]]

    monkeypatch.setattr(Bounds, "extents", too_low)
    line = Line(tile_program, "bufopt")
    with pytest.raises(AssertionError, match="bounds"):
        for seed in range(20):
            hold(line, line.seeded(seed))
