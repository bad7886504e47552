"""Rejects a use that its definition does not dominate."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt.analysis.control.dominance import undominated_uses
from xdsl_bufopt.analysis.names import Names, op_name
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.support.errors import BufoptError


@dataclass(frozen=True)
class VerifyDominancePass(BufferPass):
    """Fails if a value is used where its definition may not have run. Changes nothing."""

    name = "verify-dominance"

    def run(self, module: ModuleOp) -> None:
        for user, value in undominated_uses(module):
            root = user.parent_op() or module
            while not has(root, IsolatedFromAbove):
                root = root.parent_op() or module
            raise BufoptError(
                f"the definition of {Names(root).located(value)}"
                f" does not dominate its use by {op_name(user)}"
            )
