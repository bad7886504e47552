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

    def overdrawn(self) -> "Budget":
        """For work that is useless unless finished: it may take all that the parent has left."""
        return Budget((self.parent or self).steps, self)
