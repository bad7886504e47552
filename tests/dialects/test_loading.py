"""A dialect is one module and one name, whether or not its ops are registered."""

import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest

from xdsl_bufopt import Allocation, dialects
from xdsl_bufopt.interfaces.lookup import has


def test_unregistered_ops_get_their_traits_by_name(parse, monkeypatch):
    module = SimpleNamespace(TRAITS={"pool.take": [Allocation()]})
    monkeypatch.setitem(sys.modules, "xdsl_bufopt.dialects.pool", module)
    monkeypatch.setattr(dialects, "NAMES", (*dialects.NAMES, "pool"))
    text = '%a = "pool.take"() : () -> memref<4xf32>  %b = "pool.peek"() : () -> memref<4xf32>'
    for _ in range(2):
        program = parse(text, allow_unregistered=True)
        dialects.complete(program.walk())
        assert [has(op, Allocation) for op in program.ops] == [True, False]


@pytest.mark.parametrize("name", [*dialects.NAMES, *dialects.DESCRIBED_NAMES])
def test_no_registered_op_is_listed_by_name(name):
    """It would never get its traits."""
    registered = {op.name for op in dialects.load(name).operations}
    assert not registered & import_module(f"xdsl_bufopt.dialects.{name}").TRAITS.keys()


def test_loading_a_dialect_imports_no_unrelated_one():
    script = """
import sys
from xdsl_bufopt import dialects
for name in ("arith", "func", "linalg", "tensor"):
    dialects.load(name)
print([name for name in ("scf", "vector") if f"xdsl.dialects.{name}" in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
