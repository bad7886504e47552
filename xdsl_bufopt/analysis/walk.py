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
    found: list[Operation] = []
    pending: list[Iterator[Operation]] = [iter((root,))]
    while pending:
        for op in pending[-1]:
            found.append(op)
            if op.regions:
                pending.append(_children(op))
                break
        else:
            pending.pop()
    return found


def _children(op: Operation) -> Iterator[Operation]:
    for region in op.regions:
        for block in region.blocks:
            yield from ops_in(block)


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
