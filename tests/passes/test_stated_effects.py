"""The effects that a function or a call states to LLVM. The checker does not act on them."""

import pytest
from programs.properties import Line, context, transform
from xdsl.parser import Parser

EFFECTS = (
    "memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none,"
    " errnoMem = none, targetMem0 = none, targetMem1 = none>"
)
PASSED = 'passthrough = ["noinline", "speculatable", "nofree", ["memory", "0"], ["key", "memory"]]'
CHANGES = [
    ("tensor<4xi32>", "one-shot-bufferize{bufferize-function-boundaries}"),
    ("tensor<4xi32>", "bufopt"),
    ("memref<4xi32>", "buffer-deallocation-pipeline"),
    ("memref<4xi32>", "buffer-results-to-out-params{modify-public-functions}"),
]


def _transformed(pipeline, type, function="", call=""):
    # A function that only returns its argument would keep that result, or get a twin that does.
    is_buffer = type.startswith("memref")
    text = f"""
    func.func @f(%a: {type}, %c: i1) -> {type} attributes {{{function}}} {{
      %new = {"memref.alloc" if is_buffer else "tensor.empty"}() : {type}
      %r = arith.select %c, {"%new" if "out-params" in pipeline else "%a"}, %new : {type}
      return %r : {type}
    }}
    func.func @main(%a: {type}, %c: i1) -> {type} {{
      %r = func.call @f(%a, %c) {{{call}}} : ({type}, i1) -> {type}
      return %r : {type}
    }}
    func.func @pure(%i: index) -> index attributes {{{EFFECTS}}} {{
      return %i : index
    }}"""
    lenient = context().clone()
    lenient.allow_unregistered = True
    transform(Line(None, pipeline), module := Parser(lenient, text).parse_module())
    module.verify()
    changed, pure = str(module).split("@pure")
    assert "memory_effects" in pure
    return changed


@pytest.mark.parametrize(("type", "pipeline"), CHANGES)
@pytest.mark.parametrize("place", ["function", "call"])
def test_memory_effects_go_when_a_function_comes_to_touch_memory(type, pipeline, place):
    assert "memory_effects" not in _transformed(pipeline, type, **{place: EFFECTS})


@pytest.mark.parametrize(("type", "pipeline"), CHANGES)
def test_passthrough_loses_only_its_effects(type, pipeline):
    assert 'passthrough = ["noinline", ["key", "memory"]]' in _transformed(pipeline, type, PASSED)
    assert "passthrough" not in _transformed(pipeline, type, 'passthrough = ["speculatable"]')


def test_a_function_that_is_left_alone_keeps_its_effects():
    output = _transformed("buffer-hoisting", "memref<4xi32>", PASSED, EFFECTS)
    assert PASSED in output and "memory_effects" in output
