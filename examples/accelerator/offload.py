"""Turns a matmul on buffers into a double-buffered loop nest over blocks in the scratchpad."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from npu import AllocOp, LaunchOp, TiledLayout, WaitOp
from xdsl.builder import ImplicitBuilder
from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import (
    IndexType,
    IntAttr,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    i32,
)
from xdsl.dialects.linalg.ops import MatmulOp
from xdsl.ir import Block, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

EDGE = 8
BLOCK = MemRefType(i32, [EDGE, EDGE], TiledLayout(IntAttr(4), IntAttr(2)), StringAttr("spm"))
PLAIN_PRODUCT = [
    AffineMap.from_callable(lambda i, j, k: (i, k)),
    AffineMap.from_callable(lambda i, j, k: (k, j)),
    AffineMap.from_callable(lambda i, j, k: (i, j)),
]


class OffloadPass(ModulePass):
    """Moves the matmuls that the accelerator can run to it. The others stay on the host."""

    name = "npu-offload"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for matmul in [each for each in op.walk() if isinstance(each, MatmulOp) and fits(each)]:
            with ImplicitBuilder(code := Block()):
                multiply(*matmul.operands)
            Rewriter.replace_op(matmul, [code.detach_op(each) for each in list(code.ops)])


def fits(matmul: MatmulOp) -> bool:
    return [each.data for each in matmul.get_indexing_maps()] == PLAIN_PRODUCT and all(
        isinstance(type, MemRefType)
        and isinstance(type.layout, NoneAttr | StridedLayoutAttr)
        and type.element_type == i32
        and all(size > 0 and size % EDGE == 0 for size in type.get_shape())
        for type in matmul.operand_types
    )


def multiply(a: SSAValue, b: SSAValue, c: SSAValue) -> None:
    """Builds c += a * b. It frees nothing, and chooses no address."""
    (rows, depth), (_, columns) = (type_of(each).get_shape() for each in (a, b))
    total, a0, b0, a1, b1 = map(allocate, ["total", "a0", "b0", "a1", "b1"])

    with loop(0, rows) as rows_loop, loop(0, columns) as columns_loop:
        (i,), (j,) = rows_loop.body.block.args, columns_loop.body.block.args
        result = block(c, i, j)
        first = launch("copy", [result, block(a, i, 0), block(b, 0, j)], [total, a0, b0])

        # One pair of blocks is fetched while the other is multiplied, and then they swap.
        with loop(EDGE, depth, [first, a0, b0, a1, b1]) as steps:
            k, fetched, a_now, b_now, a_next, b_next = steps.body.block.args
            wait(fetched)
            fetching = launch("copy", [block(a, i, k), block(b, k, j)], [a_next, b_next])
            wait(launch("mac", [a_now, b_now, total], [total]))
            scf.YieldOp(fetching, a_next, b_next, a_now, b_now)

        fetched, a_last, b_last, *_ = steps.results
        wait(fetched)
        wait(launch("mac", [a_last, b_last, total], [total]))
        wait(launch("copy", [total], [result]))


def allocate(name: str) -> SSAValue:
    buffer = AllocOp(result_types=[BLOCK]).buffer
    buffer.name_hint = name
    return buffer


def launch(kernel: str, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> SSAValue:
    return LaunchOp(kernel, inputs, outputs).token


def wait(token: SSAValue) -> None:
    WaitOp(operands=[token])


def type_of(buffer: SSAValue) -> MemRefType:
    assert isinstance(buffer.type, MemRefType)
    return buffer.type


def block(matrix: SSAValue, row: SSAValue | int, column: SSAValue | int) -> SSAValue:
    where = [row, column], [EDGE, EDGE], [1, 1]
    type = memref.SubviewOp.infer_result_type(type_of(matrix), *where)
    return memref.SubviewOp.get(matrix, *where, type).result


@contextmanager
def loop(start: int, stop: int, carried: Sequence[SSAValue] = ()) -> Iterator[scf.ForOp]:
    """A loop in steps of one block. A body that carries values yields them itself."""
    lower, upper, step = (
        arith.ConstantOp.from_int_and_width(each, IndexType()) for each in (start, stop, EDGE)
    )
    body = Block(arg_types=[IndexType(), *(value.type for value in carried)])
    op = scf.ForOp(lower, upper, step, carried, body)
    with ImplicitBuilder(body):
        yield op
        if not carried:
            scf.YieldOp()
