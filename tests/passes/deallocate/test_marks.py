"""Marks on which the checker does not act, so these tests read the output."""

import pytest
from programs.properties import Line, parse, transform

T = "memref<4xi32>"
FREE = "buffer-deallocation-pipeline"
LENDING = f"{FREE}{{private-function-dynamic-ownership}}"


def _transformed(pipeline, text):
    transform(Line(None, pipeline), module := parse(text))
    module.verify()
    return str(module)


def _identity(visibility, mark):
    return f"""
    func.func {visibility} @same(%a: {T} {{{mark}, my.mark}}) -> {T} {{
      return %a : {T}
    }}
    func.func @main(%a: {T}) -> i32 {{
      %i = arith.constant 1 : index
      %r = func.call @same(%a) {{arg_attrs = [{{{mark}}}]}} : ({T}) -> {T}
      %x = memref.load %r[%i] : {T}
      return %x : i32
    }}"""


@pytest.mark.parametrize("mark", ["llvm.returned", "llvm.readnone", "llvm.writeonly"])
@pytest.mark.parametrize(("pipeline", "visibility"), [(FREE, "private"), ("bufopt", "")])
def test_a_copied_argument_loses_the_marks_that_the_copy_breaks(pipeline, visibility, mark):
    output = _transformed(pipeline, _identity(visibility, mark))
    assert "bufferization.clone" in output and "{my.mark}" in output and mark not in output


@pytest.mark.parametrize("mark", ["llvm.returned", "llvm.readnone"])
def test_a_lent_argument_keeps_its_marks(mark):
    copying = f"func.func @other(%a: {T}) -> {T} {{ return %a : {T} }}"
    assert _transformed(LENDING, copying + _identity("private", mark)).count(mark) == 2


def test_an_argument_that_a_callee_copies_is_read():
    text = f"""
    func.func @first(%a: {T}, %b: {T}) -> {T} {{
      return %a : {T}
    }}
    func.func @main(%a: {T} {{llvm.readnone}}, %b: {T} {{llvm.writeonly}}) {{
      %r = func.call @first(%a, %b) : ({T}, {T}) -> {T}
      return
    }}"""
    output = _transformed(FREE, text)
    assert "llvm.readnone" not in output and "llvm.writeonly" in output


def test_an_argument_is_not_the_result_of_a_function_that_has_two():
    text = f"""
    func.func private @either(%a: {T} {{llvm.returned}}, %c: i1) -> {T} {{
      %new = memref.alloc() : {T}
      %r = arith.select %c, %a, %new : {T}
      return %r : {T}
    }}
    func.func @main(%a: {T}) {{
      %true = arith.constant true
      %r = func.call @either(%a, %true) : ({T}, i1) -> {T}
      return
    }}"""
    output = _transformed(LENDING, text)
    assert f"-> ({T}, i1)" in output and "llvm.returned" not in output


@pytest.mark.parametrize("pipeline", [FREE, "bufopt"])
@pytest.mark.parametrize("is_on_call", [False, True])
def test_the_argument_that_a_declaration_returns_is_freed_once(pipeline, is_on_call):
    mark = "{llvm.returned}"
    text = f"""
    func.func private @clear({T} {mark * (not is_on_call)}) -> {T}
    func.func @main(%i: index) -> i32 {{
      %a = memref.alloc() : {T}
      %r = func.call @clear(%a) {f"{{arg_attrs = [{mark}]}}" * is_on_call} : ({T}) -> {T}
      %x = memref.load %r[%i] : {T}
      return %x : i32
    }}"""
    before, after = _transformed(pipeline, text).split("memref.load")
    assert "dealloc" not in before and after.count("dealloc") == 1 and "dealloc %a" in after


MANUAL = "{bufferization.manual_deallocation}"


@pytest.mark.parametrize("pipeline", [FREE, f"convert-bufferization-to-memref,{FREE}"])
@pytest.mark.parametrize(
    ("ops", "frees"),
    [
        (f"%m = bufferization.clone %a {MANUAL} : {T} to {T}", 0),
        (f"%old = memref.alloc() : {T}\n%m = memref.realloc %old {MANUAL} : {T} to {T}", 1),
        (f"%m = memref.alloc() : {T}\nbufferization.dealloc (%m : {T}) if (%c) {MANUAL}", 1),
    ],
)
def test_a_lowered_op_still_leaves_its_buffer_to_the_program(pipeline, ops, frees):
    text = f"""
    func.func private @release({T})
    func.func @main(%a: {T}, %c: i1) {{
      {ops}
      scf.if %c {{ }} else {{ func.call @release(%m) : ({T}) -> () }}
      return
    }}"""
    before, after = _transformed(pipeline, text).split("func.call")
    assert "dealloc " not in after and before.count("dealloc ") == frees


@pytest.mark.parametrize(
    ("pipeline", "is_kept"),
    [
        (FREE, False),
        ("bufopt{out-params}", False),
        ("buffer-results-to-out-params{modify-public-functions}", False),
        ("buffer-hoisting", True),
    ],
)
def test_a_function_that_comes_to_copy_touches_memory(pipeline, is_kept):
    text = f"""
    func.func @same(%a: {T}) -> {T} attributes {{llvm.readnone}} {{
      return %a : {T}
    }}
    func.func @size(%a: {T}, %i: index) -> index attributes {{llvm.readnone}} {{
      %r = func.call @same(%a) : ({T}) -> {T}
      %n = memref.dim %r, %i : {T}
      return %n : index
    }}
    func.func @pure(%i: index) -> index attributes {{llvm.readnone}} {{
      return %i : index
    }}"""
    same, rest = _transformed(pipeline, text).split("@size")
    assert ("llvm.readnone" in same) == is_kept and "llvm.readnone" in rest.split("@pure")[1]
    assert pipeline != FREE or rest.count("llvm.readnone") == 1


@pytest.mark.parametrize("mark", ["llvm.readnone", "llvm.writeonly"])
@pytest.mark.parametrize(
    "pipeline", ["bufopt{out-params}", "buffer-results-to-out-params{modify-public-functions}"]
)
def test_an_argument_that_is_copied_to_an_out_parameter_is_read(pipeline, mark):
    text = f"""
    func.func @first(%a: {T} {{{mark}}}, %b: {T} {{{mark}}}) -> {T} {{
      return %a : {T}
    }}"""
    first, second = _transformed(pipeline, text).split("%b:")
    assert mark not in first and mark in second and "memref.copy" in second
