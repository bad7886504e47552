"""
For each repair, inputs with a piece of the right output. Imports nothing of the package.

As a script, it prints the repairs of which plain xDSL gets every case right.
"""

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.func import Func
from xdsl.dialects.scf import Scf
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRLexer


def holding(attribute):
    return f'"a.b"() {{x = {attribute}}} : () -> ()'


def unchanged(*attributes):
    return [(holding(attribute), f"x = {attribute}}}") for attribute in attributes]


def located(location):
    return f'"a.b"() : () -> () loc({location})\n'


def blob(name, data):
    use = f"dense_resource<{name}> : tensor<1xi8>"
    resources = f'dialect_resources: {{builtin: {{{name}: "0x01000000{data}"}}}}'
    return f"{holding(use)}\n{{-# {resources} #-}}\n"


def blocks(*names):
    body = "".join(f'^{name}: "a.b"() : () -> ()\n' for name in names)
    return f'"a.r"() ({{{body}}}) : () -> ()'


def values(*names):
    return "".join(f'%{name} = "a.b"() : () -> i1\n' for name in names)


FLAGS = ", ".join(["true", "false"] * 51)
CASES = {
    "encoding": [
        ("\ufeff// é\r\nmodule @a {\r\n}\r\n", "module @a"),
        ("// caf\udce9\nmodule @a {}", "module @a"),
    ],
    "comment_ends": [("module @a {}\r// Next.\rmodule @b {}\r", "module @b")],
    "unclosed_strings": [('"a.b"() {x = "0x' + "00" * 50, "before closing string literal")],
    "escaped_text": [
        *unchanged(r'{"\C3\A9" = "\FF\0A"}'),
        (located(r'"\C3\A9":1:2'), r'loc("\C3\A9":1:2)'),
    ],
    "hexadecimal_elements": [
        *unchanged(
            "dense<0xff800000> : tensor<f32>",
            "dense<[0x7c00, 1.000000e+00]> : tensor<2xf16>",
            "dense<(0x7f800000,1.000000e+00)> : tensor<complex<f32>>",
        ),
        (holding("dense<0x4B800001> : tensor<f32>"), "dense<0x4B800001>"),
    ],
    "hexadecimal_arrays": unchanged("array<f32: 0x7f800000, -1.000000e+00>"),
    "nan_payloads": unchanged("0xfc01 : f16", "0xff81 : bf16", "0x7f800001 : f32", "0xfd : f8E5M2"),
    "wide_floats": unchanged("1.500000e+00 : f80", "1.000000e-01 : f128"),
    "exact_splats": unchanged("dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf32>"),
    "packed_integers": [
        *unchanged(f"dense<[{FLAGS}]> : tensor<102xi1>"),
        (holding('dense<"0x05"> : tensor<3xi1>'), "[true, false, true]"),
        (holding('dense<"0x0F01"> : tensor<2xsi4>'), "[-1, 1]"),
        (holding('dense<"0xFFFFFF010000"> : tensor<2xi24>'), "[-1, 1]"),
        (holding('dense<"0x0F01010F"> : tensor<2xcomplex<i4>>'), "[(-1,1), (1,-1)]"),
        (holding('dense<"0xFFFFFF010000"> : tensor<2xcomplex<i24>>'), "dense<(-1,1)>"),
    ],
    "sparse_elements": unchanged(
        "sparse<[[0, 1]], [2.0]> : tensor<2x2xf32>", "sparse<> : tensor<2xi8>"
    ),
    "location_forms": [
        (located('fused<"m">["a":1:2 to :5, "b":3]'), 'loc(fused<"m">["a":1:2, "b":3:0])')
    ],
    "later_aliases": [
        (located("#b") + '#a = loc("f":1:2)\n#b = loc("n"(#a))', 'loc("n"("f":1:2))'),
    ],
    "argument_locations": [
        ('%n = "a.b"() : () -> index scf.for %i loc("f":1:2) = %n to %n step %n {}', "scf.for %i")
    ],
    "symbolic_factors": unchanged("affine_map<(d0)[s0] -> ((d0 * s0))>"),
    "long_expressions": [
        (holding(f"affine_map<(d0) -> ({' + '.join(['d0'] * 400)})>"), "expression is too long")
    ],
    "distinct_names": [
        (values("a", "a_0", "a_1_2"), "%a_1_1 ="),
        (values("a_1_2", "a", "a_0"), "%a_2 ="),
        (blocks("e", "a", "a_0", "a_1_2"), "^a_1_1:"),
    ],
    "numbered_blocks": [(blocks("0", "1"), "^bb1:"), (blocks("e", "bb2_1", "bb9"), "^bb1:")],
    "module_visibility": [
        (
            '"builtin.module"() <{sym_visibility = "private"}> ({^bb0:}) : () -> ()',
            'attributes {sym_visibility = "private"}',
        )
    ],
    "resource_names": [
        (blob("w.f32", "AA") + "// -----\n" + blob("w.f32", "BB"), '"0x01000000BB"'),
        (blob('"a b"', "CC") + "// -----\n" + blob('"a b"', "DD"), '"0x01000000DD"'),
    ],
    "outer_symbols": [
        (f'"a.b"() ({{ {body} }}) : () -> () func.func private @f()', "func.call @f()")
        for body in (
            'func.call @f() : () -> () "a.end"() : () -> ()',
            '"a.br"()[^next] : () -> () ^next: func.call @f() : () -> () "a.end"() : () -> ()',
        )
    ],
    "empty_input": [("// Only a comment.\n", "builtin.module {\n}")],
    "located_errors": [
        ("module {\n" + holding("dense<1> : tensor<complex<f32>>") + "}", "input:2:1"),
        ("module {" * 2000, "nested too deeply"),
    ],
}


def round_trip(text):
    """What is printed for the last part of the text, or the parse error."""
    ctx = Context(allow_unregistered=True)
    ctx.load_dialect(Builtin)
    ctx.load_dialect(Func)
    ctx.load_dialect(Scf)
    try:
        parts = text.encode(errors="surrogateescape").split(b"// -----")
        module = [Parser(ctx, part, "input").parse_module() for part in parts][-1]
    except ParseError as error:
        return f"{error.span.get_location()}: {error.msg}"
    module.verify()
    printer = Printer(stream := StringIO(), print_debuginfo="loc(" in text)
    printer.print_op(module)
    printer.print_metadata([Builtin])
    return stream.getvalue()


def is_right(repair):
    try:
        return all(expected in round_trip(text) for text, expected in CASES[repair])
    except Exception:
        return False


if __name__ == "__main__":
    # Plain xDSL would never finish that case, so it is known by its pattern's nested repetition.
    backtracks = "]+|" in MLIRLexer._unescaped_characters_regex.pattern
    endless = {"unclosed_strings"} if backtracks else set()
    print([repair for repair in CASES if repair not in endless and is_right(repair)])
