"""What LLVM is told of a tensor. The checker does not act on it, so these read the output."""

import pytest
from programs.properties import Line, parse, transform

T = "tensor<4xi32>"
ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries}"
UPDATE = f"%r = tensor.insert %x into %t[%i] : {T}"
NEW = f"%y = tensor.extract %t[%i] : {T}\n%r = tensor.splat %y : {T}"


def _transformed(pipeline, text):
    transform(Line(None, pipeline), module := parse(text))
    module.verify()
    return str(module)


def _program(body, argument="", result="", function="", call=""):
    return f"""
    func.func private @f(%t: {T} {{{argument}}}, %x: i32, %i: index) -> ({T} {{{result}}})
        attributes {{{function}}} {{
      {body}
      return %r : {T}
    }}
    func.func @main(%x: i32, %i: index) -> i32 {{
      %t = tensor.splat %x : {T}
      %r = func.call @f(%t, %x, %i) {{{call}}} : ({T}, i32, index) -> {T}
      %y = tensor.extract %r[%i] : {T}
      return %y : i32
    }}"""


MARKS = [
    {"argument": "llvm.readonly"},
    {"argument": "llvm.nocapture"},
    {"result": "llvm.noalias"},
    {"call": "arg_attrs = [{llvm.readonly}, {}, {}]"},
    {"call": "res_attrs = [{llvm.noalias}]"},
]


@pytest.mark.parametrize("pipeline", [ONE_SHOT, "bufopt"])
@pytest.mark.parametrize("mark", [*MARKS, {"function": "llvm.readnone"}])
def test_an_update_in_place_ends_the_marks_that_it_breaks(pipeline, mark):
    assert "llvm." not in _transformed(pipeline, _program(UPDATE, **mark))


@pytest.mark.parametrize("mark", MARKS)
def test_marks_that_still_hold_are_kept(mark):
    assert "llvm." in _transformed(ONE_SHOT, _program(NEW, **mark))


def test_a_destination_whose_contents_are_not_needed_is_still_written():
    fill = f"%r = linalg.fill ins(%x : i32) outs(%t : {T}) -> {T}"
    assert "llvm." not in _transformed(ONE_SHOT, _program(fill, "llvm.readnone"))
    assert "llvm." in _transformed(ONE_SHOT, _program(fill, "llvm.writeonly"))


@pytest.mark.parametrize("is_writable", [False, True])
def test_an_argument_is_not_returned_if_a_copy_of_it_is(is_writable):
    same = f"%y = tensor.extract %t[%i] : {T}\n%r = tensor.insert %y into %t[%i] : {T}"
    marks = f"llvm.returned, bufferization.writable = {str(is_writable).lower()}"
    assert ("llvm." in _transformed(ONE_SHOT, _program(same, marks))) == is_writable


def test_a_declaration_reads_memory_and_keeps_what_it_says_of_its_argument():
    text = f"func.func private @sum({T} {{llvm.readonly}}) -> i32 attributes {{llvm.readnone}}"
    output = _transformed(ONE_SHOT, text)
    assert "llvm.readonly" in output and "llvm.readnone" not in output


def test_no_temporary_goes_into_an_argument_that_is_marked_as_only_read():
    text = f"""
    func.func @f(%t: {T} {{bufferization.writable = true, llvm.readonly}}, %i: index) -> i32 {{
      {NEW}
      %z = tensor.extract %r[%i] : {T}
      return %z : i32
    }}"""
    output = _transformed("bufopt", text)
    assert "memref.alloc" in output and "llvm.readonly" in output
