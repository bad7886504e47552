"""Declarations, pointers, given buffers and globals."""

import pytest

from xdsl_bufopt import check_program

M, T = "memref<4xf32>", "tensor<4xf32>"
FREE = f"memref.dealloc %a : {M}\n"


def differs(before, after, phrase):
    result = check_program(before, after)
    assert result.status == "different" and phrase in str(result), result


@pytest.mark.parametrize("access", [None, "none", "read", "write", "read-write"])
def test_a_declaration_agrees_with_its_bufferized_form(access):
    mark = f'{{bufferization.access = "{access}"}}' if access else ""
    text = f"""
    func.func private @g(tensor<?xf32> {mark}, f32) -> (tensor<?xf32>, i1)
    func.func @f(%t: tensor<?xf32>, %x: f32) -> (tensor<?xf32>, tensor<?xf32>, i1) {{
      %r, %b = func.call @g(%t, %x) : (tensor<?xf32>, f32) -> (tensor<?xf32>, i1)
      return %r, %t, %b : tensor<?xf32>, tensor<?xf32>, i1
    }}"""
    assert check_program(text, pipeline="bufopt", no_leaks=True)


def test_a_declaration_returns_the_argument_that_is_marked_so():
    text = f"""
    func.func private @g({M} {{llvm.returned}}) -> {M}
    func.func @f(%i: index) -> f32 {{
      %c0 = arith.constant 0 : index
      %a = memref.alloc() : {M}
      %r = func.call @g(%a) : ({M}) -> {M}
      EARLY
      %x = memref.load %r[%c0] : {M}
      LATE
      return %x : f32
    }}"""
    right = text.replace("EARLY", "").replace("LATE", FREE)
    assert check_program(right, right, no_leaks=True)
    differs(right, text.replace("EARLY", FREE).replace("LATE", ""), "after free")


def test_a_declaration_overwrites_what_it_may():
    text = """
    func.func private @g(TYPE MARK)
    func.func @f(%t: TYPE) -> TYPE {
      func.call @g(%t) : (TYPE) -> ()
      return %t : TYPE
    }"""
    reads = text.replace("MARK", '{bufferization.access = "read"}')
    assert check_program(reads.replace("TYPE", T), reads.replace("TYPE", M))
    writes = text.replace("MARK", "")
    differs(writes.replace("TYPE", T), writes.replace("TYPE", M), "result 0")


def calling(body):
    return f"""
    func.func private @g({M})
    func.func private @sum(!llvm.ptr) -> f32
    func.func @f(%in: {M}, %x: f32) -> {M} {{
      %a = memref.alloc() : {M}
      {body}
      return %in : {M}
    }}"""


FILL, CALL = f"linalg.fill ins(%x : f32) outs(%a : {M})\n", f"func.call @g(%a) : ({M}) -> ()\n"
LOAD = f"memref.copy %in, %a : {M} to {M}\n"


def test_what_a_declaration_is_given_is_compared():
    differs(calling(FILL + CALL), calling(LOAD + CALL), "argument 0 of @g")
    differs(calling(FILL + CALL), calling(FILL), "a call of @g is no longer made")
    twice = FILL + CALL + LOAD + CALL
    differs(calling(twice), calling((FILL + CALL) * 2), "@g is no longer called with the values")


def test_an_unwritten_argument_may_hold_anything_but_its_result_counts():
    keep = f"memref.copy %a, %in : {M} to {M}\n"
    assert check_program(calling(CALL + keep), calling(FILL + CALL + keep))
    differs(calling(CALL + keep), calling(CALL + FILL + keep), "result 0")


def test_a_pointer_stands_for_its_buffer():
    pointer = f"""
      %address = memref.extract_aligned_pointer_as_index %a : {M} -> index
      %bits = arith.index_cast %address : index to i64
      %p = llvm.inttoptr %bits : i64 to !llvm.ptr
      %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, f32
    """
    call = "%s = func.call @sum(%q) : (!llvm.ptr) -> f32\n"
    right = calling(FILL + pointer + call + FREE)
    moved = right.replace("%a = ", f"%first = memref.alloca() : {M}\n %a = ")
    assert check_program(right, moved)
    differs(right, calling(FILL + pointer + FREE + call), "use after free")
    differs(right, calling(FILL + pointer + LOAD + call + FREE), "argument 0 of @sum")
    differs(right, right.replace("%p[1]", "%p[2]"), "argument 0 of @sum")


def giving(body, result=""):
    return f"""
    func.func @f(%m: {M}, %x: f32) -> ({result and "f32"}) {{
      %c0 = arith.constant 0 : index
      {body}
      return {result and result + " : f32"}
    }}"""


GIVE = f"""
  %t = bufferization.to_tensor %m restrict writable : {M} to {T}
  %u = linalg.fill ins(%x : f32) outs(%t : {T}) -> {T}
"""
IN_PLACE = FILL.replace("%a", "%m")


def test_a_writable_buffer_may_be_overwritten_or_not():
    text = giving(GIVE + f"%r = tensor.extract %u[%c0] : {T}", "%r")
    assert check_program(text, giving(IN_PLACE, "%x"))
    assert check_program(text, giving("", "%x"))
    differs(text.replace(" writable", ""), giving(IN_PLACE, "%x"), "argument %m")


def test_a_write_with_no_other_purpose_must_reach_the_given_buffer():
    assert check_program(giving(GIVE), giving(GIVE))
    assert check_program(giving(GIVE), giving(IN_PLACE))
    differs(giving(GIVE), giving(""), "argument %m")


def test_an_ml_program_global_compares_with_a_buffer(parse):
    before = parse(
        f"""
    ml_program.global private mutable @g(dense<1.0> : {T}) : {T}
    func.func @f(%t: {T}) -> {T} {{
      %old = "ml_program.global_load"() <{{global = @g}}> : () -> {T}
      "ml_program.global_store"(%t) <{{global = @g}}> : ({T}) -> ()
      return %old : {T}
    }}""",
        allow_unregistered=True,
    )
    store = f"memref.copy %t, %g : {M} to {M}"
    after = f"""
    memref.global "private" @g : {M} = dense<1.0>
    func.func @f(%t: {M}) -> {M} {{
      %g = memref.get_global @g : {M}
      %old = bufferization.clone %g : {M} to {M}
      {store}
      return %old : {M}
    }}"""
    assert check_program(before, after)
    differs(before, after.replace(store, ""), "global @g")


def test_a_use_before_the_definition_is_a_difference():
    text = "func.func @f(%x: i32) -> i32 {{\n{}\n{}\nreturn %b : i32\n}}"
    first, second = "%a = arith.addi %x, %x : i32", "%b = arith.muli %a, %x : i32"
    right, wrong = text.format(first, second), text.format(second, first)
    differs(right, wrong, "used before it is defined")
    assert check_program(wrong, right).status == "unchecked"


def test_a_private_arena_may_change_its_element_type():
    text = """
    memref.global "private" @g : memref<16xi8> = uninitialized {alignment = 8}
    func.func @f(%x: i32) -> i32 {
      %c0 = arith.constant 0 : index
      %g = memref.get_global @g : memref<16xi8>
      %v = memref.view %g[%c0][] : memref<16xi8> to memref<2xi32>
      memref.store %x, %v[%c0] : memref<2xi32>
      %y = memref.load %v[%c0] : memref<2xi32>
      return %y : i32
    }"""
    assert check_program(text, pipeline="lower-buffers").status == "same"


def taking(type, body, mark=""):
    return f"""
    func.func private @free(%t: {T}) {{
      bufferization.dealloc_tensor %t : {T}
      return
    }}
    func.func @f(%a: {type} {mark}, %b: {type}, %c: i1, %x: f32) {{
      %i = arith.constant 0 : index
      {body}
      return
    }}"""


GIVE_UP = f"bufferization.dealloc_tensor %a : {T}\n"
GIVE_UP_NEW = GIVE_UP.replace("%a", "%new")


@pytest.mark.parametrize(
    "pipeline", ["bufopt", "one-shot-bufferize{bufferize-function-boundaries}"]
)
@pytest.mark.parametrize(
    "body",
    [
        GIVE_UP,
        f"scf.if %c {{ {GIVE_UP} }}",
        f"func.call @free(%a) : ({T}) -> ()",
        f"%new = tensor.insert %x into %a[%i] : {T}\n{GIVE_UP_NEW}",
        f"%new = arith.select %c, %a, %b : {T}\n{GIVE_UP_NEW}",
    ],
)
def test_a_tensor_argument_that_is_given_up_may_be_freed(body, pipeline):
    assert check_program(taking(T, body), pipeline=pipeline, no_leaks=True)


@pytest.mark.parametrize(
    "original",
    [
        taking(T, ""),
        taking(T, GIVE_UP.replace("%a", "%b")),
        taking(T, f"scf.if %c {{ {GIVE_UP} }}"),
        taking(T, GIVE_UP, "{bufferization.writable = false}"),
        taking(T, f"%new = bufferization.alloc_tensor() copy(%a) : {T}\n{GIVE_UP_NEW}"),
        taking(
            T,
            f"%new = bufferization.materialize_in_destination %a in %b : ({T}, {T}) -> {T}\n"
            + GIVE_UP_NEW,
        ),
    ],
)
def test_no_other_argument_may_be_freed(original):
    differs(original, taking(M, FREE), "bad free")


def test_a_freed_argument_is_gone():
    differs(taking(T, GIVE_UP), taking(M, FREE * 2), "double free")
    differs(taking(T, GIVE_UP), taking(M, f"{FREE} memref.load %a[%i] : {M}"), "use after free")
