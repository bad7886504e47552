import re

import pytest
from xdsl.context import Context

from xdsl_bufopt import BufoptError, PlanStaticMemoryPass, VerifyDominancePass, check_program

B = "memref<16xi32>"


def scratch(name, value="%x", kind=B, attributes=""):
    return f"""
    {name} = memref.alloc() {attributes} : {kind}
    linalg.fill ins({value} : i32) outs({name} : {kind})"""


def drain(name, kind=B):
    return f"\n    linalg.add ins({name}, %out : {kind}, {B}) outs(%out : {B})"


def function(body, name="f", visibility=""):
    return f"""
    func.func {visibility} @{name}(%c: i1, %x: i32, %out: {B}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %k = arith.constant 7 : i32
      {body}
      return
    }}"""


def call(name):
    return f"\nfunc.call @{name}(%c, %x, %out) : (i1, i32, {B}) -> ()"


@pytest.fixture
def plan(parse):
    def run(text, *, runs=True, **options):
        module = parse(text, allow_unregistered=True)
        PlanStaticMemoryPass(**options).apply(Context(), module)
        module.verify()
        VerifyDominancePass().apply(Context(), module)
        if runs:
            result = check_program(text, module)
            assert result.ok, f"{result}\n{module}"
        return str(module)

    return run


def arena_sizes(text):
    return [int(size) for size in re.findall(r"%arena\w* = .* : memref<(\d+)xi8", text)]


A_THEN_B = scratch("%a") + drain("%a") + scratch("%b", "%k") + drain("%b")
A_WITH_B = scratch("%a") + scratch("%b", "%k") + drain("%a") + drain("%b")
SIZES = {
    "one after the other": (A_THEN_B, 64),
    "together": (A_WITH_B, 128),
    "allocated together, used apart": (
        f"%a = memref.alloc() : {B}\n%b = memref.alloc() : {B}\n"
        + re.sub(r".*memref.alloc.*", "", A_THEN_B)
        + f"\nmemref.dealloc %a : {B}\nmemref.dealloc %b : {B}",
        64,
    ),
    "arms of a condition": (
        f"scf.if %c {{{scratch('%a')}{drain('%a')}}} else {{{scratch('%b')}{drain('%b')}}}",
        64,
    ),
    "kept alive by a view": (
        scratch("%a")
        + f"\n%v = memref.cast %a : {B} to memref<?xi32>"
        + scratch("%b", "%k")
        + drain("%b")
        + drain("%v", "memref<?xi32>"),
        128,
    ),
    "needed again by the next iteration": (
        scratch("%a")
        + f"\nscf.for %i = %c0 to %c3 step %c1 {{{drain('%a')}{scratch('%b', '%k')}{drain('%b')}}}",
        128,
    ),
    "needed again by a loop of branches": (
        scratch("%a")
        + "\ncf.br ^head(%c0 : index)\n^head(%i: index):"
        + drain("%a")
        + "\n%more = arith.cmpi ult, %i, %c3 : index\ncf.cond_br %more, ^body, ^end\n^body:"
        + scratch("%b", "%k")
        + drain("%b")
        + "\n%next = arith.addi %i, %c1 : index\ncf.br ^head(%next : index)\n^end:",
        128,
    ),
    "needed after a loop of branches": (
        scratch("%a")
        + "\ncf.br ^head(%c0 : index)\n^head(%i: index):"
        + "\n%more = arith.cmpi ult, %i, %c3 : index\ncf.cond_br %more, ^body, ^end\n^body:"
        + scratch("%b", "%k")
        + drain("%b")
        + "\n%next = arith.addi %i, %c1 : index\ncf.br ^head(%next : index)\n^end:"
        + drain("%a"),
        128,
    ),
    "yielded and freed under a flag": (
        "%t = arith.constant true\n%n = arith.constant false"
        + f"\n%r, %owned = scf.if %c -> ({B}, i1) {{"
        + scratch("%a")
        + f"\nscf.yield %a, %t : {B}, i1 }} else {{ scf.yield %out, %n : {B}, i1 }}"
        + scratch("%b", "%k")
        + drain("%b")
        + drain("%r")
        + f"\nscf.if %owned {{ memref.dealloc %r : {B} }}",
        128,
    ),
}


@pytest.mark.parametrize("body, size", SIZES.values(), ids=SIZES)
def test_buffers_share_bytes_only_when_never_live_together(plan, body, size):
    text = plan(function(body))
    assert arena_sizes(text) == [size]
    assert text.count("memref.alloc") == text.count("memref.dealloc") == 1


ANY_SIZE = '%any = "test.op"() : () -> index'
STAYS = {
    "its size is dynamic": f"{ANY_SIZE}\n%a = memref.alloc(%any) : memref<?xi32>",
    "the size of its layout is not known": "%a = memref.alloc()[%c3] : memref<4xi32, strided<[?]>>",
    "it escapes through other.keep": scratch("%a") + f'\n"other.keep"(%a) : ({B}) -> ()',
    "it is carried round a loop by scf.yield": (
        f"%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%m = %out) -> {B} {{"
        + scratch("%a")
        + drain("%m")
        + f"\nscf.yield %a : {B} }}"
    ),
    "it is private to an iteration of scf.forall": f"scf.forall (%i) in (2) {{{scratch('%a')}}}",
    "it shares a free with a buffer that stays": (
        scratch("%a")
        + f"\n%v = memref.cast %a : {B} to memref<?xi32>\n{ANY_SIZE}"
        + "\n%d = memref.alloc(%any) : memref<?xi32>"
        + "\n%s = arith.select %c, %v, %d : memref<?xi32>\nmemref.dealloc %s : memref<?xi32>"
    ),
}


@pytest.mark.parametrize("reason, body", STAYS.items(), ids=STAYS)
def test_what_cannot_be_planned_stays_and_is_explained(plan, capsys, reason, body):
    assert "memref.view" not in plan(function(body), runs=False, explain=True)
    assert f"%a in @f stays: {reason}\n" in capsys.readouterr().err


def test_a_returned_buffer_stays(plan, capsys):
    text = f"func.func @f(%x: i32) -> {B} {{{scratch('%a')}\nreturn %a : {B}}}"
    assert "memref.view" not in plan(text, explain=True)
    assert "stays: it is returned" in capsys.readouterr().err


SPACES = function(
    scratch("%a", kind='memref<16xi32, "L1">')
    + scratch("%b", kind="memref<8xi32, 2>")
    + scratch("%d", kind="memref<4xi32>")
)


@pytest.mark.parametrize(
    "space, sizes", [(None, [16, 32, 64]), ("L1", [64]), (2, [32]), (0, [16]), ("L2", [])]
)
def test_each_memory_space_has_its_own_arena(plan, mlir_opt, space, sizes):
    text = plan(SPACES, memory_space=space)
    assert sorted(arena_sizes(text)) == sizes
    assert mlir_opt(text).count("memref.view") == len(sizes)


@pytest.mark.parametrize("own, option", [("{alignment = 256 : i64}", 1), ("", 256)])
def test_alignment(plan, own, option):
    body = scratch("%a", attributes=own) + scratch("%b", attributes=own) + drain("%a") + drain("%b")
    text = plan(function(body), alignment=option)
    assert arena_sizes(text) == [256 + 64]
    assert "alignment = 256" in text


BYTES = "memref<64xi8>"
RELIED_ON = {
    "a vector of 48 bytes": ("%a = memref.alloc() : memref<vector<3x4xf32>>", 16),
    "a view with wider elements": (
        f"%a = memref.alloc() : {BYTES}\n%v = memref.view %a[%c0][] : {BYTES} to memref<8xf64>",
        8,
    ),
    "an assumption": (
        f"%a = memref.alloc() : {BYTES}\n%v = memref.assume_alignment %a, 16 : {BYTES}",
        16,
    ),
}


@pytest.mark.parametrize("body, alignment", RELIED_ON.values(), ids=RELIED_ON)
def test_the_alignment_that_elements_and_views_rely_on(plan, body, alignment):
    assert f"alignment = {alignment} " in plan(function(body), runs=False)


def test_explain_names_a_function_that_still_works_on_tensors(plan, capsys):
    empty = "\n%t = tensor.empty() : tensor<4xf32>"
    plan(function(empty) + function(A_THEN_B + empty, "g") + function(A_THEN_B, "h"), explain=True)
    assert [line for line in capsys.readouterr().err.splitlines() if "tensors" in line] == [
        "@f still works on tensors, so there is nothing to plan: run bufopt first",
        "@g still works on tensors, so only its buffers are planned: run bufopt first",
    ]


def test_the_recorded_size_counts_the_arenas_of_earlier_runs(plan):
    first = plan(SPACES, arena="argument", memory_space="L1")
    second = plan(first, runs=False, arena="argument", memory_space=2)
    assert "bufopt.arena_bytes = 96 " in second


def test_over_capacity_nothing_changes(parse):
    module = parse(function(A_THEN_B, "fits") + function(A_WITH_B))
    before = str(module)
    with pytest.raises(BufoptError) as error:
        PlanStaticMemoryPass(capacity=100).apply(Context(), module)
    assert "@f needs 128 bytes, but the capacity is 100. The lower bound is 128" in str(error.value)
    assert f"%a : {B}, 64 bytes\n  %b : {B}, 64 bytes" in str(error.value)
    assert str(module) == before


NESTED = function(A_WITH_B, "inner", "private") + function(
    scratch("%a") + call("inner") + drain("%a")
)
RECURSIVE = function(
    scratch("%a")
    + "\n%no = arith.constant false"
    + f"\nscf.if %c {{func.call @f(%no, %k, %out) : (i1, i32, {B}) -> ()}}"
    + drain("%a")
)
PARALLEL = function(A_WITH_B, "inner", "private") + function(
    f"scf.forall (%i) in (2) {{{call('inner')}}}"
)


def test_an_argument_arena_holds_those_of_the_callees(plan, mlir_opt):
    text = plan(NESTED, arena="argument")
    assert "memref.alloc" not in mlir_opt(text)
    assert re.findall(r"bufopt.arena_bytes = (\d+)", text) == ["128", "192"]


def test_recursive_and_parallel_calls_get_arenas_of_their_own(plan):
    assert plan(RECURSIVE, arena="argument").count("memref.alloc") == 1
    assert plan(PARALLEL, arena="argument", runs=False).count("memref.alloc") == 1


def test_a_global_arena(plan, mlir_opt):
    text = mlir_opt(plan(NESTED, arena="global"))
    assert "memref.alloc" not in text
    assert "@inner_arena : memref<128xi8>" in text and "@f_arena : memref<64xi8>" in text


@pytest.mark.parametrize("text, why", [(RECURSIVE, "it is recursive"), (PARALLEL, "run at once")])
def test_a_global_arena_is_refused_where_calls_overlap(plan, text, why):
    with pytest.raises(BufoptError, match=why):
        plan(text, arena="global")


def test_a_global_arena_is_refused_for_a_function_that_a_kernel_calls(plan):
    kernel = f"""
    "gpu.func"() <{{function_type = (i1, i32, {B}) -> ()}}> ({{
    ^entry(%c: i1, %x: i32, %out: {B}): {call("f")}
      "gpu.return"() : () -> ()
    }}) {{gpu.kernel, sym_name = "kernel"}} : () -> ()"""
    text = f'"gpu.module"() <{{sym_name = "m"}}> ({{{function(A_THEN_B)}{kernel}}}) : () -> ()'
    with pytest.raises(BufoptError, match="run at once"):
        plan(text, arena="global")


def through_a_value(text):
    type = f"(i1, i32, {B}) -> ()"
    return re.sub(
        r"func.call (@\w+)", rf"%g = func.constant \1 : {type}\nfunc.call_indirect %g", text
    )


@pytest.mark.parametrize("text, why", [(RECURSIVE, "it is recursive"), (PARALLEL, "run at once")])
def test_a_global_arena_is_refused_where_indirect_calls_overlap(plan, text, why):
    with pytest.raises(BufoptError, match=why):
        plan(through_a_value(text), arena="global")


def test_a_global_arena_serves_an_indirect_call_that_overlaps_no_other(plan):
    assert "memref.alloc" not in plan(through_a_value(NESTED), arena="global")


def test_a_function_used_as_a_value_keeps_its_type(plan):
    text = function(A_THEN_B) + function(f"%g = func.constant @f : (i1, i32, {B}) -> ()", "g")
    with pytest.raises(BufoptError, match="@f cannot have arena=argument"):
        plan(text, arena="argument")


@pytest.mark.parametrize("option", [{"alignment": 3}, {"capacity": -1}, {"arena": "stack"}])
def test_bad_options(option):
    with pytest.raises(BufoptError, match=next(iter(option))):
        PlanStaticMemoryPass(**option)


@pytest.mark.parametrize("arena", ["global", "none"])
@pytest.mark.parametrize("kernel", ["work", "outer"])
def test_a_function_that_is_launched_by_name_gets_no_fixed_arena(plan, arena, kernel):
    launch = f'"other.launch"(%c, %x, %out) {{kernel = @{kernel}}} : (i1, i32, {B}) -> ()'
    functions = function(A_THEN_B, "work") + function(call("work"), "outer")
    with pytest.raises(BufoptError, match="@work cannot .* several times at once"):
        plan(functions + function(launch), arena=arena)
    assert arena_sizes(plan(functions + function(launch), runs=False)) == [64]


def test_to_be_named_by_a_declaration_is_not_to_be_launched(plan):
    entry = '\n"other.entry_point"() {function = @f} : () -> ()'
    assert arena_sizes(plan(function(A_THEN_B) + entry, runs=False, arena="global")) == [64]
