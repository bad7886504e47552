"""Frees every heap buffer exactly once on every path, right after its last use."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.passes.deallocate.rewrite_module import ModuleDeallocator
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import BufferOps


@dataclass(frozen=True)
class BufferDeallocationPass(BufferPass):
    """Frees every heap buffer exactly once on every path, right after its last use."""

    name = "buffer-deallocation-pipeline"

    private_function_dynamic_ownership: bool = False
    """Let a private function return a buffer that it does not own, instead of a copy of it."""
    explain: bool = False
    """Print a line to standard error for each buffer that is left unfreed, or copied."""

    def run(self, module: ModuleOp) -> None:
        ops = BufferOps(uses_clone=True)
        dynamic = self.private_function_dynamic_ownership
        ModuleDeallocator(Program(module), ops, dynamic, self.explain).run()
        ops.remove_needless()


@dataclass(frozen=True)
class OwnershipBasedBufferDeallocationPass(BufferDeallocationPass):
    """Another name for `buffer-deallocation-pipeline`."""

    name = "ownership-based-buffer-deallocation"
