"""`bufopt` on kernels: updated arguments and memory spaces."""

import re

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import IRDLOperation, irdl_op_definition, result_def, traits_def
from xdsl.parser import Parser

from xdsl_bufopt import Bufferizable, BufoptPass, OptionError, check_program, register
from xdsl_bufopt.reading import read_pipeline

T = "tensor<4xi32>"
UPDATES = {
    "insert": f"%r = tensor.insert %x into %t[%i] : {T}",
    "overwrite": f"%r = linalg.fill ins(%x : i32) outs(%t : {T}) -> {T}",
    "accumulate": f"""%z = linalg.fill ins(%x : i32) outs(%t : {T}) -> {T}
        %r = linalg.add ins(%z, %z : {T}, {T}) outs(%z : {T}) -> {T}""",
    "loop": f"""%c1 = arith.constant 1 : index
        %r = scf.for %j = %c1 to %i step %c1 iter_args(%a = %t) -> {T} {{
          %b = tensor.insert %x into %a[%j] : {T}
          scf.yield %b : {T}
        }}""",
    "call": f"%r = func.call @set(%t, %x) : ({T}, i32) -> {T}",
}
SET = f"""func.func @set(%t: {T}, %x: i32) -> {T} {{
  %r = linalg.fill ins(%x : i32) outs(%t : {T}) -> {T}
  return %r : {T}
}}"""


def optimised(parse, text, pipeline):
    module = (before := parse(text)).clone()
    for each in read_pipeline(pipeline):
        each.apply(Context(), module)
    result = check_program(before, module, no_leaks=pipeline.startswith("bufopt"), trials=4)
    assert result.status == "same", str(result)
    return str(module)


@pytest.mark.parametrize("update", UPDATES)
def test_an_updated_argument_is_dropped_and_a_scalar_is_not(parse, update):
    text = f"""{SET} func.func @k(%t: {T}, %x: i32, %i: index) -> ({T}, i32) {{
      {UPDATES[update]}
      return %r, %x : {T}, i32
    }}"""
    output = optimised(parse, text, "bufopt{drop-equivalent-results}")
    assert "@k(%t: memref<4xi32>, %x: i32, %i: index) -> i32" in output
    assert not re.search("alloc|clone|copy", output)


def test_only_the_other_results_become_out_parameters(parse):
    text = f"""func.func @k(%t: {T}, %x: i32) -> ({T}, tensor<2xi32>) {{
      {UPDATES["overwrite"]}
      %pair = tensor.from_elements %x, %x : tensor<2xi32>
      return %r, %pair : {T}, tensor<2xi32>
    }}"""
    output = optimised(parse, text, "bufopt{drop-equivalent-results out-params}")
    assert re.search(r"@k\(%t: memref<4xi32>, %x: i32, %\w+: memref<2xi32>[^,]*\) \{", output)
    assert not re.search("alloc|clone|copy", output)


def test_the_result_stays_if_the_argument_may_not_be_written(parse):
    text = SET.replace(", %x: i32", " {bufferization.writable = false}, %x: i32")
    assert "-> memref<4xi32>" in optimised(parse, text, "bufopt{drop-equivalent-results}")


@pytest.mark.parametrize("name", ["bufopt{", "one-shot-bufferize{bufferize-function-boundaries "])
@pytest.mark.parametrize("given, spelled", [("2", "2 : i64"), ("L1", '"L1"')])
def test_the_default_space_is_an_option(parse, name, given, spelled):
    pipeline = f"{name}default-memory-space={given}}}"
    assert f", {spelled}>, %x" in optimised(parse, SET, pipeline)
    (each,) = read_pipeline(pipeline)
    assert type(each).from_spec(each.spec()) == each


def test_what_the_option_cannot_hold():
    with pytest.raises(OptionError, match="takes a string or an integer, not '1.5'"):
        read_pipeline("bufopt{default-memory-space=1.5}")
    assert str(BufoptPass(default_memory_space=StringAttr("L1")).spec()) == "bufopt"


class InScratchpad(Bufferizable):
    def rewrite(self, op, operands, builder):
        return [builder.allocate(op.results[0].type, (), StringAttr("L1"))]


@irdl_op_definition
class Scratch(IRDLOperation):
    name = "npu.scratch"
    tensor = result_def()
    traits = traits_def(InScratchpad())


FAR = f"tensor.empty() : {T}"
NEAR = f'bufferization.alloc_tensor() {{memory_space = "L1"}} : {T}'
OWN = f'"npu.scratch"() : () -> {T}'


@pytest.mark.parametrize("source", [FAR, NEAR, OWN])
@pytest.mark.parametrize("destination", [FAR, NEAR])
def test_a_write_takes_a_dying_input_only_in_its_own_space(source, destination):
    ctx = register(Context())
    ctx.load_op(Scratch)
    text = f"""func.func @k(%x: i32, %i: index) -> i32 {{
      %a = {source}
      %t = linalg.fill ins(%x : i32) outs(%a : {T}) -> {T}
      %e = {destination}
      %u = linalg.add ins(%t, %t : {T}, {T}) outs(%e : {T}) -> {T}
      %y = tensor.extract %u[%i] : {T}
      return %y : i32
    }}"""
    BufoptPass().apply(ctx, module := Parser(ctx, text).parse_module())
    add = next(op for op in module.walk() if op.name == "linalg.add")
    in_scratchpad = ["L1" in str(type) for type in add.operand_types[1:]]
    assert in_scratchpad == [source != FAR, destination != FAR]
    assert source != FAR or (add.operands[0] is add.operands[2]) == (destination == FAR)


def test_a_loop_that_counts_on_its_buffer_keeps_it():
    ctx = register(Context())
    ctx.load_op(Scratch)
    text = f"""func.func @k(%x: i32, %i: index) -> i32 {{
      %a = {OWN}
      %t = linalg.fill ins(%x : i32) outs(%a : {T}) -> {T}
      %c1 = arith.constant 1 : index
      %r = scf.for %j = %c1 to %i step %c1 iter_args(%s = %t) -> {T} {{
        %e = {FAR}
        %u = linalg.add ins(%s, %s : {T}, {T}) outs(%e : {T}) -> {T}
        scf.yield %u : {T}
      }}
      %y = tensor.extract %r[%c1] : {T}
      return %y : i32
    }}"""
    BufoptPass().apply(ctx, module := Parser(ctx, text).parse_module())
    assert (
        check_program(Parser(ctx, text.replace(OWN, FAR)).parse_module(), module).status == "same"
    )
