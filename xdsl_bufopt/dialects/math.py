"""Every op of `math` works element by element."""

from xdsl_bufopt.compat.math import DIALECT
from xdsl_bufopt.dialects.common.table import TraitTable
from xdsl_bufopt.interfaces.buffers import Elementwise

TRAITS: TraitTable = {tuple(DIALECT.operations): [Elementwise()]}
