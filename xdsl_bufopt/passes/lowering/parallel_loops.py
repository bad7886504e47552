"""Lowers `scf.forall` and `scf.parallel` to loops that run their iterations in order."""

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.compat.scf.forall import ForallOp
from xdsl_bufopt.passes.lowering.emitter import Emitter, Values
from xdsl_bufopt.rewriting.base import BufferPass


def lower_forall(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if isinstance(op, ForallOp) and not op.results:
            last = op.body.block.last_op
            if last is not None and last.regions[0].block.first_op is None:
                _lower_forall(emit, op)


def _lower_forall(emit: Emitter, op: ForallOp) -> None:
    emit.before(op)
    emit.loops(list(zip(*op.bounds())), lambda counters, _: emit.inline(op.body.block, counters))
    emit.replace(op)


def lower_parallel(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if isinstance(op, scf.ParallelOp):
            _lower_parallel(emit, op)


def _lower_parallel(emit: Emitter, op: scf.ParallelOp) -> None:
    reduction = op.body.block.last_op
    assert reduction is not None

    def body(counters: Values, totals: Values) -> Values:
        parts = zip(reduction.regions, totals, emit.inline(op.body.block, counters))
        return [emit.inline(region.block, pair)[0] for region, *pair in parts]

    emit.before(op)
    ranges = list(zip(op.lowerBound, op.upperBound, op.step))
    emit.replace(op, emit.loops(ranges, body, op.initVals))


@dataclass(frozen=True)
class ScfForallToForPass(BufferPass):
    """Lowers `scf.forall` to `scf.for`. One with shared tensors stays."""

    name = "scf-forall-to-for"

    def run(self, module: ModuleOp) -> None:
        lower_forall(module)


@dataclass(frozen=True)
class ScfParallelToForPass(BufferPass):
    """Lowers `scf.parallel` to `scf.for`, which carries its reductions."""

    name = "scf-parallel-to-for"

    def run(self, module: ModuleOp) -> None:
        lower_parallel(module)
