"""memref."""

from math import prod
from typing import Any

from xdsl.dialects.builtin import MemRefType

from xdsl_bufopt.check.buffers import Buffer, Storage, conform
from xdsl_bufopt.check.faults import CannotRun, FaultKind, Trap, undefined_behaviour
from xdsl_bufopt.check.layouts import choose_layout, claimed_layout, position_table, row_major
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops import shapes
from xdsl_bufopt.check.ops.arithmetic import atomic_kind, combine
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.values import buffer_element, known, listed, merged


@runs("memref.alloc", "memref.alloca")
def _alloc(machine: Machine, op: Any, args: Values) -> Values:
    type = op.results[0].type
    storage = Storage.HEAP if op.name == "memref.alloc" else Storage.STACK
    return (machine.allocate(type, merged(type.get_shape(), args), storage),)


@runs("memref.dealloc")
def _dealloc(machine: Machine, op: Any, args: Values) -> Values:
    machine.free(args[0])
    return ()


@runs("memref.realloc")
def _realloc(machine: Machine, op: Any, args: Values) -> Values:
    """Always moves, so that any later use of the old buffer shows."""
    old, type = known(args[0]), op.results[0].type
    new = machine.allocate(type, merged(type.get_shape(), args[1:]), Storage.HEAP)
    common = min(old.shape, new.shape)
    machine.copy(*(each.view(each.offset, common, each.strides) for each in (old, new)))
    machine.free(old)
    return (new,)


@runs("memref.alloca_scope")
def _alloca_scope(machine: Machine, op: Any, args: Values) -> Values:
    with machine.stack_scope():
        return machine.region(op.regions[0])


@runs("memref.load")
def _load(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[0], args[1:])
    return (machine.load(args[0], args[1:]),)


@runs("memref.store")
def _store(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[1], args[2:])
    machine.store(args[1], args[2:], args[0])
    return ()


@runs("memref.copy")
def _copy(machine: Machine, op: Any, args: Values) -> Values:
    machine.copy(*args)
    return ()


@runs("memref.atomic_rmw")
def _atomic(machine: Machine, op: Any, args: Values) -> Values:
    value, buffer, *indices = args
    old = machine.load(buffer, indices, Access.ATOMIC)
    if (kind := atomic_kind(op.kind.value.data)) != "arith.assign":
        value = combine(kind, buffer.element, old, value)
    machine.store(buffer, indices, value, Access.ATOMIC)
    return (old,)


@runs("memref.generic_atomic_rmw")
def _generic_atomic(machine: Machine, op: Any, args: Values) -> Values:
    old = machine.load(args[0], args[1:], Access.ATOMIC)
    machine.store(args[0], args[1:], machine.region(op.body, (old,))[0], Access.ATOMIC)
    return (old,)


@runs("memref.prefetch", "affine.prefetch")
def _no_effect(machine: Machine, op: Any, args: Values) -> Values:
    return ()


@runs("memref.assume_alignment")
def _assume_alignment(machine: Machine, op: Any, args: Values) -> Values:
    machine.check_alignment(args[0])
    return args[: len(op.results)]


@runs("memref.distinct_objects", "memref.memory_space_cast")
def _same_buffers(machine: Machine, op: Any, args: Values) -> Values:
    return args[: len(op.results)]


@runs("memref.dim", "tensor.dim")
def _dim(machine: Machine, op: Any, args: Values) -> Values:
    shape, dim = known(args[0]).shape, known(args[1])
    if not 0 <= dim < len(shape):
        raise Trap(FaultKind.OUT_OF_BOUNDS, f"asks for dimension {dim} of shape {list(shape)}")
    return (shape[dim],)


@runs("memref.rank", "tensor.rank")
def _rank(machine: Machine, op: Any, args: Values) -> Values:
    return (len(known(args[0]).shape),)


@runs("memref.extract_strided_metadata")
def _metadata(machine: Machine, op: Any, args: Values) -> Values:
    buffer = known(args[0]).strided()
    return (buffer.view(0, (), ()), buffer.offset, *buffer.shape, *buffer.strides)


def _result(op: Any, buffer: Buffer) -> Values:
    return (conform(buffer, op.results[0].type),)


@runs("memref.cast")
def _cast(machine: Machine, op: Any, args: Values) -> Values:
    return _result(op, known(args[0]))


@runs("memref.reinterpret_cast")
def _reinterpret(machine: Machine, op: Any, args: Values) -> Values:
    (offset,), sizes, strides = shapes.slice_of(op, args[1:])
    return _result(op, known(args[0]).view(offset, sizes, strides))


@runs("memref.subview")
def _subview(machine: Machine, op: Any, args: Values) -> Values:
    source, type = known(args[0]).strided(), op.results[0].type
    offsets, sizes, steps = parts = shapes.slice_of(op, args[1:])
    shapes.check_slice(parts, source.shape, source.allocation)
    strides = [stride * step for stride, step in zip(source.strides, steps)]
    kept = shapes.kept_dims(op, type)
    shape = [sizes[dim] for dim in kept]
    # Which dimension of size 1 was dropped shows only in the strides of the type.
    claims = claimed_layout(type, shape)[1:]
    strides = [
        claim if sizes[dim] == 1 and claim is not None else strides[dim]
        for dim, claim in zip(kept, claims)
    ]
    return _result(op, source.view(source.position(offsets), shape, strides))


@runs("memref.view")
def _view(machine: Machine, op: Any, args: Values) -> Values:
    source, type = known(args[0]), op.results[0].type
    shape, shift = merged(type.get_shape(), args[2:]), known(args[1])
    base = source.base + source.offset + shift
    view = Buffer(source.allocation, buffer_element(type), base, 0, shape, row_major(shape))
    if view.bytes and not 0 <= shift <= source.bytes - view.bytes:
        detail = f"takes bytes {shift} to {shift + view.bytes} of {source.bytes}"
        raise Trap(FaultKind.OUT_OF_BOUNDS, f"{detail} in {source.allocation}")
    return _result(op, view)


@runs("builtin.unrealized_conversion_cast")
def _lay_out(machine: Machine, op: Any, args: Values) -> Values:
    """Only from a flat buffer to one with the same elements, a static shape and any layout."""
    types = [*op.operand_types, *op.result_types]
    if len(args) != 1 or len(types) != 2 or not all(isinstance(t, MemRefType) for t in types):
        raise CannotRun("it is no cast from one buffer to another")
    flat, type = known(args[0]), types[1]
    if flat.strides != (1,) or types[0].element_type != type.element_type:
        raise CannotRun("its operand is no flat buffer with the elements of its result")
    if not type.has_static_shape():
        raise CannotRun("nothing gives the sizes of its result")
    machine.admit(shape := type.get_shape(), flat.element)
    table = position_table(type, shape)
    offset, strides = choose_layout(type, shape, 0) if table is None else (0, ())
    view = Buffer(flat.allocation, flat.element, flat.first_byte, offset, shape, strides, table)
    if view.bytes:
        start, stop = (byte - flat.first_byte for byte in view.byte_range())
        if start < 0 or stop > flat.bytes:
            detail = f"takes bytes {start} to {stop} of {flat.bytes} in {flat.allocation}"
            raise Trap(FaultKind.OUT_OF_BOUNDS, detail)
    return (view,)


@runs("vector.type_cast")
def _type_cast(machine: Machine, op: Any, args: Values) -> Values:
    source, type = known(args[0]).strided(), op.results[0].type
    base, shape = source.first_byte, type.get_shape()
    return (Buffer(source.allocation, buffer_element(type), base, 0, shape, row_major(shape)),)


@runs("memref.transpose")
def _transpose(machine: Machine, op: Any, args: Values) -> Values:
    source, map = known(args[0]).strided(), op.permutation.data
    shape, strides = map.eval(source.shape, ()), map.eval(source.strides, ())
    return _result(op, source.view(source.offset, shape, strides))


@runs("memref.reshape")
def _reshape(machine: Machine, op: Any, args: Values) -> Values:
    source, shape = known(args[0]).strided(), listed(machine.read(args[1]))
    shapes.check_reshape(source.shape, shape)
    return _result(op, source.view(source.offset, shape, row_major(shape)))


@runs("memref.expand_shape")
def _expand(machine: Machine, op: Any, args: Values) -> Values:
    source = known(args[0]).strided()
    shape = shapes.expanded_shape(op, source.shape, args[1:])
    strides = [
        stride * prod(shape[dim + 1 : group[-1] + 1])
        for group, stride in zip(shapes.groups_of(op), source.strides)
        for dim in group
    ]
    return _result(op, source.view(source.offset, shape, strides or [1] * len(shape)))


@runs("memref.collapse_shape")
def _collapse(machine: Machine, op: Any, args: Values) -> Values:
    source, strides = known(args[0]).strided(), []
    for group in shapes.groups_of(op):
        dims = [dim for dim in group if source.shape[dim] != 1] or group[-1:]
        if 0 not in source.shape and any(
            source.strides[outer] != source.strides[inner] * source.shape[inner]
            for outer, inner in zip(dims, dims[1:])
        ):
            detail = f"collapses dimensions of {source.allocation} that are not contiguous"
            raise undefined_behaviour(detail)
        strides.append(source.strides[dims[-1]])
    shape = shapes.collapsed_shape(op, source.shape)
    return _result(op, source.view(source.offset, shape, strides))
