"""Runs a rewrite of one function body as a pass, or as a pattern in someone else's walker."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.explanation import Explanation

BodyRewrite = Callable[[Program, Body, PatternRewriter, Explanation], None]


def rewrite_bodies(
    program: Program, rewrite: BodyRewrite, explain: bool, only: Container[Operation] | None = None
) -> None:
    def edit(body: Body) -> bool:
        if not body.ops or only is not None and body.root not in only:
            return False
        rewriter = PatternRewriter(body.ops[0])
        rewrite(program, body, rewriter, Explanation(body.root, explain))
        return rewriter.has_done_action

    program.edit_each(edit)


def move(rewriter: PatternRewriter, op: Operation, point: InsertPoint) -> None:
    op.detach()
    rewriter.insert(op, point)
    rewriter.notify_op_modified(op)


@dataclass(frozen=True)
class BodyPass(BufferPass):
    rewrite: ClassVar[BodyRewrite]

    explain: bool = False
    """Print to standard error where each op that might move went, or why it stays."""

    def run(self, module: ModuleOp) -> None:
        rewrite_bodies(Program(module), type(self).rewrite, self.explain)


class BodyPattern(RewritePattern):
    """
    Rewrites a whole function when it meets the last op of the function's first block.

    Other patterns may change the IR between two matches, so no analysis can be kept from one to
    the next. Matching once for each function keeps the walk linear.
    """

    rewrite: ClassVar[BodyRewrite]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.next_op is not None or op.parent is None or op.parent.prev_block is not None:
            return
        if (root := op.parent_op()) is None or not has(root, IsolatedFromAbove):
            return
        module = root
        while (outer := module.parent_op()) is not None:
            module = outer
        dialects.complete(nested_ops(root))
        program = Program(module)
        type(self).rewrite(program, program.body(root), rewriter, Explanation(root, False))
