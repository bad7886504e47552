"""
Carries a destination into a private function.

The call goes to a copy of the function whose parameter has the destination's layout. A result that
the function allocated becomes one more parameter. Other calls keep the function as it is.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import cast

from xdsl.dialects.builtin import DictionaryAttr, MemRefType
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufopt.analysis.buffers.sizes import allocated_bytes
from xdsl_bufopt.analysis.callers import Callers, symbols_held_by
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.allocation import is_heap_allocation
from xdsl_bufopt.interfaces.functions import (
    DirectCall,
    attributes_at,
    has_body,
    is_function,
    is_private,
    parameters_of,
    signature_of,
)
from xdsl_bufopt.interfaces.lookup import has
from xdsl_bufopt.passes.destinations.schedule import Schedule
from xdsl_bufopt.passes.destinations.temporaries import (
    Move,
    Stays,
    Temporary,
    check_fates,
    gather_uses,
    is_dispensable_allocation,
)
from xdsl_bufopt.rewriting.dead_code import erase_unused
from xdsl_bufopt.rewriting.function_edits import (
    add_inputs,
    add_operands,
    redirect,
    remove_results,
    set_attributes,
    set_signature,
)
from xdsl_bufopt.rewriting.symbols import SymbolNamer
from xdsl_bufopt.rewriting.twins import private_twin
from xdsl_bufopt.rewriting.web_edits import remove_values

_MOST_OPS = 256
"""The size of the largest function that is copied. It keeps the output linear."""


class Callees:
    def __init__(self, program: Program, hooked: list[Operation]) -> None:
        self._program, self._namer = program, SymbolNamer()
        self._hooked, self._is_hooked = hooked, set(hooked)
        self._pending: dict[Operation, list[OpResult]] = {}
        """The calls that need another callee, with the results that their new operands replace."""
        self._variants: dict[Hashable, tuple[Operation, list[int]]] = {}
        """Each with the results that it lacks."""
        self._originals: dict[Operation, None] = {}

    @property
    def made(self) -> set[Operation]:
        return {variant for variant, _ in self._variants.values()}

    def _body(self, call: Operation) -> Body:
        callee = self._program.callee(call)
        if callee is None or not (has_body(callee) and is_function(callee) and is_private(callee)):
            raise Stays("it is shared with a function whose signature is fixed")
        if callee in symbols_held_by(self._program, call):
            raise Stays("it is shared with an op that does more than call a function")
        if callee.is_ancestor(call):
            raise Stays("it is shared with a recursive call")
        body = self._program.body(callee)
        if len(body.ops) > _MOST_OPS or len(callee.regions[0].blocks) > 1 or body.dead_blocks:
            raise Stays("it is shared with a function that is large or has several blocks")
        if len(body.returns) != 1:
            raise Stays("it is shared with a function that does not return")
        return body

    def check_operand(self, call: Operation, index: int, type: MemRefType) -> None:
        body = self._body(call)
        if index >= len(parameters := parameters_of(body.root)):
            raise Stays("it already stands for a result of the call")
        stated = attributes_at(body.root, "arg_attrs", len(parameters))[index].data
        if not all(name.startswith("bufferization.") for name in stated):
            raise Stays("the callee states something of its parameter")
        _move(body, parameters[index], type)

    def check_any_layout(self, call: Operation, index: int, type: MemRefType) -> None:
        """A callee may know more of a layout than its parameter says, and cast it accordingly."""
        body = self._body(call)
        parameters = parameters_of(body.root)
        # Any other parameter gets views of the right types when the function is copied.
        if index < len(parameters) and parameters[index].type == type:
            if _move(body, parameters[index], type).retypes_a_view:
                raise Stays("the callee relies on its layout")

    def check_result(self, result: OpResult, type: MemRefType) -> int | None:
        """Returns the most bytes that the callee then allocates, if that is known."""
        body = self._body(result.op)
        buffer = (returned := body.returns[0].operands)[result.index]
        if not isinstance(buffer, OpResult) or not is_dispensable_allocation(buffer):
            raise Stays("the callee does not simply return a new buffer")
        if sum(value is buffer for value in returned) > 1:
            raise Stays("the callee returns it twice")
        check_fates(buffer, self._program.aliases(body), may_be_returned=True)
        _move(body, buffer, type)
        others = (op for op in body.ops if is_heap_allocation(op) and op is not buffer.op)
        sizes = [allocated_bytes(op.results[0]) for op in others]
        return None if body.calls or None in sizes else sum(size or 0 for size in sizes)

    def note(self, call: Operation) -> None:
        """For a call of which an operand has changed its type."""
        self._pending.setdefault(call, [])

    def give(self, result: OpResult, buffer: SSAValue) -> None:
        add_operands(result.op, [buffer])
        self._pending.setdefault(result.op, []).append(result)

    def redirect_calls(self) -> None:
        """Once the results that were replaced have no uses left."""
        for call, results in self._pending.items():
            callee = cast(Operation, self._program.callee(call))
            indices = tuple(result.index for result in results)
            if (key := (callee, tuple(call.operand_types), indices)) not in self._variants:
                self._variants[key] = self._variant(callee, call, indices)
            variant, dropped = self._variants[key]
            old = attributes_at(call, "res_attrs", len(call.results))
            set_attributes(call, "res_attrs", [a for n, a in enumerate(old) if n not in dropped])
            remove_values([call.results[index] for index in dropped])
            redirect(call, callee, variant)
            self._originals[callee] = None
        self._pending.clear()

    def _variant(
        self, callee: Operation, call: Operation, results: tuple[int, ...]
    ) -> tuple[Operation, list[int]]:
        variant, copies = private_twin(callee, "in_place", self._namer)
        self._program.note_added(variant)
        twins = [new for old, new in copies.items() if old in self._is_hooked]
        self._hooked += twins
        self._is_hooked.update(twins)
        entry, types = variant.regions[0].block, call.operand_types
        returned, count = list(cast(Operation, entry.last_op).operands), len(entry.args)
        add_inputs(variant, types[count:], [DictionaryAttr({})] * len(results))
        set_signature(variant, types, signature_of(variant).outputs.data)
        changed = [(a, a.index) for a in entry.args if a.type != types[a.index]]
        olds = [*changed, *((returned[index], count + n) for n, index in enumerate(results))]
        dropped = [n for n, value in enumerate(returned) if any(value is old for old, _ in olds)]
        remove_results(variant, [], dropped)
        for old, index in olds:
            _replace(variant, entry, old, index, cast(MemRefType, types[index]))
        return variant, dropped

    def erase_uncalled(self) -> None:
        if not self._originals:
            return
        with self._program.editing():
            pass
        callers = Callers(self._program)
        with self._program.editing():
            for function in self._originals:
                if not callers.calls[function] and function not in callers.named_by:
                    Rewriter.erase_op(function)
        self._originals.clear()


def _move(body: Body, buffer: SSAValue, type: MemRefType) -> Move:
    temporary = Temporary(buffer, allocations=[buffer])
    gather_uses(temporary, Schedule(body), may_be_returned=True)
    if temporary.frees:
        raise Stays("the callee frees it")
    move = Move(temporary, temporary.uses, type)
    if any(has(use.op, DirectCall) for use in temporary.uses):
        raise Stays("the callee hands it to another function")
    return move


def _replace(
    function: Operation, entry: Block, old: SSAValue, index: int, type: MemRefType
) -> None:
    body = Body(function)
    move = _move(body, old, type)
    move.apply(new := entry.insert_arg(type, index), body.ops[0], Schedule(body))
    new.name_hint = old.name_hint
    erase_unused(cast(OpResult, view).op for view in reversed(move.temporary.views))
    if isinstance(old, OpResult):
        Rewriter.erase_op(old.op)
    else:
        entry.erase_arg(entry.args[index + 1])
