"""What `lower-buffers` leaves, who can read and run it, and what it refuses."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from programs.lowerable import lowerable_tensor_program
from programs.properties import parse, pipeline
from programs.views import view_program
from xdsl.dialects.builtin import IndexType, MemRefType, NoneAttr

from xdsl_bufopt import BufoptError, check_program
from xdsl_bufopt.check.run import run_function
from xdsl_bufopt.reading import new_context

PLAIN_OP = re.compile(
    r"memref\.(alloca?|dealloc|global|get_global|dim|load|store)|(builtin|scf|cf|func|arith|math)\..*"
)
RISCV = (
    "convert-memref-to-riscv,convert-scf-to-riscv-scf,convert-arith-to-riscv,"
    "convert-func-to-riscv-func,reconcile-unrealized-casts,canonicalize"
)
POOLED = Path(__file__).with_name("pooled.mlir").read_text()


def lowered(text, passes="lower-buffers"):
    module = parse(text)
    for each in pipeline(passes).passes:
        each.apply(new_context(), module)
    module.verify()
    return module


def same_after(text, passes="lower-buffers"):
    module = lowered(text, passes)
    result = check_program(parse(text), module, trials=8)
    assert result.status == "same", result
    return str(module)


def plain_xdsl(tool, text, *flags):
    command, env = Path(sys.executable).with_name(tool), os.environ | {"XDSL_BUFOPT": "off"}
    done = subprocess.run([command, *flags], input=text, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def test_only_plain_ops_are_left_and_plain_xdsl_reads_them():
    modules = [lowered(view_program(random.Random(seed))) for seed in range(4)]
    for seed in range(12):
        text = lowerable_tensor_program(random.Random(seed))
        modules.append(lowered(text, "bufopt,plan-static-memory,lower-buffers"))
    for op in (op for module in modules for op in module.walk()):
        assert PLAIN_OP.fullmatch(op.name)
        buffers = [t for t in (*op.operand_types, *op.result_types) if isinstance(t, MemRefType)]
        assert all(isinstance(type.layout, NoneAttr) for type in buffers)
    printed = plain_xdsl("xdsl-opt", "\n// -----\n".join(map(str, modules)), "--split-input-file")
    assert printed.count("@main(") == len(modules)


def test_plain_xdsl_reads_ops_that_had_hints():
    text = same_after("""func.func @main(%i: i32, %x: f32, %c: i1) -> (i8, f32, i1, i1) {
      %one = arith.constant 1 : i32
      %two = arith.addi %one, %one : i32
      %a = arith.divsi %two, %one exact : i32
      %b = arith.divui %a, %one exact : i32
      %d = arith.shrsi %b, %one exact : i32
      %e = arith.shrui %two, %d exact : i32
      %byte = arith.trunci %e overflow<nsw> : i32 to i8
      %half = arith.truncf %x to_nearest_even fastmath<contract> : f32 to f16
      %y = arith.extf %half fastmath<contract> : f16 to f32
      %p = arith.cmpi eq, %i, %e {own.note} : i32
      %q = arith.cmpf olt, %x, %y {own.note} : f32
      cf.cond_br %c weights([1, 2]), ^end, ^end
    ^end:
      return %byte, %y, %p, %q : i8, f32, i1, i1
    }""")
    assert "arith.truncf" in plain_xdsl("xdsl-opt", text)


@pytest.mark.parametrize("riscv", [False, True])
def test_the_back_ends_run_it(riscv):
    text = str(lowered(POOLED, "bufopt,plan-static-memory,lower-buffers"))
    text = plain_xdsl("xdsl-opt", text, "-p", RISCV) if riscv else text
    printed = plain_xdsl("xdsl-run", text, "--verbose", "--index-bitwidth", "32")
    assert float(printed.split()[1]) == run_function(parse(POOLED), "main", []).results[0]


def test_index_arithmetic_is_simple_and_as_far_out_as_it_can_be():
    module = lowered(POOLED, "bufopt,plan-static-memory,lower-buffers")
    ops = [op for op in module.walk() if op.result_types == (IndexType(),) and op.operands]
    assert {op.name for op in ops} <= {"arith.addi", "arith.subi", "arith.muli", "arith.divsi"}
    for op in ops:
        assert any(op.parent in (value.owner, value.owner.parent) for value in op.operands)
    assert len({(op.name, *op.operands) for op in ops}) == len(ops)


@pytest.mark.parametrize("arena", ["heap", "global", "argument"])
def test_an_arena_of_one_element_type_is_flat(arena):
    text = same_after(POOLED, f"bufopt,plan-static-memory{{arena={arena}}},lower-buffers")
    assert "xi8>" not in text and "bitcast" not in text


@pytest.mark.parametrize("dimension", [0, 1])
def test_softmax(dimension):
    same_after(f"""func.func @main(%a: memref<?x3xf32>) {{
      linalg.softmax dimension({dimension}) ins(%a : memref<?x3xf32>) outs(%a : memref<?x3xf32>)
      return
    }}""")


def test_bytes_that_are_read_as_another_type():
    same_after("""func.func @main(%x: f32, %y: i32) -> (i64, i16) {
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %m = memref.alloca() : memref<8xi8>
      %f = memref.view %m[%c0][] : memref<8xi8> to memref<f32>
      %i = memref.view %m[%c4][] : memref<8xi8> to memref<i32>
      %wide = memref.view %m[%c0][] : memref<8xi8> to memref<i64>
      %narrow = memref.view %m[%c4][] : memref<8xi8> to memref<i16>
      memref.store %x, %f[] : memref<f32>
      memref.store %y, %i[] : memref<i32>
      %a = memref.load %wide[] : memref<i64>
      %b = memref.load %narrow[] : memref<i16>
      return %a, %b : i64, i16
    }""")


RESHAPED = """func.func @main(%t: tensor<?x?x2xf32>) -> TYPE {
  %sum = arith.addf %t, %t : tensor<?x?x2xf32>
  %flat = tensor.collapse_shape %sum GROUPS : tensor<?x?x2xf32> into TYPE
  return %flat : TYPE
}""".replace("%t: tensor<?x?x2xf32>", "%t: tensor<?x?x2xf32> {bufferization.writable = false}")


@pytest.mark.parametrize(
    ("groups", "type", "allocations"),
    [("[[0, 1], [2]]", "tensor<?x2xf32>", 1), ("[[0], [1, 2]]", "tensor<?x?xf32>", 2)],
)
def test_a_reshaped_result_is_made_in_its_shape_or_copied(groups, type, allocations):
    text = RESHAPED.replace("GROUPS", groups).replace("TYPE", type)
    assert same_after(text, "bufopt,lower-buffers").count("memref.alloc") == allocations


def test_compared_addresses_tell_allocations_apart_across_calls():
    same_after("""
    func.func private @maybe_new(%c: i1, %old: memref<2xf32>) -> memref<2xf32> {
      %new = memref.alloc() : memref<2xf32>
      %r = arith.select %c, %new, %old : memref<2xf32>
      return %r : memref<2xf32>
    }
    func.func private @same(%a: memref<2xf32>, %b: memref<2xf32>) -> i1 {
      %x = memref.extract_aligned_pointer_as_index %a : memref<2xf32> -> index
      %y = memref.extract_aligned_pointer_as_index %b : memref<2xf32> -> index
      %same = arith.cmpi eq, %x, %y : index
      return %same : i1
    }
    func.func @main(%p: i1, %q: i1) -> (i1, i1, i1) {
      %a = memref.alloc() : memref<2xf32>
      %b = memref.alloc() : memref<2xf32>
      %c = call @maybe_new(%p, %a) : (i1, memref<2xf32>) -> memref<2xf32>
      %d = call @maybe_new(%q, %a) : (i1, memref<2xf32>) -> memref<2xf32>
      %ac = call @same(%a, %c) : (memref<2xf32>, memref<2xf32>) -> i1
      %bc = call @same(%b, %c) : (memref<2xf32>, memref<2xf32>) -> i1
      %cd = call @same(%c, %d) : (memref<2xf32>, memref<2xf32>) -> i1
      return %ac, %bc, %cd : i1, i1, i1
    }""")


ADDRESSES = """%x = memref.extract_aligned_pointer_as_index %a : memref<4xf32> -> index
%y = memref.extract_aligned_pointer_as_index %b : memref<4xf32> -> index
"""


@pytest.mark.parametrize(
    ("ops", "words"),
    [
        ("%t = tensor.empty() : tensor<4xf32>", "tensor.empty in @f: it works on tensors"),
        ("vector.print %i : index", "vector.print in @f: it has no lowering"),
        ("%v = vector.load %a[%i] : memref<4xf32>, vector<2xf32>", "vector.load in @f"),
        ("%r = arith.remf %s, %s : f32", "arith.remf in @f: plain xDSL does not have"),
        ("%r = arith.truncf %s upward : f32 to f16", "rounds only to the nearest even"),
        (
            f"{ADDRESSES} %e = arith.cmpi eq, %x, %y : index\n %n = arith.extui %e : i1 to i8",
            "buffers from outside",
        ),
        (f"{ADDRESSES} %e = arith.cmpi ult, %x, %y : index", "does more than compare"),
        (
            "%h = memref.subview %a[0] [2] [1] : memref<4xf32> to memref<2xf32>\n"
            "func.call @library(%h) : (memref<2xf32>) -> ()",
            "func.call in @f: operand 0 must stay a memref<2xf32>",
        ),
    ],
)
def test_a_refusal_names_the_op_and_changes_nothing(ops, words):
    module = parse(f"""func.func private @library(memref<2xf32>)
    func.func @f(%a: memref<4xf32>, %b: memref<4xf32>, %i: index, %s: f32) {{
      memref.copy %a, %b : memref<4xf32> to memref<4xf32>
      {ops}
      return
    }}""")
    before = str(module)
    with pytest.raises(BufoptError, match=re.escape(words)):
        pipeline("lower-buffers").passes[0].apply(new_context(), module)
    assert str(module) == before


def test_a_deallocation_of_many_choices_is_lowered():
    type, count = "memref<2xi32>", 13
    choices = "\n".join(
        f"%s{n} = arith.select {'%p' if n % 2 else '%q'}, %a, %b : {type}" for n in range(count)
    )
    operands = ", ".join(["%a", "%b", *(f"%s{n}" for n in range(count))])
    types, conditions = ", ".join([type] * (count + 2)), ", ".join(["%yes"] * (count + 2))
    same_after(f"""
    func.func @main(%p: i1, %q: i1) {{
      %yes = arith.constant true
      %a = memref.alloc() : {type}
      %b = memref.alloc() : {type}
      {choices}
      bufferization.dealloc ({operands} : {types}) if ({conditions})
      return
    }}""")
