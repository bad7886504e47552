"""Frees the buffers of a module, each function after those that it calls."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.passes.deallocate.addresses import carry_addresses
from xdsl_bufopt.passes.deallocate.boundaries import Boundaries
from xdsl_bufopt.passes.deallocate.callee_frees import leave_frees_to_callers
from xdsl_bufopt.passes.deallocate.calls import CallOwnership
from xdsl_bufopt.passes.deallocate.closed_frees import drop_closed_frees
from xdsl_bufopt.passes.deallocate.known_callees import call_known_functions_directly
from xdsl_bufopt.passes.deallocate.lenders import choose_function_values, choose_lenders
from xdsl_bufopt.passes.deallocate.lower_deallocations import lower_to_guarded_frees
from xdsl_bufopt.passes.deallocate.planner import FunctionPlan, Planner
from xdsl_bufopt.passes.deallocate.reallocations import expand_reallocations
from xdsl_bufopt.passes.deallocate.rewrite_body import Deallocator
from xdsl_bufopt.passes.deallocate.sparing_callees import spare_callers_buffers
from xdsl_bufopt.rewriting.blocks import erase_unreachable_blocks
from xdsl_bufopt.rewriting.buffer_ops import BufferOps
from xdsl_bufopt.rewriting.dead_code import erase_frees, remove_if_dead
from xdsl_bufopt.rewriting.explanation import Explanation
from xdsl_bufopt.rewriting.marks import remove_untrue_marks
from xdsl_bufopt.support.graphs import is_cyclic


@dataclass
class ModuleDeallocator:
    program: Program
    ops: BufferOps
    dynamic_ownership: bool = False
    explain: bool = False
    frees_any_allocation: bool = False
    """Whether a hook will say how to free what a user's `Allocation` op returns."""
    owners: Container[SSAValue] = ()
    """Results of loops that swap buffers. If they borrowed, each would keep all of them alive."""
    _replaced: dict[SSAValue, SSAValue] = field(default_factory=dict, init=False)
    """For the allocation that a reallocation has become, the result that it stands for."""

    def run(self) -> None:
        program = self.program
        call_known_functions_directly(program)
        lower_to_guarded_frees(program, self.ops)
        leave_frees_to_callers(program)
        drop_closed_frees(program, self._left_alone_in)
        spare_callers_buffers(program)
        calls, plans = self._plan()
        earlier, changed = len(self.ops.made), set[Operation]()
        with program.editing():
            for planned in plans:
                planned.plan.handles.drop_structure()
                if self._rewrite(planned, calls):
                    changed.add(planned.root)
        carry_addresses(program, self.ops.made[earlier:], self.ops)
        remove_untrue_marks(program, changed)

    def _plan(self) -> tuple[CallOwnership, list[FunctionPlan]]:
        program = self.program
        reallocations = self._simplify()
        as_values = choose_function_values(program)
        lenders = choose_lenders(program, self.dynamic_ownership, as_values)
        calls = CallOwnership(program, lenders, as_values)
        planner = Planner(calls, self.frees_any_allocation, self.owners)
        plans: list[FunctionPlan] = []
        for group in program.callees_first():
            is_recursive = is_cyclic(group, program.defined_callees)
            while sum(self._drop_frees(planner, r, reallocations) for r in group) and is_recursive:
                program.summarise_afresh(group)
            plans += planner.plan_group(group)
        return calls, plans

    def _left_alone_in(self, copy: Program) -> set[SSAValue]:
        trial = ModuleDeallocator(
            copy,
            BufferOps(),
            self.dynamic_ownership,
            frees_any_allocation=self.frees_any_allocation,
        )
        left = [buffer for planned in trial._plan()[1] for buffer in planned.left_alone]
        return {trial._replaced.get(buffer, buffer) for buffer in left}

    def _simplify(self) -> set[Operation]:
        """Removes reallocations and unreachable blocks. Returns the frees of the former."""
        reallocations: set[Operation] = set()

        def simplify(body: Body) -> bool:
            reallocations.update(frees := expand_reallocations(body, self.ops, self._replaced))
            return erase_unreachable_blocks(body) or bool(frees)

        self.program.edit_each(simplify)
        return reallocations

    def _drop_frees(self, planner: Planner, root: Operation, cautious: set[Operation]) -> bool:
        """Returns whether there were any."""
        program = self.program
        if not program.aliases(body := program.body(root)).uses[Fate.FREED]:
            return False
        if frees := planner.redundant_frees(body, cautious):
            with program.editing(root):
                orphans = erase_frees(frees)
            remove_if_dead(program, root, orphans)
            # This renews the summary, in which the function may have ceased to free an argument.
            program.aliases(program.body(root))
        return bool(frees)

    def _rewrite(self, planned: FunctionPlan, calls: CallOwnership) -> bool:
        """Returns whether the function's results have changed."""
        explanation = Explanation(planned.root, self.explain)
        for buffer, reason in planned.left_alone.items():
            explanation.tell(buffer, "is not freed here", reason)
        boundaries = Boundaries(planned, calls, self.ops, explanation)
        given = boundaries.receive_flags()
        Deallocator(planned, self.ops, given).run(boundaries.finish_return)
        boundaries.declare_flags()
        return boundaries.changes_results
