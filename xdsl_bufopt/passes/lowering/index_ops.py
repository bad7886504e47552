"""Lowers the index dialect and `arith.index_castui`, which plain xDSL lacks, to `arith`."""

from collections.abc import Callable
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i64
from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.constants import constant_of
from xdsl_bufopt.interfaces.integers import INDEX_WIDTH
from xdsl_bufopt.passes.lowering.emitter import Emitter

_BINARY: dict[str, Callable[[SSAValue, SSAValue], Operation]] = {
    "index.add": arith.AddiOp,
    "index.sub": arith.SubiOp,
    "index.mul": arith.MuliOp,
    "index.divs": arith.DivSIOp,
    "index.divu": arith.DivUIOp,
    "index.ceildivs": arith.CeilDivSIOp,
    "index.ceildivu": arith.CeilDivUIOp,
    "index.floordivs": arith.FloorDivSIOp,
    "index.rems": arith.RemSIOp,
    "index.remu": arith.RemUIOp,
    "index.maxs": arith.MaxSIOp,
    "index.maxu": arith.MaxUIOp,
    "index.mins": arith.MinSIOp,
    "index.minu": arith.MinUIOp,
    "index.shl": arith.ShLIOp,
    "index.shrs": arith.ShRSIOp,
    "index.shru": arith.ShRUIOp,
    "index.and": arith.AndIOp,
    "index.or": arith.OrIOp,
    "index.xor": arith.XOrIOp,
}


def lower_index_ops(module: Operation) -> None:
    emit = Emitter()
    for op in nested_ops(module):
        if op.name.startswith("index.") or op.name == "arith.index_castui":
            emit.before(op)
            if (new := _equivalent(emit, op)) is not None:
                emit.replace(op, [emit.value(new)])


def _equivalent(emit: Emitter, op: Any) -> Operation | None:
    if op.name in _BINARY:
        return _BINARY[op.name](*op.operands)
    if isinstance(constant := constant_of(op.results[0]), IntegerAttr):
        return arith.ConstantOp(constant)
    if op.name == "index.cmp":
        return arith.CmpiOp(op.operands[0], op.operands[1], op.properties["pred"].data.value)
    if "cast" not in op.name:
        return None
    source, target = op.operands[0], op.results[0].type
    integer = target if isinstance(source.type, IndexType) else source.type
    if not isinstance(integer, IntegerType) or integer != IntegerType(integer.bitwidth):
        return None
    if op.name != "index.casts":
        if integer.bitwidth < INDEX_WIDTH and source.type == integer:
            source = emit.value(arith.ExtUIOp(source, i64))
        elif integer.bitwidth > INDEX_WIDTH and target == integer:
            return arith.ExtUIOp(emit.value(arith.IndexCastOp(source, i64)), integer)
    return arith.IndexCastOp(source, target)
