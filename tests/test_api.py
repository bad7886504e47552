import ast
from pathlib import Path

import pytest
from xdsl.context import Context
from xdsl.dialects import get_all_dialects, memref
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition

import xdsl_bufopt
from xdsl_bufopt import dialects, register
from xdsl_bufopt.universe import PASSES


@irdl_op_definition
class OwnRealloc(IRDLOperation):
    name = "memref.realloc"


@pytest.mark.parametrize("name", xdsl_bufopt.__all__)
def test_public_name_resolves(name):
    assert getattr(xdsl_bufopt, name).__name__ == name
    assert name in dir(xdsl_bufopt)


def test_type_checkers_see_the_same_names():
    stub = ast.parse(Path(xdsl_bufopt.__file__).with_suffix(".pyi").read_text())
    modules = {alias.asname: line.module for line in stub.body for alias in line.names}
    assert modules == xdsl_bufopt._MODULES


def test_other_names_do_not_resolve():
    assert not hasattr(xdsl_bufopt, "regster")


@pytest.mark.parametrize("name", PASSES)
def test_pass_is_public_and_has_its_name(name):
    pass_class = xdsl_bufopt.get_all_passes(shared_names=True)[name]()
    assert pass_class.name == name
    assert getattr(xdsl_bufopt, pass_class.__name__) is pass_class


@pytest.mark.parametrize(
    "prepare",
    [
        pytest.param(lambda ctx: None, id="fresh"),
        pytest.param(register, id="twice"),
        pytest.param(lambda ctx: ctx.register_dialect("memref", lambda: memref.MemRef), id="lazy"),
        pytest.param(lambda ctx: ctx.load_dialect(memref.MemRef), id="loaded"),
        pytest.param(lambda ctx: ctx.load_op(memref.AllocOp), id="one op loaded"),
        pytest.param(lambda ctx: ctx.get_op("memref.realloc"), id="met as unregistered"),
    ],
)
def test_register_readies_the_context(prepare):
    ctx = Context(allow_unregistered=True)
    prepare(ctx)
    assert register(ctx) is ctx
    assert ctx.get_op("memref.realloc") in dialects.load("memref").operations
    assert ctx.get_op("memref.alloc") is memref.AllocOp
    assert set(ctx.registered_dialect_names) == {*get_all_dialects(), *dialects.NEW_NAMES}


def test_register_loads_nothing():
    assert list(register(Context()).loaded_dialects) == []


@pytest.mark.parametrize("loaded", [False, True])
def test_own_dialect_keeps_its_name(loaded):
    own, ctx = Dialect("memref", [OwnRealloc]), Context()
    ctx.register_dialect("memref", lambda: own)
    if loaded:
        ctx.load_registered_dialect("memref")
    assert register(ctx).get_dialect("memref") is own
    assert ctx.get_optional_op("memref.alloc") is None


def test_own_op_keeps_its_name():
    ctx = Context()
    ctx.load_dialect(memref.MemRef)
    ctx.load_op(OwnRealloc)
    assert register(ctx).get_op("memref.realloc") is OwnRealloc
