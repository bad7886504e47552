"""The way from tensors to freed buffers, as one pass."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.module import TensorAnalysis
from xdsl_bufopt.analysis.tensors.settings import Settings
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.dialects.bufferizable import model_of
from xdsl_bufopt.errors import OptionError
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.transforms.base import BufferPass
from xdsl_bufopt.transforms.body_rewrite import rewrite_bodies
from xdsl_bufopt.transforms.buffer_loop_hoisting import hoist_buffers_from_loops
from xdsl_bufopt.transforms.buffer_ops import BufferOps
from xdsl_bufopt.transforms.buffer_reuse import reuse_buffers
from xdsl_bufopt.transforms.bufferize.module import bufferize
from xdsl_bufopt.transforms.bufferize.signatures import Signatures
from xdsl_bufopt.transforms.bufferize.targets import Target
from xdsl_bufopt.transforms.deallocation.module import ModuleDeallocator
from xdsl_bufopt.transforms.eliminate_empty_tensors import eliminate_empty_tensors
from xdsl_bufopt.transforms.hooks import AllocateHook, CopyHook, DeallocateHook, apply_hooks
from xdsl_bufopt.transforms.one_shot_bufferize import PYTHON_ONLY, MemorySpace, space_attribute
from xdsl_bufopt.transforms.out_params import results_to_out_params
from xdsl_bufopt.transforms.stack_promotion import promote_buffers
from xdsl_bufopt.transforms.unobserved import remove_unobserved


@dataclass(frozen=True)
class BufoptPass(BufferPass):
    """Bufferizes, hoists, reuses and frees, with identity layouts at function boundaries."""

    name = "bufopt"

    promote_to_stack: bool = False
    """Put small buffers on the stack."""
    max_alloc_size_in_bytes: int = 1024
    """How small."""
    out_params: bool = False
    """Have callers, also those outside the module, provide the buffers of results."""
    allow_unknown_ops: bool = False
    explain: bool = False
    allocate: AllocateHook | None = field(default=None, metadata=PYTHON_ONLY)
    deallocate: DeallocateHook | None = field(default=None, metadata=PYTHON_ONLY)
    copy: CopyHook | None = field(default=None, metadata=PYTHON_ONLY)
    default_memory_space: MemorySpace = field(default=None, metadata=PYTHON_ONLY)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_alloc_size_in_bytes < 0:
            raise OptionError(f"{self.name}: max-alloc-size-in-bytes cannot be negative")

    def run(self, module: ModuleOp) -> None:
        has_hooks = any((self.allocate, self.deallocate, self.copy))
        program, ops = Program(module), BufferOps(uses_clone=not has_hooks)
        ops.made = self._bufferize(program)
        # Bufferization leaves buffers that are only written, and memref input may have its own.
        remove_unobserved(program)
        if self.out_params:
            # Before reuse, so that a result is computed where the caller wants it.
            results_to_out_params(
                program,
                ops,
                hoist_static_allocs=True,
                modify_public_functions=True,
                explain=self.explain,
            )
        # Before hoisting, so that a loop's temporaries share a buffer instead of all leaving it.
        reuse_buffers(program)
        # Before the frees exist, which would otherwise have to move too.
        rewrite_bodies(program, hoist_buffers_from_loops, explain=False)
        if self.promote_to_stack:
            # After hoisting, since a buffer that is still in a loop must stay on the heap.
            promote_buffers(program, self.max_alloc_size_in_bytes, explain=self.explain)
        self._deallocate(program, ops)

    def _bufferize(self, program: Program) -> list[Operation]:
        settings = Settings(
            function_boundaries=True,
            allow_unknown_ops=self.allow_unknown_ops,
            short_lives=True,
        )
        target = Target(
            at_boundaries="identity-layout-map",
            default_space=space_attribute(self.default_memory_space),
        )
        ops = [op for body in program.bodies() for op in body.ops]
        if any(map(_may_be_refused, ops)):
            # The next two steps change the program, so a refusal must come first.
            Signatures(TensorAnalysis(program, settings), target)
        if any(is_tensor(result.type) for op in ops for result in op.results):
            # A dead reader would force a copy.
            remove_unobserved(program)
            eliminate_empty_tensors(program)
        return bufferize(TensorAnalysis(program, settings), target, self.explain)

    def _deallocate(self, program: Program, ops: BufferOps) -> None:
        if self.allocate is not None and self.deallocate is None:
            # What the hook builds decides whether there is anything to free.
            apply_hooks(ops.made, self.allocate, None)
            program.forget_all()
        ModuleDeallocator(
            program,
            ops,
            dynamic_ownership=True,
            explain=self.explain,
            frees_any_allocation=self.deallocate is not None,
        ).run()
        ops.remove_needless()
        apply_hooks(ops.made, None, self.copy)
        # Without a free, `allocate` may not provide for results, which outlive their function.
        if self.deallocate is not None:
            # One free may meet any buffer, so the program's own allocations change too.
            apply_hooks(nested_ops(program.module), self.allocate, None, self.deallocate)


def _may_be_refused(op: Operation) -> bool:
    if "arg_attrs" in op.properties or op.name == "bufferization.materialize_in_destination":
        return True
    if not op.regions and not any(is_tensor(v.type) for v in (*op.operands, *op.results)):
        return False
    return op.name not in ("func.func", "func.return", "scf.yield") and model_of(op) is None
