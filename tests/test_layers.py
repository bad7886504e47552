"""Imports follow the layers, features stay apart, and passes know ops by their traits."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

import xdsl_bufopt

PACKAGE = Path(xdsl_bufopt.__file__).parent
FILES = [file.relative_to(PACKAGE) for file in sorted(PACKAGE.rglob("*.py"))]
# A module imports only from its own layer and from those listed before it.
LAYERS = [
    "support",
    "packing",
    "interfaces",
    "compat",
    "dialects",
    "reading",
    "analysis",
    "rewriting",
    "passes",
    "report",
    "check",
    "interpreter",
    "cli",
    "universe",
    "__init__",
]
KNOW_ONLY_TRAITS = {"analysis", "rewriting", "passes", "report"}
FEATURES = {path.name for path in (PACKAGE / "passes").iterdir() if path.is_dir()}
# A lowering names the op that it lowers, and a builder the op that it builds.
MAY_NAME_OPS = {
    "passes/bufferize/builder.py",
    "passes/cleanup/casts.py",
    "passes/cleanup/control.py",
    "passes/cleanup/limits.py",
    "passes/cleanup/scalars.py",
    "passes/cleanup/shapes.py",
    "passes/deallocate/bufferization_to_memref.py",
    "passes/deallocate/lower_deallocations.py",
    "passes/deallocate/reallocations.py",
    "passes/execute_region/forwarding.py",
    "passes/execute_region/inlining.py",
    "passes/execute_region/lowering.py",
    "passes/lowering/affine.py",
    "passes/lowering/aliases.py",
    "passes/lowering/copies.py",
    "passes/lowering/flatten.py",
    "passes/lowering/flow.py",
    "passes/lowering/identities.py",
    "passes/lowering/index_ops.py",
    "passes/lowering/indices.py",
    "passes/lowering/legality.py",
    "passes/lowering/linalg_loops.py",
    "passes/lowering/parallel_loops.py",
    "passes/lowering/storage.py",
    "passes/lowering/successors.py",
    "passes/lowering/views.py",
    "passes/peak/readers.py",
    "passes/round_trips.py",
    "rewriting/hooks.py",
}
BUILTIN_OPS = {"ModuleOp", "UnregisteredOp"}
OP_NAME = re.compile(r"(affine|arith|cf|func|index|linalg|llvm|memref|scf|tensor|vector)\.\w+")


def imported_paths(node, package):
    if isinstance(node, ast.Import):
        paths = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        paths = [f"{module}.{alias.name}" for alias in node.names]
    else:
        paths = []
    return [path.split(".")[1:] for path in paths if path.split(".")[0] == "xdsl_bufopt"]


def is_allowed(here, there, in_function):
    layer, target = here[0], there[0] if there and there[0] in LAYERS else "__init__"
    if layer == "dialects" and target == "passes":
        # An op names its canonicalization patterns when asked for them, as xDSL's own ops do.
        return in_function
    if layer == "check" and target in KNOW_ONLY_TRAITS:
        # The checker must share no reasoning with what it checks.
        return False
    if target == "passes" and there[1] in FEATURES and layer != "__init__":
        is_inside = len(there) > 3 or (PACKAGE.joinpath(*there).with_suffix(".py")).exists()
        if here[1] != there[1] and (is_inside or here[1] in FEATURES):
            return False
    return LAYERS.index(target) <= LAYERS.index(layer)


def wrong_imports(path, source):
    here = (*path.with_suffix("").parts, "")
    assert here[0] in LAYERS, f"{path} is in no layer"
    package = ".".join(["xdsl_bufopt", *path.parent.parts])
    nodes = list(ast.walk(ast.parse(source)))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    in_functions = {node for function in functions for node in ast.walk(function)}
    return [
        f"{path}:{node.lineno} imports {'.'.join(there)}"
        for node in nodes
        for there in imported_paths(node, package)
        if not is_allowed(here, there, node in in_functions)
    ]


def names_an_op(node):
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
        return bool(set(re.findall(r"\w+Op\b", ast.unparse(node.args[1]))) - BUILTIN_OPS)
    return isinstance(node, ast.Constant) and bool(OP_NAME.fullmatch(str(node.value)))


def test_imports_follow_the_layers():
    found = [wrong_imports(file, (PACKAGE / file).read_text()) for file in FILES]
    assert FILES and sum(found, []) == []


def test_only_lowerings_and_builders_name_ops():
    naming = {
        file.as_posix()
        for file in FILES
        if file.parts[0] in KNOW_ONLY_TRAITS
        if any(map(names_an_op, ast.walk(ast.parse((PACKAGE / file).read_text()))))
    }
    assert naming == MAY_NAME_OPS


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("support/a.py", "import xdsl_bufopt.interfaces.buffers"),
        ("analysis/a.py", "from ..rewriting import base"),
        ("analysis/a.py", "def f():\n  from xdsl_bufopt import cli"),
        ("passes/a.py", "from xdsl_bufopt import register"),
        ("compat/a.py", "from xdsl_bufopt.dialects import layouts"),
        ("dialects/a.py", "from xdsl_bufopt.passes.sink import SinkIntoRegions"),
        ("dialects/a.py", "def f():\n  from xdsl_bufopt.analysis import walk"),
        ("check/a.py", "from xdsl_bufopt.analysis import walk"),
        ("passes/bufopt.py", "from xdsl_bufopt.passes.bufferize.graph import Tensor"),
        ("passes/bufopt.py", "from xdsl_bufopt.passes.bufferize import graph"),
        ("passes/placement/a.py", "from xdsl_bufopt.passes.bufferize import bufferize"),
    ],
)
def test_a_wrong_import_is_found(path, source):
    assert len(wrong_imports(Path(path), source)) == 1
