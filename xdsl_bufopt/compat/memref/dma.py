"""
`memref.dma_start` and `memref.dma_wait` as MLIR has them.

xDSL splits the operands of `dma_start` by an attribute, and has no room for a stride. MLIR splits
them by the ranks of the buffers, which suits both.
"""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.dialects.memref import DmaStartOp, DmaWaitOp
from xdsl.ir import SSAValue
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.buffer_checks import verify_indices
from xdsl_bufopt.compat.editing import method_of, parser_of, verifier_of
from xdsl_bufopt.compat.syntax import parse_access, parse_index


def _operand_groups(op: DmaStartOp) -> dict[str, SSAValue | Sequence[SSAValue]]:
    """The operands by the names of xDSL's accessors."""
    groups: dict[str, SSAValue | Sequence[SSAValue]] = {}
    rest = tuple(op.operands)
    for name in ("src", "dest", "tag"):
        if name == "tag" and rest:
            groups["num_elements"], rest = rest[0], rest[1:]
        if not rest or not isa(type := rest[0].type, MemRefType):
            raise VerifyException(f"expected a ranked memref as {name}")
        end = 1 + type.get_num_dims()
        if len(rest) < end:
            raise VerifyException(f"expected an index for each dimension of {type}")
        groups[name], groups[f"{name}_indices"], rest = rest[0], rest[1:end], rest[end:]
    if len(rest) not in (0, 2):
        raise VerifyException("expected a stride and its element count, or neither")
    return groups


def _operand_group(name: str, op: DmaStartOp) -> SSAValue | Sequence[SSAValue]:
    return _operand_groups(op)[name]


def _verify_start(op: DmaStartOp) -> None:
    buffers = (op.src, op.dest, op.tag)
    if sum(type != IndexType() for type in op.operand_types) != len(buffers):
        raise VerifyException("expected indices, counts and strides of type index")


def _parse_start(cls: type[DmaStartOp], parser: Parser) -> DmaStartOp:
    source, source_indices = parse_access(parser)
    parser.parse_punctuation(",")
    destination, destination_indices = parse_access(parser)
    parser.parse_punctuation(",")
    count = parse_index(parser)
    parser.parse_punctuation(",")
    tag, tag_indices = parse_access(parser)
    stride: list[SSAValue] = []
    while parser.parse_optional_punctuation(","):
        stride.append(parse_index(parser))
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    start = parser.pos
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    source, destination, tag = parser.resolve_operands((source, destination, tag), types, start)
    transfer = (source, *source_indices, destination, *destination_indices, count)
    return cls.create(operands=(*transfer, tag, *tag_indices, *stride), attributes=attributes)


def dma_operands() -> None:
    for name in dict(DmaStartOp.get_irdl_definition().operands):
        journal.replace(DmaStartOp, name, property(partial(_operand_group, name)))
    method_of(DmaStartOp, "verify_")(_verify_start)
    parser_of(DmaStartOp)(_parse_start)

    @verifier_of(DmaWaitOp)
    def _(op: DmaWaitOp) -> None:
        verify_indices(op.tag, op.tag_indices)
