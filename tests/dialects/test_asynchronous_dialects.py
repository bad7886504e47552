"""Where a temporary is freed when ops of `acc`, `async`, `gpu` and `omp` work on it."""

import subprocess
import sys

import pytest
from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, region_def
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriteWalker

from xdsl_bufopt import (
    BufferDeallocationPass,
    HoistBuffersFromLoops,
    OptimizeAllocationLivenessPass,
    dialects,
    register,
)
from xdsl_bufopt.interfaces.work import starts_or_waits

BUFFER, TOKEN, GPU_TOKEN = "memref<8xf32>", "!async.token", "!gpu.async.token"
USE = f"memref.store %x, %a[%n] : {BUFFER}"


def generic(name, *operands, results="", properties="", segments=None, region=None, more=""):
    """Each operand is written with its type, as in `%n: index`."""
    values, types = zip(*(operand.split(": ") for operand in operands)) if operands else ((), ())
    sizes = segments and f"operandSegmentSizes = array<i32: {', '.join(segments)}>"
    listed = ", ".join(filter(None, (properties, sizes)))
    held = "" if region is None else f"({{ {region} }})"
    return (
        f'"{name}"({", ".join(values)}) {f"<{{{listed}}}>" if listed else ""} {held} {more}'
        f" : ({', '.join(types)}) -> ({results})\n"
    )


def compute(clauses="", body=USE, name="parallel"):
    end = "terminator" if name in ("kernels", "data") else "yield"
    return f"acc.{name} {clauses} {{ {body}\n acc.{end} }}\n"


def mapping(body, enter="", leave="", properties=""):
    return f"""%d = acc.copyin varPtr(%a : {BUFFER}) {enter} -> {BUFFER} {properties}
        {body}
        acc.delete accPtr(%d : {BUFFER}) {leave} {properties}\n"""


def execute(result, *after, body=USE):
    operands = [f"{token}: {TOKEN}" for token in after]
    region = body + "\n" + generic("async.yield")
    op = generic(
        "async.execute", *operands, results=TOKEN, segments=f"{len(after)}0", region=region
    )
    return f"{result} = {op}"


def await_(token):
    return generic("async.await", f"{token}: {TOKEN}")


def on_gpu(name, result, after, *operands, **rest):
    tokens = [f"{token}: {GPU_TOKEN}" for token in after]
    op = generic(f"gpu.{name}", *tokens, *operands, results=GPU_TOKEN if result else "", **rest)
    return f"{result} = {op}" if result else op


def sized(segments):
    """xDSL asks for this attribute on two ops that have none in MLIR."""
    return f"{{operandSegmentSizes = array<i32: {segments}>}}"


def launch(result="", *after, body=USE):
    arguments = ", ".join(f"%id{n}: index" for n in range(12))
    region = f"^bb0({arguments}): {body}\n" + generic("gpu.terminator")
    sizes = ["%n: index"] * 6
    return on_gpu(
        "launch", result, after, *sizes, segments=f"{len(after)}1111110000", region=region
    )


def launch_func(kernel, result="", *stream):
    operands = ["%n: index"] * 6 + [f"%a: {BUFFER}", *stream]
    properties, segments = f"kernel = @kernels::@{kernel}", f"011111100001{len(stream)}"
    return on_gpu("launch_func", result, (), *operands, properties=properties, segments=segments)


def gpu_wait(*tokens, result=""):
    return on_gpu("wait", result, tokens)


def construct(name, body=USE, properties=""):
    lists = {"parallel": 6, "task": 9, "single": 4, "taskgroup": 3}.get(name, 0)
    region = body + "\n" + generic("omp.terminator")
    return generic(f"omp.{name}", properties=properties, segments="0" * lists, region=region)


def loop(name, lists, properties=""):
    body = f"^bb0(%i: index): {USE}\n" + generic("omp.yield")
    nest = generic("omp.loop_nest", *["%n: index"] * 3, region=body)
    return generic(f"omp.{name}", properties=properties, segments="0" * lists, region=nest)


Q, R, NVIDIA = "%q : i32", "%r : i32", "[#acc.device_type<nvidia>]"
QUEUED, TASK, TASKWAIT = compute(f"async({Q})"), construct("task"), generic("omp.taskwait")
ON_DEVICE = f"dataOperands(%d : {BUFFER})"
MAPPED_USE = USE.replace("%a", "%d")
GROUP = "%g: !async.group"
MEMCPY = (f"%out: {BUFFER}", f"%a: {BUFFER}")

# The free belongs at the `|`. Without one, the buffer must never be freed.
CASES = {
    "acc: synchronous": f"{compute()} | acc.wait",
    "acc: serial": f"{compute('async', name='serial')} acc.wait |",
    "acc: kernels": f"{compute('async', name='kernels')} acc.wait |",
    "acc: no wait": QUEUED,
    "acc: its own queue": f"{QUEUED} acc.wait({R}) acc.wait({Q}) | acc.wait",
    "acc: the default queue has no number": f"{compute('async')} acc.wait({Q}) acc.wait |",
    "acc: a conditional wait": f"{QUEUED} acc.wait if(%c) acc.wait |",
    "acc: another device": f"{QUEUED} acc.wait({Q}) wait_devnum({R})",
    "acc: a change of device": f"{QUEUED} acc.set device_num({R}) acc.wait",
    "acc: a device chosen first": f"acc.set device_num({R}) {QUEUED} acc.wait |",
    "acc: a queued wait": f"{QUEUED} acc.wait({Q}) async({R}) acc.wait({R}) |",
    "acc: a queued wait for all": f"{QUEUED} acc.wait async({R}) acc.wait({R}) |",
    "acc: a wait on the default queue": f"{QUEUED} acc.wait async",
    "acc: a wait clause": f"{QUEUED} {compute(f'wait({{{Q}}})', '')} | acc.wait",
    "acc: a bare wait clause": f"{QUEUED} {compute('wait', '')} | acc.wait",
    "acc: a queued clause": f"{QUEUED} {compute(f'async({R}) wait({{{Q}}})', '')} acc.wait({R}) |",
    "acc: a clause under if": QUEUED + compute("wait if(%c)", ""),
    "acc: a clause under self": QUEUED + compute("wait self(%c)", ""),
    "acc: a clause for one device type": QUEUED + compute(f"wait({{{Q}}} {NVIDIA})", ""),
    "acc: a clause for another device": QUEUED + compute(f"wait({{devnum: {R}, {Q}}})", ""),
    "acc: a queue for each device type": compute(f"async({Q}, {R} {NVIDIA})")
    + f"acc.wait({Q}) acc.wait |",
    "acc: a mapping": mapping(compute(ON_DEVICE, MAPPED_USE)) + "| acc.wait",
    "acc: a data region": mapping(compute(ON_DEVICE, compute(), "data")) + "| acc.wait",
    "acc: queued work on a mapping": mapping(compute(f"{ON_DEVICE} async", MAPPED_USE))
    + "acc.wait |",
    "acc: a queued mapping": mapping("", f"async({Q})", f"async({Q})") + f"acc.wait({Q}) |",
    "acc: a mapping on two queues": mapping("", f"async({Q})", f"async({R})") + f"acc.wait({R})",
    "acc: an unstructured mapping": mapping("", properties="{structured = false}") + "acc.wait",
    "acc: an open mapping": f"%d = acc.create varPtr(%a : {BUFFER}) -> {BUFFER} acc.wait",
    "async: no wait": execute("%t"),
    "async: its own token": execute("%t")
    + execute("%u", body="")
    + f"{await_('%u')}{await_('%t')}|",
    "async: a dependency": execute("%t") + execute("%u", "%t", body="") + await_("%u") + "|",
    "async: a group": f"%g = {generic('async.create_group', '%n: index', results='!async.group')}"
    + execute("%t")
    + f"%k = {generic('async.add_to_group', f'%t: {TOKEN}', GROUP, results='index')}"
    + generic("async.await_all", GROUP)
    + "|",
    "async: inner work outlasts the outer": execute("%t", body=execute("%u")) + await_("%t"),
    "async: a wait in other work": execute("%t") + execute("%u", body=await_("%t")),
    "gpu: synchronous": launch() + "|" + gpu_wait(),
    "gpu: a wait for no token": launch("%t") + gpu_wait(),
    "gpu: a token": launch("%t") + gpu_wait("%t") + "|",
    "gpu: a queued wait": launch("%t") + gpu_wait("%t", result="%u") + gpu_wait("%u") + "|",
    "gpu: a blocking dependent": launch("%t") + launch("", "%t", body="") + "|",
    "gpu: a copy": on_gpu("memcpy", "%t", (), *MEMCPY, more=sized("0, 1, 1"))
    + gpu_wait("%t")
    + "|",
    "gpu: a fill": on_gpu("memset", "%t", (), f"%a: {BUFFER}", "%x: f32") + gpu_wait("%t") + "|",
    "gpu: a chain through a free": launch("%t")
    + on_gpu("dealloc", "%u", ["%t"], f"%out: {BUFFER}", more=sized("1, 1"))
    + gpu_wait("%u")
    + "|",
    "gpu: a kernel": launch_func("reads") + "|",
    "gpu: a kernel in other work": execute("%t", body=launch_func("reads")) + await_("%t") + "|",
    "gpu: a kernel that keeps an address": launch_func("keeps", "%t") + gpu_wait("%t"),
    "gpu: one that keeps, in other work": execute("%t", body=launch_func("keeps")) + await_("%t"),
    "gpu: a stream": launch_func("reads", "", "%n: index"),
    "omp: parallel": construct("parallel") + "|" + TASKWAIT,
    "omp: a loop": construct("parallel", loop("wsloop", 7, "nowait")) + "|",
    "omp: critical": construct("parallel", construct("critical")) + "|",
    "omp: no wait": TASK,
    "omp: taskwait": TASK + TASKWAIT + "|",
    "omp: barrier": TASK + generic("omp.barrier") + "|",
    "omp: taskwait nowait": TASK + generic("omp.taskwait", properties="nowait"),
    "omp: taskwait depend": TASK
    + generic(
        "omp.taskwait",
        MEMCPY[0],
        properties="depend_kinds = [#omp<clause_task_depend(taskdependin)>]",
    ),
    "omp: taskwait leaves grandchildren": construct("task", TASK) + TASKWAIT,
    "omp: another task's taskwait": TASK + construct("task", TASKWAIT),
    "omp: a group": construct("taskgroup", TASK) + "|",
    "omp: a group leaves earlier tasks": TASK + construct("taskgroup", ""),
    "omp: single": construct("parallel", construct("single", TASK)) + "|",
    "omp: single nowait": construct("single", TASK, "nowait"),
    "omp: taskloop": loop("taskloop", 10) + "|" + TASKWAIT,
    "omp: taskloop nogroup": loop("taskloop", 10, "nogroup") + TASKWAIT + "|",
    "llvm: casts of an address": f"""
        %at = memref.extract_aligned_pointer_as_index %a : {BUFFER} -> index
        %bits = arith.index_cast %at : index to i64
        %p = llvm.inttoptr %bits : i64 to !llvm.ptr
        %far = "llvm.addrspacecast"(%p) : (!llvm.ptr) -> !llvm.ptr<1>
        %same = llvm.bitcast %far : !llvm.ptr<1> to !llvm.ptr<1>
        %next = llvm.getelementptr %same[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
        %number = llvm.ptrtoint %next : !llvm.ptr<1> to i64
        func.call @library(%number) : (i64) -> () |""",
}


def kernel(name, body):
    properties = f"function_type = ({BUFFER}) -> ()"
    region = f"^bb0(%b: {BUFFER}): {body}\n" + generic("gpu.return")
    attributes = f'{{gpu.kernel, sym_name = "{name}"}}'
    return generic("gpu.func", properties=properties, region=region, more=attributes)


def program(body):
    kernels = kernel("reads", f"%k = arith.constant 0 : index %v = memref.load %b[%k] : {BUFFER}")
    kernels += kernel(
        "keeps",
        f"""%p = memref.extract_aligned_pointer_as_index %b : {BUFFER} -> index
            %g = memref.get_global @last : memref<index>
            memref.store %p, %g[] : memref<index>""",
    )
    kernels += 'memref.global "private" @last : memref<index> = uninitialized'
    return f"""module attributes {{gpu.container_module}} {{
        {generic("gpu.module", properties='sym_name = "kernels"', region=kernels)}
        func.func private @library(i64)
        func.func @f(%x: f32, %n: index, %q: i32, %r: i32, %c: i1, %out: {BUFFER}) {{
          %last = arith.constant 0 : i64
          %a = memref.alloc() : {BUFFER}
          {body}
          func.call @library(%last) : (i64) -> ()
          return
        }}
    }}"""


@pytest.mark.parametrize("name", CASES)
def test_the_free_follows_the_end_of_the_work(parse, name):
    found = parse(program(CASES[name].replace("|", "\n")), allow_unregistered=True)
    for step in (BufferDeallocationPass(), OptimizeAllocationLivenessPass()):
        step.apply(Context(), found)
    freed = CASES[name].replace("|", f"\nmemref.dealloc %a : {BUFFER}\n")
    assert str(found) == str(parse(program(freed), allow_unregistered=True))


@pytest.mark.parametrize(("wait", "holder"), [(await_("%t"), "func.func"), ("", "scf.for")])
def test_a_pattern_hoists_a_buffer_only_if_its_work_ends_in_the_iteration(parse, wait, holder):
    text = f"""func.func @f(%x: f32, %n: index, %step: index) {{
        scf.for %i = %step to %n step %step {{
          %a = memref.alloc() : {BUFFER}
          {execute("%t")} {wait}
        }}
        return
    }}"""
    module = parse(text, allow_unregistered=True)
    PatternRewriteWalker(HoistBuffersFromLoops()).rewrite_module(module)
    assert [op.parent_op().name for op in module.walk() if op.name == "memref.alloc"] == [holder]


def test_the_cases_are_valid_mlir(mlir_opt):
    programs = (program(case.replace("|", "\n")) for case in CASES.values())
    assert mlir_opt("\n// -----\n".join(programs), "--split-input-file").count("@f(") == len(CASES)


def test_a_dialect_of_the_same_name_is_left_alone():
    @irdl_op_definition
    class Execute(IRDLOperation):
        name = "async.execute"
        body = region_def()

    @irdl_op_definition
    class Wait(IRDLOperation):
        name = "acc.wait"

    ctx = Context()
    ctx.load_dialect(Dialect("async", [Execute]))
    ctx.load_dialect(Dialect("acc", [Wait]))
    module = Parser(register(ctx), generic("async.execute", region="") + generic("acc.wait"))
    ops = list(module.parse_module().ops)
    dialects.complete(ops)
    assert [(type(op), starts_or_waits(op)) for op in ops] == [(Execute, False), (Wait, False)]


def test_the_traits_load_late_and_tell_xdsl_nothing():
    script = """
import sys
from xdsl.context import Context
from xdsl.traits import OpTrait
from xdsl_bufopt import dialects, register, universe
register(Context()).get_optional_op("func.func")
names = dialects.DESCRIBED_NAMES
print([m for m in sys.modules if m.rpartition("dialects.")[2] in names])

from xdsl.dialects import acc, gpu, llvm, omp
ops = [op for d in (acc.ACC, gpu.GPU, llvm.LLVM, omp.OMP) for op in d.operations]
def seen_by_xdsl():
    def is_xdsls(kind):
        return kind is not OpTrait and kind.__module__.startswith("xdsl.")
    return [{t for t in op.traits if any(map(is_xdsls, type(t).__mro__))} for op in ops]
before = seen_by_xdsl()
list(map(dialects.load, names))
print(seen_by_xdsl() == before)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\nTrue\n"
