"""What a program says about the buffers behind its tensors is kept, and costs no needless copy."""

import pytest
from programs.properties import pipeline
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def

from xdsl_bufopt import BufoptError, check_program
from xdsl_bufopt.interfaces.effects import OperandEffects
from xdsl_bufopt.interfaces.work import WaitsForWork
from xdsl_bufopt.reading import new_context

T, M, HALF = "tensor<4xi32>", "memref<4xi32>", "tensor<2xi32>"
CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
"""
ONE_SHOT = (
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map}"
)
BOTH = pytest.mark.parametrize("passes", ["bufopt", ONE_SHOT], ids=["bufopt", "one-shot"])


@pytest.fixture
def run(parse):
    def run(text, passes):
        module = parse(text, allow_unregistered=True)
        for step in pipeline(passes).passes:
            step.apply(new_context(), module)
        module.verify()
        return str(module)

    return run


def function(body, results="", beside="", arguments=f"%m: {M}, %x: i32, %c: i1"):
    return f"{beside}\nfunc.func @f({arguments}) -> ({results}) {{{CONSTANTS}{body}\n}}"


def fill(tensor, type=T):
    return f"linalg.fill ins(%x : i32) outs({tensor} : {type}) -> {type}"


def assert_same(before, after):
    result = check_program(before, after, trials=6)
    assert result.status == "same", f"{result}\n{after}"


GIVE = f"%t = bufferization.to_tensor %m restrict writable : {M} to {T}\n"
VIEW = f"%t = bufferization.to_tensor %m restrict : {M} to {T}\n"
SLICE = f"%s = tensor.extract_slice %t[1] [2] [1] : {T} to {HALF}\n"
FILL_ALL = f"linalg.fill ins(%x : i32) outs(%m : {M})"
FILL_TWO = f"memref.store %x, %m[%c1] : {M}\nmemref.store %x, %m[%c2] : {M}"
# For each: the ops on a given tensor, ops on the buffer that do the same, and a callee.
LENT_WRITES = {
    "plain": (f"%r = {fill('%t')}", FILL_ALL, ""),
    "view": (f"{SLICE}%r = {fill('%s', HALF)}", FILL_TWO, ""),
    "inserted": (
        f"%e = tensor.empty() : {HALF}\n%h = {fill('%e', HALF)}\n"
        f"%r = tensor.insert_slice %h into %t[1] [2] [1] : {HALF} into {T}",
        FILL_TWO,
        "",
    ),
    "loop": (
        f"%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t) -> {T} {{\n"
        "%j = arith.addi %i, %c1 : index\n"
        f"%b = tensor.insert %x into %a[%j] : {T}\nscf.yield %b : {T}\n}}",
        FILL_TWO,
        "",
    ),
    "forall": (
        f"%r = scf.forall (%i) in (4) shared_outs(%a = %t) -> {T} {{\n"
        "%e = tensor.from_elements %x : tensor<1xi32>\nscf.forall.in_parallel {\n"
        f"tensor.parallel_insert_slice %e into %a[%i] [1] [1] : tensor<1xi32> into {T}\n}}\n}}",
        FILL_ALL,
        "",
    ),
    "guarded": (f"scf.if %c {{\n%r = {fill('%t')}\n}}", f"scf.if %c {{\n{FILL_ALL}\n}}", ""),
    "chosen": (
        f"%e = tensor.empty() : {T}\n"
        f"%u = scf.if %c -> {T} {{\nscf.yield %t : {T}\n}} else {{\nscf.yield %e : {T}\n}}\n"
        f"%r = {fill('%u')}",
        f"scf.if %c {{\n{FILL_ALL}\n}}",
        "",
    ),
    "branch": (f"cf.br ^next(%t : {T})\n^next(%u: {T}):\n%r = {fill('%u')}", FILL_ALL, ""),
    "callee": (
        f"func.call @g(%t, %x) : ({T}, i32) -> ()",
        FILL_ALL,
        f"func.func private @g(%a: {T}, %x: i32) {{\n%r = {fill('%a')}\nreturn\n}}",
    ),
    "public callee": (
        f"%r = func.call @g(%t, %x) : ({T}, i32) -> {T}",
        FILL_ALL,
        f"func.func @g(%a: {T}, %x: i32) -> {T} {{\n%r = {fill('%a')}\nreturn %r : {T}\n}}",
    ),
    "view in a callee": (
        f"{SLICE}func.call @g(%s, %x) : ({HALF}, i32) -> ()",
        FILL_TWO,
        f"func.func private @g(%a: {HALF}, %x: i32) {{\n%r = {fill('%a', HALF)}\nreturn\n}}",
    ),
    "through a callee": (
        f"%u = func.call @g(%t) : ({T}) -> {T}\n%r = {fill('%u')}",
        FILL_ALL,
        f"func.func private @g(%a: {T}) -> {T} {{\nreturn %a : {T}\n}}",
    ),
    "filled again": (
        f"%u = {fill('%t')}\nscf.for %i = %c0 to %c2 step %c1 {{\n"
        f"%r = tensor.insert %x into %u[%i] : {T}\n}}",
        FILL_ALL,
        "",
    ),
    "as a buffer again": (
        f"%u = tensor.insert %x into %t[%c1] : {T}\n%b = bufferization.to_buffer %u : {T} to {M}\n"
        f"memref.store %x, %b[%c2] : {M}",
        FILL_TWO,
        "",
    ),
}


@BOTH
@pytest.mark.parametrize("name", LENT_WRITES)
def test_a_write_reaches_the_given_buffer(name, passes, run):
    on_tensors, on_buffers, callee = LENT_WRITES[name]
    after = run(function(f"{GIVE}{on_tensors}\nreturn", beside=callee), passes)
    assert_same(function(f"{on_buffers}\nreturn"), after)


def test_a_dead_reader_of_a_given_tensor_goes(run):
    dead = f"%e = tensor.empty() : {T}\n%r = linalg.copy ins(%t : {T}) outs(%e : {T}) -> {T}"
    assert "linalg" not in run(function(f"{GIVE}{dead}\nreturn"), "bufopt")


TO_BUFFER = f"%b = bufferization.to_buffer %t : {T} to {M}\n"
STORE, LOAD = f"memref.store %x, %b[%c0] : {M}\n", f"%r = memref.load %b[%c0] : {M}\n"
EXTRACT = f"%r = tensor.extract %t[%c0] : {T}\n"
BACK = f"%u = bufferization.to_tensor %b : {M} to {T}\n%r = tensor.extract %u[%c0] : {T}\n"
CONSTANT = f"%t = arith.constant dense<[1, 2, 3, 4]> : {T}\n"
# For each: the ops, the copies that they need, and the conversions that `canonicalize` leaves.
CONVERSIONS = {
    "read": (VIEW + TO_BUFFER + LOAD, 0, 0),
    "written": (VIEW + TO_BUFFER + STORE + LOAD, 1, 2),
    "written, and the tensor read": (VIEW + TO_BUFFER + STORE + EXTRACT, 1, 2),
    "given and written": (GIVE + TO_BUFFER + STORE + LOAD, 0, 0),
    "given, written, and the tensor read": (GIVE + TO_BUFFER + STORE + EXTRACT, 1, 2),
    "constant": (CONSTANT + TO_BUFFER + LOAD, 0, 1),
    "back": (CONSTANT + TO_BUFFER + BACK, 0, 0),
    "back after a write": (CONSTANT + TO_BUFFER + STORE + BACK, 1, 2),
}


@pytest.mark.parametrize("name", CONVERSIONS)
def test_a_conversion_is_free_unless_a_write_would_show(name, run):
    ops, copies, left = CONVERSIONS[name]
    before = function(f"{ops}return %r : i32", "i32")
    bufferized, folded = run(before, ONE_SHOT), run(before, "canonicalize")
    assert (bufferized.count("memref.copy"), folded.count("bufferization.to_")) == (copies, left)
    # The store is meant to reach the given buffer, which a tensor as a value cannot express.
    if name == "given and written":
        before = function(f"memref.store %x, %m[%c0] : {M}\nreturn %x : i32", "i32")
    assert_same(before, bufferized)
    assert_same(before, folded)


def test_no_fold_across_a_store_to_the_source(run):
    ops = f"{VIEW}memref.store %x, %m[%c0] : {M}\n{TO_BUFFER}{LOAD}return %r : i32"
    assert "to_buffer" in run(function(ops, "i32"), "canonicalize")


def test_a_fold_casts_only_where_that_is_sure(run):
    vague = "memref<4xi32, strided<[?], offset: ?>>"

    def folded(source, target):
        ops = (
            f"%t = bufferization.to_tensor %m : {source} to {T}\n"
            f"%b = bufferization.to_buffer %t read_only : {T} to {target}\nreturn %b : {target}"
        )
        return run(function(ops, target, arguments=f"%m: {source}"), "canonicalize")

    assert "memref.cast" in folded(M, vague) and "tensor" not in folded(M, vague)
    assert "to_buffer" in folded(vague, M)


def later(ops):
    return f'"test.op"() ({{\n{ops}"test.termop"() : () -> ()\n}}) : () -> ()\n'


def keep(value, type="i32"):
    return f'"some.use"({value}) : ({type}) -> ()\n'


FILLED = f"%e = tensor.empty() : {T}\n%t = {fill('%e')}\n"


@pytest.mark.parametrize(
    ("before", "inside", "allocations"),
    [
        (FILLED, TO_BUFFER + LOAD + keep("%r"), 0),
        ("", FILLED + TO_BUFFER + keep("%b", M), 1),
        # The region may run twice, and the second run must not see what the first stored.
        (FILLED, TO_BUFFER + keep("%b", M), 1),
    ],
)
def test_to_buffer_in_an_unknown_region(before, inside, allocations, run):
    after = run(function(f"{before}{later(inside)}return"), ONE_SHOT)
    assert after.partition("test.op")[2].count("memref.alloc") == allocations


READER = f"func.func private @g(%t: {T}) {{{CONSTANTS}{later(EXTRACT + keep('%r'))}return\n}}"
READS_LATER = {
    "plain": later(EXTRACT + keep("%r")),
    "view": SLICE + later(f"%r = tensor.extract %s[%c0] : {HALF}\n{keep('%r')}"),
    "view inside": later(f"{SLICE}%r = tensor.extract %s[%c0] : {HALF}\n{keep('%r')}"),
    "callee": f"func.call @g(%t) : ({T}) -> ()\n",
    "call inside": later(f"func.call @g(%t) : ({T}) -> ()\n"),
    "loop": f"scf.for %i = %c0 to %c2 step %c1 {{\n{later(EXTRACT + keep('%r'))}}}\n",
}
WRITES = {
    "insert": f"%w = tensor.insert %y into %t[%c1] : {T}",
    "donor": f"%n = tensor.empty() : {T}\n"
    f"%w = linalg.add ins(%t, %t : {T}, {T}) outs(%n : {T}) -> {T}",
    "same empty": f"%w = linalg.fill ins(%y : i32) outs(%e : {T}) -> {T}",
    "computed in its slice": f"%n = tensor.empty() : {HALF}\n"
    f"%h = linalg.fill ins(%y : i32) outs(%n : {HALF}) -> {HALF}\n"
    f"%w = tensor.insert_slice %h into %t[1] [2] [1] : {HALF} into {T}",
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("read", READS_LATER)
def test_what_a_region_may_read_later_is_not_overwritten(read, write, run, parse):
    ops = f"{FILLED}{READS_LATER[read]}{WRITES[write]}\nreturn %w : {T}"
    module = parse(
        run(function(ops, T, READER, "%x: i32, %y: i32"), "bufopt"), allow_unregistered=True
    )
    ops = list(module.body.block.last_op.walk())
    first_fill = next(op for op in ops if op.name == "linalg.fill")
    assert ops[-1].operands[0].owner.name == "memref.alloc"
    assert ops[-1].operands[0] is not first_fill.operands[1]


MATERIALIZE = (
    f"bufferization.materialize_in_destination %t in restrict writable %m : ({T}, {M}) -> ()\n"
)


def test_a_result_is_not_computed_into_a_buffer_that_a_region_may_read(run):
    ops = (
        f"%e = tensor.empty() : {T}\n%t = {fill('%e')}\n{later(EXTRACT + keep('%r'))}"
        f"{MATERIALIZE}memref.store %x, %m[%c0] : {M}\nreturn"
    )
    assert "memref.copy" in run(function(ops), "bufopt")


@irdl_op_definition
class WaitOp(IRDLOperation):
    name = "queue.wait"
    traits = traits_def(WaitsForWork(), OperandEffects())


@pytest.mark.parametrize("waits", [False, True])
def test_a_result_is_not_computed_into_a_buffer_before_a_wait(waits, parse):
    module = parse(function(f"{FILLED}{MATERIALIZE}\nreturn"))
    block = module.body.block.last_op.body.block
    if waits:
        block.insert_op_before(WaitOp(), block.last_op.prev_op)
    pipeline("eliminate-empty-tensors").passes[0].apply(new_context(), module)
    assert ("tensor.empty" in str(module)) == waits


STATE = f"ml_program.global private mutable @s(dense<[1, 2, 3, 4]> : {T}) : {T}\n"
STATE += f"ml_program.global private mutable @other(dense<5> : {T}) : {T}\n"
STATE += f"ml_program.global private @fixed(dense<[9, 8, 7, 6]> : {T}) : {T}\n"
STATE += f"""
func.func private @set(%a: {T}) {{
  ml_program.global_store @s = %a : {T}
  return
}}"""
GET = f"%t = ml_program.global_load @s : {T}\n"
NEW = f"%n = tensor.splat %x : {T}\n"
SET = f"ml_program.global_store @s = %n : {T}\n"
# For each: the ops, what they give if @s starts with 1, and whether the load is copied.
GLOBALS = {
    "read before": (GET + EXTRACT + SET, "%one", False),
    "read after": (GET + SET + EXTRACT, "%one", True),
    "loaded after": (SET + GET + EXTRACT, "%x", False),
    "another global": (GET + SET.replace("@s", "@other") + EXTRACT, "%one", False),
    "in a callee": (f"{GET}func.call @set(%n) : ({T}) -> ()\n{EXTRACT}", "%one", True),
    "view": (
        f"{GET}%v = tensor.cast %t : {T} to tensor<?xi32>\n{SET}"
        "%r = tensor.extract %v[%c0] : tensor<?xi32>\n",
        "%one",
        True,
    ),
    "next iteration": (
        f"{GET}%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %x) -> i32 {{\n"
        f"%v = tensor.extract %t[%c0] : {T}\n{SET}scf.yield %v : i32\n}}\n",
        "%one",
        True,
    ),
    "yielded": (
        f"%u = scf.execute_region -> {T} {{\n{GET}scf.yield %t : {T}\n}}\n{SET}"
        f"%r = tensor.extract %u[%c0] : {T}\n",
        "%one",
        True,
    ),
    "updated": (
        f"{GET}%u = tensor.insert %x into %t[%c0] : {T}\n%k = tensor.extract %u[%c0] : {T}\n"
        f"%v = ml_program.global_load @s : {T}\n%l = tensor.extract %v[%c0] : {T}\n"
        "%d = arith.subi %k, %x : i32\n%r = arith.addi %d, %l : i32\n",
        "%one",
        False,
    ),
    "constant": (
        f"%t = ml_program.global_load_const @fixed : {T}\n{SET}{EXTRACT}",
        "%nine",
        False,
    ),
}


@BOTH
@pytest.mark.parametrize("name", GLOBALS)
def test_a_loaded_tensor_keeps_its_value(name, passes, run, capsys):
    ops, expected, is_copied = GLOBALS[name]
    passes = passes.replace("}", " explain}") if "}" in passes else passes + "{explain}"
    after = run(function(f"{NEW}{ops}return %r : i32", "i32", STATE), passes)
    assert "ml_program" not in after
    assert ("its global may be stored to" in capsys.readouterr().err) == is_copied
    numbers = "%one = arith.constant 1 : i32\n%nine = arith.constant 9 : i32\n"
    assert_same(function(f"{numbers}return {expected} : i32", "i32"), after)


@pytest.mark.parametrize(
    ("ops", "why"),
    [
        (SET.replace("@s", "@fixed"), "@fixed is not mutable"),
        (GET.replace("@s", "@missing"), "@missing is not a global of type"),
        (GET.replace(T, HALF), "@s is not a global of type tensor<2xi32>"),
        ('"some.op"() {of = @s} : () -> ()\n', "it names a global"),
        ("%t = ml_program.global_load @open : tensor<?xi32>\n", "a static shape"),
    ],
)
def test_a_global_that_cannot_be_a_buffer_is_refused(ops, why, parse):
    beside = f"{STATE}\nml_program.global private mutable @open : tensor<?xi32>"
    module = parse(function(f"{NEW}{ops}return", beside=beside), allow_unregistered=True)
    before = str(module)
    with pytest.raises(BufoptError, match=why.replace("?", r"\?")):
        pipeline("bufopt").passes[0].apply(new_context(), module)
    assert str(module) == before


def test_mlir_reads_every_kind_of_global(run, mlir_opt):
    text = (
        f"ml_program.global private mutable @a(#ml_program.extern : {T}) : {T}\n"
        f"ml_program.global public mutable @b : {T}\n"
        f"ml_program.global private @c(dense<1> : {T}) : {T}"
    )
    printed = mlir_opt(run(mlir_opt(text, "--mlir-print-op-generic"), "bufopt"))
    for part in (f"@a : {M}\n", f"@b : {M} = uninitialized", f"constant @c : {M} = dense<1>"):
        assert part in printed


@BOTH
@pytest.mark.parametrize("stride", ["0", "%c0", "%either", "%c1"])
def test_a_slice_that_may_repeat_an_element_is_not_written(stride, passes, run):
    ops = (
        "%either = arith.select %c, %c0, %c1 : index\n"
        f"%s = tensor.extract_slice %t[1] [2] [{stride}] : {T} to {HALF}\n"
        f"%u = tensor.insert %x into %s[%c0] : {HALF}\n"
        f"%r = tensor.extract %u[%c1] : {HALF}\nreturn %r : i32"
    )
    before = function(ops, "i32", arguments=f"%t: {T}, %x: i32, %c: i1")
    assert_same(before, after := run(before, passes))
    assert ("memref.alloc" in after) == (stride != "%c1")


@pytest.mark.parametrize(
    ("layout", "copies"),
    [
        ("(i, j)[s] -> (i * 2 + j + s)", 0),
        ("(i, j)[s, t] -> (s + i * t + j)", 0),
        ("(i, j)[s] -> ((i * 2 + j) * 3 + s)", 1),
    ],
)
def test_a_layout_map_with_symbols_has_strides(layout, copies, run, mlir_opt):
    square = "tensor<2x2xi32>"
    callee = f"""
    func.func private @g(%t: {square} {{bufferization.buffer_layout = affine_map<{layout}>}})
        -> i32 {{{CONSTANTS}
      %s = tensor.extract_slice %t[1, 0] [1, 2] [1, 1] : {square} to {HALF}
      %r = tensor.extract %s[%c1] : {HALF}
      return %r : i32
    }}"""
    ops = f"%r = func.call @g(%t) : ({square}) -> i32\nreturn %r : i32"
    before = function(ops, "i32", callee, f"%t: {square}")
    after = run(before, f"{ONE_SHOT},convert-bufferization-to-memref")
    assert mlir_opt(after).count("memref.copy") == copies
    assert_same(before, after)


@pytest.mark.parametrize(("nofold", "copies"), [("", 0), ("nofold", 1)])
def test_a_nofold_pad_keeps_its_copy(nofold, copies, run):
    ops = (
        f"%e = tensor.empty() : {T}\n%u = linalg.add ins(%t, %t : {T}, {T}) outs(%e : {T}) -> {T}\n"
        f"%p = tensor.pad %u {nofold} low[1] high[1] {{\n^bb0(%i: index):\ntensor.yield %x : i32\n"
        f"}} : {T} to tensor<6xi32>\nreturn %p : tensor<6xi32>"
    )
    after = run(function(ops, "tensor<6xi32>", arguments=f"%t: {T}, %x: i32"), "bufopt")
    assert after.count("memref.copy") == copies


@BOTH
@pytest.mark.parametrize("dialect", ["ub", "llvm"])
def test_a_region_may_have_a_block_that_leads_nowhere(passes, dialect):
    text = f"""
    func.func @main(%t: {T}, %x: i32) -> ({T}, {T}) {{
      {CONSTANTS}
      %same = arith.cmpi eq, %x, %x : i32
      %r = scf.execute_region -> {T} {{
        cf.cond_br %same, ^write, ^never
      ^never:
        {dialect}.unreachable
      ^write:
        %written = tensor.insert %x into %t[%c1] : {T}
        scf.yield %written : {T}
      }}
      return %r, %t : {T}, {T}
    }}"""
    result = check_program(text, pipeline=passes)
    assert result.status == "same", result
