"""The dialect of a made-up accelerator. Its traits are all that xdsl-bufopt knows of it."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntAttr, MemRefLayoutAttr, MemRefType, StringAttr
from xdsl.ir import Dialect, Operation, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_bufopt import (
    Allocation,
    Deallocation,
    FreedBy,
    OperandEffects,
    StartsWork,
    Ticket,
    WaitsForWork,
)


@irdl_attr_definition
class TiledLayout(MemRefLayoutAttr, ParametrizedAttribute):
    """`#npu.tiled<4, 2>` stores a matrix as contiguous 4x4 tiles, with 2 in each row of tiles."""

    name = "npu.tiled"
    edge: IntAttr
    across: IntAttr

    def get_affine_map(self) -> AffineMap:
        row, column, edge = AffineExpr.dimension(0), AffineExpr.dimension(1), self.edge.data
        tile = row // edge * self.across.data + column // edge
        return AffineMap(2, 0, (tile * edge**2 + row % edge * edge + column % edge,))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> list[IntAttr]:
        return parser.parse_comma_separated_list(
            parser.Delimiter.ANGLE, lambda: IntAttr(parser.parse_integer())
        )

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.edge.data}, {self.across.data}>")


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    name = "npu.token"


@irdl_op_definition
class FreeOp(IRDLOperation):
    name = "npu.free"
    buffer = operand_def(MemRefType)
    assembly_format = "$buffer attr-dict `:` type($buffer)"
    traits = traits_def(Deallocation())


@irdl_op_definition
class AllocOp(IRDLOperation):
    name = "npu.alloc"
    buffer = result_def(MemRefType)
    assembly_format = "attr-dict `:` type($buffer)"
    traits = traits_def(Allocation(), FreedBy(FreeOp))


class Launches(StartsWork):
    def tickets(self, op: Operation) -> list[Ticket]:
        return [Ticket("npu", (op.results[0],))]


class Waits(WaitsForWork):
    def awaited(self, op: Operation) -> list[Ticket]:
        return [Ticket("npu", (op.operands[0],))]


@irdl_op_definition
class LaunchOp(IRDLOperation):
    """Starts a kernel and returns at once. "copy" moves each input; "mac" gives a * b + c."""

    name = "npu.launch"
    kernel = prop_def(StringAttr)
    inputs = var_operand_def(MemRefType)
    outputs = var_operand_def(MemRefType)
    token = result_def(TokenType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        "$kernel `(` $inputs `)` `->` `(` $outputs `)` attr-dict"
        " `:` `(` type($inputs) `)` `->` `(` type($outputs) `)`"
    )
    traits = traits_def(Launches(), OperandEffects(reads=("inputs",), writes=("outputs",)))

    def __init__(
        self, kernel: str, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]
    ) -> None:
        super().__init__(
            operands=[inputs, outputs],
            result_types=[TokenType()],
            properties={"kernel": StringAttr(kernel)},
        )


@irdl_op_definition
class WaitOp(IRDLOperation):
    name = "npu.wait"
    token = operand_def(TokenType)
    assembly_format = "$token attr-dict"
    traits = traits_def(Waits())


NPU = Dialect("npu", [AllocOp, FreeOp, LaunchOp, WaitOp], [TiledLayout, TokenType])
