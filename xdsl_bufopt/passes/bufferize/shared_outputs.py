"""
Finds the shared outputs of parallel loops whose old contents may be read after an iteration ends.

The update of a shared output must be in place, so it is the loop's body that gets a copy.
"""

from functools import cache

from xdsl_bufopt.analysis.buffers.aliases import Fate
from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.kept import is_lasting_use
from xdsl_bufopt.interfaces.views import bridges_tensor_and_buffer
from xdsl_bufopt.passes.bufferize.graph import Kind, TensorGraph, Use
from xdsl_bufopt.support.graphs import reached


def updates_of_kept_outputs(program: Program, graph: TensorGraph) -> list[Slot]:
    """Call it once the choices are made, since they say which tensors share a buffer."""
    required = (choice.use for choice in graph.choices if choice.kind is Kind.REQUIRED)
    if not (updates := [use for use in required if use.anchor is not use.op]):
        return []
    body = graph.body
    lasting = [u for u in graph.all_uses() if u.is_lasting and body.place_of(u.op).scope.unordered]
    shown = reached((use.tensor for use in lasting), lambda tensor: tensor.sources)
    if not any(use.tensor in shown for use in updates):
        return []

    @cache
    def starts_work() -> bool:
        return any(map(program.may_start_work, body.ops))

    def outlives(use: Use) -> bool:
        """No buffer leaves an iteration but by escaping, or with work that is still running."""
        if not bridges_tensor_and_buffer(use.op) or is_lasting_use(body, use.op, use.index):
            return True
        aliases, buffer = program.aliases(body), use.op.results[0]
        if aliases.fate(buffer, Fate.ESCAPES) or starts_work():
            return True
        users = (op for value in aliases.downstream([buffer]) for op in aliases.users(value))
        results = (result for op in users for result in op.results)
        return any(graph.of_value.get(result) in shown for result in results)

    kept = reached((use.tensor for use in lasting if outlives(use)), lambda tensor: tensor.sources)
    return [Slot(use.op, use.index) for use in updates if use.tensor in kept]
