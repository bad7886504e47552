"""Takes the conditions of `conditions.toml` out of the loaded package. No file is changed."""

import ast
import inspect
import tomllib
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType
from typing import NamedTuple


class Condition(NamedTuple):
    name: str
    place: str
    fragment: str
    replacement: str
    matters: str = ""
    """If given, it can make no difference while this is false."""


def _read():
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return [Condition(name, at, *edit) for at in table for name, edit in table[at].items()]


CONDITIONS = _read()


@cache
def _function(place):
    found = resolve_name("xdsl_bufopt." + place.replace(".py:", ":").replace("/", "."))
    return found.func if isinstance(found, cached_property) else found


@cache
def _source(place):
    """It is asked for before the function's code is first replaced."""
    text = inspect.getsource(_function(place))
    return f"if True:\n{text}" if text[0].isspace() else text


def _parsed(text, like=None):
    statement = ast.parse(text).body[0]
    is_expression = isinstance(statement, ast.Expr) and not isinstance(like, ast.stmt)
    return statement.value if is_expression else statement


def _find(tree, condition):
    """Trees are compared, so the layout of the source does not matter."""
    wanted = _parsed(condition.fragment)
    kind = ast.stmt if isinstance(wanted, ast.stmt) or condition.replacement == "pass" else ast.expr
    text = ast.unparse(wanted)
    found = [n for n in ast.walk(tree) if isinstance(n, kind) and ast.unparse(n) == text]
    if len(found) != 1:
        raise LookupError(f"{condition.name}: {condition.place} has `{text}` {len(found)} times")
    return found[0]


def _code(place, conditions, edit):
    """The function's code, with `edit(condition, node)` in place of each condition."""
    tree = ast.parse(_source(place))
    nodes = {_find(tree, condition): condition for condition in conditions}

    class Editor(ast.NodeTransformer):
        def visit(self, node):
            self.generic_visit(node)
            return edit(nodes[node], node) if node in nodes else node

    module = compile(ast.fix_missing_locations(Editor().visit(tree)), f"<{place}>", "exec")
    name = _function(place).__name__
    return next(c for c in module.co_consts if isinstance(c, CodeType) and c.co_name == name)


@cache
def mutant(condition):
    return _code(condition.place, [condition], lambda c, node: _parsed(c.replacement, like=node))


@contextmanager
def _running(codes):
    originals = {place: _function(place).__code__ for place in codes}
    try:
        for place, code in codes.items():
            _function(place).__code__ = code
        yield
    finally:
        for place, code in originals.items():
            _function(place).__code__ = code


def without(condition):
    return _running({condition.place: mutant(condition)})


class Probes:
    """Tells which conditions made a difference in a run. No other is worth taking out of it."""

    def __init__(self, conditions):
        places = {condition.place for condition in conditions}
        self._codes = {
            place: _code(place, [c for c in conditions if c.place == place], self._probed)
            for place in places
        }
        self._noticed = set()

    @staticmethod
    def _probed(condition, node):
        notice = f"_notice({condition.name!r}, {{}})".format
        if isinstance(node, ast.stmt):
            added = ast.unparse(node.value) if isinstance(node, ast.AugAssign) else "True"
            return [_parsed(notice(condition.matters or added), like=node), node]
        if condition.matters:
            return _parsed(f"{notice(condition.matters)} or ({ast.unparse(node)})")
        call = _parsed(f"_compare({condition.name!r}, {condition.replacement})")
        call.args.append(node)
        return call

    def _notice(self, name, matters):
        if matters:
            self._noticed.add(name)

    def _compare(self, name, instead, value):
        is_test = instead is True or not instead
        self._notice(name, bool(value) != bool(instead) if is_test else value != instead)
        return value

    @contextmanager
    def watching(self):
        """Gives a set that fills with their names."""
        self._noticed = set()
        for place in self._codes:
            _function(place).__globals__.update(_notice=self._notice, _compare=self._compare)
        with _running(self._codes):
            yield self._noticed
