"""A buffer that escapes through asynchronous work is not copied before that work has ended."""

import pytest
from programs.beside_work import BUFFER, CALLED, WORK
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
