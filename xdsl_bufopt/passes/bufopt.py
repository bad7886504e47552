"""The way from tensors to freed buffers, as one pass."""

from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.dialects.bufferization import MaterializeInDestinationOp
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.eliminate_empty_tensors import eliminate_empty_tensors
from xdsl_bufopt.passes.bufferize.one_shot_bufferize import (
    PYTHON_ONLY,
    MemorySpace,
    space_attribute,
)
from xdsl_bufopt.passes.bufferize.pad_in_place import pad_in_place
from xdsl_bufopt.passes.bufferize.rewrite_module import bufferize
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.passes.bufferize.signatures import Signatures
from xdsl_bufopt.passes.bufferize.targets import Target
from xdsl_bufopt.passes.deallocate.rewrite_module import ModuleDeallocator
from xdsl_bufopt.passes.placement.buffer_loop_hoisting import hoist_buffers_from_loops
from xdsl_bufopt.passes.placement.buffer_reuse import reuse_buffers
from xdsl_bufopt.passes.placement.stack_promotion import promote_buffers
from xdsl_bufopt.passes.signatures.out_params import results_to_out_params
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.body_rewrite import rewrite_bodies
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.hooks import AllocateHook, CopyHook, DeallocateHook, apply_hooks
from xdsl_bufopt.rewriting.unobserved import remove_unobserved
from xdsl_bufopt.support.errors import OptionError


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
        ops = [
            op
            for op in nested_ops(program.module)
            if op.name == "func.constant" or _has_tensors(op)
        ]
        if not ops:
            return []
        if any(_may_be_refused(op, program) for op in ops):
            # The next two steps change the program, so a refusal must come first.
            Signatures(TensorAnalysis(program, settings), target)
        del ops
        # A dead reader would force a copy.
        remove_unobserved(program)
        eliminate_empty_tensors(program)
        pad_in_place(program)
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


def _has_tensors(op: Operation) -> bool:
    types = [*op.operand_types, *op.result_types]
    types += [type for region in op.regions for block in region.blocks for type in block.arg_types]
    if isinstance(op, func.FuncOp):
        types += [*op.function_type.inputs, *op.function_type.outputs]
    return any(map(is_tensor, types))


def _may_be_refused(op: Operation, program: Program) -> bool:
    """False for the ordinary ops on tensors, so that most programs are analysed only once."""
    if isinstance(op, func.FuncOp):
        return op.arg_attrs is not None
    if op.name in _ALWAYS_BUFFERIZED or program.callee(op) is not None:
        return False
    model = model_of(op)
    return model is None or bool(model.refusal(op)) or isinstance(op, MaterializeInDestinationOp)


_ALWAYS_BUFFERIZED = {
    *("affine.for", "affine.if", "affine.yield", "cf.br", "cf.cond_br", "cf.switch", "func.return"),
    *("scf.condition", "scf.execute_region", "scf.for", "scf.if", "scf.index_switch"),
    *("scf.while", "scf.yield"),
}
