"""An added op prints in generic form exactly where plain xDSL would have printed it so."""

import re
from io import StringIO

import pytest
from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator

from xdsl_bufopt import register
from xdsl_bufopt.compat.extension import extended


@irdl_op_definition
class BoxOp(IRDLOperation):
    name = "demo.box"
    body = region_def()
    traits = traits_def(NoTerminator())
    assembly_format = "$body attr-dict"


DEMO = extended(Dialect("demo"), [BoxOp])
GENERIC = '"demo.box"() ({\n  %c = arith.constant 1 : i32\n}) : () -> ()'
CUSTOM = "demo.box {\n  %c = arith.constant 1 : i32\n}"


@pytest.mark.parametrize(
    ("text", "allow_unregistered", "expected"),
    [(GENERIC, True, GENERIC), (GENERIC, False, CUSTOM), (CUSTOM, True, CUSTOM)],
)
def test_printed_form(text, allow_unregistered, expected):
    ctx = register(Context(allow_unregistered=allow_unregistered))
    ctx.load_dialect(DEMO)
    op = Parser(ctx, text).parse_operation()
    assert str(op) == expected
    assert str(op.clone()) == expected
    assert type(op) is BoxOp


def test_added_op_prints_as_an_unregistered_one(parse):
    text = """
    %old = "some.buffer"() : () -> memref<2xf32>
    %new = "memref.realloc"(%old) <{alignment = 8 : i64}> : (memref<2xf32>) -> memref<4xf32>
    """
    plain = Parser(Context(allow_unregistered=True), text).parse_module()
    assert str(parse(text, allow_unregistered=True)) == str(plain)


def test_each_op_of_a_nest_has_its_own_form():
    ctx = register(Context(allow_unregistered=True))
    ctx.load_dialect(DEMO)
    text = f'demo.box {{ "demo.box"() ({{ demo.box {{ {GENERIC} }} }}) : () -> () {CUSTOM} }}'
    op = Parser(ctx, text).parse_operation()
    assert re.findall(r'("?)demo.box', str(op)) == ["", '"', "", '"', ""]
    Printer(stream := StringIO(), print_generic_format=True).print_op(op)
    assert re.findall(r'("?)demo.box', stream.getvalue()) == ['"'] * 5
