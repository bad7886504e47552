"""A buffer that escapes through asynchronous work is not copied before that work has ended."""

import pytest
from programs.beside_work import BUFFER, CALLED, CONSTANTS, TAG, TASK, TRANSFER, WORK
from programs.properties import Line, hold, parse, transform

BARRIER = '"omp.barrier"() : () -> ()'
ON_DEVICE = f"%d = acc.getdeviceptr varPtr(%b : {BUFFER}) -> {BUFFER}\n"
MAPPED = f"""%d = "omp.map.info"(%b) <{{
    var_type = {BUFFER}, map_type = #omp<clause_map_flags from>,
    map_capture_type = #omp<variable_capture_kind(ByRef)>,
    operandSegmentSizes = array<i32: 1, 0, 0, 0>
}}> : ({BUFFER}) -> {BUFFER}\n"""


def _target(name):
    return f"""{MAPPED} "omp.{name}"(%d)
        <{{nowait, operandSegmentSizes = array<i32: 0, 0, 0, 1>}}> : ({BUFFER}) -> ()"""


WORKS = {
    "async.call": CALLED,
    "acc.update": (f"{ON_DEVICE} acc.update async dataOperands(%d : {BUFFER})", "acc.wait"),
    "acc.update_host": (
        f"{ON_DEVICE} acc.update_host accPtr(%d : {BUFFER}) async to varPtr(%b : {BUFFER})",
        "acc.wait",
    ),
    "acc.exit_data": (f"{ON_DEVICE} acc.exit_data async dataOperands(%d : {BUFFER})", "acc.wait"),
    "omp.target_update": (_target("target_update"), BARRIER),
    "omp.target_exit_data": (_target("target_exit_data"), BARRIER),
}
PIPELINES = ["buffer-deallocation-pipeline", "bufopt{out-params}"]
HELPER = f"func.call @helper(%b, %x) : ({BUFFER}, f32) -> ()"


def _program(steps, helper=()):
    steps, helper = "\n".join(steps), "\n".join(helper)
    return f"""{WORK}
        func.func private @helper(%b: {BUFFER}, %x: f32) {{ {helper}
            func.return
        }}
        func.func @main(%b: {BUFFER}, %x: f32) -> {BUFFER} {{ {steps}
            func.return %b : {BUFFER}
        }}"""


def _copies(text, pipeline):
    transform(Line(_program, pipeline), module := parse(text))
    return any(op.name in ("bufferization.clone", "memref.copy") for op in module.walk())


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("in_helper", [False, True])
@pytest.mark.parametrize("is_awaited", [False, True])
@pytest.mark.parametrize("work", WORKS)
def test_a_result_is_copied_only_after_the_wait(work, is_awaited, in_helper, pipeline):
    steps = WORKS[work][: 1 + is_awaited]
    text = _program([HELPER], steps) if in_helper else _program(steps)
    assert _copies(text, pipeline) == is_awaited
    if work == "async.call":
        hold(Line(_program, pipeline), text)


@pytest.mark.parametrize("work", WORKS)
def test_a_callee_lends_beside_the_work(work):
    start, wait = WORKS[work]
    same = f"func.func @same(%m: {BUFFER}) -> {BUFFER} {{ func.return %m : {BUFFER} }}\n"
    peek = f"%same = func.call @same(%b) : ({BUFFER}) -> {BUFFER}"
    module = parse(same + _program([start, HELPER, wait], [peek]))
    transform(Line(_program, PIPELINES[0]), module)
    assert "@same_internal" in str(module)


def test_a_tensor_that_a_call_still_reads_is_not_overwritten():
    module = parse("""func.func @f(%x: f32, %y: f32, %i: index) -> tensor<4xf32> {
        %t = tensor.splat %x : tensor<4xf32>
        %token = "async.call"(%t) <{callee = @read}> : (tensor<4xf32>) -> !async.token
        %u = tensor.insert %y into %t[%i] : tensor<4xf32>
        "async.await"(%token) : (!async.token) -> ()
        func.return %u : tensor<4xf32>
    }""")
    transform(Line(_program, "bufopt{allow-unknown-ops}"), module)
    assert str(module).count("memref.alloc") == 2


def _relay(lines):
    """An `async.func` of those lines, and the steps that call it and wait for it."""
    function = WORK.replace('"work"', '"relay"').replace(
        f"memref.store %x, %b[%c2] : {BUFFER}", "\n".join(lines)
    )
    return function + "\n", [CALLED[0].replace("@work", "@relay"), CALLED[1]]


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("in_helper", [False, True])
@pytest.mark.parametrize("is_awaited", [False, True])
@pytest.mark.parametrize("work", [TASK, CALLED])
def test_a_wait_for_a_call_does_not_end_what_its_callee_leaves(
    work, is_awaited, in_helper, pipeline
):
    relay, steps = _relay(work[: 1 + is_awaited])
    text = relay + (_program([HELPER], steps) if in_helper else _program(steps))
    assert _copies(text, pipeline) == is_awaited
    hold(Line(_program, pipeline), text)


@pytest.mark.parametrize("is_indirect", [False, True])
def test_a_callee_lends_beside_work_that_was_left(is_indirect):
    functions, steps = _relay(CALLED[:1])
    if is_indirect:
        functions = f"func.func private @relay(%b: {BUFFER}, %x: f32) {{ {CALLED[0]} return }}"
        type = f"({BUFFER}, f32) -> ()"
        functions += f"func.func private @idle(%b: {BUFFER}, %x: f32) {{ return }}"
        steps = [
            f"%f = func.constant @relay : {type}",
            f"%g = func.constant @idle : {type}",
            "%is_number = arith.cmpf ord, %x, %x : f32",
            f"%either = arith.select %is_number, %f, %g : {type}",
            f"func.call_indirect %either(%b, %x) : {type}",
        ]
    same = f"func.func @same(%m: {BUFFER}) -> {BUFFER} {{ func.return %m : {BUFFER} }}\n"
    peek = f"%same = func.call @same(%b) : ({BUFFER}) -> {BUFFER}"
    hold(Line(_program, PIPELINES[0]), same + functions + _program([*steps, HELPER], [peek]))


def test_a_transfer_that_a_callee_leaves_may_take_a_later_wait():
    tag = f"%tag = memref.get_global @tag : {TAG}"
    first = [tag, "%c0 = arith.constant 0 : index", TRANSFER[0].replace("%a", "%b")]
    relay, steps = _relay(first)
    steps += [
        tag,
        *CONSTANTS,
        f"%a = memref.alloc() : {BUFFER}",
        f"linalg.fill ins(%x : f32) outs(%a : {BUFFER})",
        *TRANSFER,
        TRANSFER[1],
    ]
    module = parse(f'memref.global "private" @tag : {TAG} = dense<0>\n{relay}{_program(steps)}')
    transform(Line(_program, PIPELINES[0]), module)
    assert "memref.dealloc" not in str(module)
