"""Hoisting and sinking from Python: users' ops, users' walkers, ops built by hand."""

import subprocess
import sys

import pytest
from toy_dialect import TOY
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriterListener, PatternRewriteWalker

import xdsl_bufopt as bufopt


def transformed(text, module_pass=None):
    ctx = bufopt.register(Context())
    ctx.load_dialect(TOY)
    module = Parser(ctx, text).parse_module()
    if module_pass:
        module_pass.apply(ctx, module)
    module.verify()
    bufopt.VerifyDominancePass().apply(ctx, module)
    return module


def parent_of(module, name):
    return next(op for op in module.walk() if op.name == name).parent_op().name


def staged_scratch(loop):
    return f"""
    func.func @f(%x: i8) {{
      %sum = arith.addi %x, %x : i8
      "{loop}"() ({{
        "toy.stage"() ({{
          %buf = memref.alloc() : memref<i8>
          memref.store %sum, %buf[] : memref<i8>
          "toy.end"() : () -> ()
        }}) : () -> ()
        "toy.end"() : () -> ()
      }}) : () -> ()
      return
    }}"""


YIELDED = """
func.func @f(%first: memref<i8>) {
  %last = "toy.repeat"(%first) ({
  ^body(%old: memref<i8>):
    %new = "toy.stage"() ({
      %buf = memref.alloc() : memref<i8>
      "toy.end"(%buf) : (memref<i8>) -> ()
    }) : () -> memref<i8>
    "toy.end"(%new) : (memref<i8>) -> ()
  }) : (memref<i8>) -> memref<i8>
  return
}"""


@pytest.mark.parametrize(
    ("text", "home"),
    [
        (staged_scratch("toy.repeat"), "func.func"),
        (staged_scratch("toy.spread"), "toy.stage"),
        (staged_scratch("toy.stage"), "toy.stage"),
        (YIELDED, "toy.stage"),
    ],
    ids=["sequential", "parallel", "no loop", "carried"],
)
def test_loop_hoisting_through_a_users_ops(text, home):
    assert parent_of(transformed(text, bufopt.BufferLoopHoistingPass()), "memref.alloc") == home


def test_hoisting_out_of_a_users_region_but_not_their_loop():
    module = transformed(YIELDED, bufopt.BufferHoistingPass())
    assert parent_of(module, "memref.alloc") == "toy.repeat"


@pytest.mark.parametrize(
    ("outer", "home"), [("toy.stage", "toy.stage"), ("toy.repeat", "func.func")]
)
def test_sinking_into_a_users_ops(outer, home):
    module = transformed(staged_scratch(outer), bufopt.ControlFlowSinkPass())
    assert parent_of(module, "arith.addi") == home


@pytest.mark.parametrize(
    ("pattern", "module_pass", "text", "moved"),
    [
        (bufopt.HoistBuffers, bufopt.BufferHoistingPass, YIELDED, "memref.alloc"),
        (
            bufopt.HoistBuffersFromLoops,
            bufopt.BufferLoopHoistingPass,
            staged_scratch("toy.repeat"),
            "memref.alloc",
        ),
        (
            bufopt.SinkIntoRegions,
            bufopt.ControlFlowSinkPass,
            staged_scratch("toy.stage"),
            "arith.addi",
        ),
    ],
    ids=["hoist", "loop-hoist", "sink"],
)
def test_a_pattern_does_what_its_pass_does_and_tells_listeners(pattern, module_pass, text, moved):
    module, heard = transformed(text), []
    listener = PatternRewriterListener(operation_insertion_handler=[heard.append])
    assert PatternRewriteWalker(pattern(), listener=listener).rewrite_module(module)
    assert [op.name for op in heard] == [moved]
    assert str(module) == str(transformed(text, module_pass()))


@pytest.mark.parametrize(
    "module_pass",
    [bufopt.BufferHoistingPass, bufopt.BufferLoopHoistingPass, bufopt.ControlFlowSinkPass],
)
def test_an_empty_module_and_a_declaration_are_left_alone(module_pass):
    assert str(transformed("module {}", module_pass())) == str(ModuleOp([]))
    declaration = "func.func private @f(memref<i8>)"
    assert str(transformed(declaration, module_pass())) == str(transformed(declaration))


BUILT_BY_HAND = """
from xdsl.context import Context
from xdsl.dialects import arith, builtin, memref, scf
from xdsl.ir import Block
n = arith.ConstantOp.from_int_and_width(4, builtin.IndexType())
m = arith.ConstantOp.from_int_and_width(16, builtin.IndexType())
buf = memref.AllocOp.get(builtin.i8, shape=[2])
loop = scf.ForOp(n, m, n, [], Block([buf, scf.YieldOp()], arg_types=[builtin.IndexType()]))
module = builtin.ModuleOp([n, m, loop])
from xdsl_bufopt import BufferLoopHoistingPass
BufferLoopHoistingPass().apply(Context(), module)
assert buf.next_op is loop
"""


def test_ops_built_before_the_package_is_imported_are_understood():
    assert subprocess.run([sys.executable, "-c", BUILT_BY_HAND]).returncode == 0
