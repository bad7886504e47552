"""A module imports only from its own layer and from those listed before it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import xdsl_bufopt

PACKAGE = Path(xdsl_bufopt.__file__).parent
LAYERS = [
    "errors",
    "interfaces",
    "dialects",
    "reading",
    "analysis",
    "transforms",
    "pipelines",
    "check",
    "interpreter",
    "cli",
    "universe",
    "__init__",
]
# The checker must share no reasoning with what it checks.
HIDDEN_FROM_CHECK = {"analysis", "transforms", "pipelines"}


def imported_layers(node, package):
    if isinstance(node, ast.Import):
        paths = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        paths = [f"{module}.{alias.name}" for alias in node.names]
    else:
        return
    for path in paths:
        top, layer, *_ = *path.split("."), "__init__"
        if top == "xdsl_bufopt":
            yield layer if layer in LAYERS else "__init__"


def is_allowed(layer, target, in_function):
    if layer == "dialects" and target == "transforms":
        # An op names its canonicalization patterns when asked for them, as xDSL's own ops do.
        return in_function
    if layer == "check" and target in HIDDEN_FROM_CHECK:
        return False
    return LAYERS.index(target) <= LAYERS.index(layer)


def violations(path, source):
    layer = path.with_suffix("").parts[0]
    assert layer in LAYERS, f"{path} is in no layer"
    package = ".".join(["xdsl_bufopt", *path.parent.parts])
    nodes = list(ast.walk(ast.parse(source)))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    in_functions = {node for function in functions for node in ast.walk(function)}
    return [
        f"{path}:{node.lineno} imports {target}"
        for node in nodes
        for target in imported_layers(node, package)
        if not is_allowed(layer, target, node in in_functions)
    ]


def test_imports_follow_the_layers():
    files = sorted(PACKAGE.rglob("*.py"))
    found = [violations(file.relative_to(PACKAGE), file.read_text()) for file in files]
    assert files and sum(found, []) == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("errors.py", "import xdsl_bufopt.interfaces.buffers"),
        ("analysis/a.py", "from ..transforms import base"),
        ("analysis/a.py", "def f():\n  from xdsl_bufopt import transforms"),
        ("transforms/a.py", "from xdsl_bufopt import register"),
        ("dialects/a.py", "from xdsl_bufopt.rewriting.base import BufferPass"),
        ("dialects/a.py", "def f():\n  from xdsl_bufopt.analysis import walk"),
        ("check/a.py", "from xdsl_bufopt.analysis import walk"),
    ],
)
def test_a_wrong_import_is_found(path, source):
    assert len(violations(Path(path), source)) == 1
