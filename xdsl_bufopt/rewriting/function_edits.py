"""Changes the signature of a function, with its returns and its calls to match."""

from collections.abc import Collection, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufopt.rewriting.web_edits import remove_values


def attributes_at(op: Operation, name: str, count: int) -> list[DictionaryAttr]:
    """The `arg_attrs` or `res_attrs` of a function or a call, with an entry for each position."""
    found = op.get_attr_or_prop(name)
    return list(found.data) if isinstance(found, ArrayAttr) else [DictionaryAttr({})] * count


def set_attributes(op: Operation, name: str, entries: Sequence[DictionaryAttr]) -> None:
    table = op.attributes if name in op.attributes else op.properties
    if any(entry.data for entry in entries):
        table[name] = ArrayAttr(entries)
    else:
        table.pop(name, None)


def add_inputs(
    function: func.FuncOp, types: Sequence[Attribute], attributes: Sequence[DictionaryAttr]
) -> None:
    """Extends the type. The caller sees to the entry block and to the operands of calls."""
    type = function.function_type
    old = attributes_at(function, "arg_attrs", len(type.inputs))
    set_attributes(function, "arg_attrs", [*old, *attributes])
    function.function_type = FunctionType.from_lists([*type.inputs, *types], type.outputs.data)


def add_operands(call: Operation, values: Sequence[SSAValue]) -> None:
    old = attributes_at(call, "arg_attrs", len(call.operands))
    set_attributes(call, "arg_attrs", [*old, *[DictionaryAttr({})] * len(values)])
    call.operands = [*call.operands, *values]


def remove_results(
    function: func.FuncOp, calls: Sequence[Operation], indices: Collection[int]
) -> None:
    """Those results of the calls must have no uses left."""
    type = function.function_type
    kept = [index for index in range(len(type.outputs)) if index not in indices]
    for op in (function, *calls):
        old = attributes_at(op, "res_attrs", len(type.outputs))
        set_attributes(op, "res_attrs", [old[index] for index in kept])
    outputs = [type.outputs.data[index] for index in kept]
    function.function_type = FunctionType.from_lists(type.inputs.data, outputs)
    for block in function.body.blocks:
        if isinstance(op := block.last_op, func.ReturnOp):
            op.operands = [op.operands[index] for index in kept]
    remove_values([call.results[index] for call in calls for index in indices])
