"""
Globals that hold tensors become global buffers.

A store copies into the buffer. A load is a read-only view of it, unless the loaded tensor may be
used after a store: then it is copied at once.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import NoReturn

from xdsl.dialects import memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, DenseResourceAttr, TensorType, UnitAttr
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from xdsl_bufopt.analysis.callers import symbols_named_by
from xdsl_bufopt.analysis.names import op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.interfaces.bufferization import ResultStorage
from xdsl_bufopt.interfaces.buffers import InspectsShape
from xdsl_bufopt.interfaces.functions import FunctionReturn, is_private
from xdsl_bufopt.interfaces.globals import AccessesGlobal, DefinesGlobal, Global
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder
from xdsl_bufopt.passes.bufferize.graph import Kind, Tensor, TensorGraph
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.support.errors import BufoptError


def tensor_global(op: Operation) -> Global | None:
    """What the op defines, if that can become a buffer."""
    if (trait := trait_of(op, DefinesGlobal)) is None:
        return None
    found = trait.definition(op)
    return found if isinstance(found.type, TensorType) and found.type.has_static_shape() else None


class Globals:
    def __init__(self, program: Program, settings: Settings) -> None:
        self._program = program
        ops = nested_ops(program.module)
        self._converted = {
            op: found for op in ops if (found := tensor_global(op)) and not settings.leaves_out(op)
        }
        self._accessed: dict[Operation, Operation] = {}
        """The global of each load and store."""
        for op in ops:
            if has(op, AccessesGlobal) and not settings.leaves_out(op):
                self._add_access(op)
            elif self._converted and not self._converted.keys().isdisjoint(
                symbols_named_by(program, op)
            ):
                _refuse(op, "it names a global that becomes a buffer. Use a plain load or store")
        self._changing = {symbol for op, symbol in self._accessed.items() if op.operands}
        for op, found in self._converted.items():
            value = found.initial_value
            is_dense = isinstance(value, DenseIntOrFPElementsAttr | DenseResourceAttr)
            if not (value in (None, UnitAttr()) or is_dense and value.type == found.type):
                _refuse(op, f"its initial value must be the elements of a {found.type}")
            if found.is_mutable and (value is None or not is_private(op)):
                self._changing.add(op)

    def _add_access(self, op: Operation) -> None:
        trait, (type,) = trait_of(op, AccessesGlobal), (*op.operand_types, *op.result_types)
        assert trait is not None
        symbol = self._program.symbol(op, name := trait.symbol(op))
        is_static = isinstance(type, TensorType) and type.has_static_shape()
        if not is_static and symbol not in self._converted:
            return
        if symbol is None or symbol not in self._converted or self._converted[symbol].type != type:
            _refuse(op, f"{name} is not a global of type {type}")
        if name.nested_references.data:
            _refuse(op, f"{name} is in another module, where a buffer cannot be reached")
        if op.operands and not self._converted[symbol].is_mutable:
            _refuse(op, f"{name} is not mutable")
        self._accessed[op] = symbol

    def copy_endangered_loads(self, graph: TensorGraph) -> None:
        """Gives a buffer of its own to each loaded tensor that a store might change."""
        accesses = [op for op in graph.models if self._accessed.get(op) in self._changing]
        if not (loads := [op for op in accesses if op.results]):
            return
        body = graph.body
        stores: dict[Operation | None, list[int]] = {}
        """Their positions by global, or under `None` for ops that may store to any."""
        for position, op in enumerate(body.ops):
            if self._program.may_write_unseen(op):
                stores.setdefault(self._accessed.get(op), []).append(position)
        seen: set[Tensor] = set()
        for load in loads:
            threats = [stores[key] for key in (self._accessed[load], None) if key in stores]
            tensor = graph.of_value[load.results[0]]
            if _is_used_outside(graph, tensor, _safe_span(graph, load, threats), seen):
                tensor.storage = ResultStorage.NEW
                graph.snapshots.append(load.results[0])

    def convert(self, builder: TensorBuilder) -> None:
        for op, found in self._converted.items():
            alignment = builder.alignment_for(found.type)
            properties = {
                "sym_name": op.properties["sym_name"],
                "type": builder.target.type_for(found.type, "identity-layout-map"),
                "initial_value": found.initial_value,
                "sym_visibility": op.properties.get("sym_visibility"),
                "constant": None if found.is_mutable else UnitAttr(),
                "alignment": None if found.initial_value is None else alignment,
            }
            new = memref.GlobalOp.build(properties=properties, attributes=op.attributes)
            new.location = op.location
            Rewriter.replace_op(op, new)


def _safe_span(graph: TensorGraph, load: Operation, threats: list[list[int]]) -> range:
    """The positions of the ops that surely run before any store after the load."""
    body, position = graph.body, graph.body.position
    if not threats:
        return range(len(body.ops))
    home, start = body.place_of(load), position[load]
    assert home.block.last_op is not None
    stop = position[home.block.last_op]
    for stores in threats:
        if (index := bisect_right(stores, start)) < len(stores) and stores[index] < stop:
            stop = position[body.leading_to(body.ops[stores[index]], home)]
    return range(start, stop)


def _is_used_outside(graph: TensorGraph, loaded: Tensor, span: range, seen: set[Tensor]) -> bool:
    """To stay linear, it also says so of a tensor that meets one which an earlier load reached."""
    own, pending = {loaded}, [loaded]
    seen.add(loaded)
    while pending:
        tensor = pending.pop()
        for use in tensor.uses:
            is_required = use.choice is not None and use.choice.kind is Kind.REQUIRED
            if use.is_lasting or is_required or has(use.op, FunctionReturn):
                return True
            if graph.body.position[use.op] not in span and not has(use.op, InspectsShape):
                return True
        for sink in chain(tensor.sinks, _loops_entered(tensor)):
            if sink not in own:
                if sink in seen:
                    return True
                own.add(sink)
                seen.add(sink)
                pending.append(sink)
    return False


def _loops_entered(tensor: Tensor) -> Iterator[Tensor]:
    return (u.target for u in tensor.uses if u.target and u.choice and not u.choice.writes)


def _refuse(op: Operation, why: str) -> NoReturn:
    raise BufoptError(f"cannot bufferize {op_name(op)}: {why}", at=op)
