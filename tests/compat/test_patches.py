"""The table of patches tells the whole truth about what the package changes in xDSL."""

import ast
import json
import subprocess
import sys
from fnmatch import filter as matching
from pathlib import Path

import inventory
import load_cases
import op_repair_cases
import pytest
import repair_cases
from xdsl.dialects import get_all_dialects

import xdsl_bufopt
from xdsl_bufopt import dialects
from xdsl_bufopt.compat.extension import ADDED_OPS
from xdsl_bufopt.compat.patches import PATCHES
from xdsl_bufopt.compat.private_names import PRIVATE_NAMES

ROWS = [patch for group in PATCHES.values() for patch in group]
PACKAGE = Path(xdsl_bufopt.__file__).parent


@pytest.fixture(scope="module")
def changes():
    return json.loads(subprocess.check_output([sys.executable, inventory.__file__]))


@pytest.mark.parametrize("patch", ROWS, ids=lambda patch: patch.name)
def test_a_patch_changes_the_classes_of_its_row(changes, patch):
    changed = {change.partition(".")[0] for change in changes[patch.name]}
    named = [matching(changed, pattern) for pattern in patch.classes.split()]
    assert all(named) and set().union(*named) == changed


def test_nothing_else_changes_more_than_traits(changes):
    assert changes["import"] == []
    rest = changes["the rest"] + changes["dialects"]
    assert {change.partition(".")[2] for change in rest} == {"traits"}


def test_undoing_leaves_plain_xdsl(changes):
    assert changes["undone"] == []


def test_every_patch_has_a_case_that_plain_xdsl_gets_wrong():
    # The next test stands for `generic_form`, which is needed while any op is added.
    with_cases = [*repair_cases.CASES, *op_repair_cases.CASES, *load_cases.CASES, "generic_form"]
    assert sorted(with_cases) == sorted(patch.name for patch in ROWS)


def test_plain_xdsl_lacks_every_added_op():
    for name in dialects.NAMES:
        dialects.load(name)
    known = [load() for name, load in get_all_dialects().items() if name in dialects.NAMES]
    plain = {op.name for dialect in known for op in dialect.operations}
    assert ADDED_OPS and plain.isdisjoint(op.name for op in ADDED_OPS)


def test_the_list_of_private_names_is_complete():
    # The underscore of a named tuple's method does not make it private.
    used, own = set(), {"_replace"}
    folders = (PACKAGE / name for name in ("compat", "dialects", "interfaces"))
    for file in (file for folder in folders for file in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Attribute):
                (own if isinstance(node.ctx, ast.Store) else used).add(node.attr)
            elif isinstance(node, ast.FunctionDef):
                own.add(node.name)
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "journal.replace":
                used.add(str(getattr(node.args[1], "value", "")))
    listed = {name for names in PRIVATE_NAMES.values() for name in names}
    private = {name for name in used if name.startswith("_") and not name.endswith("__")}
    assert private - own <= listed <= private
