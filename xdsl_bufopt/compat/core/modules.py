"""Repairs to the reading of a file as a whole."""

from typing import Any

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.parser import AttrParser, Parser
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

from xdsl_bufopt.compat import journal

_OP_STARTS = (MLIRTokenKind.PERCENT_IDENT, MLIRTokenKind.BARE_IDENT, MLIRTokenKind.STRING_LIT)
_FAILED_OP = "_failed_op"


def empty_input() -> None:
    """A file, or a part of a split file, that holds only comments is an empty module."""
    parse = Parser.parse_module

    def parse_module(self: Parser, allow_implicit_module: bool = True) -> ModuleOp:
        if allow_implicit_module and self._current_token.kind is MLIRTokenKind.EOF:
            return ModuleOp([])
        return parse(self, allow_implicit_module)

    journal.replace(Parser, "parse_module", parse_module)


def module_visibility() -> None:
    """Reads a generic module's `sym_visibility` as an attribute, as in the custom form."""
    create = ModuleOp.create.__func__

    def create_module(cls: type[ModuleOp], **parts: Any) -> ModuleOp:
        module = create(cls, **parts)
        if "sym_visibility" in module.properties:
            module.attributes["sym_visibility"] = module.properties.pop("sym_visibility")
        return module

    journal.replace(ModuleOp, "create", classmethod(create_module))


def located_errors() -> None:
    """Turns a Python exception into a parse error at the op that was being read."""
    parse = Parser.parse_module

    def parse_module(self: Parser, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            return parse(self, allow_implicit_module)
        except (ParseError, DiagnosticException):
            raise
        except Exception as error:
            raise _as_parse_error(self, error) from None

    journal.replace(Parser, "parse_module", parse_module)
    journal.replace(Parser, "parse_optional_operation", _parse_optional_operation)


def _parse_optional_operation(self: Parser) -> Operation | None:
    """Notes the innermost op on an exception. A wrapper would cost a frame at each nesting."""
    first = self._current_token
    try:
        return self.parse_operation() if first.kind in _OP_STARTS else None
    except Exception as error:
        vars(error).setdefault(_FAILED_OP, first.span)
        raise


def _as_parse_error(parser: Parser, error: Exception) -> ParseError:
    span = getattr(error, _FAILED_OP, parser._current_token.span)
    if isinstance(error, RecursionError):
        return ParseError(span, "nested too deeply")
    return ParseError(span, f"malformed or unsupported: {str(error) or type(error).__name__}")


def resource_names() -> None:
    """
    Keeps a blob with its users when an earlier module has taken its name, and reads quoted names.

    xDSL renames only the first mention, which is then left with no data.
    """

    def parse_handle(self: AttrParser, dialect_name: str, interface: OpAsmDialectInterface) -> str:
        token = self._current_token
        if token.kind is MLIRTokenKind.STRING_LIT:
            key = token.text
            self._resume_from(token.span.end)
        else:
            key = self.parse_identifier(context_msg=" for resource handle")
        names: dict[tuple[str, str], str] = vars(self).setdefault("_resource_names", {})
        if (dialect_name, key) not in names:
            names[dialect_name, key] = interface.declare_resource(_unused_name(key, interface))
            self.dialect_resources.add((dialect_name, names[dialect_name, key]))
        return names[dialect_name, key]

    journal.replace(AttrParser, "_parse_dialect_resource_handle", parse_handle)


def forget_resources(parser: AttrParser) -> None:
    """Drops the blobs that this parser has read, and frees their names."""
    for dialect, key in parser.dialect_resources:
        if interface := parser.ctx.get_dialect(dialect).get_interface(OpAsmDialectInterface):
            interface._blob_storage.pop(key, None)


def _unused_name(key: str, interface: OpAsmDialectInterface) -> str:
    """The interface finds one itself, but would put its suffix after a closing quote."""
    while key.endswith('"') and interface.lookup(key) is not None:
        key = f'{key[:-1]}_0"'
    return key
