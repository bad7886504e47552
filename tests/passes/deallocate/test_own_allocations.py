"""Buffers that a user's ops allocate, view and free."""

import pytest
from programs.own_memory import AllocOp, FreeOp
from xdsl.context import Context
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.parser import Parser

from xdsl_bufopt import (
    BufferDeallocationPass,
    BufferView,
    Deallocation,
    register,
)

TYPE = "memref<4xi32>"
OWN = f'"own.alloc"() : () -> {TYPE}'
STANDARD = f"memref.alloc() : {TYPE}"


@irdl_op_definition
class ViewOp(IRDLOperation):
    name = "own.view"
    source = operand_def()
    view = result_def()
    traits = traits_def(BufferView())


def frees(body):
    ctx = register(Context())
    for op in (FreeOp, AllocOp, ViewOp):
        ctx.load_op(op)
    text = f"""
    func.func @f(%c: i1, %i: index, %given: {TYPE}) -> i32 {{
      {body}
      %x = memref.load %r[%i] : {TYPE}
      return %x : i32
    }}"""
    BufferDeallocationPass().apply(ctx, module := Parser(ctx, text).parse_module())
    module.verify()
    return sorted(op.name for op in module.walk() if op.has_trait(Deallocation))


def either(first, second):
    return f"""%r = scf.if %c -> {TYPE} {{
      %a = {first}
      scf.yield %a : {TYPE}
    }} else {{
      %b = {second}
      scf.yield %b : {TYPE}
    }}"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"%r = {OWN}", ["own.free"]),
        (either(OWN, OWN), ["own.free"]),
        (either(OWN, STANDARD), ["memref.dealloc"]),
    ],
)
def test_each_buffer_is_freed_by_its_own_kind_of_op(body, expected):
    assert frees(body) == expected


@pytest.mark.parametrize("yielded", ["%view", "%either"])
def test_a_view_that_leaves_its_region_takes_the_buffer_along(yielded):
    body = f"""%r = scf.if %c -> {TYPE} {{
      %a = {STANDARD}
      %view = "own.view"(%a) : ({TYPE}) -> {TYPE}
      %either = arith.select %c, %view, %given : {TYPE}
      scf.yield {yielded} : {TYPE}
    }} else {{
      scf.yield %given : {TYPE}
    }}"""
    assert "memref.dealloc" in frees(body)
