"""`scf.forall` and its terminator."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    TensorType,
    i64,
)
from xdsl.dialects.utils import get_dynamic_index_list, print_assignment, split_dynamic_index_list
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsTerminator,
    NoTerminator,
    RecursiveMemoryEffect,
    SingleBlockImplicitTerminator,
)
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.scf.syntax import (
    parse_body,
    parse_carried,
    parse_induction_variables,
    parse_per_dimension,
    set_attributes,
)
from xdsl_bufopt.compat.syntax import print_mixed_list

Bounds = Sequence[SSAValue | int]


@irdl_op_definition
class InParallelOp(IRDLOperation):
    """Holds the ops that write an iteration's share of the shared outputs."""

    name = "scf.forall.in_parallel"

    region = region_def("single_block")

    traits = lazy_traits_def(
        lambda: (IsTerminator(), NoTerminator(), HasParent(ForallOp), RecursiveMemoryEffect())
    )

    def __init__(self, ops: Sequence[Operation] = ()) -> None:
        super().__init__(regions=[Region(Block(ops))])

    def verify_(self) -> None:
        for op in self.region.block.ops:
            if op.name == "tensor.parallel_insert_slice" and len(op.operands) > 1:
                if op.operands[1].owner is not self.parent:
                    raise VerifyException("may only insert into a shared output of its loop")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        region = parser.parse_region(())
        return cls.create(regions=[region], attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.region, print_empty_block=False)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class ForallOp(IRDLOperation):
    """Runs its body once for each point of a grid, in any order or at the same time."""

    name = "scf.forall"

    dynamic_lower_bounds = var_operand_def(IndexType)
    dynamic_upper_bounds = var_operand_def(IndexType)
    dynamic_steps = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    static_lower_bounds = prop_def(DenseArrayBase.constr(i64), prop_name="staticLowerBound")
    static_upper_bounds = prop_def(DenseArrayBase.constr(i64), prop_name="staticUpperBound")
    static_steps = prop_def(DenseArrayBase.constr(i64), prop_name="staticStep")
    mapping = opt_prop_def(ArrayAttr[Attribute])
    res = var_result_def(TensorType)
    body = region_def("single_block")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    traits = traits_def(SingleBlockImplicitTerminator(InParallelOp), RecursiveMemoryEffect())

    def __init__(
        self,
        lower_bounds: Bounds,
        upper_bounds: Bounds,
        steps: Bounds,
        body: Region | Block,
        outputs: Sequence[SSAValue] = (),
        mapping: ArrayAttr[Attribute] | None = None,
    ) -> None:
        """The body takes an `index` for each dimension, then a tensor for each output."""
        static_lower, lower = split_dynamic_index_list(lower_bounds, DYNAMIC_INDEX)
        static_upper, upper = split_dynamic_index_list(upper_bounds, DYNAMIC_INDEX)
        static_step, step = split_dynamic_index_list(steps, DYNAMIC_INDEX)
        super().__init__(
            operands=[lower, upper, step, outputs],
            result_types=[[output.type for output in outputs]],
            properties={
                "mapping": mapping,
                "staticLowerBound": DenseArrayBase.from_list(i64, static_lower),
                "staticStep": DenseArrayBase.from_list(i64, static_step),
                "staticUpperBound": DenseArrayBase.from_list(i64, static_upper),
            },
            regions=[Region(body) if isinstance(body, Block) else body],
        )

    @property
    def rank(self) -> int:
        return len(self.static_steps)

    def _bound_parts(self) -> list[tuple[Sequence[int], Sequence[SSAValue]]]:
        return [
            (self.static_lower_bounds.get_values(), self.dynamic_lower_bounds),
            (self.static_upper_bounds.get_values(), self.dynamic_upper_bounds),
            (self.static_steps.get_values(), self.dynamic_steps),
        ]

    def bounds(self) -> list[Bounds]:
        """The lower bounds, the upper bounds and the steps."""
        return [get_dynamic_index_list(*parts, DYNAMIC_INDEX) for parts in self._bound_parts()]

    def verify_(self) -> None:
        for static, dynamic in self._bound_parts():
            if len(static) != self.rank:
                raise VerifyException("needs as many lower bounds and upper bounds as steps")
            if static.count(DYNAMIC_INDEX) != len(dynamic):
                raise VerifyException("needs one operand for each dynamic bound or step")
        shared = tuple(output.type for output in self.outputs)
        if tuple(self.result_types) != shared:
            raise VerifyException("needs one result for each shared output, of the same type")
        if tuple(self.body.block.arg_types) != (IndexType(),) * self.rank + shared:
            raise VerifyException(
                "needs a body that takes an index for each dimension, then the shared outputs"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        counters = parse_induction_variables(parser)

        def parse_bound() -> SSAValue | int:
            value = parser.parse_optional_operand(IndexType())
            return parser.parse_integer(allow_boolean=False) if value is None else value

        def parse_bounds(lead: str) -> Bounds:
            return parse_per_dimension(parser, lead, len(counters), parse_bound)

        if parser.parse_optional_keyword("in"):
            lower, upper, steps = [0] * len(counters), parse_bounds(""), [1] * len(counters)
        else:
            lower, upper, steps = parse_bounds("="), parse_bounds("to"), parse_bounds("step")
        shared, outputs = parse_carried(parser, "shared_outs")
        body = parse_body(parser, InParallelOp, (*counters, *shared))
        op = cls(lower, upper, steps, body, outputs)
        set_attributes(op, parser.parse_optional_attr_dict())
        return op

    def print(self, printer: Printer) -> None:
        arguments = self.body.block.args
        print_mixed_list(printer, " ", arguments[: self.rank])
        lower, upper, steps = self.bounds()
        if all(bound == 0 for bound in lower) and all(step == 1 for step in steps):
            print_mixed_list(printer, " in ", upper)
        else:
            for lead, bounds in ((" = ", lower), (" to ", upper), (" step ", steps)):
                print_mixed_list(printer, lead, bounds)
        if self.outputs:
            printer.print_string(" shared_outs")
            with printer.in_parens():
                shared = zip(arguments[self.rank :], self.outputs, strict=True)
                printer.print_list(shared, lambda pair: print_assignment(printer, *pair))
            printer.print_string(" -> ")
            with printer.in_parens():
                printer.print_list(self.result_types, printer.print_attribute)
        printer.print_string(" ")
        printer.print_region(
            self.body,
            print_entry_block_args=False,
            print_block_terminators=not self._has_implicit_terminator(),
        )
        mapping = {} if self.mapping is None else {"mapping": self.mapping}
        printer.print_op_attributes(mapping | self.attributes)

    def _has_implicit_terminator(self) -> bool:
        last = self.body.block.last_op
        return isinstance(last, InParallelOp) and not (
            self.outputs or last.attributes or last.region.block.ops
        )
