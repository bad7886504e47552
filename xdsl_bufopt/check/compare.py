"""Compares two runs of a function. The second may define what the first left undefined."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from xdsl_bufopt.check.calls import Call
from xdsl_bufopt.check.faults import Fault, FaultKind
from xdsl_bufopt.check.inputs import Input, show
from xdsl_bufopt.check.run import Run
from xdsl_bufopt.check.signatures import Parameter, Reading
from xdsl_bufopt.check.values import BUFFER_TYPES, UNDEFINED, Dense


def undefined_behaviour(run: Run) -> Fault | None:
    """The fault that leaves a run without a meaning. Undefined cells are compared one by one."""
    if not run.completed:
        return run.faults[-1]
    return _first_harmful(run.faults)


def fault_before_the_stop(run: Run) -> Fault | None:
    """For a run that did not complete."""
    return _first_harmful(run.faults[:-1])


def _first_harmful(faults: list[Fault]) -> Fault | None:
    harmless = (FaultKind.LEAK, FaultKind.UNWRITTEN)
    return next((fault for fault in faults if fault.kind not in harmless), None)


def leak(run: Run) -> Fault | None:
    return next((fault for fault in run.faults if fault.kind is FaultKind.LEAK), None)


def describe(fault: Fault) -> str:
    kind = fault.kind.value
    return fault.message if fault.message.startswith(kind) else f"{kind}: {fault.message}"


def first_difference(
    given: Input, old: Run, new: Run, new_inputs: Sequence[Parameter], reading: Reading
) -> str | None:
    if difference := _call_difference(old.calls, new.calls):
        return difference
    for label, expected, found in _observations(given, old, new, new_inputs, reading):
        if difference := value_difference(label, expected, found):
            return difference
    if len(old.printed) != len(new.printed):
        return f"the number of printed values was {len(old.printed)}, is now {len(new.printed)}"
    return None


def _call_difference(old: Sequence[Call], new: Sequence[Call]) -> str | None:
    """A declaration is repeatable, so neither the order nor the number of equal calls counts."""
    before, after = ({call.digest for call in calls} for calls in (old, new))
    lost = [call for call in old if call.digest not in after]
    added = next((call for call in new if call.digest not in before), None)
    if added is None:
        if lost and any(call.name == lost[0].name for call in new):
            return f"{lost[0].name} is no longer called with the values that one call gave it"
        return f"a call of {lost[0].name} is no longer made" if lost else None
    for call in lost:
        if call.name == added.name:
            for (position, was), (_, now) in zip(call.seen, added.seen):
                if found := value_difference(f"argument {position} of {call.name}", was, now):
                    return found
    return f"there is a new call of {added.name}"


def _dense(value: Any) -> Dense:
    if isinstance(value, Dense):
        return value
    return Dense(np.ma.getdata(value), np.ma.getmaskarray(value))


def value_difference(label: str, expected: Any, found: Any) -> str | None:
    old, new = _dense(expected), _dense(found)
    if old.shape != new.shape:
        return f"{label} had shape {list(old.shape)}, now has {list(new.shape)}"
    wrong = old.differences(new)
    if not wrong.any():
        return None
    at = np.unravel_index(np.argmax(wrong), old.shape)
    cell = f" at {[int(index) for index in at]}" if at else ""
    extent = f" ({wrong.sum()} of {wrong.size} cells differ)" if wrong.size > 1 else ""
    was, now = (show(UNDEFINED if each.undefined[at] else each.data[at]) for each in (old, new))
    return f"{label}{cell} was {was}, is now {now}{extent}"


def _observations(
    given: Input, old: Run, new: Run, new_inputs: Sequence[Parameter], reading: Reading
) -> Iterator[tuple[str, Any, Any]]:
    """What a caller can see: a label, and the value before and after."""
    for number, (result, place) in enumerate(zip(old.results, reading)):
        values = new.results if place.kind == "returned" else new.arguments
        yield f"result {number}", result, values[place.position]
    for was, now, value in zip(given.parameters, new_inputs, given.values):
        if isinstance(was.type, BUFFER_TYPES):
            yield f"argument {was.name}", old.arguments[was.position], new.arguments[now.position]
        elif isinstance(now.type, BUFFER_TYPES) and was.is_read_only:
            yield f"read-only argument {was.name}", value, new.arguments[now.position]
    for number, (value, now_printed) in enumerate(zip(old.printed, new.printed)):
        yield f"printed value {number}", value, now_printed
    for name, value in old.globals.items():
        is_retyped = name in old.private_bytes and name not in new.private_bytes
        if name in new.globals and not is_retyped:
            yield f"global @{name}", value, new.globals[name]
