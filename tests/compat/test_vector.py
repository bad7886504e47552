import pytest
from folders import FILECHECK
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, MemRefType, TensorType
from xdsl.parser import Parser
from xdsl.utils.test_value import create_ssa_value

from xdsl_bufopt import dialects
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.views import BufferView

SYNTAX = FILECHECK / "compat/vector/syntax.mlir"
READS = ("load", "maskedload", "expandload", "gather", "transfer_read")
WRITES = ("store", "maskedstore", "compressstore", "scatter", "transfer_write")


@pytest.fixture(scope="module")
def ops():
    ctx = Context()
    for dialect in (Builtin, dialects.load("func"), dialects.load("vector")):
        ctx.load_dialect(dialect)
    module = Parser(ctx, SYNTAX.read_text(encoding="utf-8")).parse_module()
    return [op for op in module.walk() if op.dialect_name() == "vector"]


def on_buffers(op):
    """The op with a memref for each tensor operand, and without tensor results."""
    operands = [
        create_ssa_value(MemRefType(v.type.element_type, v.type.shape))
        if isinstance(v.type, TensorType)
        else v
        for v in op.operands
    ]
    results = [type for type in op.result_types if not isinstance(type, TensorType)]
    return op.create(operands=operands, result_types=results, properties=dict(op.properties))


def test_the_sample_holds_every_op(ops):
    assert {type(op) for op in ops} == set(dialects.load("vector").operations)


@pytest.mark.parametrize("name", READS + WRITES)
def test_an_access_verifies_on_a_buffer_and_names_it(ops, name):
    for op in (on_buffers(op) for op in ops if op.name == f"vector.{name}"):
        op.verify()
        (buffer,) = (value for value in op.operands if is_buffer(value.type))
        kind = "READ" if name in READS else "WRITE"
        assert [(e.kind.name, e.value) for e in own_effects(op)] == [(kind, buffer)]


def test_no_other_op_touches_memory(ops):
    with_effects = {f"vector.{name}" for name in (*READS, *WRITES, "print")}
    assert [op.name for op in ops if op.name not in with_effects and own_effects(op) != []] == []


def test_only_type_cast_is_a_view(ops):
    assert [op.name for op in ops if op.has_trait(BufferView)] == ["vector.type_cast"]
