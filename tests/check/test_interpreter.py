"""Each fault has a program with it and a near twin without. Then counts, limits and the API."""

import numpy as np
import pytest
from xdsl.interpreter import Interpreter, InterpreterFunctions, impl_external, register_impls

from xdsl_bufopt.check.faults import CannotRun, Counts, FaultKind, RunLimits, Trap
from xdsl_bufopt.check.functions import CheckedFunctions
from xdsl_bufopt.check.interpreter import machine_of
from xdsl_bufopt.check.run import run_function

M = "memref<4xi32>"
ALLOC, STACK = f"%a = memref.alloc() : {M}\n", f"%a = memref.alloca() : {M}\n"
FREE, STORE = f"memref.dealloc %a : {M}\n", f"memref.store %one, %a[%c0] : {M}\n"
LOAD = f"%v = memref.load %a[%c0] : {M}\n"
PARALLEL = "scf.parallel (%i) = (%c0) to (%c4) step (%c1) {\n"


def program(body, results=""):
    return f"""
    memref.global "private" constant @fixed : {M} = dense<[1, 2, 3, 4]>
    memref.global "private" @state : {M} = dense<5>
    func.func private @outside(i32) -> i32
    func.func @f(%arg: {M}) -> ({results}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %one = arith.constant 1 : i32
      %zero = arith.constant 0 : i32
      %true = arith.constant true
      %false = arith.constant false
      {body}
      {"" if results else "return"}
    }}"""


@pytest.fixture
def run(parse):
    def run_body(body, results="", **options):
        return run_function(parse(program(body, results)), "f", [np.arange(4)], **options)

    return run_body


# The kind, what the message names, a body with a gap, and what makes it faulty or sound.
TWINS = [
    ("use after free", "%a = memref.alloc", ALLOC + "$", FREE + STORE, STORE + FREE),
    (
        "use after free",
        "freed by %b = memref.realloc",
        ALLOC + f"%b = memref.realloc %a : {M} to {M}\n"
        f"memref.store %one, $[%c0] : {M}\n memref.dealloc %b : {M}",
        "%a",
        "%b",
    ),
    (
        "overlap",
        "%b = memref.alloc in @f) at address 12 has overwritten",
        f"%a = memref.alloc() {{bufopt.offset = 0}} : {M}\n"
        f"%b = memref.alloc() {{bufopt.offset = $}} : {M}\n"
        f"memref.copy %arg, %a : {M} to {M}\n memref.copy %arg, %b : {M} to {M}\n"
        f"memref.copy %a, %arg : {M} to {M}\n memref.dealloc %b : {M}\n" + FREE,
        "12",
        "16",
    ),
    (
        "misaligned",
        "needs an alignment of 64",
        f"%a = memref.alloc() {{alignment = 64, bufopt.offset = $}} : {M}\n" + FREE,
        "4128",
        "4160",
    ),
    ("double free", "already freed by memref.dealloc", ALLOC + FREE + "$", FREE, ""),
    (
        "double free",
        "%a = memref.alloc",
        ALLOC + f"bufferization.dealloc (%a, %a : {M}, {M}) if ($, $)\n" + FREE,
        "%true",
        "%false",
    ),
    ("bad free", "stack buffer", "$" + FREE, STACK, ALLOC),
    ("bad free", "global @state", "$" + FREE, f"%a = memref.get_global @state : {M}\n", ALLOC),
    ("bad free", "argument 0", ALLOC + f"memref.dealloc $ : {M}", "%arg", "%a"),
    (
        "use after scope",
        "after the end of %a = memref.alloca_scope",
        f"%a = memref.alloca_scope -> ({M}) {{\n %s = memref.alloca() : {M}\n"
        f"memref.alloca_scope.return $ : {M}\n }}\n" + STORE,
        "%s",
        "%arg",
    ),
    ("out of bounds", "argument 0", f"memref.store %one, %arg[$] : {M}", "%c4", "%c1"),
    (
        "out of bounds",
        "memref.subview",
        f"%s = memref.subview %arg[$] [4] [1] : {M} to memref<4xi32, strided<[1], offset: ?>>",
        "%c1",
        "%c0",
    ),
    (
        "out of bounds",
        "which has 16",
        f"%a = memref.reinterpret_cast %arg to offset: [0], sizes: [$], strides: [1] : {M} to "
        "memref<$xi32>\n linalg.fill ins(%one : i32) outs(%a : memref<$xi32>)",
        "5",
        "4",
    ),
    (
        "out of bounds",
        "memref.view",
        "%bytes = memref.alloca() : memref<16xi8>\n"
        f"%a = memref.view %bytes[$][] : memref<16xi8> to {M}",
        "%c4",
        "%c0",
    ),
    (
        "write to constant",
        "@fixed",
        f"%a = memref.get_global $ : {M}\n" + STORE,
        "@fixed",
        "@state",
    ),
    (
        "unwritten",
        "scf.if",
        STACK + "$" + LOAD + "%b = arith.cmpi eq, %v, %one : i32\n scf.if %b {\n }",
        "",
        STORE,
    ),
    ("leak", "%a = memref.alloc", ALLOC + "$", "", FREE),
    ("race", "scf.parallel", PARALLEL + f"memref.store %one, %arg[$] : {M}\n }}", "%c0", "%i"),
    ("race", "%a = memref.alloca", "$" + STORE + "}", STACK + PARALLEL, PARALLEL + STACK),
    (
        "race",
        "@state",
        PARALLEL + f"%a = memref.get_global @state : {M}\n $ }}",
        STORE,
        LOAD + f"memref.store %v, %arg[%i] : {M}\n",
    ),
    (
        "race",
        "affine.parallel",
        f"affine.parallel (%i) = (0) to (4) {{\n %v = affine.load %arg[$] : {M}\n"
        f"affine.store %v, %arg[%i] : {M}\n }}",
        "3 - %i",
        "%i",
    ),
    (
        "race",
        "argument 0",
        f"scf.forall (%i) in (4) {{\n %o = memref.atomic_rmw addi %one, %arg[%c0] : (i32, {M})"
        f" -> i32\n %v = memref.load %arg[$] : {M}\n }}",
        "%c0",
        "%c1",
    ),
    (
        "race",
        "tensor.parallel_insert_slice",
        "%t = tensor.empty() : tensor<4xi32>\n %p = tensor.splat %one : tensor<1xi32>\n"
        "%r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xi32> {\n"
        "scf.forall.in_parallel {\n tensor.parallel_insert_slice %p into %o[$] [1] [1]"
        " : tensor<1xi32> into tensor<4xi32>\n }\n }",
        "%c0",
        "%i",
    ),
    ("undefined behaviour", "by zero", "%q = arith.divsi %one, $ : i32", "%zero", "%one"),
    (
        "undefined behaviour",
        "takes offset 1",
        f"%s = memref.subview %arg[$] [2] [1] : {M} to memref<2xi32, strided<[1], offset: ?>>\n"
        "%t = memref.cast %s : memref<2xi32, strided<[1], offset: ?>> to memref<2xi32>",
        "%c1",
        "%c0",
    ),
    (
        "undefined behaviour",
        "overlapping",
        f"%s = memref.subview %arg[0] [2] [1] : {M} to memref<2xi32, strided<[1]>>\n"
        f"%t = memref.subview %arg[$] [2] [1] : {M} to memref<2xi32, strided<[1], offset: $>>\n"
        "memref.copy %s, %t : memref<2xi32, strided<[1]>>"
        " to memref<2xi32, strided<[1], offset: $>>",
        "1",
        "2",
    ),
]


@pytest.mark.parametrize(("kind", "named", "body", "faulty", "sound"), TWINS, ids=lambda s: s[:16])
def test_fault_and_twin(run, kind, named, body, faulty, sound):
    bad, good = run(body.replace("$", faulty)), run(body.replace("$", sound))
    assert {fault.kind for fault in bad.faults} == {FaultKind(kind)}
    assert named in bad.faults[0].message
    assert bad.completed == (kind in ("leak", "race"))
    assert good.completed and good.faults == []


def test_every_kind_has_twins():
    assert {FaultKind(twin[0]) for twin in TWINS} == set(FaultKind)


def test_unwritten_cells_propagate_and_are_masked(run):
    result = run(
        """%e = tensor.empty() : tensor<2xi32>
        %t = tensor.insert %one into %e[%c1] : tensor<2xi32>
        %s = linalg.add ins(%t, %t : tensor<2xi32>, tensor<2xi32>) outs(%e : tensor<2xi32>)
             -> tensor<2xi32>
        %x = tensor.extract %s[%c0] : tensor<2xi32>
        %y = arith.select %true, %one, %x : i32
        return %s, %x, %y : tensor<2xi32>, i32, i32""",
        "tensor<2xi32>, i32, i32",
    )
    assert result.results[0].tolist() == [None, 2] and result.results[1] is np.ma.masked
    assert result.results[2] == 1 and result.completed
    assert [fault.kind for fault in result.faults] == [FaultKind.UNWRITTEN] * 2


def test_counts_and_borrowed_results(run):
    clone = f"bufferization.clone %arg : {M} to {M}\n"
    body = f"%a = {clone} {FREE} %b = {clone} return %b, %arg, %b : {M}, {M}, {M}"
    result = run(body, f"{M}, {M}, {M}")
    assert result.counts == Counts(allocations=2, peak_bytes=16, copies=2, copied_bytes=32)
    assert result.borrowed_results == [1, 2] and result.faults == []


def test_a_returned_dead_buffer_is_a_fault(run):
    for body, kind in ((STACK, "use after scope"), (ALLOC + FREE, "use after free")):
        assert [f.kind.value for f in run(f"{body} return %a : {M}", M).faults] == [kind]


def test_a_buffer_stored_in_a_buffer_keeps_its_identity(run):
    result = run(f"""{ALLOC} %box = memref.alloca() : memref<{M}>
        memref.store %a, %box[] : memref<{M}>
        %b = memref.load %box[] : memref<{M}>
        memref.dealloc %b : {M}
        {STORE}""")
    assert [fault.kind for fault in result.faults] == [FaultKind.USE_AFTER_FREE]


def test_prints_globals_and_arguments_are_observed(run):
    result = run(f"""%a = memref.get_global @state : {M}
        {STORE} memref.copy %a, %arg : {M} to {M}
        vector.print %one : i32""")
    assert result.printed == [1] and list(result.globals) == ["state"]
    assert result.globals["state"].tolist() == result.arguments[0].tolist() == [1, 5, 5, 5]


def test_an_open_layout_is_not_the_trivial_one(parse):
    type = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    module = parse(f"""func.func @f(%m: {type}) -> (index, index) {{
        %b, %o, %n:2, %s:2 = memref.extract_strided_metadata %m
            : {type} -> memref<f32>, index, index, index, index, index
        return %o, %s#1 : index, index }}""")
    given = np.ma.masked_equal(np.arange(6.0).reshape(2, 3), 4)
    result = run_function(module, "f", [given])
    assert result.results[0] > 0 and result.results[1] > 1
    assert result.arguments[0].tolist() == given.tolist()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('"test.op"() : () -> ()', "test.op in @f: the interpreter does not know"),
        ("%a = memref.alloc() : memref<100000x100000xf32>", "bytes of memory"),
        ("%a = tensor.empty() : tensor<100000x100000xf32>", "bytes of memory"),
        ("affine.for %i = 0 to 1000000000000 {\n }", "limit of 20000 steps"),
        ("cf.br ^again\n ^again: cf.cond_br %true, ^again, ^end\n ^end:", "limit of 20000 steps"),
        (f"func.call @f(%arg) : ({M}) -> ()", "calls nest deeper"),
    ],
)
def test_refusals(run, body, reason):
    with pytest.raises(CannotRun, match=reason):
        run(body, limits=RunLimits(steps=20000))


@pytest.mark.parametrize("arguments", [[], [np.zeros(3)], ["text"]])
def test_bad_arguments_are_refused(parse, arguments):
    with pytest.raises(CannotRun, match="argument"):
        run_function(parse(program("")), "f", arguments)


def test_users_add_functions(run):
    @register_impls
    class Outside(InterpreterFunctions):
        @impl_external("outside")
        def outside(self, interpreter, op, args):
            return (args[0] + 41,)

    body = "%r = func.call @outside(%one) : (i32) -> i32\n return %r : i32"
    assert run(body, "i32", functions=[Outside()]).results == [42]


def test_an_implementation_may_read_a_tensor_but_not_write_it(parse):
    @register_impls
    class Outside(InterpreterFunctions):
        @impl_external("outside")
        def outside(self, interpreter, op, args):
            machine = machine_of(interpreter)
            contents = machine.read(args[0])
            with pytest.raises(CannotRun, match="a tensor cannot be written"):
                machine.write(args[0], contents)
            return (int(contents.data.sum()),)

    module = parse("""func.func private @outside(tensor<2xi32>) -> i32
    func.func @f() -> i32 {
      %t = arith.constant dense<[3, 4]> : tensor<2xi32>
      %r = func.call @outside(%t) : (tensor<2xi32>) -> i32
      return %r : i32
    }""")
    assert run_function(module, "f", [], functions=[Outside()]).results == [7]


def test_in_a_plain_interpreter(parse):
    module = parse(f"""func.func @f(%one: i32, %c0: index, %early: i1) -> i32 {{
        {ALLOC} {STORE} scf.if %early {{ {FREE} }} {LOAD} return %v : i32 }}""")
    interpreter = Interpreter(module)
    interpreter.register_implementations(CheckedFunctions())
    assert interpreter.call_op("f", (7, 0, False)) == (7,)
    with pytest.raises(Trap):
        interpreter.call_op("f", (7, 0, True))
    assert [fault.kind for fault in machine_of(interpreter).faults] == [FaultKind.USE_AFTER_FREE]


def test_a_generic_may_have_no_outputs(run):
    generic = f"""linalg.generic {{indexing_maps = [affine_map<(d0) -> (d0)>],
        iterator_types = ["parallel"]}} ins(%arg : {M}) {{
      ^bb0(%element: i32):
        linalg.yield
      }}"""
    assert run(generic).completed
