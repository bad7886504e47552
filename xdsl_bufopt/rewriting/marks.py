"""Takes off what a pass has made untrue of the marks that LLVM acts on."""

from collections.abc import Callable

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Operation

from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.functions import attributes_at, has_body
from xdsl_bufopt.rewriting.function_edits import set_attributes


def remove_marks(
    program: Program, table: str, is_untrue: Callable[[str, Operation, int], bool]
) -> None:
    """
    From the `arg_attrs` or `res_attrs` of each function with a body, and of its calls. `is_untrue`
    gets the mark, the function and the position.
    """
    edits: dict[Operation, list[DictionaryAttr]] = {}
    for body in program.bodies():
        for op in (body.root, *body.calls):
            function = op if op is body.root else program.callee(op)
            if function is None or not has_body(function):
                continue
            old = attributes_at(op, table, 0)
            new = [
                DictionaryAttr({k: v for k, v in e.data.items() if not is_untrue(k, function, n)})
                for n, e in enumerate(old)
            ]
            if new != old:
                edits[op] = new
    if edits:
        with program.editing():
            for op, entries in edits.items():
                set_attributes(op, table, entries)
