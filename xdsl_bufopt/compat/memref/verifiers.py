"""Lets xDSL's memref ops take every type and property that MLIR allows."""

from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr
from xdsl.dialects.utils import verify_dynamic_index_list
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.buffer_checks import (
    ALIGNMENT,
    ANY_MEMREF,
    has_identity_layout,
    memory_space,
    verify_alignment,
    verify_indices,
    verify_same_contents,
)
from xdsl_bufopt.compat.editing import add_dictionary_property, allow_types, verifier_of


def access_alignment() -> None:
    """xDSL's loads and stores have no alignment."""
    add_dictionary_property(memref.LoadOp, "alignment", ALIGNMENT)
    add_dictionary_property(memref.StoreOp, "alignment", ALIGNMENT)

    @verifier_of(memref.LoadOp, memref.StoreOp)
    def _(op: memref.LoadOp | memref.StoreOp) -> None:
        verify_indices(op.memref, op.indices)
        verify_alignment(op)


def unranked_buffers() -> None:
    """xDSL wants a rank where MLIR does not, and equal shapes where MLIR wants compatible ones."""
    allow_types(memref.CopyOp, source=ANY_MEMREF, destination=ANY_MEMREF)
    allow_types(memref.ExtractAlignedPointerAsIndexOp, source=ANY_MEMREF)
    allow_types(memref.RankOp, source=ANY_MEMREF)
    allow_types(memref.ReinterpretCastOp, source=ANY_MEMREF)

    @verifier_of(memref.CopyOp)
    def _(op: memref.CopyOp) -> None:
        verify_same_contents(op.source.type, op.destination.type)

    @verifier_of(memref.MemorySpaceCastOp)
    def _(op: memref.MemorySpaceCastOp) -> None:
        verify_same_contents(op.source.type, op.dest.type)


def reinterpreted_sizes() -> None:
    """MLIR lets the result forget a static size."""

    @verifier_of(memref.ReinterpretCastOp)
    def _(op: memref.ReinterpretCastOp) -> None:
        for kind, static, dynamic in (
            ("size", op.static_sizes, op.sizes),
            ("offset", op.static_offsets, op.offsets),
            ("stride", op.static_strides, op.strides),
        ):
            where = f" in the {kind} arguments"
            verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX, where)
        shape, sizes = op.result.type.get_shape(), op.static_sizes.get_values()
        if len(shape) != len(sizes):
            raise VerifyException(f"Expected {len(shape)} size values but got {len(sizes)}")
        for dim, (actual, given) in enumerate(zip(shape, sizes, strict=True)):
            if actual not in (DYNAMIC_INDEX, given):
                size = "dynamic size" if given == DYNAMIC_INDEX else f"size = {given}"
                raise VerifyException(
                    f"Expected result type with {size} instead of {actual} in dim = {dim}"
                )


def view_layouts() -> None:
    """xDSL refuses an identity layout or a default memory space that is spelled out."""

    @verifier_of(memref.ViewOp)
    def _(op: memref.ViewOp) -> None:
        source, result = cast(MemRefType, op.source.type), op.result.type
        if source.get_num_dims() != 1:
            raise VerifyException("memref.view source must be a 1-D memref of i8")
        # MLIR takes a `strided<[1]>` source, but existing tests expect xDSL to refuse it.
        if isinstance(source.layout, StridedLayoutAttr) or not has_identity_layout(source):
            raise VerifyException("memref.view source must have identity layout (no layout map)")
        if not has_identity_layout(result):
            raise VerifyException("memref.view result must have identity layout (no layout map)")
        if memory_space(source) != memory_space(result):
            raise VerifyException(
                f"different memory spaces specified for base memref type '{source}' "
                f"and view memref type '{result}'"
            )
        if result.get_shape().count(DYNAMIC_INDEX) != len(op.sizes):
            raise VerifyException(
                "number of size operands must match number of dynamic dims in result type"
            )
