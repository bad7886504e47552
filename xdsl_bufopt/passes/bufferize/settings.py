"""What the user has asked of the analysis."""

from dataclasses import dataclass
from typing import Literal

from xdsl.ir import Operation

Heuristic = Literal["bottom-up", "top-down", "bottom-up-from-terminators", "fuzzer"]


@dataclass(frozen=True)
class Settings:
    function_boundaries: bool = False
    allow_unknown_ops: bool = False
    dialects: frozenset[str] = frozenset()
    """The only ones to bufferize, unless it is empty."""
    copy_before_write: bool = False
    unanalysed_functions: frozenset[str] = frozenset()
    heuristic: Heuristic = "bottom-up"
    seed: int = 0
    short_lives: bool = False
    """Give a write into an empty or filled tensor a dying input, or a buffer made just for it."""

    def leaves_out(self, op: Operation) -> bool:
        """Whether the op is to stay on tensors, whatever it knows of bufferization."""
        dialect = op.name.partition(".")[0]
        if dialect == "func" and not self.function_boundaries:
            return True
        if not self.dialects:
            return False
        # The loop and the updates of its outputs can only change together.
        together = op.name in ("scf.forall", "tensor.parallel_insert_slice")
        return not self.dialects.issuperset(("scf", "tensor") if together else (dialect,))
