"""Turns small heap buffers into stack buffers, and removes their frees."""

from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.sizes import own_alignment, stated_alignment
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import OFFSET, extents_of, is_heap_allocation
from xdsl_bufopt.passes.placement.stack_slots import SlotPlanner, StackSlot
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.buffer_ops import own_attributes
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.support.errors import OptionError


def promote_buffers(
    program: Program, max_bytes: int = 1024, max_rank: int = 1, explain: bool = False
) -> None:
    """Promotes in every function but the recursive ones, whose stack would grow with each call."""
    recursive = program.recursive_functions()

    def edit(body: Body) -> bool:
        if not (allocations := list(filter(is_heap_allocation, body.ops))):
            return False
        planner = SlotPlanner(body, program.aliases(body), max_bytes, max_rank)
        explanation, slots = Explanation(body.root, explain), dict[Operation, StackSlot]()
        for op in allocations:
            slot = "its function is recursive" if body.root in recursive else planner.reserve(op)
            if not isinstance(slot, StackSlot):
                explanation.tell(op.results[0], "stays", slot)
                continue
            slots[op] = slot
            why = "it is small and local" if slot.before is op else "the iterations share one slot"
            explanation.tell(op.results[0], "moves to the stack", why)
        for op, slot in slots.items():
            _promote(op, slot)
        return bool(slots)

    program.edit_each(edit)


def _promote(op: Operation, slot: StackSlot) -> None:
    for free in slot.frees:
        Rewriter.erase_op(free)
    buffer = op.results[0]
    sizes = [size for size in extents_of(buffer) or () if isinstance(size, SSAValue)]
    on_stack = memref.AllocaOp.build(operands=[sizes, []], result_types=[buffer.type])
    on_stack.attributes = own_attributes(op)
    on_stack.attributes.pop(OFFSET, None)
    if stated_alignment(op) or slot.alignment > own_alignment(buffer):
        on_stack.alignment = IntegerAttr(slot.alignment, i64)
    on_stack.location, on_stack.memref.name_hint = op.location, buffer.name_hint
    Rewriter.insert_op(on_stack, InsertPoint.before(slot.before))
    Rewriter.replace_op(op, [], on_stack.results)


@dataclass(frozen=True)
class PromoteBuffersToStackPass(BufferPass):
    """Puts small buffers that stay within their function on the stack."""

    name = "promote-buffers-to-stack"

    max_alloc_size_in_bytes: int = 1024
    """The largest buffer to promote."""
    max_rank_of_allocated_memref: int = 1
    """The highest rank of a buffer to promote whose dynamic sizes come from `memref.rank`."""
    explain: bool = False
    """Print to standard error which buffers go on the stack, and why the others do not."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for option, value in (
            ("max-alloc-size-in-bytes", self.max_alloc_size_in_bytes),
            ("max-rank-of-allocated-memref", self.max_rank_of_allocated_memref),
        ):
            if value < 0:
                raise OptionError(
                    f"option '{option}' of {self.name} takes 0 or more, not '{value}'"
                )

    def run(self, module: ModuleOp) -> None:
        promote_buffers(
            Program(module),
            self.max_alloc_size_in_bytes,
            self.max_rank_of_allocated_memref,
            self.explain,
        )
