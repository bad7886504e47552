"""The repairs to xDSL's core work, and xDSL still needs each of them."""

import random
import subprocess
import sys

import pytest
import repair_cases
from folders import ROOT
from repair_cases import CASES, holding, round_trip
from xdsl.utils.exceptions import ParseError

from xdsl_bufopt.compat import guard

EXAMPLE = (ROOT / "examples/scratch_in_loop.mlir").read_text()

guard.install()


@pytest.mark.parametrize("repair", CASES)
def test_repair_works_and_is_documented(repair):
    for text, expected in CASES[repair]:
        assert expected in round_trip(text)
    assert f"`{repair}`" in (ROOT / "docs/reference/syntax.md").read_text(encoding="utf-8")


def test_plain_xdsl_needs_every_repair():
    plain = subprocess.run([sys.executable, repair_cases.__file__], capture_output=True, text=True)
    assert plain.stdout == "[]\n", f"delete these repairs: {plain.stdout}{plain.stderr}"


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("sparse<[[0, 1], [1, 0]], [2, 3]>", (0, 2, 3, 0)),
        ("sparse<[[0, 0], [1, 0]], 7>", (7, 0, 7, 0)),
        ("sparse<1, 5>", (0, 0, 0, 5)),
    ],
)
def test_sparse_constants_have_their_values(parse, literal, expected):
    module = parse(f"%c = arith.constant {literal} : tensor<2x2xi32>")
    assert module.ops.first.value.get_values() == expected


@pytest.mark.parametrize(
    ("attribute", "cause"),
    [
        ("sparse<[[2]], [1]> : tensor<2xi8>", "outside the shape"),
        ("dense<0x1FFFF> : tensor<f16>", "not a bit pattern of f16"),
        ("dense<-0x1> : tensor<f32>", "not a bit pattern of f32"),
        ("loc(#nowhere)", "undefined symbol alias"),
    ],
)
def test_bad_attributes_are_refused(attribute, cause):
    assert cause in round_trip(holding(attribute))


def test_random_bits_survive(mlir_opt):
    generator = random.Random(0)
    sizes = {"f8E5M2": 1, "f8E4M3FN": 1, "f16": 2, "bf16": 2, "f32": 4, "f64": 8}
    sizes |= {"i8": 1, "i24": 3, "ui64": 8, "complex<f32>": 8, "complex<i24>": 6}
    text = "\n".join(
        holding(f'dense<"0x{generator.randbytes(size * count).hex()}"> : tensor<{count}x{type}>')
        for type, size in sizes.items()
        for count in (1, 100, 100, 100, 101)
    )
    flag = "--allow-unregistered-dialect"
    expected = mlir_opt(text, flag)
    assert mlir_opt(round_trip(round_trip(expected)), flag) == expected


@pytest.mark.parametrize("form", [(), ("--mlir-print-op-generic",)])
def test_debug_information_changes_nothing(parse, mlir_opt, form):
    plain, debug = mlir_opt(EXAMPLE, *form), mlir_opt(EXAMPLE, *form, "--mlir-print-debuginfo")
    assert "#loc" in debug and str(parse(debug)) == str(parse(plain))


def test_a_truncated_file_is_a_parse_error(parse):
    for end in range(EXAMPLE.index("{\n") + 1, EXAMPLE.rindex("}"), 7):
        with pytest.raises(ParseError):
            parse(EXAMPLE[:end])


def test_a_yield_is_implied_after_an_unregistered_op(parse):
    text = '%i = arith.constant 1 : index scf.for %j = %i to %i step %i { "a.b"() : () -> () }'
    assert parse(text, allow_unregistered=True).ops.last.body.block.last_op.name == "scf.yield"
