"""
Makes a fill or a broadcast again for each op that starts from it.

Otherwise it is held until the last of those ops, and each of the others works on a copy. To write
it anew takes no longer than to copy it.
"""

from collections.abc import Set
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.edges import edges_from
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.imported import imported_and_heirs
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects.models import model_of
from xdsl_bufopt.interfaces.bufferization import anchor_of
from xdsl_bufopt.interfaces.buffers import InspectsShape, is_tensor
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.peak.sources import Sources, may_allocate, only_reads
from xdsl_bufopt.passes.peak.subscripts import erase_with_destination, passed_input, sizes_of
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.explanation import Explanation

_LONGEST_SCAN = 1024
"""The most ops that are looked at for one broadcast. It keeps the total time linear."""


def remake_fills_and_broadcasts(program: Program, explain: bool = False) -> None:
    found = {body.root: _candidates(body) for body in program.bodies()}
    if any(found.values()):
        imported = imported_and_heirs(program)
        program.edit_each(lambda body: _remake(program, body, found[body.root], imported, explain))


def _candidates(body: Body) -> list[tuple[Operation, SSAValue, list[Use]]]:
    """Each op that repeats a source, and the uses that start from it, if one may need a copy."""
    found: list[tuple[Operation, SSAValue, list[Use]]] = []
    for op in body.ops:
        # Any further input would also be read later, even one that the body ignores.
        if (index := passed_input(op)) is None or len(op.operands) > 2:
            continue
        source, result = op.operands[index], op.results[0]
        if is_tensor(source.type) and len(sizes_of(source)) >= len(sizes_of(result)):
            # A broadcast may also stretch dimensions of size 1.
            if sizes_of(source).count(1) <= sizes_of(result).count(1):
                continue
        uses = [use for use in result.uses if not has(use.operation, InspectsShape)]
        readers = {use.operation for use in uses if not _starts_from(use)}
        starts = [u for u in uses if u.operation in body.position and u.operation not in readers]
        # A view may be where a part is computed in place, for a write into the same tensor.
        if not starts or not all(map(only_reads, readers)):
            continue
        loop = body.place_of(op).scope.loop
        if len(uses) > 1 or body.place_of(starts[0].operation).scope.loop is not loop:
            found.append((op, source, sorted(starts, key=lambda u: body.position[u.operation])))
    return found


def _starts_from(use: Use) -> bool:
    op = use.operation
    if (model := model_of(op)) is None:
        entries = () if has(op, IsTerminator) else edges_from(op)
        return any(edge.operands is not None and use.index in edge.operands for edge in entries)
    if model.refusal(op) or anchor_of(op) is not op:
        return False
    return model.writes(op, use.index) and not model.must_be_in_place(op, use.index)


def _remake(
    program: Program,
    body: Body,
    candidates: list[tuple[Operation, SSAValue, list[Use]]],
    imported: Set[SSAValue],
    explain: bool,
) -> bool:
    if not candidates:
        return False
    sources, explanation = Sources(program, body, imported), Explanation(body.root, explain)
    chosen: list[tuple[Operation, list[Use]]] = []
    for op, source, starts in candidates:
        result = op.results[0]
        stop = max(sources.spans.of_use(result, use.operation).stop for use in starts)
        why = sources.obstacle(op, source, stop)
        if not all(sources.is_in_step(op, use.operation) for use in starts):
            why = "an op may start from it at any later time"
        elif not why and not sources.is_free(source, stop):
            why = None if _has_room(sources, result, source, starts) else _TOO_DEAR
        if why:
            explanation.tell(result, "is made once", why)
            continue
        chosen.append((op, starts))
        sources.keep(source, stop)
        size = static_bytes(result.type)
        held = "its buffer is" if size is None else f"its {size} bytes are"
        explanation.tell(
            result,
            "is made again for each op that starts from it",
            f"{held} not held in between, nor copied",
        )
    # Last first, since one may be the source of another.
    for op, starts in reversed(chosen):
        for use in starts:
            _make_for(op, use)
        if all(has(use.operation, InspectsShape) for use in op.results[0].uses):
            erase_with_destination(op)
    return bool(chosen)


_TOO_DEAR = "to keep its source might raise the peak"


def _has_room(sources: Sources, result: SSAValue, source: SSAValue, starts: list[Use]) -> bool:
    """
    Whether the source, with all that is new when the last op starts, fits in the room of the copy
    that the first one no longer needs.
    """
    body, held, size = sources.body, sources.held_bytes(source), static_bytes(result.type)
    first, last = (body.position[starts[n].operation] for n in (0, -1))
    # A reader that comes later keeps the original, so the first op gains no room.
    staying = (u.operation for u in set(result.uses).difference(starts))
    if any(sources.spans.of_use(result, op).stop > first for op in staying):
        return False
    if held is None or size is None or last - first > _LONGEST_SCAN:
        return False
    is_repeated = sources.spans.of_use(result, starts[-1].operation).start < last
    if first == last:
        return is_repeated and held <= size
    made = (r for op in body.ops[first:last] if may_allocate(op) for r in op.results)
    sizes = [static_bytes(r.type) for r in made if is_tensor(r.type) and sources.end(r) > last]
    return None not in sizes and held + sum(n or 0 for n in sizes) <= size


def _make_for(op: Operation, use: Use) -> None:
    user = use.operation
    made = [empty := defining_op(op.operands[-1]).clone()]
    if (model := model_of(user)) is None or model.reads(user, use.index):
        made.append(op.clone({op.operands[-1]: empty.results[0]}))
    Rewriter.insert_op(made, InsertPoint.before(user))
    user.operands[use.index] = made[-1].results[0]


@dataclass(frozen=True)
class RemakeFillsAndBroadcastsPass(BufferPass):
    """Gives each op that starts from a shared fill or broadcast one of its own."""

    name = "remake-fills-and-broadcasts"

    explain: bool = False
    """Print to standard error what making each op again saved, or why it is made once."""

    def run(self, module: ModuleOp) -> None:
        remake_fills_and_broadcasts(Program(module), self.explain)
