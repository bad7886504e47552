"""
Which of the effects that xDSL states for its own ops are believed.

xDSL calls `stencil.access` pure although it loads, and says of `acc.parallel async` only that its
region runs. So where such an op has a buffer or a region, its effects count only if it is listed
here. The ops of other packages are taken at their word.
"""

from functools import cache

from xdsl.ir import Operation

from xdsl_bufopt.interfaces.buffers import is_buffer


def _names(**by_dialect: str) -> frozenset[str]:
    return frozenset(f"{name}.{op}" for name, ops in by_dialect.items() for op in ops.split())


CONFIRMED = _names(
    affine="yield",
    arith="bitcast constant index_cast select",
    builtin="unrealized_conversion_cast",
    cf="switch",
    ptr_xdsl="from_ptr to_ptr",
    scf="condition execute_region for if index_switch parallel reduce reduce.return while yield",
    tensor="extract from_elements insert pad splat",
    test="op_with_memread op_with_memwrite pureop",
    tosa="cond_if",
    ub="poison",
    varith="switch",
)
"""Their effects agree with MLIR's definitions, or with xDSL's text where MLIR has no such op."""

REFUTED = _names(
    # These raise an error on some operands, yet are said to be safe to speculate.
    bigint="div floordiv lshift mod pow rshift",
    # These call other code or stop, yet are said to touch only registers.
    riscv="custom_assembly_instruction ebreak ecall j jal jalr ret wfi",
    # Every process must take part in a collective, so it cannot move under a condition.
    shard="all_reduce broadcast gather reduce scatter shift",
    # These load from a field.
    stencil="access dyn_access",
    # These use the stack.
    x86="d.pop s.push",
)
"""Their effects are wrong on any types."""


def is_trusted(op: Operation) -> bool:
    """Whether the op's `MemoryEffect` traits tell the whole truth."""
    if (verdict := _verdict(type(op))) is not None:
        return verdict
    if op.regions:
        return False
    # Plain loops, since this is asked of every op of arithmetic many times.
    for value in op.operands:
        if is_buffer(value.type):
            return False
    for value in op.results:
        if is_buffer(value.type):
            return False
    return True


@cache
def _verdict(op: type[Operation]) -> bool | None:
    """`None` if it depends on whether the op has a buffer or a region."""
    if op.name in CONFIRMED or not op.__module__.startswith("xdsl."):
        return True
    return False if op.name in REFUTED else None
