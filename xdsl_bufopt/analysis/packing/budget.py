"""Work is counted in steps, never by the clock, so that every machine finds the same packing."""

from dataclasses import dataclass


@dataclass(slots=True)
class Budget:
    """A step is about one pass through a short loop."""

    steps: int
    parent: "Budget | None" = None

    @property
    def exhausted(self) -> bool:
        return self.steps <= 0

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.parent:
            self.parent.spend(steps)

    def share(self, steps: int) -> "Budget":
        """A smaller budget, whose spending counts here too."""
        return Budget(min(steps, self.steps), self)
