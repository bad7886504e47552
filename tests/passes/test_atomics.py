"""
An atomic update may hand a buffer from one thread to another, so no access may pass it.

The checker reports such programs as races, so these tests read the output.
"""

import pytest
from programs.properties import context, parse, pipeline

UPDATES = [
    "memref.atomic_rmw assign %x, %flag[] : (i32, memref<i32>) -> i32",
    """memref.generic_atomic_rmw %flag[] : memref<i32> {
    ^bb0(%current: i32):
      memref.atomic_yield %x : i32
    }""",
]
PARALLEL = "scf.parallel (%thread) = (%i) to (%n) step (%n)"
COPY = "memref.copy %data, %mine : memref<4xi32> to memref<4xi32>"
PUBLISH = "memref.copy %mine, %data : memref<4xi32> to memref<4xi32>"


def output(spec, body):
    module = parse(f"""
    func.func @main(%x: i32, %i: index, %n: index, %out: memref<i32>) -> i32 {{
      %flag = memref.alloc() : memref<i32>
      %data = memref.alloc() : memref<4xi32>
      linalg.fill ins(%x : i32) outs(%flag : memref<i32>)
      linalg.fill ins(%x : i32) outs(%data : memref<4xi32>)
      {body}
      %last = memref.load %data[%i] : memref<4xi32>
      return %last : i32
    }}""")
    pipeline(spec).apply(context(), module)
    module.verify()
    return module


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("is_parallel", [True, False])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (COPY, "%y = memref.load %mine[%i] : memref<4xi32> memref.store %y, %out[] : memref<i32>"),
        ("linalg.fill ins(%x : i32) outs(%mine : memref<4xi32>)", PUBLISH),
    ],
)
def test_a_copy_stays_where_other_threads_run(update, is_parallel, before, after):
    body = f"""
    %mine = memref.alloc() : memref<4xi32>
    {before}
    %old = {update}
    {after}
    memref.store %old, %out[] : memref<i32>"""
    module = output("bufopt", f"{PARALLEL} {{ {body} }}" if is_parallel else body)
    assert sum(op.name == "memref.copy" for op in module.walk()) == is_parallel


@pytest.mark.parametrize("update", UPDATES)
def test_no_order_reads_the_data_before_its_flag(update):
    body = f"""
    %token = "async.execute"() <{{operandSegmentSizes = array<i32: 0, 0>}}> ({{
      memref.store %x, %data[%n] : memref<4xi32>
      %raised = memref.atomic_rmw addi %x, %flag[] : (i32, memref<i32>) -> i32
      "async.yield"() : () -> ()
    }}) : () -> !async.token
    %a = memref.alloc() : memref<99xi32>
    %b = memref.alloc() : memref<99xi32>
    linalg.fill ins(%x : i32) outs(%a : memref<99xi32>)
    linalg.fill ins(%x : i32) outs(%b : memref<99xi32>)
    %y = memref.load %b[%i] : memref<99xi32>
    %old = {update.replace("%x", "%y")}
    %is_raised = arith.cmpi ne, %old, %x : i32
    %seen = memref.load %data[%n] : memref<4xi32>
    memref.store %seen, %a[%n] : memref<99xi32>
    %z = memref.load %a[%i] : memref<99xi32>
    %valid = arith.select %is_raised, %z, %x : i32
    memref.store %valid, %b[%n] : memref<99xi32>
    "async.await"(%token) : (!async.token) -> ()"""
    main = output("order-for-peak", body).ops.first
    names = [result.name_hint for op in main.body.block.ops for result in op.results]
    assert names.index("old") < names.index("seen")
