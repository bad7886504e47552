"""What holds an op back from sinking, where only Python can build the case."""

from itertools import permutations

import pytest
from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    region_def,
    result_def,
    successor_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, Pure, RecursiveMemoryEffect

from xdsl_bufopt import ControlFlowSinkPass, register


@irdl_op_definition
class KernelOp(IRDLOperation):
    name = "own.kernel"
    result = result_def()
    body = region_def()
    traits = traits_def(IsolatedFromAbove(), RecursiveMemoryEffect(), NoTerminator())


@irdl_op_definition
class JumpOp(IRDLOperation):
    name = "own.jump"
    result = result_def()
    target = successor_def()
    traits = traits_def(IsTerminator(), Pure())


def parsed(body):
    ctx = register(Context())
    ctx.load_dialect(Dialect("own", [KernelOp, JumpOp]))
    text = f"func.func @f(%c: i1, %x: i8, %out: memref<i8>) {{ {body} \n return }}"
    module = Parser(ctx, text).parse_module()
    module.verify()
    return ctx, module


@pytest.mark.parametrize(
    "definition",
    [
        '%v = "own.kernel"() ({ %cell = memref.alloc() : memref<i8> }) : () -> i8',
        '%v = "own.jump"() [^next] : () -> i8 \n ^next:',
    ],
    ids=["isolated", "terminator"],
)
def test_the_op_stays(definition):
    ctx, module = parsed(definition + " scf.if %c { memref.store %v, %out[] : memref<i8> }")
    before = str(module)
    ControlFlowSinkPass().apply(ctx, module)
    assert str(module) == before


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_order_in_which_uses_were_added_does_not_matter(order):
    store = "memref.store %x, %out[] : memref<i8>\n"
    ctx, module = parsed(
        f"%v = arith.addi %x, %x : i8 scf.if %c {{ {store} scf.if %c {{ {store} {store} }} }}"
    )
    (addition,) = (op for op in module.walk() if op.name == "arith.addi")
    stores = [op for op in module.walk() if op.name == "memref.store"]
    for n in order:
        stores[n].operands[0] = addition.results[0]
    ControlFlowSinkPass().apply(ctx, module)
    assert addition.parent is stores[0].parent
