"""What a run gave to functions without a body, which is part of what it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from xdsl_bufopt.check.values import Dense


@dataclass(eq=False)
class Call:
    name: str
    signature: tuple[int, int]
    """The numbers of its parameters and results."""
    seen: Sequence[tuple[int, Dense]]
    """What it could read, each with the position of its argument."""
    spared: set[int]
    """The arguments that it does not write, because they are constants."""

    @cached_property
    def digest(self) -> bytes:
        hasher = blake2b(self.name.encode(), digest_size=16)
        for position, value in self.seen:
            hasher.update(repr((position, value.shape)).encode())
            cells = np.where(value.data != value.data, np.nan, value.data)
            hasher.update(np.where(value.undefined, 0, cells).tobytes())
            hasher.update(np.asarray(value.undefined).tobytes())
        return hasher.digest()

    def allows(self, other: "Call") -> bool:
        """Whether `other` is this call, but for cells that are undefined here."""
        return (self.name, len(self.seen)) == (other.name, len(other.seen)) and all(
            old.shape == new.shape and not old.differences(new).any()
            for (_, old), (_, new) in zip(self.seen, other.seen)
        )


class Calls:
    """
    A new version may pass anything in the cells that the original left undefined. So a call that
    the original's allows stands for that one, and gives its results.
    """

    def __init__(self, original: Sequence[Call] = ()) -> None:
        self.made: list[Call] = []
        self._original = original
        self._by_digest = {call.digest: call for call in original}
        self._has_differed = False

    def record(self, call: Call) -> Call:
        in_turn = self._original[len(self.made) : len(self.made) + 1]
        match = next((old for old in in_turn if old.allows(call)), None)
        match = match or self._by_digest.get(call.digest)
        if match is None and not self._has_differed:
            match = next((old for old in self._original if old.allows(call)), None)
            self._has_differed = match is None
        self.made.append(match or call)
        return self.made[-1]
