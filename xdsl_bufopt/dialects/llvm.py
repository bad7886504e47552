"""What xDSL's `llvm` dialect does not say itself."""

from xdsl.dialects import llvm

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.control_flow import NeverReached, RestoresStack
from xdsl_bufopt.interfaces.effects import OperandEffects

TRAITS: TraitTable = {
    llvm.StackRestoreOp: [RestoresStack()],
    llvm.UnreachableOp: [OperandEffects(), NeverReached()],
    # Of the ops through which an address travels, xDSL defines all others, and calls them pure.
    "llvm.addrspacecast": [OperandEffects()],
}
