"""Large splats, long expressions and symbol tables: right answers at little cost, or a refusal."""

import os
import struct
import subprocess
import sys
import tracemalloc

import load_cases
import pytest
from folders import ROOT
from repair_cases import holding, round_trip
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.dialects.func import FuncOp
from xdsl.parser import Parser
from xdsl.traits import SymbolTable

from benchmarks.load import splat
from xdsl_bufopt import BufoptError, check_program
from xdsl_bufopt.compat.core.semi_affine import DEEPEST
from xdsl_bufopt.reading import new_context, read_module, read_pipeline

CTX = new_context()


def transformed(text, pipeline):
    module = read_module(CTX, text, "test")
    for each in read_pipeline(pipeline):
        each.apply(CTX, module)
    module.verify()
    return str(module)


def attribute(text):
    return Parser(CTX, text).parse_attribute()


@pytest.mark.parametrize("repair", load_cases.CASES)
def test_repair_works_and_is_documented(repair):
    assert load_cases.CASES[repair]()
    assert f"`{repair}`" in (ROOT / "docs/reference/syntax.md").read_text(encoding="utf-8")


def test_plain_xdsl_needs_every_repair():
    command, env = [sys.executable, load_cases.__file__], os.environ | {"XDSL_BUFOPT": "off"}
    assert subprocess.check_output(command, env=env, text=True) == "[]\n"


def test_a_splat_passes_through_bufopt_without_its_bytes():
    transformed(splat(4), "cse,bufopt,plan-static-memory")
    tracemalloc.start()
    try:
        output = transformed(splat(10**8), "cse,bufopt,plan-static-memory")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "dense<1.000000e+00> : tensor<100000000xf32>" in output and peak < 10**7


@pytest.mark.parametrize(
    ("literal", "element", "data"),
    [
        ("-0.0", "f32", struct.pack("<f", -0.0)),
        ("0x7F800001", "f32", bytes.fromhex("0100807F")),
        ('"0x0000C03F"', "f32", struct.pack("<f", 1.5)),
        ("1.0", "bf16", bytes.fromhex("803F")),
        ("255", "i8", b"\xff"),
        ("(1.0, 2.0)", "complex<f32>", struct.pack("<ff", 1, 2)),
        ('"0xFFFFFF"', "i24", b"\xff" * 4),
    ],
)
def test_a_large_splat_is_the_constant_with_all_its_bytes(literal, element, data):
    count = 2**20 + 1
    text = f"dense<{literal}> : tensor<{count}x{element}>"
    parsed = attribute(text)
    whole = DenseIntOrFPElementsAttr(parsed.type, BytesAttr(data * count))
    assert (len(parsed), hash(parsed), str(parsed)) == (count, hash(whole), str(whole))
    assert repr(next(parsed.iter_values())) == repr(next(whole.iter_values()))
    assert parsed == attribute(text) and parsed == whole
    assert parsed.data.data == whole.data.data
    almost = DenseIntOrFPElementsAttr(parsed.type, BytesAttr((data * count)[:-1] + b"\x07"))
    assert parsed != almost and not almost.is_splat()


def test_large_splats_of_other_values_stay_apart():
    zero, negative = (attribute(f"dense<{x}> : tensor<1000000xf32>") for x in ("0.0", "-0.0"))
    assert zero != negative


def test_a_large_splat_outlives_the_patches():
    script = """
from xdsl.parser import Parser
from xdsl_bufopt.compat import journal
from xdsl_bufopt.reading import new_context
splat = Parser(new_context(), "dense<7> : tensor<2000000xi8>").parse_attribute()
journal.undo()
print(splat.data.data.count(7))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2000000\n"


@pytest.mark.parametrize(
    "literal", ["dense<1>", "dense< // one\n 1>", 'dense<"0x01">', "sparse<>", "sparse<[[0]], [1]>"]
)
def test_a_constant_past_the_limit_is_refused(literal):
    message = round_trip(holding(f"{literal} : tensor<{2**31 + 1}xi8>"))
    assert "takes 2147483649 bytes, and the limit is 2147483648" in message


def test_a_short_string_is_no_splat_of_its_start():
    assert "Shape mismatch" in round_trip(holding('dense<"0x0102"> : tensor<2000000xi8>'))


def summing(terms):
    subscript = " + ".join(["%i"] * terms)
    return f"""
#sum = affine_map<(d0) -> ({subscript.replace("%i", "d0")})>
func.func @f(%m: memref<1000xindex>) -> (index, index, index) {{
  %i = arith.constant 1 : index
  %a = affine.apply #sum(%i)
  %b = affine.apply affine_map<(d0) -> ({subscript.replace("%i", "d0")})>(%i)
  %c = affine.load %m[{subscript}] : memref<1000xindex>
  return %a, %b, %c : index, index, index
}}"""


def test_a_long_affine_expression_is_transformed_run_and_read_again():
    output = transformed(summing(250), "cse,bufopt")
    assert check_program(summing(250), output, trials=1).status == "same"
    with pytest.raises(BufoptError, match="too long: the limit is 325"):
        transformed(summing(DEEPEST + 1), "")


def test_an_arena_past_64_bits_is_refused():
    def with_buffers(*names):
        type = f"memref<{2**62}xi8>"
        steps = (
            f"%NAME = memref.alloc() : {type}",
            f"memref.store %x, %NAME[%i] : {type}",
            f"%in_NAME = memref.load %NAME[%i] : {type}",
            f"memref.dealloc %NAME : {type}",
        )
        body = "\n".join(step.replace("NAME", name) for step in steps for name in names)
        return f"func.func @f(%x: i8, %i: index) {{\n{body}\nreturn\n}}"

    assert "memref.view" in transformed(with_buffers("a"), "plan-static-memory")
    with pytest.raises(BufoptError, match=f"@f needs an arena of {2**63} bytes, and the limit"):
        transformed(with_buffers("a", "b"), "plan-static-memory")


def test_a_lookup_sees_every_change_to_the_table():
    first, second = (FuncOp.external("f", [], []) for _ in range(2))
    inner = ModuleOp([], sym_name=StringAttr("inner"))
    module = ModuleOp([first, inner])
    assert SymbolTable.lookup_symbol(module, "f") is first
    assert SymbolTable.insert_or_update(module, second) is first
    assert SymbolTable.lookup_symbol(module, "f") is second
    second.sym_name = StringAttr("g")
    assert SymbolTable.lookup_symbol(module, "f") is None
    assert SymbolTable.lookup_symbol(module, "g") is second
    second.detach()
    inner.body.block.add_op(second)
    assert SymbolTable.lookup_symbol(module, "g") is None
    assert SymbolTable.lookup_symbol(module, SymbolRefAttr("inner", ["g"])) is second
