"""Runs the coalescing of copies over a module."""

from collections.abc import Container

from xdsl.ir import Operation

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.passes.destinations.callees import Callees
from xdsl_bufopt.passes.destinations.coalescing import Coalescer, ends_of, has_temporary
from xdsl_bufopt.passes.unobserved import remove_unobserved
from xdsl_bufopt.rewriting.dead_code import erase_unused
from xdsl_bufopt.rewriting.explanation import Explanation


def push_destinations(program: Program, hooked: list[Operation], explain: bool = False) -> None:
    """`hooked` lists the ops that hooks will see, and gains their twins in copied functions."""
    # A function may be copied before its own turn has come.
    if made := _push_in(program, hooked, None, explain):
        _push_in(program, hooked, made, explain=False)


def _push_in(
    program: Program, hooked: list[Operation], roots: Container[Operation] | None, explain: bool
) -> set[Operation]:
    """Returns the functions that it has added."""
    callees, leaves_joins = Callees(program, hooked), False

    def edit(body: Body) -> bool:
        nonlocal leaves_joins
        copies = [op for op in body.ops if ends_of(op)] if not roots or body.root in roots else []
        if body.dead_blocks or not any(map(has_temporary, copies)):
            return False
        coalescer = Coalescer(program, body, callees, Explanation(body.root, explain))
        # Last first, so that a part of a part goes straight to where the whole ends up.
        has_changed = any([coalescer.remove(op) for op in reversed(copies)])
        erase_unused(coalescer.leftovers)
        callees.redirect_calls()
        leaves_joins |= coalescer.leaves_joins
        return has_changed

    program.edit_each(edit)
    callees.erase_uncalled()
    if leaves_joins:
        remove_unobserved(program)
    return callees.made
