"""Writes the option table of each pass into the reference. Run it with `make option-tables`."""

import ast
import inspect
from itertools import pairwise
from pathlib import Path

from xdsl.passes import ModulePass

from benchmarks.page import rewrite, table
from xdsl_bufopt import get_all_passes
from xdsl_bufopt.passes.cleanup import CanonicalizePass
from xdsl_bufopt.rewriting.options import dashed, describe_type, option_types

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"


def meanings(pass_class: type[ModulePass]) -> dict[str, str]:
    """The docstring under each field, which Python does not keep at run time."""
    found: dict[str, str] = {}
    for base in reversed(pass_class.__mro__):
        if base.__module__.startswith("xdsl_bufopt"):
            for field, below in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
                if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                    found[ast.unparse(field.target)] = " ".join(below.value.value.split())
    return found


def spelled(default: object) -> str:
    return "none" if default in (None, ()) else f"`{str(default).lower()}`"


def option_table(pass_class: type[ModulePass]) -> str:
    meaning, defaults = meanings(pass_class), pass_class()
    rows = (
        [f"`{dashed(name)}`", describe_type(hint), spelled(getattr(defaults, name)), meaning[name]]
        for name, hint in option_types(pass_class).items()
    )
    return table(["Option", "Takes", "Default", "Meaning"], rows, text_columns=4)


def tables() -> dict[str, str]:
    """By the name of the markers between which each belongs."""
    classes = [*(load() for load in get_all_passes(shared_names=True).values()), CanonicalizePass]
    return {f"options {each.name}": option_table(each) for each in classes if option_types(each)}


def pages() -> dict[Path, str]:
    """The pages of the reference as they should be."""
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(REFERENCE.glob("*.md"))}
    for marker, content in tables().items():
        homes = [path for path, text in texts.items() if f"<!-- {marker} -->" in text]
        if len(homes) != 1:
            raise ValueError(f"one page must have the markers for '{marker}', not {len(homes)}")
        texts[homes[0]] = rewrite(texts[homes[0]], {marker: content})
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
