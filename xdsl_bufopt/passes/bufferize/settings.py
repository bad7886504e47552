"""What the user has asked of the analysis."""

from dataclasses import dataclass
from typing import Literal

from xdsl.ir import Operation
from xdsl.traits import CallableOpInterface

from xdsl_bufopt.interfaces.bufferization import BufferizesWith
from xdsl_bufopt.interfaces.functions import DirectCall, FunctionReturn, takes_a_function
from xdsl_bufopt.interfaces.lookup import has, trait_of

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
    drops_returned_arguments: bool = False
    """Whether a result that is an argument's buffer will be dropped, and so costs no copy."""
    frees_results: bool = False
    """Whether deallocation follows, so that a declaration returns no argument without a mark."""

    def leaves_out(self, op: Operation) -> bool:
        """Whether the op is to stay on tensors, whatever it knows of bufferization."""
        if not self.function_boundaries and _is_at_a_boundary(op):
            return True
        if not self.dialects:
            return False
        partner = trait_of(op, BufferizesWith)
        lacks_partner = partner is not None and partner.dialect not in self.dialects
        return lacks_partner or op.dialect_name() not in self.dialects


def _is_at_a_boundary(op: Operation) -> bool:
    kinds = (CallableOpInterface, DirectCall, FunctionReturn)
    return any(has(op, kind) for kind in kinds) or takes_a_function(op)
