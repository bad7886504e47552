"""The effects and verifiers of the memref and bufferization dialects."""

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.test import Test
from xdsl.parser import Parser
from xdsl.traits import DefaultResource, MemoryEffectKind, get_effects
from xdsl.transforms.stencil_bufferize import might_effect
from xdsl.utils.exceptions import ParseError, VerifyException

from xdsl_bufopt import dialects
from xdsl_bufopt.interfaces.effects import BufferEffects, own_effects

NAMES = ("memref", "bufferization")
M = "memref<4xf32>"
T = "tensor<4xf32>"
VALUES = f"""
%a, %b, %tag, %table, %shape, %t, %f, %i, %c = "test.op"()
  : () -> ({M}, {M}, memref<i32>, memref<{M}>, memref<1xindex>, {T}, f32, index, i1)
"""


def read(text):
    context = Context()
    for dialect in (Builtin, Test, *map(dialects.load, NAMES)):
        context.load_dialect(dialect)
    module = Parser(context, VALUES + text).parse_module()
    module.verify()
    return module.body.block.last_op


def described(effects):
    return {f"{effect.kind.name} {effect.value.name_hint}" for effect in effects}


@pytest.mark.parametrize("name", NAMES)
def test_every_op_states_its_effects(name):
    assert [op for op in dialects.load(name).operations if not op.has_trait(BufferEffects)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"%r = memref.alloc() : {M}", {"ALLOC r"}),
        (f"memref.dealloc %a : {M}", {"FREE a"}),
        (f"%r = memref.load %a[%i] : {M}", {"READ a"}),
        (f"memref.store %a, %table[] : memref<{M}>", {"WRITE table"}),
        (f"memref.copy %a, %b : {M} to {M}", {"READ a", "WRITE b"}),
        (f"%r = memref.realloc %a : {M} to {M}", {"READ a", "FREE a", "ALLOC r"}),
        (f"%r = memref.reshape %a(%shape) : ({M}, memref<1xindex>) -> {M}", {"READ shape"}),
        (f"%r = memref.atomic_rmw addf %f, %a[%i] : (f32, {M}) -> f32", {"READ a", "WRITE a"}),
        (
            f"memref.dma_start %a[%i], %b[%i], %i, %tag[] : {M}, {M}, memref<i32>",
            {"READ a", "WRITE b", "READ tag", "WRITE tag"},
        ),
        (f"%r = bufferization.clone %a : {M} to {M}", {"READ a", "ALLOC r"}),
        (f"%r = bufferization.to_tensor %a : {M} to {T}", {"READ a"}),
        (f"%r = bufferization.dealloc (%a : {M}) if (%c) retain (%b : {M})", {"FREE a", "READ b"}),
        (
            f"bufferization.materialize_in_destination %t in writable %a : ({T}, {M}) -> ()",
            {"WRITE a"},
        ),
        (f"%r = bufferization.materialize_in_destination %t in %t : ({T}, {T}) -> {T}", set()),
    ],
)
def test_effects_name_their_buffer(text, expected):
    op = read(text)
    assert described(own_effects(op)) == expected
    assert described(e for e in get_effects(op) if e.resource == DefaultResource()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"%r = memref.load %a[] : {M}", "an index for each dimension"),
        (f"%r = memref.load %a[%i] {{alignment = 3}} : {M}", "not a power of 2"),
        (f"%r = memref.realloc %a : {M} to memref<?xf32>", "expected a size operand"),
        (f"%r = memref.transpose %a (i) -> (0) : {M} to {M}", "expected a permutation"),
        (f"memref.copy %a, %tag : {M} to memref<i32>", "the same shape"),
        (f"memref.prefetch %a[%i], peek, locality<1>, data : {M}", "one of read, write"),
        (f"memref.dma_start %a[%i], %b[%i], %i, %tag[], %i : {M}, {M}, memref<i32>", "a stride"),
        ('"memref.dma_start"() : () -> ()', "a ranked memref as src"),
        ("memref.global @g : memref<?xf32>", "static shape"),
        (f"%r = bufferization.to_buffer %t : {T} to memref<4xi32, 1>", "same element type"),
        (f"bufferization.dealloc (%a : {M}) if (%c, %c)", "one condition for each"),
    ],
)
def test_bad_ops_are_refused_with_the_cause(text, message):
    with pytest.raises((ParseError, VerifyException)) as error:
        read(text)
    assert message in "\n".join((str(error.value), *getattr(error.value, "__notes__", ())))


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (f"%0 = memref.load %a[%i] : {M}", {"READ"}),
        (f"memref.store %f, %a[%i] : {M}", {"WRITE"}),
        (f"memref.copy %a, %b : {M} to {M}", {"READ", "WRITE"}),
        (f"memref.dealloc %a : {M}", {"FREE"}),
        (f"%0 = memref.alloc() : {M}", {"ALLOC"}),
        (f"%0 = bufferization.to_buffer %t : {T} to {M}", {"READ", "WRITE"}),
        (f"%0 = memref.realloc %a : {M} to {M}", {"READ", "FREE"}),
    ],
)
def test_stencil_bufferize_sees_effects_on_other_values(text, kinds):
    op = read(text)
    unrelated = op.prev_op.results[2]
    assert {kind.name for kind in MemoryEffectKind if might_effect(op, {kind}, unrelated)} == kinds
