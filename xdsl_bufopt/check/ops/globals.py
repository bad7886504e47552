"""The globals of memref and ml_program. Each is made on first use."""

from typing import Any

from xdsl.dialects.builtin import TensorType, UnitAttr

from xdsl_bufopt.check.buffers import Buffer, Storage
from xdsl_bufopt.check.constants import constant
from xdsl_bufopt.check.faults import CannotRun, FaultKind, Trap
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.places import stated
from xdsl_bufopt.check.values import UNDEFINED, Dense


def global_value(machine: Machine, op: Any) -> Any:
    """The buffer of a `memref.global`, or the value of an `ml_program.global`."""
    if op not in machine.globals:
        machine.globals[op] = (_buffer if op.name == "memref.global" else _initial)(machine, op)
    return machine.globals[op]


def _buffer(machine: Machine, op: Any) -> Buffer:
    name, initial = f"@{op.sym_name.data}", op.properties.get("initial_value")
    if initial is None:
        raise CannotRun(f"{name} is an external global")
    buffer = machine.allocate(op.type, op.type.get_shape(), Storage.GLOBAL, name)
    machine.align(buffer, stated(op, "alignment"))
    if not isinstance(initial, UnitAttr):
        # No iteration of a parallel loop wrote it.
        runs, machine.parallel_runs = machine.parallel_runs, []
        machine.write(buffer, constant(initial))
        machine.parallel_runs = runs
    buffer.allocation.constant = "constant" in op.properties
    return buffer


def _initial(machine: Machine, op: Any) -> Any:
    type, initial = op.get_attr_or_prop("type"), op.get_attr_or_prop("value")
    if isinstance(type, TensorType):
        shape = [max(size, 0) for size in getattr(initial, "type", type).get_shape()]
        undefined = machine.tensor(type, shape)
    else:
        undefined = UNDEFINED
    return undefined if initial is None else constant(initial)


@runs("memref.get_global")
def _get_global(machine: Machine, op: Any, args: Values) -> Values:
    return (global_value(machine, machine.symbols.find(op, op.properties["name"])),)


def _variable(machine: Machine, op: Any) -> Any:
    name = op.get_attr_or_prop("global") or op.get_attr_or_prop("global_attr")
    return machine.symbols.find(op, name)


@runs("ml_program.global_load", "ml_program.global_load_const")
def _load(machine: Machine, op: Any, args: Values) -> Values:
    return (global_value(machine, _variable(machine, op)),)


@runs("ml_program.global_store")
def _store(machine: Machine, op: Any, args: Values) -> Values:
    variable, value = _variable(machine, op), args[0]
    if variable.get_attr_or_prop("is_mutable") is None:
        raise Trap(FaultKind.WRITE_TO_CONSTANT, "writes a global that is not mutable")
    # The global outlives any buffer that the tensor stands for.
    is_array = isinstance(value, Dense)
    machine.globals[variable] = Dense(value.data, value.undefined) if is_array else value
    return ()
