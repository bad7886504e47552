"""What may be left after lowering, and how the rest is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    NoneAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    UnrankedTensorType,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation

from xdsl_bufopt.analysis.names import body_name, op_name
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.compat.scf.unsigned import is_unsigned
from xdsl_bufopt.interfaces.functions import is_function, signature_of
from xdsl_bufopt.support.errors import BufoptError

_PLAIN_DIALECTS = ("scf", "cf", "func", "arith", "math")
_PLAIN_OPS = {
    "builtin.module",
    *(f"memref.{name}" for name in "alloc alloca dealloc global get_global dim load store".split()),
}
_NO_LOWERING = "it has no lowering to loads, stores and loops"
_ADDED_HINTS = {
    "scf.execute_region": ("no_inline",),
    "func.func": ("no_inline",),
    "func.call": ("no_inline", "arg_attrs", "res_attrs"),
    "memref.load": ("alignment",),
    "memref.store": ("alignment",),
    "cf.cond_br": ("branch_weights",),
    "arith.extf": ("fastmath",),
    "arith.truncf": ("fastmath", "roundingmode"),
    "arith.trunci": ("overflowFlags",),
    **{f"arith.{name}": ("isExact",) for name in ("divsi", "divui", "shrsi", "shrui")},
}
"""Plain xDSL does not read these, and no result depends on them."""


def refusal(op: Operation, why: str) -> BufoptError:
    function = op
    while not is_function(function) and (parent := function.parent_op()) is not None:
        function = parent
    named = f"{op_name(op)} in {body_name(function)}"
    if op.get_attr_or_prop("sym_name") is not None:
        named = body_name(op)
    return BufoptError(f"cannot lower {named}: {why}", at=op)


@contextmanager
def all_or_nothing(module: ModuleOp) -> Iterator[ModuleOp]:
    """Gives a copy to work on, whose ops replace the module's unless there is an error."""
    yield (draft := module.clone())
    module.body.erase_block(module.body.block, safe_erase=False)
    draft.body.move_blocks(module.body)


def require_plain_ops(module: Operation) -> None:
    for op in nested_ops(module):
        if (why := _objection(op)) is not None:
            raise refusal(op, why)


def drop_added_hints(module: Operation) -> None:
    for op in nested_ops(module):
        for name in _ADDED_HINTS.get(op.name, ()):
            op.properties.pop(name, None)
            op.attributes.pop(name, None)
        if op.name in ("arith.cmpi", "arith.cmpf"):
            # Their plain syntax has no place for attributes.
            op.attributes.clear()


def require_known_dialects(module: Operation) -> None:
    """Such an op is the cause to name, and not the view that it takes."""
    for op in nested_ops(module):
        if op.name.partition(".")[0] not in (*_PLAIN_DIALECTS, "builtin", "memref"):
            raise refusal(op, _NO_LOWERING)


def require_no_tensors(module: Operation) -> None:
    for op in nested_ops(module):
        if any(isinstance(type, TensorType | UnrankedTensorType) for type in _types(op)):
            raise refusal(op, "it works on tensors. Run bufopt first")


def is_plain(type: Attribute) -> bool:
    if isinstance(type, MemRefType):
        return isinstance(type.layout, NoneAttr)
    return not isinstance(type, UnrankedMemRefType)


def _types(op: Operation) -> Iterator[Attribute]:
    yield from op.operand_types
    yield from op.result_types
    if op.regions and is_function(op):
        yield from (*signature_of(op).inputs, *signature_of(op).outputs)
    elif op.name == "memref.global":
        yield op.properties["type"]


def _objection(op: Operation) -> str | None:
    if op.name not in _PLAIN_OPS and op.name.partition(".")[0] not in _PLAIN_DIALECTS:
        return _NO_LOWERING
    if isinstance(op, UnregisteredOp) or type(op).__module__.startswith("xdsl_bufopt."):
        return "plain xDSL does not have this op"
    if is_unsigned(op):
        return "plain xDSL has no unsigned loop"
    if isinstance(mode := op.properties.get("roundingmode"), IntegerAttr) and mode.value.data:
        return "plain xDSL rounds only to the nearest even"
    if op.name == "memref.global":
        if not isinstance(op.properties.get("initial_value"), DenseIntOrFPElementsAttr | UnitAttr):
            return "plain xDSL reads no global that is external or held in a resource"
    for each in _types(op):
        if not is_plain(each):
            return f"it must keep the type {each}, which is not ranked with the identity layout"
    return None
