"""
Which functions can write their buffer results into buffers of the caller's, and how.

A result that is fresh (new, and reachable in no other way) can be swapped for another allocation
unnoticed. Any other becomes a copy, so it is converted only if no caller can tell.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufopt.analysis.buffers.aliases import Fate, Origin
from xdsl_bufopt.analysis.buffers.conventions import AliasingCallers
from xdsl_bufopt.analysis.buffers.equivalence import originals
from xdsl_bufopt.analysis.buffers.frees import EarlierFrees
from xdsl_bufopt.analysis.buffers.liveness import Liveness
from xdsl_bufopt.analysis.buffers.sizes import stated_alignment
from xdsl_bufopt.analysis.buffers.unfinished import Unfinished
from xdsl_bufopt.analysis.buffers.unreadable import Undefined, Unreadable
from xdsl_bufopt.analysis.call_graph import CallGraph
from xdsl_bufopt.analysis.callers import Callers
from xdsl_bufopt.analysis.control.affine_symbols import AffineSizes
from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.control.stops import Stops
from xdsl_bufopt.analysis.names import body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.allocation import extents_of, is_heap_allocation, makes_standard_buffer
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.constants import integer_of
from xdsl_bufopt.interfaces.extents import asked_extent
from xdsl_bufopt.interfaces.functions import (
    has_body,
    is_parameter,
    is_private,
    parameters_of,
    signature_of,
)
from xdsl_bufopt.interfaces.slices import Index, WholeView
from xdsl_bufopt.interfaces.views import base_of, keeps_allocation, shown_part
from xdsl_bufopt.passes.signatures.addresses import (
    buffers_with_assumed_alignment,
    functions_with_located_results,
)
from xdsl_bufopt.passes.signatures.unfreeable import returning_unfreeable


class FromArgument(NamedTuple):
    """A size that a caller can work out: an argument, or one dimension of it."""

    position: int
    dim: int | None = None


Size = int | FromArgument


@dataclass
class OutParam:
    type: MemRefType
    sizes: list[Size]
    """One for each dimension."""
    is_fresh: bool = True
    alignment: int = 0


class Hoisted(NamedTuple):
    result: int
    is_reshaped: bool


@dataclass
class Conversion:
    params: dict[int, OutParam]
    """By the index of the result."""
    hoisted: dict[SSAValue, Hoisted] = field(default_factory=dict)
    """The allocations whose place an out-parameter takes."""
    copies: dict[Operation, list[int]] = field(default_factory=dict)
    """For each return, the results that must be copied."""
    frees: dict[Operation, list[SSAValue]] = field(default_factory=dict)
    """For each return, the buffers that are no longer handed to the caller."""


class _Unsound(Exception):
    """Says why a function must stay as it is."""


class OutParamPlan:
    def __init__(
        self, program: Program, *, hoist_static: bool, hoist_dynamic: bool, modify_public: bool
    ) -> None:
        self.callers = Callers(program)
        self.conversions: dict[Operation, Conversion] = {}
        self.refusals: dict[Operation, str] = {}
        self.temporaries: set[SSAValue] = set()
        """Results of calls that were not the caller's to free, and die in the call's block."""
        self._program = program
        self._hoists = {True: hoist_static, False: hoist_dynamic}
        self._modify_public = modify_public
        self._originals: dict[Operation, dict[SSAValue, SSAValue]] = {}
        graph = CallGraph(program)
        self._noticing = cache(lambda body: AliasingCallers(program, body, graph))
        self._affine: dict[Operation, AffineSizes] = {}
        self._liveness = cache(lambda body: Liveness(body, program.aliases(body)))
        self._stops = cache(lambda body: Stops(program, body))
        self._body_of = program.bodies_by_call()
        functions = [
            function
            for function in self.callers.functions
            if any(map(is_buffer, signature_of(function).outputs))
        ]
        self._unfinished = Unfinished(program).returning_functions() if functions else set()
        self._unfreeable = returning_unfreeable(program, filter(has_body, functions))
        self._unreadable = Unreadable(program)
        self._undefined = Undefined(program)
        self._located = functions_with_located_results(program, self.callers, self._body_of)
        for function in filter(has_body, functions):
            self._originals[function] = originals(program.body(function), {})
        for function in functions:
            try:
                self.conversions[function] = self._convert(function)
            except _Unsound as reason:
                self.refusals[function] = str(reason)
        for function, conversion in self.conversions.items():
            self._plan_returns(program.body(function), conversion)

    def _convert(self, function: Operation) -> Conversion:
        if not has_body(function):
            raise _Unsound("it is defined elsewhere")
        if not self._modify_public and not is_private(function):
            raise _Unsound("it is public, and modify-public-functions is off")
        if (user := self.callers.named_by.get(function)) is not None:
            raise _Unsound(f"{op_name(user)} refers to it")
        if function in self._unfreeable:
            raise _Unsound("it returns a buffer that memref.dealloc may not free")
        if function in self._unfinished:
            raise _Unsound("work may still write a result after the return")
        params = {
            index: self._parameter(function, index)
            for index, type in enumerate(signature_of(function).outputs)
            if is_buffer(type)
        }
        temporaries = self._check_aliasing(function, params)
        if self.callers.calls[function] and self._unreadable.may_return(function, params):
            raise _Unsound(
                "a result may reach past its allocation, or have left its stack scope, or be "
                "freed or undefined"
            )
        self.temporaries.update(temporaries)
        return Conversion(params)

    def _parameter(self, function: Operation, index: int) -> OutParam:
        type = signature_of(function).outputs.data[index]
        if not isinstance(type, MemRefType):
            raise _Unsound(f"result {index} has no rank")
        returns = self._program.body(function).returns
        returned = [op.operands[index] for op in returns]
        sources = [self._originals[function][value] for value in returned]
        if not layouts.can_cast(layouts.identity_type(type, type.memory_space), type):
            raise _Unsound(f"a new buffer does not have the layout of result {index}")
        if self.callers.calls[function] and not has_identity_layout(type):
            if not all(map(self._is_contiguous, sources)):
                raise _Unsound(f"a caller may rely on the strides of result {index}")
        sizes: list[Size] = []
        for dim, static in enumerate(type.get_shape()):
            found = {self._extent(v, dim) for v in sources} if static == DYNAMIC_INDEX else {static}
            if len(found) != 1 or (size := found.pop()) is None:
                raise _Unsound(f"a caller cannot tell the size of result {index}")
            is_risky = _may_be_negative(size) or self._may_be_undefined(function, size)
            if is_risky and any(self._is_guarded(function, v) for v in sources):
                raise _Unsound(f"it may stop before it allocates result {index}")
            sizes.append(size)
        roots = [self._root(function, value)[0] for value in returned]
        if function in self._located and not all(map(self._is_whole_allocation, roots)):
            raise _Unsound(f"a caller may rely on where result {index} lies in its allocation")
        return OutParam(type, sizes, alignment=max(map(self._alignment, roots), default=0))

    def _may_be_undefined(self, function: Operation, size: Size) -> bool:
        arguments = parameters_of(function)
        return isinstance(size, FromArgument) and arguments[size.position] in self._undefined

    def _is_guarded(self, function: Operation, buffer: SSAValue) -> bool:
        """A callee that makes the buffer has been asked the same, or its size is not known."""
        if not isinstance(buffer, OpResult):
            return False
        body = self._program.body(function)
        # A branch may go round a later block, to a stop that comes anywhere in the order.
        is_in_entry = buffer.op.parent is function.regions[0].first_block
        end = body.position[buffer.op] if is_in_entry else len(body.ops)
        return self._stops(body).between(0, end)

    def _check_aliasing(self, function: Operation, params: dict[int, OutParam]) -> list[SSAValue]:
        """Returns the results of its calls that become `temporaries`."""
        program, temporaries = self._program, list[SSAValue]()
        body = program.body(function)
        frees, summary = EarlierFrees(body, program.aliases(body)), program.summary_of(function)
        aliasing = summary.shared_results
        for index, param in params.items():
            param.is_fresh = index not in aliasing
            if index in aliasing and (index, Origin.HEAP) in summary.origins:
                if program.frees_buffers:
                    raise _Unsound(f"it is not known who frees result {index}")
            for op in body.returns:
                if frees.may_be_freed_before(op.operands[index], op):
                    raise _Unsound(f"result {index} has been freed when it is returned")
        for call in self.callers.calls[function] if aliasing else ():
            if (caller := self._body_of.get(call)) is None:
                continue
            if self._noticing(caller).would_notice(call):
                raise _Unsound(f"{body_name(caller.root)} would notice that a result is a copy")
            for result in (call.results[index] for index in params if index in aliasing):
                if self._liveness(caller).last_use(result):
                    temporaries.append(result)
                elif program.frees_buffers:
                    raise _Unsound(f"{body_name(caller.root)} would leak the copy of a result")
        return temporaries

    def _as_out_param(self, value: SSAValue) -> OutParam | None:
        """For the result of a call, the parameter that it is known to become."""
        if not isinstance(value, OpResult):
            return None
        conversion = self.conversions.get(self._program.callee(value.op) or value.op)
        return conversion.params.get(value.index) if conversion else None

    def _is_whole_allocation(self, value: SSAValue) -> bool:
        return makes_standard_buffer(value.owner) or self._as_out_param(value) is not None

    def _is_contiguous(self, value: SSAValue) -> bool:
        if isinstance(value.type, MemRefType) and has_identity_layout(value.type):
            return True
        return self._as_out_param(value) is not None

    def _alignment(self, value: SSAValue) -> int:
        param = self._as_out_param(value)
        return stated_alignment(value.owner) if param is None else param.alignment

    def _extent(self, buffer: SSAValue, dim: int) -> Size | None:
        if not isinstance(buffer.type, MemRefType) or dim >= len(shape := buffer.type.get_shape()):
            return None
        if shape[dim] != DYNAMIC_INDEX:
            return shape[dim]
        if not isinstance(buffer, OpResult):
            return _from_argument(buffer, dim)
        if (extents := extents_of(buffer)) is not None:
            return _size(extents[dim])
        size = param.sizes[dim] if (param := self._as_out_param(buffer)) else None
        if not isinstance(size, FromArgument):
            return size
        passed = buffer.op.operands[size.position]
        return _size(passed) if size.dim is None else _from_argument(passed, size.dim)

    def _root(self, function: Operation, value: SSAValue) -> tuple[SSAValue, bool]:
        """The buffer that has the same elements in the same order, and whether it is reshaped."""
        first = self._originals[function]
        root = first[value]
        while (source := base_of(root, _is_reshaped)) is not root:
            root = first[source]
        return root, root is not first[value]

    @cached_property
    def _relied_on(self) -> Container[SSAValue]:
        return buffers_with_assumed_alignment(self._program)

    def _can_hoist(self, body: Body, root: SSAValue, is_reshaped: bool, param: OutParam) -> bool:
        if not is_heap_allocation(root.owner) and self._as_out_param(root) is None:
            return False
        aliases, type = self._program.aliases(body), root.type
        assert isinstance(type, MemRefType)
        assert isinstance(op := root.owner, Operation)
        affine = self._affine.setdefault(body.root, AffineSizes(body))
        is_static = type.has_static_shape()
        return (
            self._hoists[is_static]
            and self._is_contiguous(root)
            # In a recursion, the parameter may have been settled before the callee's was.
            and self._alignment(root) <= param.alignment
            and (is_static if is_reshaped else self._fits(body, type, param))
            # A caller from outside may pass any layout that the type allows.
            and (is_private(body.root) or has_identity_layout(param.type))
            # Nor has it promised any alignment.
            and (is_private(body.root) or root not in self._relied_on)
            and body.definition_of(root).scope.loop is None
            and not aliases.fate(root, Fate.FREED)
            and not aliases.fate(root, Fate.ESCAPES)
            and not affine.must_stay_as_it_is(op, op.parent_op())
        )

    def _fits(self, body: Body, type: MemRefType, param: OutParam) -> bool:
        """A cast to a static size says nothing about the paths that stop before it."""
        if not layouts.can_cast(type, param.type):
            return False
        is_narrowed = any(
            have == DYNAMIC_INDEX != want
            for have, want in zip(type.get_shape(), param.type.get_shape())
        )
        return not is_narrowed or not self._stops(body).between(0, len(body.ops))

    def _plan_returns(self, body: Body, conversion: Conversion) -> None:
        aliases, returns = self._program.aliases(body), body.returns
        conversion.copies = {op: [] for op in returns}
        for index, param in conversion.params.items():
            roots = [self._root(body.root, op.operands[index]) for op in returns]
            is_only_root = len(set(roots)) == 1
            for op, (root, is_reshaped) in zip(returns, roots):
                wanted = Hoisted(index, is_reshaped)
                # Of the blocks that return, only one runs, so their buffers can share a parameter.
                if not (
                    (is_only_root or body.definition_of(root).block is op.parent)
                    and self._can_hoist(body, root, is_reshaped, param)
                    and conversion.hoisted.setdefault(root, wanted) == wanted
                ):
                    conversion.copies[op].append(index)
        # What may have been allocated in another memory space is left for deallocation to free.
        recast = aliases.downstream(view for view in aliases.viewed if not keeps_allocation(view))
        for op, copied in conversion.copies.items():
            frees: dict[SSAValue, None] = {}
            for index in copied:
                if (base := aliases.base(op.operands[index])) in recast:
                    continue
                if conversion.params[index].is_fresh or (
                    is_heap_allocation(base.owner)
                    and base not in conversion.hoisted
                    and not aliases.fate(base, Fate.ESCAPES)
                ):
                    frees[base] = None
            conversion.frees[op] = list(frees)


def _is_reshaped(view: SSAValue) -> bool:
    return shown_part(view) is WholeView.RESHAPED


def _may_be_negative(size: Size) -> bool:
    return size < 0 if isinstance(size, int) else size.dim is None


def _from_argument(value: SSAValue, dim: int | None) -> FromArgument | None:
    is_valid = (
        dim is None or isinstance(value.type, MemRefType) and 0 <= dim < len(value.type.shape)
    )
    return FromArgument(value.index, dim) if is_parameter(value) and is_valid else None


def _size(size: Index) -> Size | None:
    if isinstance(size, int) or integer_of(size) is not None:
        return integer_of(size)
    if (asked := asked_extent(defining_op(size))) is not None:
        return _from_argument(*asked)
    return _from_argument(size, None)
