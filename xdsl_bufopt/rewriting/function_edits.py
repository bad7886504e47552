"""Changes the signature of a function, with its returns and its calls to match."""

from collections.abc import Collection, Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.symbol_table import get_name_if_symbol

from xdsl_bufopt.analysis.references import with_references
from xdsl_bufopt.interfaces.functions import (
    PASSED_EFFECTS,
    PASSTHROUGH,
    RETURNED,
    STATED_EFFECTS,
    FunctionReturn,
    attributes_at,
    signature_of,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.interfaces.symbols import name_of_symbol
from xdsl_bufopt.rewriting.web_edits import remove_values


def _table_of(op: Operation, name: str) -> dict[str, Attribute]:
    """Where the op keeps such an entry. An op of a user's may define no such property."""
    is_defined = isinstance(op, IRDLOperation) and name in op.get_irdl_definition().properties
    return op.properties if is_defined and name not in op.attributes else op.attributes


def set_entry(op: Operation, name: str, value: Attribute) -> None:
    _table_of(op, name)[name] = value


def set_signature(
    function: Operation, inputs: Sequence[Attribute], outputs: Sequence[Attribute]
) -> None:
    set_entry(function, "function_type", FunctionType.from_lists(inputs, outputs))


def redirect(user: Operation, old: Operation, new: Operation) -> None:
    """Makes the op name another function of the same symbol table."""
    new_name = get_name_if_symbol(new)
    assert new_name is not None

    def renamed(reference: SymbolRefAttr) -> SymbolRefAttr:
        path = reference.root_reference, *reference.nested_references
        holder: Operation | None = old
        # A function of another module may have the same name.
        for name in reversed(path):
            if holder is None or name_of_symbol(holder) != name:
                return reference
            holder = holder.parent_op()
        if holder is None or not holder.is_ancestor(user):
            return reference
        root, *nested = *path[:-1], new_name
        return SymbolRefAttr(root, nested)

    for table in (user.properties, user.attributes):
        for key, value in table.items():
            table[key] = with_references(value, renamed)


def set_attributes(op: Operation, name: str, entries: Sequence[DictionaryAttr]) -> None:
    table = _table_of(op, name)
    if any(entry.data for entry in entries):
        table[name] = ArrayAttr(entries)
    else:
        table.pop(name, None)


def states_effects(op: Operation) -> bool:
    """Whether a function or a call may tell LLVM what it does to memory."""
    return any(name in op.attributes for name in (*STATED_EFFECTS, PASSTHROUGH))


def remove_stated_effects(op: Operation) -> None:
    for name in STATED_EFFECTS:
        op.attributes.pop(name, None)
    passed = _listed(op.attributes.get(PASSTHROUGH))
    if rest := [entry for entry in passed if not _is_effect(entry)]:
        op.attributes[PASSTHROUGH] = ArrayAttr(rest)
    elif passed:
        del op.attributes[PASSTHROUGH]


def _listed(value: Attribute | None) -> Sequence[Attribute]:
    return cast(ArrayAttr[Attribute], value).data if isinstance(value, ArrayAttr) else ()


def _is_effect(entry: Attribute) -> bool:
    name, *_ = _listed(entry) or [entry]
    return isinstance(name, StringAttr) and name.data in PASSED_EFFECTS


def add_inputs(
    function: Operation, types: Sequence[Attribute], attributes: Sequence[DictionaryAttr]
) -> None:
    """Extends the type. The caller sees to the entry block and to the operands of calls."""
    type = signature_of(function)
    old = attributes_at(function, "arg_attrs", len(type.inputs))
    set_attributes(function, "arg_attrs", [*old, *attributes])
    set_signature(function, [*type.inputs, *types], type.outputs.data)
    if types:
        # Each new argument is a buffer that the function writes.
        remove_stated_effects(function)


def extend_attributes(op: Operation, name: str, count: int) -> None:
    """Makes room in `arg_attrs` or `res_attrs` for that many more positions."""
    if old := attributes_at(op, name, 0):
        set_attributes(op, name, [*old, *[DictionaryAttr({})] * count])


def add_operands(call: Operation, values: Sequence[SSAValue]) -> None:
    extend_attributes(call, "arg_attrs", len(values))
    call.operands = [*call.operands, *values]
    if values:
        remove_stated_effects(call)


def _unmark_arguments(op: Operation, mark: str) -> None:
    old = attributes_at(op, "arg_attrs", 0)
    if any(mark in entry.data for entry in old):
        rest = ({name: value for name, value in e.data.items() if name != mark} for e in old)
        set_attributes(op, "arg_attrs", [DictionaryAttr(entry) for entry in rest])


def remove_results(
    function: Operation, calls: Sequence[Operation], indices: Collection[int]
) -> None:
    """Those results of the calls must have no uses left."""
    type = signature_of(function)
    kept = [index for index in range(len(type.outputs)) if index not in indices]
    for op in (function, *calls):
        old = attributes_at(op, "res_attrs", len(type.outputs))
        set_attributes(op, "res_attrs", [old[index] for index in kept])
        if indices:
            _unmark_arguments(op, RETURNED)
    outputs = [type.outputs.data[index] for index in kept]
    set_signature(function, type.inputs.data, outputs)
    for block in function.regions[0].blocks:
        if (op := block.last_op) is not None and has(op, FunctionReturn):
            op.operands = [op.operands[index] for index in kept]
    remove_values([call.results[index] for call in calls for index in indices])
