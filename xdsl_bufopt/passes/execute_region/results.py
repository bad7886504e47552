"""Gives the users of an `scf.execute_region` the values that it yields."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_bufopt import dialects
from xdsl_bufopt.rewriting.refused_constants import mend_constants, refused_constants


def replace_results(
    op: Operation, new: Sequence[Operation], values: Sequence[SSAValue], rewriter: PatternRewriter
) -> None:
    """A pattern may run in another's pass, which would not mend the constants that it exposes."""
    users = dict.fromkeys(use.operation for result in op.results for use in result.uses)
    dialects.complete(users)
    given = refused_constants(users)
    rewriter.replace(op, new, values)
    mend_constants(user for user in users if user not in given)
