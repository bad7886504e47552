"""Small programs whose tensors are still read, as buffers, after their last mention."""

import pytest
from programs.properties import Line, hold, parse, transform

from xdsl_bufopt import BufoptError

ONE, T, ALL = "tensor<1xi32>", "tensor<2xi32>", "tensor<4xi32>"
M, VIEW = "memref<4xi32>", "memref<2xi32, strided<[?], offset: ?>>"
CELL = "memref<1xi32, strided<[?], offset: ?>>"
WHOLE = "one-shot-bufferize{bufferize-function-boundaries}"
BOTH = pytest.mark.parametrize("passes", [WHOLE, "bufopt"], ids=["one-shot", "bufopt"])
STORE = "bufferization.materialize_in_destination"
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))


def main(results, body, beside=""):
    head = f"func.func @main(%x: i32, %y: i32, %t: {T}) -> ({results})"
    return f"{beside}\n{head} {{\n{CONSTANTS}{body}\n}}"


def keeps_meaning(passes, text):
    hold(Line(None, passes), text)


def output(passes, text):
    transform(Line(None, passes), module := parse(text))
    return str(module)


@BOTH
def test_a_write_beside_a_shown_part_does_not_free_the_buffer_for_the_next(passes):
    body = f"""
    %a = tensor.from_elements %x, %x, %x, %x : {ALL}
    %s = tensor.extract_slice %a[0] [2] [1] : {ALL} to {T}
    %m = bufferization.to_buffer %s read_only : {T} to {VIEW}
    %b = tensor.insert_slice %t into %a[2] [2] [1] : {T} into {ALL}
    %c = tensor.insert %y into %b[%c0] : {ALL}
    %v = memref.load %m[%c0] : {VIEW}
    return %v, %c : i32, {ALL}"""
    keeps_meaning(passes, main(f"i32, {ALL}", body))


@BOTH
def test_a_tensor_that_is_put_back_spares_what_the_previous_iteration_shows(passes):
    plain = "memref<2xi32>"
    body = f"""
    %a = tensor.from_elements %x, %x : {T}
    %z = tensor.from_elements %y, %y : {T}
    %first = bufferization.to_buffer %z read_only : {T} to {plain}
    %r:3 = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %a, %m = %first, %sum = %x)
        -> ({T}, {plain}, i32) {{
      %k = arith.index_cast %i : index to i32
      %new = tensor.insert %k into %old[%c0] : {T}
      %shown = bufferization.to_buffer %new read_only : {T} to {plain}
      %back = linalg.copy ins(%new : {T}) outs(%old : {T}) -> {T}
      %u = tensor.extract %back[%c1] : {T}
      %v = memref.load %m[%c0] : {plain}
      %some = arith.addi %sum, %v : i32
      %more = arith.addi %some, %u : i32
      scf.yield %new, %shown, %more : {T}, {plain}, i32
    }}
    return %r#2 : i32"""
    keeps_meaning(passes, main("i32", body))


@pytest.mark.parametrize(
    ("first", "show"),
    [
        ("one-shot-bufferize", f"func.call @view(%a) : ({T}) -> {VIEW}"),
        (
            "one-shot-bufferize{dialect-filter=tensor}",
            f"bufferization.to_buffer %a read_only : {T} to {VIEW}",
        ),
    ],
    ids=["call", "filtered"],
)
def test_a_buffer_that_only_a_second_run_shows_is_not_overwritten(first, show):
    callee = f"""
    func.func private @view(%t: {T}) -> {VIEW} {{
      %m = bufferization.to_buffer %t read_only : {T} to {VIEW}
      return %m : {VIEW}
    }}"""
    body = f"""
    %a = tensor.from_elements %x, %x : {T}
    %m = {show}
    %c = tensor.insert %y into %a[%c0] : {T}
    %v = memref.load %m[%c0] : {VIEW}
    return %v, %c : i32, {T}"""
    keeps_meaning(f"{first},{WHOLE}", main(f"i32, {T}", body, callee))


LENT = f"""
    %m = memref.alloc() : {M}
    linalg.fill ins(%x : i32) outs(%m : {M})
    %d0 = bufferization.to_tensor %m restrict : {M} to {ALL}"""
FREE = f"%d1 = tensor.insert %y into %d0[%c0] : {ALL}\nmemref.dealloc %m : {M}"
CAST = f"%open = tensor.empty(%c2) : tensor<?xi32>\n%e = tensor.cast %open : tensor<?xi32> to {T}"
TILE = f"%f = tensor.insert %y into %e[%c0] : {T}\n%g = tensor.insert %y into %f[%c1] : {T}"


@pytest.mark.parametrize(
    "start",
    [f"{FREE}\n%e = tensor.empty() : {T}", f"{CAST}\n{FREE}"],
    ids=["after the free", "cast before the free"],
)
def test_a_tile_is_not_begun_in_a_version_whose_buffer_is_freed(start):
    body = f"""{LENT}\n{start}\n{TILE}
    %d2 = tensor.insert %y into %d1[%c1] : {ALL}
    %r = tensor.insert_slice %g into %d2[2] [2] [1] : {T} into {ALL}
    return %r : {ALL}"""
    keeps_meaning(f"eliminate-empty-tensors,{WHOLE}", main(ALL, body))


@pytest.mark.parametrize("is_used_later", [False, True])
def test_a_cast_shows_a_lent_buffer_only_if_it_ends_with_the_insertion(is_used_later):
    body = f"""{LENT}\n{CAST}\n{TILE}
    %r = tensor.insert_slice %g into %d0[2] [2] [1] : {T} into {ALL}
    memref.dealloc %m : {M}
    %h = tensor.insert %x into {"%e" if is_used_later else "%t"}[%c0] : {T}
    %v = tensor.extract %h[%c0] : {T}
    return %r, %v : {ALL}, i32"""
    text = main(f"{ALL}, i32", body)
    keeps_meaning(f"eliminate-empty-tensors,{WHOLE}", text)
    assert ("tensor.empty" in output("eliminate-empty-tensors", text)) == is_used_later


def threads(use, after="%v = arith.addi %x, %y : i32"):
    body = f"""
    %table = memref.alloca() : memref<2x{CELL}>
    %a = tensor.from_elements %x, %x : {T}
    %r = scf.forall (%i) in (2) shared_outs(%o = %a) -> {T} {{
      %old = tensor.extract_slice %o[%i] [1] [1] : {T} to {ONE}
      {use}
      %new = tensor.from_elements %y : {ONE}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %new into %o[%i] [1] [1] : {ONE} into {T}
      }}
    }}
    {after}
    return %v, %r : i32, {T}"""
    declarations = f"""
    func.func private @send({ONE} {{bufferization.access = "read", bufopt.keeps}})
    func.func private @start({CELL} {{bufopt.keeps}})
    func.func private @wait() attributes {{bufopt.waits}}
    func.func private @look({CELL})"""
    return main(f"i32, {T}", body, declarations)


SHOW = f"%m = bufferization.to_buffer %old read_only : {ONE} to {CELL}\n"


@BOTH
def test_a_shown_part_of_a_shared_output_keeps_its_contents(passes):
    keep = f"{SHOW}memref.store %m, %table[%i] : memref<2x{CELL}>"
    read = f"%k = memref.load %table[%c0] : memref<2x{CELL}>\n%v = memref.load %k[%c0] : {CELL}"
    keeps_meaning(passes, threads(keep, read))


@pytest.mark.parametrize(
    ("use", "is_copied"),
    [
        (f"func.call @send(%old) : ({ONE}) -> ()", True),
        (f"{SHOW}func.call @start(%m) : ({CELL}) -> ()", True),
        (f"{SHOW}func.call @look(%m) : ({CELL}) -> ()", False),
        (f"{SHOW}%cell = memref.load %m[%c0] : {CELL}", False),
    ],
)
def test_a_shared_output_is_copied_only_if_a_read_may_outlive_its_iteration(use, is_copied):
    text = threads(use, "func.call @wait() : () -> ()\n%v = arith.addi %x, %y : i32")
    before_loop = output(WHOLE, text).partition("scf.forall")[0]
    assert ("memref.copy" in before_loop) == is_copied


def test_a_store_of_another_size_that_never_runs_stays_valid():
    body = f"""
    %never = arith.cmpi ne, %x, %x : i32
    scf.if %never {{
      %e = tensor.empty() : {ALL}
      %f = linalg.fill ins(%x : i32) outs(%e : {ALL}) -> {ALL}
      %g = tensor.cast %f : {ALL} to tensor<?xi32>
      %r = {STORE} %g in %t : (tensor<?xi32>, {T}) -> {T}
    }}
    return %x : i32"""
    keeps_meaning("eliminate-empty-tensors", main("i32", body))


@BOTH
def test_a_store_that_does_not_run_does_not_vouch_for_a_stride(passes):
    body = f"""
    %never = arith.cmpi ne, %x, %x : i32
    %zero = arith.index_castui %never : i1 to index
    %s = tensor.extract_slice %t[0] [2] [%zero] : {T} to {T}
    %r = scf.if %never -> {T} {{
      %new = tensor.splat %x : {T}
      %stored = {STORE} %new in %s : ({T}, {T}) -> {T}
      scf.yield %stored : {T}
    }} else {{
      %updated = tensor.insert %y into %s[%c0] : {T}
      scf.yield %updated : {T}
    }}
    return %r : {T}"""
    keeps_meaning(passes, main(T, body))


def test_a_store_into_a_slice_of_stride_zero_is_refused():
    body = f"""
    %s = tensor.extract_slice %t[0] [2] [%c0] : {T} to {T}
    %new = tensor.from_elements %x, %y : {T}
    %r = {STORE} %new in %s : ({T}, {T}) -> {T}
    return %r : {T}"""
    with pytest.raises(BufoptError, match="may not be written"):
        output(WHOLE, main(T, body))
