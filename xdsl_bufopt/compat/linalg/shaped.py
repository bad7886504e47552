"""Map, reduce, transpose and broadcast, whose loops follow from the rank of their operands."""

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.dialects.linalg.ops import BroadcastOp, ReduceOp, TransposeOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    VarIRConstruct,
    VarOperandDef,
    base,
    irdl_op_arg_definition,
    irdl_op_definition,
    operand_def,
    region_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.editing import definition_to_edit, method_of, parser_of, verifier_of
from xdsl_bufopt.compat.linalg import syntax
from xdsl_bufopt.compat.linalg.common import shape, verify_body, verify_results
from xdsl_bufopt.compat.linalg.scalars import element_type
from xdsl_bufopt.compat.syntax import print_typed_values

RANKED = base(TensorType) | base(MemRefType)

_Payload = tuple[type[Operation], dict[str, Attribute]]


def _parse_payload(parser: Parser) -> _Payload | None:
    """Reads `{ arith.addf {...} }`, the short form of a body that is one op."""
    if parser.parse_optional_punctuation("{") is None:
        return None
    start = parser.pos
    name = parser.parse_identifier_or_str_literal()
    if (op := parser.ctx.get_optional_op(name)) is None:
        parser.raise_error(f"Operation {name} is not registered", start)
    entries = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return op, entries


def _parse_body(
    parser: Parser, payload: _Payload | None, operands: Sequence[SSAValue], reduces: bool
) -> Region:
    if payload is None:
        return parser.parse_region(
            parser.parse_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_argument)
        )
    block = Block(arg_types=[element_type(operand.type) for operand in operands])
    *inputs, init = block.args
    properties, attributes = syntax.split_properties(*payload)
    op = payload[0].create(
        operands=[init, *inputs] if reduces else inputs,
        result_types=[init.type],
        properties=properties,
        attributes=attributes,
    )
    block.add_ops([op, YieldOp(*op.results)])
    return Region(block)


def _print_body(printer: Printer, body: Region) -> None:
    with printer.in_parens():
        printer.print_list(body.block.args, printer.print_block_argument)
    printer.print_string(" ")
    printer.print_region(body, print_entry_block_args=False)


@irdl_op_definition
class MapOp(IRDLOperation):
    """Computes each element of the output from the same element of each input."""

    name = "linalg.map"

    inputs = var_operand_def(RANKED)
    init = operand_def(RANKED)
    result = var_result_def(TensorType)
    body = region_def("single_block")

    def verify_(self) -> None:
        if any(shape(value) != shape(self.init) for value in self.inputs):
            raise VerifyException("expected every input to have the shape of the output")
        verify_results(self, [self.init])
        verify_body(self, [self.init])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        attributes = parser.parse_optional_attr_dict()
        inputs, inits = syntax.parse_operands(parser, "ins"), syntax.parse_operands(parser, "outs")
        if len(inits) != 1:
            parser.raise_error("expected one operand in 'outs'")
        attributes |= parser.parse_optional_attr_dict()
        operands = [*inputs, *inits]
        return cls.build(
            operands=[inputs, inits[0]],
            result_types=[syntax.tensor_types(inits)],
            attributes=attributes,
            regions=[_parse_body(parser, payload, operands, reduces=False)],
        )

    def print(self, printer: Printer) -> None:
        print_typed_values(printer, "ins", self.inputs)
        print_typed_values(printer, "outs", [self.init])
        printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        _print_body(printer, self.body)


def _parse_pairs(
    parser: Parser, keyword: str
) -> tuple[Sequence[SSAValue], Sequence[SSAValue], Attribute, dict[str, Attribute]]:
    """Reads `ins(...) outs(...) KEYWORD = [...]` and the attributes before or after."""
    attributes = parser.parse_optional_attr_dict()
    inputs, inits = syntax.parse_operands(parser, "ins"), syntax.parse_operands(parser, "outs")
    if not inputs or len(inputs) != len(inits):
        parser.raise_error("expected as many operands in 'outs' as in 'ins', and at least one")
    parser.parse_keyword(keyword)
    values = syntax.parse_integers(parser)
    return inputs, inits, values, attributes | parser.parse_optional_attr_dict()


def _print_pairs(printer: Printer, op: Operation, keyword: str) -> None:
    count = len(op.operands) // 2
    print_typed_values(printer, "ins", op.operands[:count], colon=":")
    print_typed_values(printer, "outs", op.operands[count:], colon=":")
    syntax.print_integers(printer, op, keyword)
    printer.print_op_attributes(op.attributes)


def _keep_attributes(op: type[TransposeOp | BroadcastOp], keyword: str) -> None:
    """xDSL neither reads nor prints the attributes of these ops."""

    @parser_of(op)
    def _(cls: Any, parser: Parser) -> Operation:
        inputs, inits, values, attributes = _parse_pairs(parser, keyword)
        if len(inputs) != 1:
            parser.raise_error("expected one operand in 'ins' and one in 'outs'")
        parsed = cls(inputs[0], inits[0], values)
        parsed.attributes |= attributes
        return parsed

    @method_of(op, "print")
    def _(self: Operation, printer: Printer) -> None:
        _print_pairs(printer, self, keyword)


def transpose_and_broadcast() -> None:
    """xDSL drops their attributes, and takes any list for a permutation."""
    verify_shape = TransposeOp.verify_
    _keep_attributes(TransposeOp, "permutation")
    _keep_attributes(BroadcastOp, "dimensions")

    @method_of(TransposeOp, "verify_")
    def _(self: TransposeOp) -> None:
        permutation = syntax.integers(self, "permutation")
        if sorted(permutation) != list(range(len(permutation))):
            raise VerifyException(f"{list(permutation)} is not a permutation")
        verify_shape(self)


def _parse_reduce(cls: type[ReduceOp], parser: Parser) -> ReduceOp:
    payload = _parse_payload(parser)
    inputs, inits, dimensions, attributes = _parse_pairs(parser, "dimensions")
    operands = [*inputs, *inits]
    return cls.create(
        operands=operands,
        result_types=syntax.tensor_types(inits),
        properties={"dimensions": dimensions},
        attributes=attributes,
        regions=[_parse_body(parser, payload, operands, reduces=True)],
    )


def _print_reduce(self: ReduceOp, printer: Printer) -> None:
    _print_pairs(printer, self, "dimensions")
    printer.print_string("\n")
    _print_body(printer, self.region)


def _verify_reduce(op: ReduceOp) -> None:
    if not op.operands:
        raise VerifyException("expected at least one input")
    count = len(op.operands) // 2
    inputs, inits = op.operands[:count], op.operands[count:]
    reduced, sizes = syntax.integers(op, "dimensions"), shape(inputs[0])
    if any(shape(value) != sizes for value in inputs):
        raise VerifyException("expected all inputs to have the same shape")
    kept = [(dim, size) for dim, size in enumerate(sizes) if dim not in reduced]
    for init in inits:
        if len(shape(init)) != len(sizes) - len(reduced):
            raise VerifyException(
                "Output rank must equal input rank minus number of dimensions being reduced over"
            )
        if len(kept) != len(shape(init)):
            raise VerifyException("expected distinct 'dimensions' within the rank of the input")
        for position, ((dim, size), found) in enumerate(zip(kept, shape(init), strict=True)):
            if size != found:
                raise VerifyException(
                    f"Non-reduced input dimension {dim} must equal output dimension {position}"
                )
    # xDSL wants equal element types. MLIR lets a body that takes both convert between them.
    source, target = element_type(inputs[0].type), element_type(inits[0].type)
    if count == 1 and source != target and op.region.block.arg_types != (source, target):
        raise VerifyException(
            f"Reduction element types must be equal, but input is {source} and init is {target}"
        )
    if count > 1 or source != target:
        verify_body(op, inits)


def several_reductions() -> None:
    """xDSL's op has one input and one init. `input` and `init` remain, as the first of each."""
    definition = definition_to_edit(ReduceOp)
    definition.operands = [("inputs", VarOperandDef(RANKED)), ("inits", VarOperandDef(RANKED))]
    definition.options = [*definition.options, SameVariadicOperandSize()]
    accessors: dict[str, Any] = {"init": property(lambda op: op.operands[len(op.operands) // 2])}
    irdl_op_arg_definition(accessors, VarIRConstruct.OPERAND, definition)
    for name, accessor in accessors.items():
        journal.add(ReduceOp, name, accessor)
    parser_of(ReduceOp)(_parse_reduce)
    method_of(ReduceOp, "print")(_print_reduce)
    verifier_of(ReduceOp)(_verify_reduce)
