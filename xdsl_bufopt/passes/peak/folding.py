"""
Lets the readers of a transpose or a broadcast read its source, so that it needs no buffer.

Only the subscripts of an input change. Each reader keeps its loops, their order and its body, so
every result stays the same bit for bit. The source is read later than before, which is right if it
is a value that nothing can change, and costs nothing if its buffer is no larger than the one that
goes and nothing wants to overwrite it in the meantime.
"""

from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr

from xdsl_bufopt.analysis.buffers.sizes import static_bytes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.tensors.imported import imported_and_heirs
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.buffers import InspectsShape, YieldsExtent
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.elements import ExtractsElement
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.interfaces.slices import shape_of
from xdsl_bufopt.interfaces.structured import Structured
from xdsl_bufopt.passes.peak.sources import Sources, donors, may_allocate
from xdsl_bufopt.passes.peak.subscripts import (
    Access,
    is_linalg,
    loop_extents,
    passed_input,
    plain_dims,
    shown_part,
    sizes_of,
    through_view,
)
from xdsl_bufopt.rewriting.base import BufferPass
from xdsl_bufopt.rewriting.explanation import Explanation


def fold_transposes_and_broadcasts(program: Program, explain: bool = False) -> None:
    found = {
        body.root: {op: index for op in body.ops if (index := passed_input(op)) is not None}
        for body in program.bodies()
    }
    if not any(found.values()):
        return
    # It builds ops of linalg, which a program without any should not have to load.
    from xdsl_bufopt.passes.peak.readers import rewrite_readers

    imported = imported_and_heirs(program)

    def edit(body: Body) -> bool:
        if not found[body.root]:
            return False
        planner = _Planner(program, body, imported, Explanation(body.root, explain))
        for op, index in found[body.root].items():
            planner.consider(op, index)
        rewrite_readers(planner.reads, planner.folded)
        return bool(planner.folded)

    program.edit_each(edit)


@dataclass
class _Fold:
    """What it takes to do without one tensor."""

    reads: dict[Operation, dict[int, Access]] = field(
        default_factory=dict[Operation, dict[int, Access]]
    )
    views: list[Operation] = field(default_factory=list[Operation])
    stop: int = 0
    """The position after the last read."""


class _Planner:
    def __init__(
        self, program: Program, body: Body, imported: Set[SSAValue], explanation: Explanation
    ) -> None:
        self._program, self._body, self._imported = program, body, imported
        self._explanation = explanation
        self.reads: dict[Operation, dict[int, Access]] = {}
        """What each reader takes in place of some operands: an element, or the size it names."""
        self.folded: dict[Operation, list[Operation]] = {}
        """The ops that go, each with the views of its result."""
        self._origins: dict[SSAValue, tuple[SSAValue, bool]] = {}
        """For a tensor that goes: its source, and whether it is as large as that one's buffer."""

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._program, self._body, self._imported)

    def consider(self, op: Operation, index: int) -> None:
        result, given = op.results[0], op.operands[index]
        if all(map(_is_destination, result.uses)):
            return
        source, covers = self._origins.get(given) or (given, self._sources.is_whole(given))
        covers = covers and _reads_all(op, index)
        fold = self._follow(op, index)
        if isinstance(fold, str):
            self._explanation.tell(result, "keeps its buffer", fold)
        elif why := self._sources.obstacle(op, source, fold.stop) or self._cost(
            op, source, covers, fold
        ):
            self._explanation.tell(result, "keeps its buffer", why)
        else:
            for reader, accesses in fold.reads.items():
                self.reads.setdefault(reader, {}).update(accesses)
            self.folded[op] = fold.views
            self._sources.keep(source, fold.stop)
            self._origins[result] = source, covers
            for view in fold.views:
                is_whole = self._sources.is_whole(view.results[0])
                self._origins[view.results[0]] = source, covers and is_whole
            size = static_bytes(result.type)
            saved = "a buffer of dynamic size" if size is None else f"{size} bytes"
            self._explanation.tell(
                result,
                "takes no buffer",
                lambda names: f"{names.of(source)} is read in its place, which saves {saved}",
            )

    def _follow(self, op: Operation, index: int) -> _Fold | str:
        result, fold = op.results[0], _Fold()
        written = _nest(op).indexing_maps(op)[_nest(op).inits(op).start].results
        dims = [AffineDimExpr(written.index(AffineDimExpr(n))) for n in range(len(written))]
        if (first := self._access(op, index, fold).at(dims, shape_of(result))) is None:
            return "its sizes do not agree with those of its source"
        pending: list[tuple[SSAValue, Access]] = [(result, first)]
        while pending:
            value, access = pending.pop()
            for use in value.uses:
                user = use.operation
                if not self._sources.is_in_step(op, user):
                    return f"{op_name(user)} may read it at any later time"
                if (part := shown_part(user, use.index)) is not None:
                    if (shown := through_view(access, user, part)) is None:
                        return f"no indexing map can say what {op_name(user)} shows of it"
                    fold.views.append(user)
                    pending.append((user.results[0], shown))
                elif value is not result or not has(user, InspectsShape):
                    if why := self._read(user, use.index, access, fold):
                        return why
                    fold.stop = max(fold.stop, self._sources.spans.of_use(result, user).stop)
        return fold

    def _read(self, user: Operation, index: int, access: Access, fold: _Fold) -> str | None:
        name = op_name(user)
        if has(user, ExtractsElement):
            fold.reads[user] = {index: access}
            return None
        if (extent := trait_of(user, YieldsExtent)) and (asked := extent.dimension(user)):
            dims = [s.position if isinstance(s, AffineDimExpr) else -1 for s in access.subscripts]
            if (dim := integer_of(asked[1])) is None or dim < 0 or dim not in dims:
                return f"its source does not have the size that {name} asks for"
            fold.reads[user] = {index: Access(access.base, (AffineConstantExpr(dims.index(dim)),))}
            return None
        if (nest := trait_of(user, Structured)) is None or not is_linalg(user):
            return f"{name} needs it in a buffer"
        if index in nest.inits(user):
            return f"{name} writes it"
        # Plain xDSL gives its pooling op a body that ignores the accumulator.
        total = nest.body_arguments(user)[-1]
        if not all(nest.parallel_dims(user)) and (total is None or total.first_use is None):
            return f"the body of {name} may not say all that it does"
        accesses = [self._access(user, n, fold) for n in range(len(user.operands))]
        extents = loop_extents(accesses, len(nest.parallel_dims(user)))
        if extents is None or (new := access.at(accesses[index].subscripts, extents)) is None:
            return f"no indexing map can say what {name} reads of it"
        accesses[index] = new
        subscripts: list[AffineExpr] = [s for each in accesses for s in each.subscripts]
        if len(plain_dims(subscripts)) < len(extents):
            return f"it alone gives {name} the extent of a loop"
        # The source's type may state a size that the other operands do not suit, behind a guard.
        if loop_extents(accesses, len(extents)) is None:
            return f"the sizes of its source do not agree with the other operands of {name}"
        fold.reads.setdefault(user, {})[index] = new
        return None

    def _access(self, op: Operation, index: int, fold: _Fold) -> Access:
        """What a loop nest reads for an operand, after the folds so far."""
        found = fold.reads.get(op, {}).get(index) or self.reads.get(op, {}).get(index)
        return found or Access(op.operands[index], _nest(op).indexing_maps(op)[index].results)

    def _cost(self, op: Operation, source: SSAValue, covers: bool, fold: _Fold) -> str | None:
        sources, result = self._sources, op.results[0]
        if not fold.reads or sources.is_free(source, fold.stop):
            return None
        held, size = sources.held_bytes(source), static_bytes(result.type)
        if not covers and (held is None or size is None or held > size):
            return "its source would stay in a buffer that may be larger"
        # Where the last reader would have overwritten it, the source is now held on top of that.
        last, start = sources.op_before(fold.stop), self._body.position[op]
        own = {result, *(view.results[0] for view in fold.views)}
        offered = list(donors(last))
        others = (v for v in offered if v not in own and v not in self._origins)
        if own.isdisjoint(offered) or any(self._is_spent(v, fold.stop) for v in others):
            return None
        if self._made[start + 1] == self._made[self._body.position[last]]:
            return None
        return f"{op_name(last)} puts its result there, so nothing would be saved"

    def _is_spent(self, value: SSAValue, stop: int) -> bool:
        """Whether the value is a computed tensor with just one use, which ends at the position."""
        op = defining_op(value)
        is_computed = has(op, Structured) and passed_input(op) is None
        return is_computed and value.has_one_use() and self._sources.end(value) == stop

    @cached_property
    def _made(self) -> list[int]:
        """How many of the ops before each position may need a buffer."""
        return list(accumulate(map(may_allocate, self._body.ops), initial=0))


def _is_destination(use: Use) -> bool:
    nest = trait_of(use.operation, Structured)
    return nest is not None and use.index in nest.inits(use.operation)


def _nest(op: Operation) -> Structured:
    nest = trait_of(op, Structured)
    assert nest is not None
    return nest


def _reads_all(op: Operation, index: int) -> bool:
    """Whether the result has an element for each of the input's."""
    subscripts = _nest(op).indexing_maps(op)[index].results
    long = [s for s, size in zip(subscripts, sizes_of(op.operands[index])) if size != 1]
    return len(plain_dims(long)) == len(long)


@dataclass(frozen=True)
class FoldTransposesAndBroadcastsPass(BufferPass):
    """Puts a transpose or broadcast that is only read into the indexing maps of its readers."""

    name = "fold-transposes-and-broadcasts"

    explain: bool = False
    """Print to standard error what each op's removal saved, or why it keeps its buffer."""

    def run(self, module: ModuleOp) -> None:
        fold_transposes_and_broadcasts(Program(module), self.explain)
