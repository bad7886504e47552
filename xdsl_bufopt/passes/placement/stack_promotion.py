"""Turns small heap buffers into stack buffers, and removes their frees."""

from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufopt.analysis.buffers.alignment import alignments_relied_on, element_alignment
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.passes.placement.stack_slots import Slot, SlotPlanner
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.support.errors import OptionError


def promote_buffers(
    program: Program, max_bytes: int = 1024, max_rank: int = 1, explain: bool = False
) -> None:
    """Promotes in every function but the recursive ones, whose stack would grow with each call."""
    recursive = program.recursive_functions()
    for body in program.bodies():
        explanation = Explanation(body.root, explain)
        if body.root not in recursive:
            promote_buffers_in(program, body, max_bytes, max_rank, explanation)
            continue
        for op in _allocations(body):
            explanation.tell(op.memref, "stays", "its function is recursive")


def promote_buffers_in(
    program: Program, body: Body, max_bytes: int, max_rank: int, explanation: Explanation
) -> None:
    if not (allocations := _allocations(body)):
        return
    planner = SlotPlanner(body, program.aliases(body), max_bytes, max_rank)
    slots: dict[memref.AllocOp, Slot] = {}
    for op in allocations:
        if not isinstance(slot := planner.reserve(op), Slot):
            explanation.tell(op.memref, "stays", slot)
            continue
        slots[op] = slot
        reason = "it is small and local" if slot.before is op else "the iterations share one slot"
        explanation.tell(op.memref, "moves to the stack", reason)
    if not slots:
        return
    alignments = alignments_relied_on(program.aliases(body))
    for op, slot in slots.items():
        _promote(op, slot, alignments[op.memref])
    program.forget(body.root)


def _allocations(body: Body) -> list[memref.AllocOp]:
    return [op for op in body.ops if isinstance(op, memref.AllocOp)]


def _promote(op: memref.AllocOp, slot: Slot, alignment: int) -> None:
    for free in slot.frees:
        Rewriter.erase_op(free)
    on_stack = memref.AllocaOp.create(
        operands=op.operands,
        result_types=op.result_types,
        properties=dict(op.properties),
        attributes=dict(op.attributes),
        location=op.location,
    )
    if alignment > (op.alignment.value.data if op.alignment else element_alignment(op.memref)):
        on_stack.alignment = IntegerAttr(alignment, i64)
    on_stack.memref.name_hint = op.memref.name_hint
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
    """Print a line to standard error for each allocation: that it moved, or what held it."""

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
