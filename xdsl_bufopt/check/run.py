"""Runs one function on NumPy inputs, and gives what it computed, did wrong and cost."""

import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import IntegerAttr, MemRefType, ModuleOp, StringAttr, i8
from xdsl.dialects.func import FuncOp
from xdsl.interpreter import InterpreterFunctions
from xdsl.ir import Attribute, Operation
from xdsl.traits import SymbolTable

from xdsl_bufopt.check.buffers import Allocation, Buffer, Storage
from xdsl_bufopt.check.calls import Call, Calls
from xdsl_bufopt.check.faults import (
    CannotRun,
    Counts,
    FailedAssertion,
    Fault,
    FaultKind,
    RunLimits,
    Trap,
    describe,
)
from xdsl_bufopt.check.interpreter import CheckingInterpreter, machine_of
from xdsl_bufopt.check.machine import Machine, Values
from xdsl_bufopt.check.ops.bufferization import TensorInBuffer
from xdsl_bufopt.check.ops.globals import global_value
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.symbols import Symbols
from xdsl_bufopt.check.values import (
    BUFFER_TYPES,
    SHAPED_TYPES,
    UNDEFINED,
    Dense,
    check_shape,
    element_of,
    scalar_element,
)
from xdsl_bufopt.check.work import Token

_DEFAULT_LIMITS = RunLimits()
_PYTHON_FRAMES = 20_000


@dataclass
class Run:
    """Shaped values are masked arrays, masked where undefined. Such a scalar is `np.ma.masked`."""

    results: list[Any]
    arguments: list[Any]
    """The arguments after the call."""
    faults: list[Fault]
    counts: Counts
    completed: bool
    """False if a fault stopped the run. There are then no results."""
    borrowed_results: list[int] = field(default_factory=list)
    """The memref results that the caller could not free."""
    printed: list[Any] = field(default_factory=list)
    globals: dict[str, Any] = field(default_factory=dict)
    """The final contents of the mutable globals, by name."""
    calls: list[Call] = field(default_factory=list, repr=False)
    """The calls of functions without a body."""
    failed_assertion: bool = False
    """The run did not complete because a `cf.assert` stopped it."""
    private_bytes: set[str] = field(default_factory=set[str], repr=False)
    """The private globals that are plain bytes, which a lowering may give another type."""
    freed_tensors: set[int] = field(default_factory=set[int], repr=False)
    """The arguments that went to `bufferization.dealloc_tensor`."""


def dtype_of(element_type: Attribute) -> np.dtype:
    """The dtype of arrays of this element. `bf16` is held in `float32`, `i1` in `bool`."""
    element = scalar_element(element_type)
    if element.is_buffer:
        raise CannotRun(f"cannot pass elements of type {element_type} in or out")
    return element.dtype


def run_function(
    module: ModuleOp,
    name: str,
    arguments: Sequence[Any],
    limits: RunLimits = _DEFAULT_LIMITS,
    functions: Sequence[InterpreterFunctions] = (),
) -> Run:
    """
    Calls the function `name` with a Python number for each scalar and an array for each tensor,
    vector or memref. The arrays are copied, and their masked cells are unwritten.
    `functions` adds ops and external functions. Raises `CannotRun`.
    """
    function = SymbolTable.lookup_symbol(module, name)
    if not isinstance(function, FuncOp):
        raise CannotRun(f"there is no function @{name}")
    return run_in(Symbols(module), function, arguments, limits, functions)


def run_in(
    symbols: Symbols,
    function: FuncOp,
    arguments: Sequence[Any],
    limits: RunLimits,
    functions: Sequence[InterpreterFunctions],
    *,
    is_original: bool = False,
    original_calls: Sequence[Call] = (),
    may_free: Container[int] = (),
) -> Run:
    name, types = function.sym_name.data, function.function_type.inputs.data
    if len(arguments) != len(types):
        raise CannotRun(f"@{name} takes {len(types)} arguments, not {len(arguments)}")
    interpreter = CheckingInterpreter(symbols.module, index_bitwidth=64)
    for each in functions:
        interpreter.register_implementations(each, override=True)
    machine = machine_of(interpreter, limits)
    machine.op, machine.symbols = function, symbols
    machine.is_original, machine.calls = is_original, Calls(original_calls)
    try:
        with np.errstate(all="ignore"), _deep_recursion():
            inputs = tuple(_argument(machine, *each) for each in enumerate(zip(types, arguments)))
            for value, marks in zip(inputs, function.arg_attrs or ()):
                alignment = marks.data.get("bufopt.alignment")
                if isinstance(value, Buffer) and isinstance(alignment, IntegerAttr):
                    machine.align(value, alignment.value.data)
            for index, value in enumerate(inputs):
                if isinstance(value, Buffer):
                    value.allocation.given_up = index in may_free
            return _call(machine, function, inputs)
    except RecursionError:
        raise CannotRun(f"cannot run @{name}: its calls and regions nest too deeply") from None
    except CannotRun as error:
        raise CannotRun(f"cannot run {describe(machine.op)}: {error}") from None


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _PYTHON_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _argument(machine: Machine, index: int, given: tuple[Any, Any]) -> Any:
    type, value = given
    shaped = isinstance(type, SHAPED_TYPES)
    dtype_of(type.element_type if shaped else type)
    element, data = element_of(type), np.array(np.ma.getdata(value))
    if data.dtype.kind not in ("biufc" if element.dtype.kind == "c" else "biuf") or (
        data.ndim and not shaped
    ):
        raise CannotRun(f"argument {index} is no value of type {type}")
    try:
        check_shape(type, data.shape)
    except Trap:
        raise CannotRun(f"argument {index} has shape {list(data.shape)}, not {type}") from None
    dense = Dense(element.fit(data.astype(element.dtype)), np.ma.getmaskarray(value))
    if isinstance(type, BUFFER_TYPES):
        return machine.holding(dense, type, Storage.ARGUMENT, str(index))
    return dense if shaped else dense.scalar()


def _call(machine: Machine, function: FuncOp, inputs: Values) -> Run:
    run = Run([], [], machine.faults, machine.counts, completed=True, calls=machine.calls.made)
    tensors = {value: index for index, value in enumerate(inputs) if isinstance(value, Dense)}
    machine.kept_tensors = set(tensors)
    outputs: Values = ()
    try:
        returned = machine.interpreter.call_op(function, inputs)
        machine.schedule.finish_all()
        outputs = returned
    except Trap as trap:
        machine.report(trap.kind, trap.detail)
        machine.parallel_runs.clear()
        run.completed = False
        run.failed_assertion = isinstance(trap, FailedAssertion)
    machine.op = function
    machine.steps_left = machine.limits.steps
    owned: set[Allocation] = set()
    for index, value in enumerate(outputs):
        run.results.append(_result(machine, index, value))
        if isinstance(value, Buffer):
            if value.allocation.storage is not Storage.HEAP or value.allocation in owned:
                run.borrowed_results.append(index)
            owned.add(value.allocation)
    run.freed_tensors = {tensors[value] for value in tensors.keys() - machine.kept_tensors}
    run.arguments = [
        np.ma.masked_all(value.shape) if _is_freed(value) else _export(machine, value)
        for value in inputs
    ]
    run.printed = [_export(machine, value) for value in machine.printed]
    for op in machine.symbols.mutable_globals:
        value = global_value(machine, op)
        if not (isinstance(value, Buffer) and value.element.is_buffer):
            name = op.get_attr_or_prop("sym_name").data
            run.globals[name] = _export(machine, value)
            if _holds_private_bytes(op):
                run.private_bytes.add(name)
    if run.completed:
        kept = (*outputs, *inputs, *machine.globals.values())
        machine.report_leaks(value for value in kept if isinstance(value, Buffer))
    return run


def _is_freed(value: Any) -> bool:
    return isinstance(value, Buffer) and not value.allocation.live


def _holds_private_bytes(op: Operation) -> bool:
    is_private = op.get_attr_or_prop("sym_visibility") == StringAttr("private")
    type = op.get_attr_or_prop("type")
    return is_private and isinstance(type, MemRefType) and cast(Any, type).element_type == i8


def _result(machine: Machine, index: int, value: Any) -> Any:
    try:
        if isinstance(value, TensorInBuffer):
            machine.check(value.source, Access.READ)
        exported = _export(machine, value)
    except Trap as trap:
        message = f"the caller, given result {index} of {describe(machine.op)}, {trap.detail}"
        machine.faults.append(Fault(trap.kind, message))
        return np.ma.masked_all(value.shape)
    if exported is UNDEFINED or np.ma.is_masked(exported):
        place = f", in {value.allocation}," if isinstance(value, Buffer) else ""
        message = f"result {index} of {describe(machine.op)}{place} depends on unwritten memory"
        machine.faults.append(Fault(FaultKind.UNWRITTEN, message))
    return exported


def _export(machine: Machine, value: Any) -> Any:
    if isinstance(value, Buffer):
        if value.element.is_buffer:
            raise CannotRun("cannot pass a buffer of buffers out")
        value = machine.read(value)
    if isinstance(value, Dense):
        return np.ma.MaskedArray(np.array(value.data), np.array(value.undefined))
    if isinstance(value, FuncOp):
        raise CannotRun("cannot pass a function out")
    if isinstance(value, Token):
        raise CannotRun("cannot pass a token out")
    return value
