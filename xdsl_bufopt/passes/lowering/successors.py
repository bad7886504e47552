"""New results and block arguments, which take the place of the old ones all at once."""

from collections.abc import Container, Sequence
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DictionaryAttr,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues

from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.interfaces.functions import attributes_at, signature_of
from xdsl_bufopt.passes.lowering.emitter import Values
from xdsl_bufopt.passes.lowering.flow import Distance, Flow
from xdsl_bufopt.passes.lowering.storage import Storage
from xdsl_bufopt.rewriting.function_edits import set_attributes, set_signature


class Successors:
    """`packed` holds the values that are passed on as a packet."""

    def __init__(self, flow: Flow, storage: Storage, packed: Container[SSAValue]) -> None:
        self._flow, self._storage, self._packed = flow, storage, packed
        self._new: dict[SSAValue, list[SSAValue]] = {}

    def add(self, old: SSAValue, types: Sequence[Attribute]) -> list[SSAValue]:
        owner = old.owner
        new: list[SSAValue] = [
            BlockArgument(type, owner, 0) if isinstance(owner, Block) else OpResult(type, owner, 0)
            for type in types
        ]
        new[0].name_hint = old.name_hint
        self._new[old] = new
        return new

    def install(self) -> None:
        self._retype_functions()
        for owner in dict.fromkeys(value.owner for value in self._new):
            self._install(owner)

    def _install(self, owner: Block | Operation) -> None:
        olds = owner.args if isinstance(owner, Block) else owner.results
        values: list[Any] = [new for old in olds for new in self._new.get(old, (old,))]
        for index, value in enumerate(values):
            value.index = index
        if isinstance(owner, Block):
            owner._args = tuple(values)
        else:
            owner.results = SSAValues(values)

    def _retype_functions(self) -> None:
        entered = (defining_op(old) for old in self._new if isinstance(old, BlockArgument))
        for function in dict.fromkeys((*entered, *self._flow.private)):
            if not isinstance(function, func.FuncOp):
                continue
            calls = self._flow.private.get(function, [])
            parameters, outputs = function.body.blocks[0].args, signature_of(function).outputs.data
            inputs = self._new_types(parameters, "arg_attrs", [function, *calls])
            if calls:
                outputs = self._new_types(calls[0].results, "res_attrs", [function, *calls])
            set_signature(function, inputs, outputs)

    def _new_types(self, olds: Values, name: str, ops: Sequence[Operation]) -> list[Attribute]:
        """Also lines up the attributes of arguments or results, which a changed one loses."""
        groups = [self._new.get(old, [old]) for old in olds]
        for op in ops:
            entries: list[DictionaryAttr] = []
            for old, group, entry in zip(olds, groups, attributes_at(op, name, len(olds))):
                # What was said of a part, such as that it has no alias, may be false of the whole.
                is_kept = old not in self._packed or (
                    [new.type for new in group] == [old.type]
                    and self._storage.distances[old] == Distance.SAME
                )
                entries += [entry] if is_kept else [DictionaryAttr({})] * len(group)
            set_attributes(op, name, entries)
        return [new.type for group in groups for new in group]
