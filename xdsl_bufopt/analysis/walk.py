"""Walks of the IR that use explicit stacks, so that depth costs neither time nor recursion."""

from collections.abc import Iterator

from xdsl.ir import Block, Operation, Region, SSAValue


def ops_in(block: Block) -> Iterator[Operation]:
    """The block's ops. The current one may be moved or erased."""
    op = block.first_op
    while op is not None:
        following = op.next_op
        yield op
        op = following


def nested_ops(root: Operation) -> list[Operation]:
    """`root` and every op in it, in the order in which they are printed."""
    found = [root]
    pending: list[Operation | None] = []
    """For each block that is not finished, its next op. The one to go on with is last."""
    _add_first_ops(root, pending)
    while pending:
        op = pending.pop()
        while op is not None:
            found.append(op)
            if op.regions:
                pending.append(op.next_op)
                _add_first_ops(op, pending)
                break
            op = op.next_op
    return found


def _add_first_ops(op: Operation, pending: list[Operation | None]) -> None:
    for region in op.regions[::-1]:
        block = region.last_block
        while block is not None:
            pending.append(block.first_op)
            block = block.prev_block


def defining_op(value: SSAValue) -> Operation:
    """The op of a result, or the op whose region has the argument."""
    owner = value.owner
    op = owner.parent_op() if isinstance(owner, Block) else owner
    assert op is not None
    return op


def defining_block(value: SSAValue) -> Block:
    block = owner if isinstance(owner := value.owner, Block) else owner.parent
    assert block is not None
    return block


def defining_region(value: SSAValue) -> Region:
    region = defining_block(value).parent
    assert region is not None
    return region
