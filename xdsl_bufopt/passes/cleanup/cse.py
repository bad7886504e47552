"""Replaces an op by an earlier one that surely gives the same results."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import (
    ConstantLike,
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    MemoryEffectKind,
    SymbolOpInterface,
)

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.safety import changed_buffers
from xdsl_bufopt.analysis.walk import ops_in
from xdsl_bufopt.interfaces.bufferization import Bufferizable, EmptyTensor, ResultStorage
from xdsl_bufopt.interfaces.buffers import InspectsShape, is_tensor
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.interfaces.lookup import has, trait_of
from xdsl_bufopt.passes.cleanup.dead import given_tensors, remove_unused
from xdsl_bufopt.passes.cleanup.limits import Limits, is_transparent
from xdsl_bufopt.rewriting.base import BufferPass

# Each op is compared once for each op around it, so a limit keeps the time linear.
_DEEPEST_NEST = 4

_Known = dict[Hashable, Operation]
_Visit = Iterator["_Visit"]


@dataclass(frozen=True)
class CsePass(BufferPass):
    """Merges ops that compute the same, and removes those that nothing uses."""

    name = "cse"

    def run(self, module: ModuleOp) -> None:
        limits = Limits(module)
        given = given_tensors(limits)
        for root in limits.roots():
            remove_unused(Body(root), limits, given, None)
            _Merger(Body(root), limits).run()


def signature(op: Operation) -> Hashable | None:
    """All that an op says but for its operands and regions. `None` if that cannot be hashed."""
    try:
        tables = frozenset(op.properties.items()), frozenset(op.attributes.items())
        hash(types := tuple(op.result_types))
    except TypeError:
        return None
    return type(op), tables, types


class _Merger:
    """Walks the dominator tree, and knows the ops on the way from its root."""

    def __init__(self, body: Body, limits: Limits) -> None:
        self._body, self._limits = body, limits
        self._writes = 0
        """How many ops that may change memory have been passed."""
        self._dominated: dict[Block, list[Block]] = {}
        for cfg in body.cfgs.values():
            for block in cfg.order[1:]:
                self._dominated.setdefault(cfg.dominator[block], []).append(block)

    def run(self) -> None:
        pending = [self._visit_regions(self._body.root, {})]
        while pending:
            if (inner := next(pending[-1], None)) is None:
                pending.pop()
            else:
                pending.append(inner)

    def _visit_regions(self, op: Operation, known: _Known) -> _Visit:
        for region in op.regions:
            if region.first_block is not None:
                yield self._visit(region.first_block, known if is_transparent(op) else {})

    def _visit(self, block: Block, known: _Known) -> _Visit:
        added: list[Hashable] = []
        for op in ops_in(block):
            if op.regions and not has(op, IsolatedFromAbove):
                yield self._visit_regions(op, known)
            if changed_buffers(op) != []:
                self._writes += 1
            elif (key := self._key(op)) is not None:
                if (earlier := known.setdefault(key, op)) is op:
                    added.append(key)
                else:
                    Rewriter.replace_op(op, (), earlier.results)
        for below in self._dominated.get(block, ()):
            yield self._visit(below, known)
        for key in added:
            del known[key]

    def _key(self, op: Operation) -> Hashable | None:
        if not op.results or op in self._limits.sealed or has(op, IsTerminator):
            return None
        if has(op, SymbolOpInterface) or _is_fresh_tensor(op):
            return None
        where: Hashable = None
        if effects := own_effects(op):
            if any(effect.kind is not MemoryEffectKind.READ for effect in effects):
                return None
            where = op.parent, self._writes
        elif has(op, HasParent) or not op.operands and not has(op, ConstantLike):
            # It asks about its surroundings, as `linalg.index` does.
            where = op.parent_region()
        text = self._text(op, {}, _DEEPEST_NEST)
        return text and (text, where)

    def _text(self, op: Operation, local: dict[SSAValue, int], depth: int) -> Hashable | None:
        """Equal for ops that differ only in the names of the values that they define."""
        if not self._limits.tensors_are_values and not has(op, InspectsShape):
            if any(map(is_tensor, (*op.operand_types, *op.result_types))):
                return None
        if op.successors or op.regions and not depth or (head := signature(op)) is None:
            return None
        parts: list[Hashable] = [head, tuple(local.get(value, value) for value in op.operands)]
        for region in op.regions:
            parts.append("region")
            for block in region.blocks:
                parts.append(tuple(block.arg_types))
                for argument in block.args:
                    local[argument] = len(local)
                for inner in ops_in(block):
                    is_inert = own_effects(inner) == [] and changed_buffers(inner) == []
                    if not is_inert or (text := self._text(inner, local, depth - 1)) is None:
                        return None
                    parts.append(text)
        for result in op.results:
            local[result] = len(local)
        return tuple(parts)


def _is_fresh_tensor(op: Operation) -> bool:
    """To merge two of these would make two writes compete for one buffer."""
    if has(op, EmptyTensor):
        return True
    model = trait_of(op, Bufferizable) if is_tensor(op.results[0].type) else None
    return model is not None and model.storage(op.results[0]) is ResultStorage.UNDEFINED
