"""The way from tensors to freed buffers, as one pass."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.lasting import lasting_buffers
from xdsl_bufopt.analysis.control.body import isolated_ops
from xdsl_bufopt.analysis.control.max_shapes import max_shapes
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.allocation import OFFSET
from xdsl_bufopt.passes.bufferize import (
    Settings,
    Target,
    TensorAnalysis,
    bufferize,
    check_bufferizable,
    eliminate_empty_tensors,
    has_tensors,
    read_before_updates,
)
from xdsl_bufopt.passes.deallocate import ModuleDeallocator
from xdsl_bufopt.passes.destinations import push_destinations
from xdsl_bufopt.passes.peak import (
    fold_transposes_and_broadcasts,
    order_for_peak,
    remake_fills_and_broadcasts,
)
from xdsl_bufopt.passes.placement import (
    Donations,
    alternate_buffers,
    hoist_buffers_and_tiles,
    lift_from_helpers,
    promote_buffers,
    reuse_buffers,
    use_donated_arguments,
)
from xdsl_bufopt.passes.signatures import drop_results, results_to_out_params
from xdsl_bufopt.passes.unobserved import remove_unobserved
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.body_rewrite import rewrite_bodies
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.hooks import AllocateHook, CopyHook, DeallocateHook, apply_hooks
from xdsl_bufopt.rewriting.options import PYTHON_ONLY, MemorySpace, space_attribute
from xdsl_bufopt.support.errors import OptionError


@dataclass(frozen=True)
class BufoptPass(BufferPass):
    """Bufferizes, hoists, reuses and frees, with identity layouts at function boundaries."""

    name = "bufopt"

    promote_to_stack: bool = False
    """Put small buffers on the stack."""
    max_alloc_size_in_bytes: int = 1024
    """The largest buffer that `promote-to-stack` puts there."""
    out_params: bool = False
    """Have callers, also those outside the module, provide the buffers of results."""
    allow_unknown_ops: bool = False
    """Leave ops that cannot be bufferized on tensors, instead of refusing the program."""
    explain: bool = False
    """Print to standard error why a buffer is copied or not freed, and what each step saved."""
    allocate: AllocateHook | None = field(default=None, metadata=PYTHON_ONLY)
    deallocate: DeallocateHook | None = field(default=None, metadata=PYTHON_ONLY)
    copy: CopyHook | None = field(default=None, metadata=PYTHON_ONLY)
    default_memory_space: MemorySpace = None
    """The memory space for the buffers of tensors that name none, in signatures too."""
    drop_equivalent_results: bool = False
    """Update a returned argument in place and drop that result, also in a public function."""
    minimize_peak: bool = False
    """Also change the order of ops and the strides that they see, where that lowers the peak."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_alloc_size_in_bytes < 0:
            raise OptionError(f"{self.name}: max-alloc-size-in-bytes cannot be negative")

    def run(self, module: ModuleOp) -> None:
        has_hooks = any((self.allocate, self.deallocate, self.copy))
        program, ops = Program(module), BufferOps(uses_clone=not has_hooks)
        for body in program.bodies():
            # Refuses a malformed one before anything changes.
            max_shapes(body.root)
        donations = Donations.of(program)
        ops.made = self._bufferize(program)
        # Bufferization leaves buffers that are only written, and memref input may have its own.
        remove_unobserved(program)
        may_lengthen_lives = not _has_addresses(program, self.explain)
        if may_lengthen_lives:
            # Before results become parameters, which may alias whatever the caller has.
            push_destinations(program, ops.made, self.explain)
            # Before results are dropped, while it is plain which arguments the caller reads again.
            use_donated_arguments(program, donations, ops, self.explain)
        if self.drop_equivalent_results:
            # Before out-parameters, so that an updated argument does not get one.
            drop_results(program, ops, modify_public_functions=True, only_buffers=True)
        given = _arguments(program) if self.minimize_peak and self.out_params else None
        if self.out_params:
            # Before reuse, so that a result is computed where the caller wants it.
            results_to_out_params(
                program,
                ops,
                hoist_static_allocs=True,
                modify_public_functions=True,
                explain=self.explain,
            )
        if self.minimize_peak:
            # When every buffer is known, and before reuse ties unrelated ops to one another.
            outs = set[SSAValue]() if given is None else _arguments(program) - given
            order_for_peak(program, self.explain, outs)
        # Before hoisting, so that a loop's temporaries share a buffer instead of all leaving it.
        reuse_buffers(program, shares_in_loops=self.minimize_peak)
        owners = set[SSAValue]()
        if may_lengthen_lives:
            # Before alternation, since a helper may be what makes the new buffer.
            lift_from_helpers(program, ops, self.explain)
            owners = alternate_buffers(program, ops, self.explain)
        # Before the frees exist, which would otherwise have to move too.
        rewrite_bodies(program, hoist_buffers_and_tiles, explain=False)
        if self.promote_to_stack:
            # After hoisting, since a buffer that is still in a loop must stay on the heap.
            promote_buffers(program, self.max_alloc_size_in_bytes, explain=self.explain)
        self._deallocate(program, ops, owners)

    def _bufferize(self, program: Program) -> list[Operation]:
        settings = Settings(
            function_boundaries=True,
            allow_unknown_ops=self.allow_unknown_ops,
            short_lives=True,
            frees_results=True,
            drops_returned_arguments=self.drop_equivalent_results,
        )
        space = space_attribute(self.default_memory_space)
        target = Target(at_boundaries="identity-layout-map", default_space=space)
        if not any(map(has_tensors, nested_ops(program.module))):
            return []
        # The next steps change the program, so a refusal must come first.
        check_bufferizable(program, settings, target)
        # A dead reader would force a copy.
        remove_unobserved(program)
        read_before_updates(program, self.explain)
        if self.minimize_peak:
            # In this order, since a broadcast that nothing starts from any more is only read.
            remake_fills_and_broadcasts(program, self.explain)
            fold_transposes_and_broadcasts(program, self.explain)
        once_empty = eliminate_empty_tensors(program)
        return bufferize(TensorAnalysis(program, settings, once_empty), target, self.explain)

    def _deallocate(self, program: Program, ops: BufferOps, owners: set[SSAValue]) -> None:
        if self.allocate is not None and self.deallocate is None:
            # What the hook builds decides whether there is anything to free.
            lasting = lasting_buffers(program)
            with program.editing():
                apply_hooks(ops.made, self.allocate, None, lasting=lasting)
        ModuleDeallocator(
            program,
            ops,
            dynamic_ownership=True,
            explain=self.explain,
            frees_any_allocation=self.deallocate is not None,
            owners=owners,
        ).run()
        ops.remove_needless()
        apply_hooks(ops.made, None, self.copy)
        # Without a free, `allocate` may not provide for results, which outlive their function.
        if self.deallocate is not None:
            # One free may meet any buffer, so the program's own allocations change too.
            apply_hooks(nested_ops(program.module), self.allocate, None, self.deallocate)


def _has_addresses(program: Program, explain: bool) -> bool:
    """Outside its present life, the address of a placed buffer is another's, even in a callee."""
    for body in program.bodies():
        for op in body.ops:
            if op.results and OFFSET in op.attributes:
                why = "it has an address, so no buffer of the module is used earlier or later"
                Explanation(body.root, explain).tell(op.results[0], "keeps its lifetime", why)
                return True
    return False


def _arguments(program: Program) -> set[SSAValue]:
    regions = (region for root in isolated_ops(program.module) for region in root.regions)
    return {value for r in regions if r.first_block for value in r.first_block.args}
