"""What a check found, as data, as a report and as JSON."""

from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from typing import Any, Literal

from xdsl_bufopt.check.faults import Counts

Status = Literal["same", "different", "unchecked"]


def total(counts: Iterable[Counts]) -> Counts:
    columns = zip((0, 0, 0, 0), *map(astuple, counts))
    return Counts(*map(sum, columns))


@dataclass(frozen=True)
class FunctionResult:
    """The verdict on one function. Counts are summed over the trials that agreed."""

    name: str
    status: Status
    counts_before: Counts
    counts_after: Counts
    trials: int = 0
    """The inputs on which both versions ran and agreed."""
    reason: str | None = None
    """The first difference, or why the function could not be checked."""
    inputs: tuple[str, ...] = ()
    """The arguments that show the difference."""
    broken_by: str | None = None
    """The first pass after which the difference shows."""
    notes: tuple[str, ...] = ()
    """What the trials left out."""

    def __str__(self) -> str:
        headline = f"@{self.name}: {self.status}"
        if self.status == "same":
            headline += f" on {self.trials} input{'s' * (self.trials != 1)}"
        details = [self.reason] if self.reason else []
        details += [f"first broken by: {self.broken_by}"] if self.broken_by else []
        details += [f"input: {argument}" for argument in self.inputs]
        details += [f"note: {note}" for note in self.notes]
        return "\n  ".join([headline, *details])


@dataclass(frozen=True, repr=False)
class CheckResult:
    """The verdict on a program. It is true only if every function ran and agreed."""

    functions: tuple[FunctionResult, ...] = ()
    reason: str | None = None
    """Why no function was run: there is none, or a pass failed."""
    invalid_output: bool = False
    """A pass left a program that does not verify."""

    @property
    def status(self) -> Status:
        statuses = {function.status for function in self.functions}
        if self.invalid_output or "different" in statuses:
            return "different"
        return "same" if statuses == {"same"} else "unchecked"

    @property
    def ok(self) -> bool:
        return self.status == "same"

    @property
    def counts_before(self) -> Counts:
        return total(function.counts_before for function in self.functions)

    @property
    def counts_after(self) -> Counts:
        return total(function.counts_after for function in self.functions)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "reason": self.reason,
            "counts_before": asdict(self.counts_before),
            "counts_after": asdict(self.counts_after),
            "functions": [asdict(function) for function in self.functions],
        }

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [str(function) for function in self.functions]
        if any(function.trials for function in self.functions):
            lines += ["", *self._table(), ""]
        lines.append(f"{self.status}: {self.reason}" if self.reason else self.status)
        return "\n".join(lines)

    # A failed `assert check_program(...)` shows this in pytest.
    __repr__ = __str__

    def _table(self) -> list[str]:
        before, after = asdict(self.counts_before), asdict(self.counts_after)
        rows = [("sum over inputs", "before", "after")]
        rows += [(key.replace("_", " "), f"{before[key]:,}", f"{after[key]:,}") for key in before]
        width = max(len(cell) for row in rows for cell in row[1:]) + 2
        return [f"{label:<15}{old:>{width}}{new:>{width}}" for label, old, new in rows]
