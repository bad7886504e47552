"""Of the ops through which an address travels, xDSL defines all but one, and calls them pure."""

from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.effects import OperandEffects

TRAITS: TraitTable = {"llvm.addrspacecast": [OperandEffects()]}
