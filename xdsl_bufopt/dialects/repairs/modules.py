"""Repairs to the reading of a file as a whole."""

from traceback import walk_tb
from typing import Any

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import AttrParser, Parser
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

_PARSE_OPERATION = Parser.parse_operation.__code__


def empty_input() -> None:
    """A file, or a part of a split file, that holds only comments is an empty module."""
    parse = Parser.parse_module

    def parse_module(self: Parser, allow_implicit_module: bool = True) -> ModuleOp:
        if allow_implicit_module and self._current_token.kind is MLIRTokenKind.EOF:
            return ModuleOp([])
        return parse(self, allow_implicit_module)

    Parser.parse_module = parse_module


def module_visibility() -> None:
    """Reads a generic module's `sym_visibility` as an attribute, as in the custom form."""
    create = ModuleOp.create.__func__

    def create_module(cls: type[ModuleOp], **parts: Any) -> ModuleOp:
        module = create(cls, **parts)
        if "sym_visibility" in module.properties:
            module.attributes["sym_visibility"] = module.properties.pop("sym_visibility")
        return module

    ModuleOp.create = classmethod(create_module)  # pyright: ignore[reportAttributeAccessIssue]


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

    Parser.parse_module = parse_module


def _as_parse_error(parser: Parser, error: Exception) -> ParseError:
    # The op is found afterwards, because a handler around each op would cost time and stack.
    span = parser._current_token.span
    for frame, _ in walk_tb(error.__traceback__):
        if frame.f_code is _PARSE_OPERATION:
            span = frame.f_locals.get("op_loc", span)
    if isinstance(error, RecursionError):
        return ParseError(span, "nested too deeply")
    return ParseError(span, f"malformed or unsupported: {str(error) or type(error).__name__}")


def resource_names() -> None:
    """
    Keeps a blob with its users when an earlier module has taken its name, and reads quoted names.

    xDSL renames only the first mention, which is then left with no data.
    """

    def parse_handle(self: AttrParser, dialect_name: str, interface: OpAsmDialectInterface) -> str:
        quoted = self._parse_optional_token(MLIRTokenKind.STRING_LIT)
        key = quoted.text if quoted else self.parse_identifier(context_msg=" for resource handle")
        names: dict[tuple[str, str], str] = vars(self).setdefault("_resource_names", {})
        if (dialect_name, key) not in names:
            names[dialect_name, key] = interface.declare_resource(_unused_name(key, interface))
            self.dialect_resources.add((dialect_name, names[dialect_name, key]))
        return names[dialect_name, key]

    AttrParser._parse_dialect_resource_handle = parse_handle


def _unused_name(key: str, interface: OpAsmDialectInterface) -> str:
    """The interface finds one itself, but would put its suffix after a closing quote."""
    while key.endswith('"') and interface.lookup(key) is not None:
        key = f'{key[:-1]}_0"'
    return key
