"""The parts of MLIR's custom syntax that xDSL's `scf` ops do not read."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseArrayBase, IndexType, UnitAttr, i1, i64
from xdsl.dialects.utils import parse_assignment
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

from xdsl_bufopt.compat.editing import method_of, parser_of
from xdsl_bufopt.compat.scf.unsigned import UNSIGNED, is_unsigned, protect_if_unsigned
from xdsl_bufopt.compat.syntax import parse_result_types

T = TypeVar("T")
Assignments = Sequence[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]


def set_attributes(op: IRDLOperation, attributes: Mapping[str, Attribute]) -> None:
    """Stores an attribute dictionary, in which MLIR also accepts the op's properties."""
    properties = op.get_irdl_definition().properties
    for name, value in attributes.items():
        (op.properties if name in properties else op.attributes)[name] = value


def parse_body(
    parser: Parser,
    terminator: Callable[[], Operation],
    arguments: Sequence[Parser.Argument] | None = None,
) -> Region:
    """Reads a region whose terminator may be left out."""
    region = parser.parse_region(arguments)
    if (block := region.last_block) is None:
        region.add_block(block := Block())
    last = block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        block.add_op(terminator())
    return region


def parse_induction_variables(parser: Parser) -> list[Parser.Argument]:
    return parser.parse_comma_separated_list(
        parser.Delimiter.PAREN,
        lambda: parser.parse_argument(expect_type=False).resolve(IndexType()),
    )


def parse_per_dimension(parser: Parser, lead: str, rank: int, parse: Callable[[], T]) -> list[T]:
    """Reads `lead`, unless that is empty, and a list in parentheses of `rank` items."""
    if lead:
        parser.parse_characters(lead)
    start = parser.pos
    items = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse)
    if len(items) != rank:
        parser.raise_error(
            f"expected one value for each of {rank} induction variables, found {len(items)}", start
        )
    return items


def parse_carried(parser: Parser, keyword: str) -> tuple[list[Parser.Argument], list[SSAValue]]:
    """Reads nothing or `keyword(%argument = %initial, ...) -> types`."""
    if not parser.parse_optional_keyword(keyword):
        return [], []
    assignments = parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parse_assignment(parser)
    )
    return _resolve(parser, assignments, parse_result_types(parser))


def _resolve(
    parser: Parser, assignments: Assignments, types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], list[SSAValue]]:
    if len(assignments) != len(types):
        parser.raise_error(
            f"Mismatch between block argument count ({len(assignments)}) "
            f"and operand count ({len(types)})"
        )
    typed = list(zip(assignments, types, strict=True))
    return (
        [argument.resolve(type) for (argument, _), type in typed],
        [parser.resolve_operand(operand, type) for (_, operand), type in typed],
    )


def _parse_if(cls: type[scf.IfOp], parser: Parser) -> scf.IfOp:
    condition = parser.parse_operand(i1)
    types = parse_result_types(parser)
    then = parse_body(parser, scf.YieldOp)
    otherwise = parse_body(parser, scf.YieldOp) if parser.parse_optional_keyword("else") else None
    return cls(condition, types, then, otherwise, parser.parse_optional_attr_dict())


def _parse_index_switch(cls: type[scf.IndexSwitchOp], parser: Parser) -> scf.IndexSwitchOp:
    selector = parser.parse_operand(IndexType())
    attributes = parser.parse_optional_attr_dict()
    types: list[Attribute] = []
    if parser.parse_optional_punctuation("->"):
        types += parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    values: list[int] = []
    regions: list[Region] = []
    while parser.parse_optional_keyword("case"):
        values.append(parser.parse_integer())
        regions.append(parse_body(parser, scf.YieldOp))
    parser.parse_keyword("default")
    default = parse_body(parser, scf.YieldOp)
    return cls(selector, DenseArrayBase.from_list(i64, values), default, regions, types, attributes)


def _parse_for(cls: type[scf.ForOp], parser: Parser) -> scf.ForOp:
    unsigned = parser.parse_optional_keyword("unsigned")
    counter, first = parse_assignment(parser)
    bounds = [first]
    for keyword in ("to", "step"):
        parser.parse_keyword(keyword)
        bounds.append(parser.parse_unresolved_operand())
    carried, initial = parse_carried(parser, "iter_args")
    type = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    lower, upper, step = (parser.resolve_operand(bound, type) for bound in bounds)
    body = parse_body(parser, scf.YieldOp, (counter.resolve(type), *carried))
    op = cls(lower, upper, step, initial, body)
    if unsigned:
        op.properties[UNSIGNED] = UnitAttr()
    set_attributes(op, parser.parse_optional_attr_dict())
    protect_if_unsigned(op)
    return op


_print_signed_for = scf.ForOp.print


def _print_for(op: scf.ForOp, printer: Printer) -> None:
    if is_unsigned(op):
        printer.print_string(" unsigned")
    _print_signed_for(op, printer)


def _parse_while(cls: type[scf.WhileOp], parser: Parser) -> scf.WhileOp:
    assignments = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parse_assignment(parser)
    )
    parser.parse_punctuation(":")
    signature = parser.parse_function_type()
    carried, initial = _resolve(parser, assignments or (), signature.inputs.data)
    # Without an assignment list, the first block may have a label.
    before = parser.parse_region(carried or None)
    parser.parse_keyword("do")
    op = cls(initial, signature.outputs.data, before, parser.parse_region())
    if (attributes := parser.parse_optional_attr_dict_with_keyword()) is not None:
        set_attributes(op, attributes.data)
    return op


def _parse_parallel(cls: type[scf.ParallelOp], parser: Parser) -> scf.ParallelOp:
    counters = parse_induction_variables(parser)
    lower, upper, steps = (
        parse_per_dimension(parser, lead, len(counters), lambda: parser.parse_operand(IndexType()))
        for lead in ("=", "to", "step")
    )
    start = parser.pos
    initial: list[UnresolvedOperand] = []
    if parser.parse_optional_keyword("init"):
        initial = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_unresolved_operand
        )
    values = parser.resolve_operands(initial, parse_result_types(parser), start)
    op = cls(lower, upper, steps, parse_body(parser, scf.ReduceOp, counters), values)
    set_attributes(op, parser.parse_optional_attr_dict())
    return op


def if_form() -> None:
    """xDSL implies no yield after an unregistered op."""
    parser_of(scf.IfOp)(_parse_if)


def index_switch_form() -> None:
    """xDSL implies no yield, and reads no attributes."""
    parser_of(scf.IndexSwitchOp)(_parse_index_switch)


def for_form() -> None:
    """xDSL does not know the keyword `unsigned`."""
    parser_of(scf.ForOp)(_parse_for)
    method_of(scf.ForOp, "print")(_print_for)


def while_form() -> None:
    """xDSL wants a list of assignments, and drops the attributes."""
    parser_of(scf.WhileOp)(_parse_while)


def parallel_form() -> None:
    """xDSL reads the op only in generic form."""
    parser_of(scf.ParallelOp)(_parse_parallel)
