"""Work runs inside the wait that covers it, so a free before that wait is a fault."""

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.interpreter import InterpreterFunctions, impl, register_impls
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def, var_operand_def, var_result_def
from xdsl.parser import Parser

from xdsl_bufopt import check_program, register
from xdsl_bufopt.check.faults import FaultKind
from xdsl_bufopt.check.interpreter import machine_of
from xdsl_bufopt.check.run import run_function
from xdsl_bufopt.interfaces.work import StartsWork, Ticket, WaitsForWork

M, TOKEN, GPU = "memref<2xi32>", "!async.token", "!gpu.async.token"
COPY = f"memref.copy %a, %out : {M} to {M}\n"
FREE = f"memref.dealloc %a : {M}\n"


def program(body):
    return f"""
    func.func private @send({M} {{bufopt.keeps}})
    func.func private @barrier() attributes {{bufopt.waits}}
    func.func @f(%in: {M}, %out: {M}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %false = arith.constant false
      %tag = memref.alloca() : {M}
      %a = memref.alloc() : {M}
      memref.copy %in, %a : {M} to {M}
      {body}
      return
    }}"""


def op(name, operands="", types="", results="", body=None, sizes=None, properties=""):
    listed = [properties] * bool(properties)
    listed += [f"operandSegmentSizes = array<i32: {sizes}>"] * bool(sizes)
    region = "" if body is None else f"({{ {body} }})"
    return f'"{name}"({operands}) <{{{", ".join(listed)}}}> {region} : ({types}) -> ({results})\n'


def execute(body=COPY, after=""):
    body += op("async.yield")
    return op("async.execute", after, TOKEN * bool(after), TOKEN, body)


def acc(name, queue, body=COPY):
    end, zeros = {"parallel": ("yield", 10), "serial": ("yield", 7), "kernels": ("terminator", 10)}[
        name
    ]
    devices = "asyncOperandsDeviceType = [#acc.device_type<none>]"
    body += op(f"acc.{end}")
    return op(f"acc.{name}", queue, "index", "", body, "1" + ", 0" * zeros, devices)


def acc_wait(queue):
    return op("acc.wait", queue, "index", sizes="1, 0, 0, 0")


def omp(name, body, segments=9):
    return op(f"omp.{name}", body=body + op("omp.terminator"), sizes=", ".join("0" * segments))


def gpu(name, operands, types, results, sizes):
    """xDSL wants the sizes as an attribute."""
    sizes = f"{{operandSegmentSizes = array<i32: {sizes}>}}"
    return f'"gpu.{name}"({operands}) {sizes} : ({types}) -> ({results})\n'


def launch(results=""):
    arguments = ", ".join(f"%i{n}: index" for n in range(12))
    body = f"""^bb0({arguments}):
      %v = memref.load %a[%i3] : {M}
      memref.store %v, %out[%i3] : {M}
      {op("gpu.terminator")}"""
    sizes = "0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0"
    indices = ", ".join(["index"] * 6)
    return op("gpu.launch", "%c1, %c1, %c1, %c2, %c1, %c1", indices, results, body, sizes)


AWAIT, GPU_WAIT = op("async.await", "%t", TOKEN), op("gpu.wait", "%t", GPU)
VALUE = f"!async.value<{M}>"
# What starts the copy, with any waits that do not cover it, and the wait that does.
PAIRS = {
    "memref.dma": (
        f"memref.dma_start %a[%c0], %out[%c0], %c2, %tag[%c0] : {M}, {M}, {M}\n"
        f"memref.dma_wait %tag[%c1], %c2 : {M}\n",
        f"memref.dma_wait %tag[%c0], %c2 : {M}\n",
    ),
    "affine.dma": (
        f"affine.dma_start %a[0], %out[%c1 - 1], %tag[%c0 + 1], %c2 : {M}, {M}, {M}\n",
        f"affine.dma_wait %tag[1], %c2 : {M}\n",
    ),
    "async": ("%u = " + execute() + "%t = " + execute("") + AWAIT, AWAIT.replace("%t", "%u")),
    "async dependency": ("%u = " + execute() + "%t = " + execute("", "%u"), AWAIT),
    "async value": (
        "%t, %v = "
        + op("async.execute", "", "", f"{TOKEN}, {VALUE}", COPY + op("async.yield", "%a", M)),
        "%b = " + op("async.await", "%v", VALUE, M) + COPY.replace("%a", "%b"),
    ),
    "async group": (
        f"%g = {op('async.create_group', '%c1', 'index', '!async.group')} %t = {execute()}"
        f"%n = {op('async.add_to_group', '%t, %g', TOKEN + ', !async.group', 'index')}",
        op("async.await_all", "%g", "!async.group"),
    ),
    **{
        f"acc.{name}": (acc(name, "%c1") + acc_wait("%c2"), acc_wait("%c1"))
        for name in ("parallel", "serial", "kernels")
    },
    "acc, all queues": (acc("serial", "%c1"), op("acc.wait", sizes="0, 0, 0, 0")),
    "acc, queued wait": (
        acc("serial", "%c1") + op("acc.wait", "%c1, %c2", "index, index", sizes="1, 1, 0, 0"),
        acc_wait("%c2"),
    ),
    "acc, wait under a false if": (
        acc("serial", "%c1") + op("acc.wait", "%false", "i1", sizes="0, 0, 0, 1"),
        acc_wait("%c1"),
    ),
    "omp.taskwait": (omp("task", COPY), op("omp.taskwait")),
    "omp grandchild": (omp("task", omp("task", COPY)) + op("omp.taskwait"), op("omp.barrier")),
    "gpu.launch": ("%t = " + launch(GPU), GPU_WAIT),
    "gpu.memcpy": (
        "%u = "
        + gpu("memcpy", "%out, %a", f"{M}, {M}", GPU, "0, 1, 1")
        + ("%t = " + op("gpu.wait", "%u", GPU, GPU)),
        GPU_WAIT,
    ),
}


@pytest.fixture(params=["defined", "unregistered"])
def run(request, parse):
    def run_body(body):
        if request.param == "defined":
            module = parse(program(body), allow_unregistered=True)
        else:
            ctx = register(Context(allow_unregistered=True))
            for name in ("acc", "omp", "gpu"):
                ctx._registered_dialects.pop(name, None)
            module = Parser(ctx, program(body)).parse_module()
        done = run_function(module, "f", [np.array([3, 4]), np.array([0, 0])])
        return [fault.kind for fault in done.faults], done.arguments[1].tolist()

    return run_body


@pytest.mark.parametrize("name", PAIRS)
def test_a_buffer_is_needed_until_the_wait(run, name):
    start, wait = PAIRS[name]
    assert run(start + wait + FREE) == ([], [3, 4])
    assert run(start + FREE + wait)[0] == [FaultKind.USE_AFTER_FREE]


@pytest.mark.parametrize(
    "body",
    [
        launch(),
        omp("parallel", omp("task", omp("task", COPY)), 6),
        op("acc.serial", body=COPY + op("acc.yield"), sizes=", ".join("0" * 8)),
    ],
)
def test_work_that_ends_with_its_op(run, body):
    assert run(body + FREE) == ([], [3, 4])


def test_work_without_a_wait_runs_at_the_end(run):
    assert run("%t = " + execute()) == ([FaultKind.LEAK], [3, 4])
    assert run("%t = " + execute() + FREE)[0] == [FaultKind.USE_AFTER_FREE]


def test_work_keeps_the_values_of_its_iteration(run):
    body = f"%v = memref.load %a[%i] : {M}\n memref.store %v, %out[%i] : {M}\n"
    loop = f"scf.for %i = %c0 to %c2 step %c1 {{ {omp('task', body)} }}\n"
    assert run(loop + op("omp.taskwait") + FREE) == ([], [3, 4])


def test_device_memory(run):
    start = (
        "%seven = arith.constant 7 : i32\n"
        f"%d, %u = {op('gpu.alloc', '', '', f'{M}, {GPU}', sizes='0, 0, 0')}"
        f"%v = {op('gpu.memset', '%u, %d, %seven', f'{GPU}, {M}, i32', GPU)}"
        + gpu("memcpy", "%v, %out, %d", f"{GPU}, {M}, {M}", "", "1, 1, 1")
        + FREE
    )
    assert run(start + gpu("dealloc", "%d", M, "", "0, 1")) == ([], [7, 7])
    assert run(start + FREE.replace("%a", "%d"))[0] == [FaultKind.BAD_FREE]


def test_a_strided_dma_gathers_from_the_slower_memory(parse):
    module = parse("""
    func.func @f(%slow: memref<2x4xi32>, %fast: memref<4xi32, 1>, %tag: memref<1xi32>) {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      memref.dma_start %slow[%c0, %c2], %fast[%c0], %c4, %tag[%c0], %c4, %c2
        : memref<2x4xi32>, memref<4xi32, 1>, memref<1xi32>
      return
    }""")
    done = run_function(module, "f", [np.arange(8).reshape(2, 4), np.zeros(4), np.zeros(1)])
    assert done.arguments[1].tolist() == [2, 3, 6, 7]


def test_a_kept_argument_is_read_at_the_wait():
    send, wait = f"func.call @send(%a) : ({M}) -> ()\n", "func.call @barrier() : () -> ()\n"
    reuse = f"memref.copy %out, %a : {M} to {M}\n"
    right = program(send + wait + FREE)
    assert check_program(right, right)
    assert "use after free" in str(check_program(right, program(send + FREE + wait)))
    assert "the work of @send" in str(check_program(right, program(send + reuse + wait + FREE)))


class Starts(StartsWork):
    def tickets(self, op):
        return [Ticket("link", (op.results[0],))]


class Waits(WaitsForWork):
    def awaited(self, op):
        return [Ticket("link", (op.operands[0],))]


@irdl_op_definition
class StartOp(IRDLOperation):
    name = "link.start"
    buffers = var_operand_def()
    handles = var_result_def()
    traits = traits_def(Starts())


@irdl_op_definition
class WaitOp(IRDLOperation):
    name = "link.wait"
    handles = var_operand_def()
    traits = traits_def(Waits())


@register_impls
class Link(InterpreterFunctions):
    @impl(StartOp)
    def start(self, interpreter, op, args):
        machine_of(interpreter).copy(*args)
        return (0,)

    @impl(WaitOp)
    def wait(self, interpreter, op, args):
        return ()


@pytest.mark.parametrize("handle", ["index", "none"])
def test_own_ops_run_when_their_traits_say(handle):
    ctx = Context()
    ctx.load_dialect(Dialect("link", [StartOp, WaitOp]))
    start = "%t = " + op("link.start", "%a, %out", f"{M}, {M}", handle)
    wait = op("link.wait", "%t", handle)
    right, wrong = program(start + wait + FREE), program(start + FREE + wait)
    assert check_program(right, program(COPY + FREE), ctx=ctx, functions=[Link()])
    assert "use after free" in str(check_program(right, wrong, ctx=ctx, functions=[Link()]))


def channel_of(op):
    return [Ticket("channel", ("out", op.attributes["channel"]), is_counted=True)]


class Posts(StartsWork):
    tickets = staticmethod(channel_of)


class Collects(WaitsForWork):
    awaited = staticmethod(channel_of)


@irdl_op_definition
class PostOp(IRDLOperation):
    name = "link.post"
    buffers = var_operand_def()
    traits = traits_def(Posts())


@irdl_op_definition
class CollectOp(IRDLOperation):
    name = "link.collect"
    traits = traits_def(Collects())


@register_impls
class Channels(InterpreterFunctions):
    @impl(PostOp)
    def post(self, interpreter, op, args):
        machine = machine_of(interpreter)
        machine.copy(args[0], staged := machine.allocate(op.operand_types[0], args[0].shape))
        machine.copy(staged, args[1])
        machine.free(staged)
        return ()

    @impl(CollectOp)
    def collect(self, interpreter, op, args):
        return ()


@pytest.mark.parametrize(("channels", "is_enough"), [("11", True), ("1", False), ("12", False)])
def test_a_counted_wait_ends_one_piece_of_work(channels, is_enough):
    ctx = Context()
    ctx.load_dialect(Dialect("link", [PostOp, CollectOp]))
    posts = f'"link.post"(%a, %out) {{channel = 1}} : ({M}, {M}) -> ()\n' * 2
    waits = "".join(f'"link.collect"() {{channel = {n}}} : () -> ()\n' for n in channels)
    result = check_program(
        program(COPY + FREE), program(posts + waits + FREE), ctx=ctx, functions=[Channels()]
    )
    assert bool(result) == is_enough
    assert ("use after free" in str(result)) != is_enough
