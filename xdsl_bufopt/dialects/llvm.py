"""What xDSL's `llvm` dialect does not say itself."""

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.control_flow import NeverReached
from xdsl_bufopt.interfaces.effects import OperandEffects

TRAITS: TraitTable = {
    # Of the ops through which an address travels, xDSL defines all others, and calls them pure.
    "llvm.addrspacecast": [OperandEffects()],
    "llvm.unreachable": [OperandEffects(), NeverReached()],
}
