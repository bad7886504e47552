"""
Finds what the package changes in xDSL, by comparing all of xDSL's classes before and after.

As a script, it prints for each step of loading the `Class.attribute`s that the step changed.
"""

import json
import pkgutil
from functools import partial
from importlib import import_module

from xdsl.dialects import get_all_dialects
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation

import xdsl_bufopt

# Python fills these in by itself, on first use.
CACHES = {"__annotations__", "__slotnames__"}


def xdsl_classes():
    found, pending = set(), [object]
    while pending:
        new = set(type.__subclasses__(pending.pop())) - found
        found |= new
        pending += new
    return [cls for cls in found if str(cls.__module__).startswith("xdsl.")]


def state(cls):
    parts = {name: id(value) for name, value in vars(cls).items() if name not in CACHES}
    if issubclass(cls, Operation) and "traits" in parts:
        parts["traits"] = cls.traits.traits
    if IRDLOperation in cls.__mro__[1:] and "get_irdl_definition" in parts:
        definition = cls.get_irdl_definition()
        values = [(name, id(x.constr)) for name, x in (*definition.operands, *definition.results)]
        properties = {name: id(x) for name, x in definition.properties.items()}
        names = dict(definition.accessor_names)
        parts["definition"] = values, properties, names, list(definition.options)
    return parts


def snapshot():
    return {cls: state(cls) for cls in xdsl_classes()}


def changes_since(before):
    return sorted(
        f"{cls.__name__}.{name}"
        for cls, old in before.items()
        for new in [state(cls)]
        for name in old.keys() | new.keys()
        if old.get(name) != new.get(name)
    )


def import_everything(package):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)


def main():
    from xdsl_bufopt import compat, dialects
    from xdsl_bufopt.compat import guard, journal
    from xdsl_bufopt.compat.patches import PATCHES

    for name in get_all_dialects().keys() & dialects.NAMES:
        get_all_dialects()[name]()
    for name in ("parser", "parser.affine_parser", "printer", "xdsl_opt_main"):
        import_module(f"xdsl.{name}")
    plain, report = snapshot(), {}

    def record(step, action):
        before = snapshot()
        action()
        report[step] = changes_since(before)

    record("import", partial(import_everything, compat))
    for path in import_module("xdsl_bufopt.compat.scf.unsigned").AMENDMENTS:
        pkgutil.resolve_name(f"xdsl.{path}")
    plain = snapshot() | plain
    for patches in PATCHES.values():
        for patch in patches:
            record(patch.name, partial(guard.apply_patch, patch))
    record("the rest", partial(import_everything, xdsl_bufopt))
    record("dialects", lambda: [dialects.load(name) for name in dialects.NAMES])
    journal.undo()
    report["undone"] = changes_since(plain)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
