"""The compiler in examples/accelerator. Its page in the manual runs it from the command line."""

from importlib import import_module
from itertools import combinations
from pathlib import Path

import pytest
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.parser import Parser

from xdsl_bufopt import BufoptError, check_program

EXAMPLE = Path(__file__).parents[1] / "examples" / "accelerator"
CELL = (EXAMPLE / "cell.mlir").read_text()
CHAIN = """
func.func @f(%a: tensor<{0}>, %b: tensor<{0}>, %c: tensor<{0}>) -> tensor<{0}> {{
  %h = linalg.matmul {1} ins(%a, %b : tensor<{0}>, tensor<{0}>) outs(%c : tensor<{0}>)
    -> tensor<{0}>
  %y = linalg.matmul {1} ins(%h, %h : tensor<{0}>, tensor<{0}>) outs(%c : tensor<{0}>)
    -> tensor<{0}>
  return %y : tensor<{0}>
}}"""
TRANSPOSED = """indexing_maps = [affine_map<(i, j, k) -> (k, i)>,
  affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]"""


@pytest.fixture(autouse=True)
def example_on_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)


class Compiled:
    def __init__(self, text, *flags):
        self.text, self.driver = text, import_module("npu_opt").NpuOpt(args=flags)
        self.module = Parser(self.driver.ctx, text).parse_module()
        self.driver.apply_passes(self.module)

    def ops(self, name):
        return [op for op in self.module.walk() if op.name == name]

    def check(self):
        functions = [import_module("simulator").Simulator()]
        return check_program(
            self.text, self.module, ctx=self.driver.ctx, functions=functions, trials=1,
            no_leaks=True,
        )  # fmt: skip


def test_every_buffer_is_placed_in_the_smallest_scratchpad():
    cell = Compiled(CELL, "--scratchpad", "1280")
    places = [op.attributes["bufopt.offset"].value.data for op in cell.ops("npu.alloc")]
    assert sorted(places) == sorted([*range(4096, 4096 + 1280, 256)] * 2)
    assert not cell.ops("memref.alloc") and not cell.ops("linalg.matmul")
    assert cell.check()
    assert str(Parser(cell.driver.ctx, str(cell.module)).parse_module()) == str(cell.module)


def test_one_byte_less_is_refused():
    with pytest.raises(BufoptError, match="needs 1280 bytes .* capacity is 1279"):
        Compiled(CELL, "--scratchpad", "1279")


@pytest.mark.parametrize("first, second", list(combinations(range(5), 2)))
def test_any_two_buffers_at_one_address_are_found(first, second):
    cell = Compiled(CELL)
    buffers = cell.ops("npu.alloc")
    place = buffers[first].attributes["bufopt.offset"].value.data
    buffers[second].attributes["bufopt.offset"] = IntegerAttr(place, i64)
    result = cell.check()
    assert result.status == "different" and "has overwritten" in str(result)


@pytest.mark.parametrize("wait", range(5))
def test_a_missing_wait_is_found(wait):
    cell = Compiled(CELL)
    op = cell.ops("npu.wait")[wait]
    op.parent.erase_op(op)
    assert cell.check().status == "different"


@pytest.mark.parametrize(
    "type, maps, on_host",
    [
        ("8x8xi32", "", 0),
        ("24x24xi32", "", 0),
        ("4x4xi32", "", 2),
        ("8x8xf32", "", 2),
        pytest.param("8x8xi32", TRANSPOSED, 2, id="transposed"),
    ],
)
def test_other_matmuls(type, maps, on_host):
    chain = Compiled(CHAIN.format(type, maps))
    assert len(chain.ops("linalg.matmul")) == on_host
    assert chain.check()


def test_the_command_fails_on_a_difference(monkeypatch):
    monkeypatch.setattr(import_module("offload"), "wait", lambda token: None)
    with pytest.raises(SystemExit, match="1"):
        Compiled(CELL, "--check", "-p", "bufopt,npu-offload")
