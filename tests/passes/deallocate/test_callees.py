"""Callees that free an argument on some paths, and callees that are reached through a value."""

import pytest
from programs.cases import keeps_meaning

from xdsl_bufopt import check_program

T = "memref<4xi32>"
PIPELINES = ["buffer-deallocation-pipeline", "bufopt,bufopt"]


def filled(name):
    return f"%{name} = memref.alloc() : {T}\n linalg.fill ins(%x : i32) outs(%{name} : {T})"


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("visibility", ["private", "nested", ""])
@pytest.mark.parametrize("callee", ["maybe", "relay"])
def test_a_buffer_that_a_callee_may_free_is_freed_once(pipeline, visibility, callee):
    text = f"""
    func.func {visibility} @maybe(%c: i1, %b: {T}) -> i32 {{
      %i = arith.constant 1 : index
      %x = memref.load %b[%i] : {T}
      scf.if %c {{ memref.dealloc %b : {T} }}
      return %x : i32
    }}
    func.func private @relay(%c: i1, %b: {T}) -> i32 {{
      %x = func.call @maybe(%c, %b) : (i1, {T}) -> i32
      return %x : i32
    }}
    func.func @main(%c: i1, %x: i32) -> i32 {{
      {filled("a")}
      %r = func.call @{callee}(%c, %a) : (i1, {T}) -> i32
      return %r : i32
    }}"""
    result = check_program(text, pipeline=pipeline, function="main", no_leaks=True)
    assert result.status == "same", result


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("visibility", ["private", ""])
def test_a_write_through_the_result_of_an_indirect_call_is_kept(pipeline, visibility):
    type = f"(i1, {T}, {T}) -> {T}"
    text = f"""
    func.func {visibility} @pick(%c: i1, %a: {T}, %b: {T}) -> {T} {{
      %r = arith.select %c, %a, %b : {T}
      return %r : {T}
    }}
    func.func private @apply(%f: {type}, %c: i1, %a: {T}, %b: {T}, %x: i32) {{
      %r = func.call_indirect %f(%c, %a, %b) : {type}
      linalg.fill ins(%x : i32) outs(%r : {T})
      return
    }}
    func.func @main(%c: i1, %a: {T}, %b: {T}, %x: i32) {{
      %f = func.constant @pick : {type}
      func.call @apply(%f, %c, %a, %b, %x) : ({type}, i1, {T}, {T}, i32) -> ()
      return
    }}"""
    result = check_program(text, pipeline=pipeline, no_leaks=True)
    assert result.status == "same", result


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("note", ["", "{my.origin = @copy}"])
def test_the_buffers_of_an_indirect_call_of_a_known_function_are_freed(pipeline, note):
    type = f"({T}) -> {T}"
    text = f"""
    func.func private @copy(%a: {T}) -> {T} {{
      %b = memref.alloc() : {T}
      memref.copy %a, %b : {T} to {T}
      return %b : {T}
    }}
    func.func @main(%x: i32) -> {T} {{
      {filled("a")}
      %f = func.constant {note} @copy : {type}
      %b = func.call_indirect %f(%a) : {type}
      %c = func.call_indirect %f(%b) : {type}
      return %c : {T}
    }}"""
    result = check_program(text, pipeline=pipeline, no_leaks=True)
    assert result.status == "same", result


def recursion(visibility, step):
    return f"""
    func.func {visibility} @step(%c: i1, %given: {T}, %x: i32) {{
      %no = arith.constant false
      {filled("made")}
      {step}
      return
    }}
    func.func @main(%c: i1, %x: i32) {{
      {filled("a")}
      func.call @step(%c, %a, %x) : (i1, {T}, i32) -> ()
      return
    }}"""


AGAIN = f"func.call @step(%no, %made, %x) : (i1, {T}, i32) -> ()"
EITHER = f"%either = arith.select %c, %given, %made : {T}"


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    "step",
    [
        f"memref.dealloc %given : {T}\n scf.if %c {{ {AGAIN} }}",
        f"{EITHER}\n memref.dealloc %either : {T}",
        f"bufferization.dealloc (%given, %made : {T}, {T}) if (%c, %no)",
    ],
    ids=["recursion", "select", "list"],
)
def test_what_a_callee_frees_among_other_buffers_is_freed_on_all_paths(pipeline, step):
    text = recursion("private", step)
    result = check_program(text, pipeline=pipeline, function="main", no_leaks=True)
    assert result.status == "same", result


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_an_argument_is_freed_on_the_path_that_reallocates_it(pipeline):
    step = f"""
    {EITHER}
    scf.if %c {{
      %moved = memref.realloc %either : {T} to {T}
      memref.dealloc %moved : {T}
    }} else {{
      memref.dealloc %either : {T}
    }}"""
    text = recursion("private", step)
    result = check_program(text, pipeline=pipeline, function="main", no_leaks=True)
    assert result.status == "same", result


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_reallocated_buffer_that_escapes_keeps_its_free(pipeline):
    text = f"""
    func.func private @step(%c: i1, %given: {T}, %x: i32) {{
      {filled("made")}
      {EITHER}
      %other = arith.select %c, %made, %given : {T}
      memref.dealloc %either : {T}
      memref.dealloc %other : {T}
      return
    }}
    func.func @main(%c: i1, %x: i32) {{
      {filled("old")}
      %a = memref.realloc %old : {T} to {T}
      %view = memref.cast %a : {T} to memref<?xi32>
      %table = memref.alloca() : memref<memref<?xi32>>
      memref.store %view, %table[] : memref<memref<?xi32>>
      func.call @step(%c, %a, %x) : (i1, {T}, i32) -> ()
      return
    }}"""
    result = check_program(text, pipeline=pipeline, function="main", no_leaks=True)
    assert result.status == "same", result


def test_a_public_function_keeps_its_free_of_a_choice():
    text = recursion("", f"{EITHER}\n memref.dealloc %either : {T}")
    assert "memref.dealloc %either" in keeps_meaning(PIPELINES[0], text)


def test_a_recursion_that_misses_no_path_keeps_its_early_frees():
    step = f"memref.dealloc %given : {T}\n scf.if %c {{ {filled('next')}\n {AGAIN} }}"
    text = recursion("private", step.replace("%made", "%next"))
    assert "memref.dealloc %given" in keeps_meaning(PIPELINES[0], text)


def test_a_recursive_result_is_freed_beside_a_buffer_of_unknown_make():
    text = f"""
    func.func private @swap(%c: i1, %a: {T}, %x: i32) -> ({T}, {T}) {{
      %no = arith.constant false
      {filled("made")}
      %r:2 = scf.if %c -> ({T}, {T}) {{
        %s:2 = func.call @swap(%no, %a, %x) : (i1, {T}, i32) -> ({T}, {T})
        scf.yield %s#1, %s#0 : {T}, {T}
      }} else {{
        scf.yield %made, %a : {T}, {T}
      }}
      return %r#0, %r#1 : {T}, {T}
    }}
    func.func @main(%c: i1, %x: i32) -> {T} {{
      %device = "gpu.alloc"() <{{operandSegmentSizes = array<i32: 0, 0, 0>}}> : () -> {T}
      "gpu.dealloc"(%device) {{operandSegmentSizes = array<i32: 0, 1>}} : ({T}) -> ()
      {filled("a")}
      %r:2 = func.call @swap(%c, %a, %x) : (i1, {T}, i32) -> ({T}, {T})
      return %r#0 : {T}
    }}"""
    result = check_program(text, pipeline=PIPELINES[0], function="main", no_leaks=True)
    assert result.status == "same", result
