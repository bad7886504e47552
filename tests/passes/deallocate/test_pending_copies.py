"""A copy of a result reads every element, so none is made while work may write some of them."""

import pytest
from programs.pending_clashes import pending_clashes
from programs.properties import Line, hold, parse, transform

from xdsl_bufopt import check_program

BUFFER, TAG = "memref<4xf32>", "memref<1xi32>"
PARAMETERS = f"%a: {BUFFER}, %b: {BUFFER}, %tag: {TAG}"
CONSTANTS = "%c0 = arith.constant 0 : index\n%c2 = arith.constant 2 : index"
START = f"memref.dma_start %a[%c0], %b[%c2], %c2, %tag[%c0] : {BUFFER}, {BUFFER}, {TAG}"
WAIT = f"memref.dma_wait %tag[%c0], %c2 : {TAG}"
CALL = f"%same = func.call @same(%b) : ({BUFFER}) -> {BUFFER}"
PEEK = f"""{CALL}
    %x = memref.load %same[%c0] : {BUFFER}
    vector.print %x : f32"""
WRITE = f"memref.store %one, %b[%c2] : {BUFFER}"
EXECUTE = f"""%token = "async.execute"() <{{operandSegmentSizes = array<i32: 0, 0>}}> ({{
    {WRITE}
    "async.yield"() : () -> ()
}}) : () -> !async.token"""
AWAIT = '"async.await"(%token) : (!async.token) -> ()'
UNKNOWN = f'"unknown.repeat"() ({{\n{WRITE}\n"unknown.end"() : () -> ()\n}}) : () -> ()'
PIPELINES = [
    "buffer-deallocation-pipeline",
    "buffer-results-to-out-params{modify-public-functions}",
]


def _call(name):
    return f"func.call @{name}(%a, %b, %tag) : ({BUFFER}, {BUFFER}, {TAG}) -> ()"


def _program(steps, helper):
    def body(lines):
        return "\n".join([CONSTANTS, "%one = arith.constant 1.0 : f32", *lines, "func.return"])

    made = [f"%b = memref.alloc() : {BUFFER}", f"%tag = memref.alloc() : {TAG}"]
    filled = f"linalg.fill ins(%one : f32) outs(%b : {BUFFER})"
    return f"""
        func.func @same(%m: {BUFFER}) -> {BUFFER} {{ func.return %m : {BUFFER} }}
        func.func private @helper({PARAMETERS}) {{ {body(helper)} }}
        func.func private @relay({PARAMETERS}) {{ {body([_call("helper")])} }}
        func.func @main(%a: {BUFFER}) {{ {body([*made, filled, *steps])} }}
    """


def _gets_a_copy(text, pipeline):
    hold(line := Line(_program, pipeline), text)
    transform(line, module := parse(text))
    keeps_result = CALL in str(module) and "out-params" in pipeline
    return "@same_internal" not in str(module) and not keeps_result


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    ("steps", "helper"),
    [
        pytest.param([START, _call("helper"), WAIT], [PEEK], id="the caller transfers"),
        pytest.param([START, _call("relay"), WAIT], [PEEK], id="its caller transfers"),
        pytest.param([EXECUTE, _call("helper"), AWAIT], [PEEK], id="the caller executes"),
        pytest.param([_call("helper"), WAIT], [START, PEEK], id="the caller waits"),
        pytest.param([_call("helper"), PEEK], [START], id="a callee leaves work"),
        pytest.param([START, CALL, WAIT], [], id="the result is unused"),
        pytest.param([UNKNOWN, _call("helper")], [PEEK], id="an unknown region"),
    ],
)
def test_no_copy_is_made_beside_work(steps, helper, pipeline):
    assert not _gets_a_copy(_program(steps, helper), pipeline)


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    ("steps", "helper"),
    [
        pytest.param([START, WAIT, _call("helper")], [PEEK], id="after the wait"),
        pytest.param([_call("helper"), START, WAIT], [PEEK], id="before the start"),
        pytest.param([_call("helper"), PEEK], [START, WAIT], id="a callee finishes its work"),
    ],
)
def test_a_copy_is_still_made_outside_work(steps, helper, pipeline):
    assert _gets_a_copy(_program(steps, helper), pipeline)


@pytest.mark.parametrize(("cell", "races"), [("%c0", False), ("%c2", True)])
def test_the_search_sees_a_read_of_what_work_writes(cell, races):
    module = parse(_program([START, f"%x = memref.load %b[{cell}] : {BUFFER}", WAIT], []))
    with pending_clashes() as clashes:
        assert check_program(module, module.clone()).status == "same"
    assert (module in clashes) == races
