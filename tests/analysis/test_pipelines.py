"""The buffers of a pipelined loop end at their last wait, and are kept if one may be missing."""

import random
import re

import pytest
from programs.pipelined import FLAWS, Shape, pipelined_program, program_of, random_shape
from programs.properties import Line, hold, parse, transform

from xdsl_bufopt.analysis.control.paths import Path

FREE = Line(pipelined_program, "buffer-deallocation-pipeline")
PLAN = Line(pipelined_program, "bufopt,plan-static-memory{memory-space=1}")
PLAIN = Shape(2, "xor", "index", "index", False, False, "constant", 0, 1, 5, None)


def after(line, text):
    transform(line, module := parse(text))
    return str(module)


def kept(text):
    output = after(FREE, text)
    return output.count("memref.alloc(") - output.count("memref.dealloc")


@pytest.mark.parametrize("seed", range(12))
def test_a_right_loop_keeps_nothing(seed):
    assert kept(program_of([random_shape(random.Random(seed))])) == 0


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("seed", range(2))
def test_a_flawed_loop_keeps_all_its_buffers(flaw, seed):
    text = program_of([random_shape(random.Random(seed), flaw)], waits_late=False)
    assert kept(text) == text.count("memref.alloc(") - 1


def test_the_wrong_parity_leaves_the_first_transfer_pending():
    assert kept(program_of([PLAIN._replace(flaw="wrong parity")])) == 2


def test_a_guard_that_may_wrap_says_nothing():
    text = """
    func.func @f(%in: memref<4xi32>, %tag: memref<1xi32>, %first: index, %n: index) {
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %tile = memref.alloc() : memref<4xi32, 1>
      scf.for %i = FIRST to %n step %c4 {
        %later = arith.cmpi ne, %i, FIRST : index
        scf.if %later { memref.dma_wait %tag[%c0], %c4 : memref<1xi32> }
        %next = arith.addi %i, %c4 : index
        %more = arith.cmpi slt, %next, %n : index
        scf.if %more {
          memref.dma_start %in[%c0], %tile[%c0], %c4, %tag[%c0]
            : memref<4xi32>, memref<4xi32, 1>, memref<1xi32>
        }
      }
      return
    }"""
    assert [kept(text.replace("FIRST", first)) for first in ("%c0", "%first")] == [0, 1]


def test_what_mlir_pipelines_is_freed(mlir_opt):
    text = """
    func.func @f(%in: memref<256xf32>, %out: memref<8xf32>) {
      %n = arith.constant 32 : index
      %tile = memref.alloc() : memref<32xf32, 1>
      %tag = memref.alloc() : memref<1xi32>
      affine.for %i = 0 to 8 {
        affine.dma_start %in[%i * 32], %tile[0], %tag[0], %n
          : memref<256xf32>, memref<32xf32, 1>, memref<1xi32>
        affine.dma_wait %tag[0], %n : memref<1xi32>
        %x = affine.load %tile[3] : memref<32xf32, 1>
        affine.store %x, %out[%i] : memref<8xf32>
      }
      return
    }"""
    pipelined = mlir_opt(text, "--affine-pipeline-data-transfer")
    assert "memref<2x32xf32, 1>" in pipelined
    assert kept(re.sub(r".*memref\.dealloc.*", "", pipelined)) == 0


@pytest.mark.parametrize("flaw", [None, "one too many"])
def test_two_loops_in_a_row_share_their_space(flaw):
    output = after(PLAN, program_of([PLAIN._replace(flaw=flaw), PLAIN]))
    arenas = re.findall(r"memref\.alloc\(.*memref<(\d+)xi8, 1", output)
    left = re.findall(r"memref\.alloc\(.*memref<2x4xi32, 1", output)
    assert (arenas == ["32"] and not left) == (flaw is None)


def test_a_wrong_rule_is_caught(monkeypatch):
    text = program_of([PLAIN._replace(bound="unguarded", flaw="may not run")])
    hold(PLAN, text)
    along = Path.along

    def never_skips_a_loop(path, edge):
        return (
            None
            if edge.origin is edge.target and edge.origin.name == "scf.for"
            else along(path, edge)
        )

    monkeypatch.setattr(Path, "along", never_skips_a_loop)
    with pytest.raises(AssertionError, match="different"):
        hold(PLAN, text)
