"""Lets xDSL's bufferization ops take every type, property and spelling that MLIR allows."""

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import AnyAttr
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat.buffer_checks import ANY_MEMREF, ANY_TENSOR, verify_same_contents
from xdsl_bufopt.compat.editing import (
    add_dictionary_property,
    allow_types,
    method_of,
    parser_of,
    verifier_of,
)
from xdsl_bufopt.compat.syntax import print_tail
from xdsl_bufopt.interfaces.buffers import is_tensor


def tensor_memory_space() -> None:
    """xDSL's `alloc_tensor` has no memory space."""
    add_dictionary_property(bufferization.AllocTensorOp, "memory_space", AnyAttr())


def conversion_types() -> None:
    """xDSL ties the types of these ops more tightly than MLIR does."""
    allow_types(bufferization.CloneOp, input=ANY_MEMREF, output=ANY_MEMREF)
    allow_types(bufferization.ToTensorOp, memref=ANY_MEMREF, tensor=ANY_TENSOR)
    allow_types(bufferization.ToBufferOp, tensor=ANY_TENSOR, memref=ANY_MEMREF)
    allow_types(
        bufferization.MaterializeInDestinationOp,
        source=ANY_TENSOR,
        dest=ANY_TENSOR | ANY_MEMREF,
        result=ANY_TENSOR,
    )

    @verifier_of(bufferization.ToTensorOp, bufferization.ToBufferOp)
    def _(op: bufferization.ToTensorOp | bufferization.ToBufferOp) -> None:
        verify_same_contents(op.tensor.type, op.memref.type)

    @verifier_of(bufferization.MaterializeInDestinationOp)
    def _(op: bufferization.MaterializeInDestinationOp) -> None:
        verify_same_contents(op.source.type, op.dest.type)
        if op.result is not None and is_tensor(op.dest.type) and op.result.type != op.dest.type:
            raise VerifyException("expected the result to have the type of the destination")


def to_buffer_attributes() -> None:
    """xDSL has the attributes where MLIR does not."""

    @parser_of(bufferization.ToBufferOp)
    def _(cls: type[bufferization.ToBufferOp], parser: Parser) -> bufferization.ToBufferOp:
        tensor = parser.parse_unresolved_operand()
        read_only = parser.parse_optional_keyword("read_only")
        # MLIR has the attributes before the colon, and xDSL after it.
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        attributes |= parser.parse_optional_attr_dict()
        tensor = parser.resolve_operand(tensor, parser.parse_type())
        parser.parse_keyword("to")
        return cls.build(
            operands=(tensor,),
            result_types=(parser.parse_type(),),
            properties={"read_only": UnitAttr() if read_only else None},
            attributes=attributes,
        )

    @method_of(bufferization.ToBufferOp, "print")
    def _(op: bufferization.ToBufferOp, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(op.tensor)
        if op.read_only is not None:
            printer.print_string(" read_only")
        print_tail(printer, op.attributes, op.tensor.type, op.memref.type, between=" to ")
