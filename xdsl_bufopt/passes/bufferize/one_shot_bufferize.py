"""Turns tensors into buffers, and copies only where a read would otherwise see a later write."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import OpResult
from xdsl.utils.bitwise_casts import is_power_of_two

from xdsl_bufopt.analysis.names import Names
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.buffers import is_buffer, is_tensor
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.reports import annotate, explain_copies
from xdsl_bufopt.passes.bufferize.rewrite_module import bufferize
from xdsl_bufopt.passes.bufferize.settings import Heuristic, Settings
from xdsl_bufopt.passes.bufferize.targets import LayoutChoice, Target
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import DEFAULT_ALIGNMENT
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.hooks import AllocateHook, CopyHook, apply_hooks
from xdsl_bufopt.rewriting.options import PYTHON_ONLY, MemorySpace, space_attribute
from xdsl_bufopt.support.errors import BufoptError, OptionError


@dataclass(frozen=True)
class OneShotBufferizePass(BufferPass):
    """Replaces tensors by buffers, writing in place wherever no read would notice."""

    name = "one-shot-bufferize"

    bufferize_function_boundaries: bool = False
    """Convert signatures, calls and returns. Otherwise arguments stay tensors, never written."""
    allow_unknown_ops: bool = False
    """Leave unknown ops on tensors, between `to_tensor` and `to_buffer`."""
    function_boundary_type_conversion: LayoutChoice = "infer-layout-map"
    """The layouts in signatures. `infer-layout-map` gives each argument a dynamic one."""
    unknown_type_conversion: LayoutChoice = "fully-dynamic-layout-map"
    """The layout of a `to_buffer` after an unknown op. It cannot be `infer-layout-map`."""
    copy_before_write: bool = False
    """Give every write a new buffer, unless it must be in place."""
    analysis_heuristic: Heuristic = "bottom-up"
    """The order in which writes of equal cost are tried in place."""
    analysis_fuzzer_seed: int = 0
    """The seed of the heuristic `fuzzer`."""
    dialect_filter: tuple[str, ...] = ()
    """Bufferize only these dialects, if any are given. `scf.forall` needs `scf` and `tensor`."""
    no_analysis_func_filter: tuple[str, ...] = ()
    """Treat these functions as `copy-before-write` would."""
    buffer_alignment: int = DEFAULT_ALIGNMENT
    """The alignment of allocations and globals: a power of 2, or 0 for none."""
    must_infer_memory_space: bool = False
    """Refuse a buffer whose memory space is not stated and follows from no operand or signature."""
    use_encoding_for_memory_space: bool = False
    """Take the encoding of a tensor as its memory space."""
    test_analysis_only: bool = False
    """Record the decisions as attributes, and rewrite nothing."""
    print_conflicts: bool = False
    """With `test-analysis-only`, also mark the definition, write and read of each conflict."""
    allow_return_allocs_from_loops: bool = False
    """Has no effect, since a loop may always yield a new buffer."""
    explain: bool = False
    """Print the reason for each copy to standard error."""
    allocate: AllocateHook | None = field(default=None, metadata=PYTHON_ONLY)
    copy: CopyHook | None = field(default=None, metadata=PYTHON_ONLY)
    default_memory_space: MemorySpace = None
    """The memory space for the buffers of tensors that name none."""

    def __post_init__(self) -> None:
        super().__post_init__()
        alignment = self.buffer_alignment
        for is_wrong, why in (
            (alignment and not is_power_of_two(alignment), "buffer-alignment must be a power of 2"),
            (
                self.unknown_type_conversion == "infer-layout-map",
                "unknown-type-conversion cannot be infer-layout-map",
            ),
            (
                self.print_conflicts and not self.test_analysis_only,
                "print-conflicts needs test-analysis-only",
            ),
            (
                self.copy_before_write and self.test_analysis_only,
                "copy-before-write excludes test-analysis-only",
            ),
            (
                self.must_infer_memory_space and self.use_encoding_for_memory_space,
                "must-infer-memory-space excludes use-encoding-for-memory-space",
            ),
        ):
            if is_wrong:
                raise OptionError(f"{self.name}: {why}")

    def run(self, module: ModuleOp) -> None:
        analysis = TensorAnalysis(Program(module), self._settings())
        if self.must_infer_memory_space:
            _check_spaces_follow(analysis)
        if not self.test_analysis_only:
            apply_hooks(bufferize(analysis, self._target(), self.explain), self.allocate, self.copy)
            return
        for root, decisions in analysis.decisions.items() if self.explain else ():
            explain_copies(decisions, Explanation(root, True))
        annotate(analysis, self.print_conflicts)

    def _settings(self) -> Settings:
        return Settings(
            function_boundaries=self.bufferize_function_boundaries,
            allow_unknown_ops=self.allow_unknown_ops,
            dialects=frozenset(self.dialect_filter),
            copy_before_write=self.copy_before_write,
            unanalysed_functions=frozenset(self.no_analysis_func_filter),
            heuristic=self.analysis_heuristic,
            seed=self.analysis_fuzzer_seed,
        )

    def _target(self) -> Target:
        return Target(
            at_boundaries=self.function_boundary_type_conversion,
            for_unknown=self.unknown_type_conversion,
            alignment=self.buffer_alignment,
            default_space=space_attribute(self.default_memory_space),
            space_from_encoding=self.use_encoding_for_memory_space,
        )


def _check_spaces_follow(analysis: TensorAnalysis) -> None:
    """Each buffer's memory space must be stated, or come from an operand or a signature."""
    for root, decisions in analysis.decisions.items():
        graph = decisions.graph
        for tensor in graph.tensors:
            value = tensor.value
            if tensor.stays:
                is_unknown = any(use.op in graph.models or use.target for use in tensor.uses)
            elif isinstance(value, OpResult) and value.op in graph.models:
                has_source = any(is_tensor(t) or is_buffer(t) for t in value.op.operand_types)
                is_unknown = not has_source and "memory_space" not in value.op.properties
            else:
                continue
            if is_unknown and value is not None:
                raise BufoptError(
                    f"cannot infer the memory space of {Names(root).located(value)}. Make it a "
                    "bufferization.alloc_tensor with a memory_space, or drop "
                    "must-infer-memory-space",
                    at=value.owner if isinstance(value, OpResult) else root,
                )
