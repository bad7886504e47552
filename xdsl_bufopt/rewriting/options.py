"""Reads the options of a pass from a pipeline, and says what is wrong with them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from xdsl.dialects.builtin import IntegerAttr, NoneAttr, StringAttr, i64
from xdsl.ir import Attribute
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, ParameterListType

from xdsl_bufopt.support.errors import OptionError

PYTHON_ONLY = {"python_only": True}
"""The metadata of a field that is no part of a pipeline's text."""
MemorySpace = Attribute | str | int | None

_SCALARS = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}
_MLIR_TRUTH_VALUES: dict[object, bool] = {
    "True": True,
    "TRUE": True,
    "False": False,
    "FALSE": False,
}


def option_types(pass_class: type[ModulePass]) -> dict[str, Any]:
    """The type of each field that a pipeline can set."""
    types = get_type_hints(pass_class)
    return {
        field.name: types[field.name]
        for field in fields(pass_class)
        if field.init and not field.metadata.get("python_only")
    }


def read_options(pass_class: type[ModulePass], spec: ArgSpec) -> ArgSpec:
    """The spec as xDSL wants it, with a bare `flag` spelled out as `flag=true`."""
    types = option_types(pass_class)
    options: dict[str, ParameterListType] = {}
    for name, values in spec.normalize_parameter_names().parameters.items():
        if name not in types:
            valid = ", ".join(map(dashed, types))
            hint = f"its options are: {valid}" if valid else "it takes none"
            raise OptionError(f"{pass_class.name} has no option '{dashed(name)}'; {hint}")
        converted = _convert(values, types[name])
        if converted is None:
            raise _bad_value(pass_class, name, values)
        options[name] = converted
    if missing := sorted(pass_class.required_fields() - options.keys()):
        raise OptionError(f"{pass_class.name} needs the option '{dashed(missing[0])}'")
    return ArgSpec(spec.name, options)


def spec_from_texts(pass_class: type[ModulePass], texts: Mapping[str, Sequence[str]]) -> ArgSpec:
    """As `read_options`, from a command line, where only an option's type says what `1` is."""
    types = option_types(pass_class) if texts else {}
    options: dict[str, ParameterListType] = {}
    for name, items in texts.items():
        hint = types.get(name.replace("-", "_"))
        readings = (tuple(map(_literal, items)), tuple(items), (",".join(items),))
        fitting = (values for values in readings if _convert(values, hint) is not None)
        options[name] = next(fitting, readings[0])
    return read_options(pass_class, ArgSpec(pass_class.name, options))


def _literal(text: str) -> bool | int | float | str:
    for read in (int, partial(int, base=0), float):
        with suppress(ValueError):
            return read(text)
    return {"true": True, "false": False}.get(text, text)


def check_choices(module_pass: ModulePass) -> None:
    """Rejects a `Literal` option that Python code has set to none of its values."""
    for name, hint in option_types(type(module_pass)).items():
        value = getattr(module_pass, name)
        if get_origin(hint) is Literal and value not in get_args(hint):
            raise _bad_value(type(module_pass), name, (value,))


def _convert(values: ParameterListType, hint: Any) -> ParameterListType | None:
    """The values as an option of this type holds them, or `None` if they do not fit."""
    origin, members = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        attempts = (_convert(values, member) for member in members)
        return next((attempt for attempt in attempts if attempt is not None), None)
    if origin is tuple:
        items = [_convert((value,), members[0]) for value in values]
        return None if None in items else tuple(item[0] for item in items if item)
    if not values:
        return {bool: (True,), NoneType: ()}.get(hint)
    if len(values) > 1:
        return None
    value = next(iter(values))
    if origin is Literal:
        return values if value in members else None
    if type(value) is int and (hint is float or (hint is bool and value in (0, 1))):
        return (hint(value),)
    if hint is bool and value in _MLIR_TRUTH_VALUES:
        return (_MLIR_TRUTH_VALUES[value],)
    return values if type(value) is hint else None


def describe_type(hint: Any) -> str:
    origin, members = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        written = (member for member in members if member not in (NoneType, Attribute))
        return " or ".join(map(describe_type, written))
    if origin is tuple:
        return f"a list, each item {describe_type(members[0])}"
    if origin is Literal:
        return f"one of {', '.join(map(str, members))}"
    return _SCALARS.get(hint, "a value that only Python can give")


def _bad_value(pass_class: type[ModulePass], name: str, values: ParameterListType) -> OptionError:
    given = ",".join(str(value).lower() if type(value) is bool else str(value) for value in values)
    expected = describe_type(option_types(pass_class)[name])
    return OptionError(
        f"option '{dashed(name)}' of {pass_class.name} takes {expected}, "
        + (f"not '{given}'" if values else "but has no value")
    )


def dashed(name: str) -> str:
    return name.replace("_", "-")


def space_attribute(space: MemorySpace) -> Attribute:
    if isinstance(space, str):
        return StringAttr(space)
    if isinstance(space, int):
        return IntegerAttr(space, i64) if space else NoneAttr()
    return NoneAttr() if space is None else space
