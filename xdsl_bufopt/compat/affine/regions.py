"""The custom syntax of `affine.if` and `affine.parallel`, and reductions in the latter."""

from collections.abc import Sequence

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import PropertyDef, irdl_to_attr_constraint
from xdsl.parser import Parser
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.affine.expressions import MapReader, num_inputs, parse_dims_and_symbols
from xdsl_bufopt.compat.editing import definition_to_edit, method_of, parser_of
from xdsl_bufopt.compat.syntax import ATOMIC_KINDS, parse_result_types

_verify_without_results = affine.ParallelOp.verify_


def _parse_body(parser: Parser, arguments: Sequence[Parser.Argument] = ()) -> Region:
    region = parser.parse_region(arguments)
    if len(region.blocks) != 1:
        parser.raise_error("expected a region of one block")
    last = region.block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        region.block.add_op(affine.YieldOp.get())
    return region


def _parse_if(cls: type[affine.IfOp], parser: Parser) -> Operation:
    if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
        parser.raise_error("expected an affine set")
    operands = parse_dims_and_symbols(parser, condition.data.num_dims, condition.data.num_symbols)
    result_types = parse_result_types(parser)
    then_region = _parse_body(parser)
    else_region = _parse_body(parser) if parser.parse_optional_keyword("else") else Region()
    return cls.create(
        operands=operands,
        result_types=result_types,
        properties={"condition": condition},
        attributes=parser.parse_optional_attr_dict(),
        regions=[then_region, else_region],
    )


def _verify_yields(op: Operation) -> None:
    for block in (block for region in op.regions for block in region.blocks):
        last = block.last_op
        if isinstance(last, affine.YieldOp) and last.operand_types != op.result_types:
            raise VerifyException(f"affine.yield must match the result types of {op.name}")


def _verify_if(op: affine.IfOp) -> None:
    condition = op.condition.data
    if len(op.args) != condition.num_dims + condition.num_symbols:
        raise VerifyException("expected one operand for each dimension and symbol of the set")
    if op.results and op.else_region.first_block is None:
        raise VerifyException("an affine.if with results needs an else region")
    _verify_yields(op)


def _parse_bounds(parser: Parser, keyword: str) -> tuple[AffineMapAttr, list[SSAValue], Attribute]:
    """The map of all bounds on one side, its operands, and how many bounds each loop has."""
    reader = MapReader(parser)

    def parse_group() -> int:
        if parser.parse_optional_keyword(keyword):
            return len(
                parser.parse_comma_separated_list(parser.Delimiter.PAREN, reader.read_result)
            )
        reader.read_result()
        return 1

    sizes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_group)
    groups = DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(sizes)]), sizes)
    return (*reader.finish(), groups)


def _parse_reduction(parser: Parser) -> int:
    start = parser.pos
    if (name := parser.parse_str_literal()) not in ATOMIC_KINDS:
        parser.raise_error(f'unknown reduction "{name}"', start)
    return ATOMIC_KINDS.index(name)


def _parse_parallel(cls: type[affine.ParallelOp], parser: Parser) -> Operation:
    parens = parser.Delimiter.PAREN
    variables = parser.parse_comma_separated_list(
        parens, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
    )
    parser.parse_punctuation("=")
    lower_map, lower_operands, lower_groups = _parse_bounds(parser, "max")
    parser.parse_keyword("to")
    upper_map, upper_operands, upper_groups = _parse_bounds(parser, "min")
    steps = [1] * len(variables)
    if parser.parse_optional_keyword("step"):
        steps = parser.parse_comma_separated_list(parens, parser.parse_integer)
    reductions: list[int] = []
    if parser.parse_optional_keyword("reduce"):
        reductions = parser.parse_comma_separated_list(parens, lambda: _parse_reduction(parser))
    return cls.create(
        operands=[*lower_operands, *upper_operands],
        result_types=parse_result_types(parser),
        regions=[_parse_body(parser, variables)],
        attributes=parser.parse_optional_attr_dict(),
        properties={
            "lowerBoundsMap": lower_map,
            "lowerBoundsGroups": lower_groups,
            "upperBoundsMap": upper_map,
            "upperBoundsGroups": upper_groups,
            "steps": ArrayAttr(IntegerAttr(step, i64) for step in steps),
            "reductions": ArrayAttr(IntegerAttr(kind, i64) for kind in reductions),
        },
    )


def _verify_parallel(op: affine.ParallelOp) -> None:
    # xDSL's verifier wants an operand for each result, which the op does not have.
    if not op.results:
        _verify_without_results(op)
    if len(op.operands) != num_inputs(op.lowerBoundsMap) + num_inputs(op.upperBoundsMap):
        raise VerifyException("expected one operand for each input of the two bound maps")
    loops = len(op.body.block.args)
    if len(op.steps) != loops:
        raise VerifyException("expected one step for each induction variable")
    for groups, map in (
        (op.lowerBoundsGroups.get_values(), op.lowerBoundsMap.data),
        (op.upperBoundsGroups.get_values(), op.upperBoundsMap.data),
    ):
        if len(groups) != loops or sum(groups) != len(map.results) or min(groups, default=1) < 1:
            raise VerifyException("expected a group of bounds for each induction variable")
    if len(op.reductions) != len(op.results):
        raise VerifyException("expected one reduction for each result")
    _verify_yields(op)


def affine_if() -> None:
    """xDSL has neither the custom form nor a verifier."""
    parser_of(affine.IfOp)(_parse_if)
    method_of(affine.IfOp, "verify_")(_verify_if)


def affine_parallel() -> None:
    """xDSL has no custom form, and refuses reductions."""
    parser_of(affine.ParallelOp)(_parse_parallel)
    method_of(affine.ParallelOp, "verify_")(_verify_parallel)
    # MLIR numbers the kinds of reduction, where xDSL names them.
    definition_to_edit(affine.ParallelOp).properties["reductions"] = PropertyDef(
        irdl_to_attr_constraint(ArrayAttr[StringAttr | IntegerAttr])
    )
