"""`scf.execute_region`: `no_inline`, attributes, many blocks and a verifier."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Block, IRNode, Operation, Region
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.editing import add_property, method_of, parser_of
from xdsl_bufopt.compat.scf.syntax import set_attributes
from xdsl_bufopt.compat.syntax import parse_result_types

NO_INLINE = "no_inline"
# By name, since `canonicalize` may run before the `llvm` dialect has got its traits.
_KNOWN_ENDS = ("scf.yield", "llvm.unreachable", "ub.unreachable")


def is_no_inline(op: Operation) -> bool:
    return NO_INLINE in op.properties


def yields_of(op: scf.ExecuteRegionOp) -> list[scf.YieldOp]:
    return [last for block in op.region.blocks if isinstance(last := block.last_op, scf.YieldOp)]


def leaves_by_yield_only(op: scf.ExecuteRegionOp) -> bool:
    """False if a block ends in a foreign op that might leave the region too."""
    return all(
        last is not None and (last.successors or last.name in _KNOWN_ENDS)
        for last in (block.last_op for block in op.region.blocks)
    )


def _initialize(
    op: scf.ExecuteRegionOp,
    result_types: Sequence[Attribute],
    region: Region,
    attr_dict: dict[str, Attribute] | None = None,
) -> None:
    IRDLOperation.__init__(op, result_types=(result_types,), regions=(region,))
    set_attributes(op, attr_dict or {})


def _parse(cls: type[scf.ExecuteRegionOp], parser: Parser) -> scf.ExecuteRegionOp:
    types = parse_result_types(parser)
    mark = {NO_INLINE: UnitAttr()} if parser.parse_optional_keyword(NO_INLINE) else {}
    region = parser.parse_region()
    return cls(types, region, {**mark, **parser.parse_optional_attr_dict()})


def _print_custom(op: scf.ExecuteRegionOp, printer: Printer) -> None:
    if op.results:
        printer.print_string(" -> ")
        with printer.in_parens():
            printer.print_list(op.result_types, printer.print_attribute)
    printer.print_string(f" {NO_INLINE} " if is_no_inline(op) else " ")
    printer.print_region(op.region)
    printer.print_op_attributes(op.attributes)


_verify_has_block = scf.ExecuteRegionOp.verify_


def _verify(op: scf.ExecuteRegionOp) -> None:
    _verify_has_block(op)
    if op.region.blocks[0].args:
        raise VerifyException("scf.execute_region op region cannot have any arguments")
    for terminator in yields_of(op):
        if terminator.operand_types != op.result_types:
            given, expected = (
                ", ".join(map(str, types)) for types in (terminator.operand_types, op.result_types)
            )
            raise VerifyException(
                f"scf.execute_region op has results ({expected}) but yields ({given})"
            )


def _ends_equivalent_block(
    op: scf.YieldOp, other: IRNode, context: dict[Any, Any] | None = None
) -> bool:
    """
    xDSL compares regions without the result types of the ops in them, so `cse` would merge a
    region that truncates to `i8` with one that truncates to `i16`. It asks the op that holds the
    region nothing, which leaves the terminator to compare them.
    """
    if not Operation.is_structurally_equivalent(op, other, context):
        return False
    if op.parent is None or not isinstance(block := other.parent_node, Block):
        return True
    return all(
        left is not None and right is not None and left.result_types == right.result_types
        for left, right in zip_longest(op.parent.walk(), block.walk())
    )


def execute_region_form() -> None:
    """xDSL refuses `no_inline`, and prints neither attributes nor terminators."""
    add_property(scf.ExecuteRegionOp, NO_INLINE, UnitAttr)
    parser_of(scf.ExecuteRegionOp)(_parse)
    method_of(scf.ExecuteRegionOp, "__init__")(_initialize)
    method_of(scf.ExecuteRegionOp, "print")(_print_custom)
    method_of(scf.ExecuteRegionOp, "verify_")(_verify)


def region_equivalence() -> None:
    method_of(scf.YieldOp, "is_structurally_equivalent")(_ends_equivalent_block)
