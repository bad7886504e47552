"""Private copies of functions, for the callers that need another convention than the rest."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.rewriting.function_edits import set_entry
from xdsl_bufopt.rewriting.symbols import SymbolNamer


def private_twin(
    function: Operation, suffix: str, namer: SymbolNamer
) -> tuple[Operation, dict[Operation, Operation]]:
    """Inserts the twin after the function. Returns it, and the copy of each op."""
    twin = function.clone()
    set_entry(twin, "sym_visibility", StringAttr("private"))
    namer.insert_after(function, twin, suffix)
    return twin, dict(zip(nested_ops(function), nested_ops(twin)))
