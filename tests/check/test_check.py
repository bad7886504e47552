"""`check_program`: what counts as the same, as different and as unchecked."""

from dataclasses import dataclass

import pytest
from xdsl.dialects import arith, memref
from xdsl.passes import ModulePass

from xdsl_bufopt import BufoptError, RunLimits, check_program

ADD = "func.func @f(%a: i32, %b: i32) -> i32 { %r = arith.addi %a, %b : i32 return %r : i32 }"
UPDATE = """
func.func @f(%t: tensor<?xi32> MARK, %x: i32) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %r = tensor.insert %x into %t[%c0] : tensor<?xi32>
  return %r : tensor<?xi32>
}"""
IN_PLACE = """
func.func @f(%t: TYPE, %x: i32) -> TYPE {
  %c0 = arith.constant 0 : index
  memref.store %x, %t[%c0] : TYPE
  return %t : TYPE
}""".replace("TYPE", "memref<?xi32, strided<[?], offset: ?>>")
SCRATCH = """
func.func @f(%x: i32) -> i32 {
  %m = memref.alloc() : memref<i32>
  memref.store %x, %m[] : memref<i32>
  %r = memref.load %m[] : memref<i32>
  memref.dealloc %m : memref<i32>
  return %r : i32
}"""
FREE = "memref.dealloc %m : memref<i32>"
LEAKY = SCRATCH.replace(FREE, "")
WRITABLE = UPDATE.replace("MARK", "")


def expect(result, status, *phrases):
    assert result.status == status, result
    assert bool(result) == result.ok == (status == "same")
    for phrase in phrases:
        assert phrase in str(result)


@dataclass(frozen=True)
class Subtract(ModulePass):
    name = "subtract"

    def apply(self, ctx, op):
        for add in [op for op in op.walk() if isinstance(op, arith.AddiOp)]:
            sub = arith.SubiOp(*add.operands)
            add.parent.insert_op_before(sub, add)
            add.result.replace_all_uses_with(sub.result)


@dataclass(frozen=True)
class DropFrees(ModulePass):
    name = "drop-frees"

    def apply(self, ctx, op):
        for free in [op for op in op.walk() if isinstance(op, memref.DeallocOp)]:
            free.parent.erase_op(free)


@dataclass(frozen=True)
class Crash(ModulePass):
    name = "crash"

    def apply(self, ctx, op):
        raise KeyError("lost")


@dataclass(frozen=True)
class DropReturn(ModulePass):
    name = "drop-return"

    def apply(self, ctx, op):
        block = op.ops.first.body.block
        block.erase_op(block.last_op)


def test_a_difference_names_the_input_and_repeats():
    expect(check_program(ADD, ADD), "same")
    wrong = ADD.replace("addi", "subi")
    result = check_program(ADD, wrong)
    a, b = (int(line.split(" = ")[1]) for line in result.functions[0].inputs)
    expect(result, "different", f"result 0 was {a + b}, is now {a - b}")
    assert str(result) == str(check_program(ADD, wrong))
    assert len({str(check_program(ADD, wrong, seed=seed)) for seed in range(5)}) > 1


@pytest.mark.parametrize("combination", range(8))
def test_every_combination_of_few_flags_is_taken(combination):
    program = """
    func.func @f(%a: i1, %b: i1, %c: i1) -> i1 {{
      %no = arith.constant false
      %x = arith.constant {} %y = arith.constant {} %z = arith.constant {}
      %p = arith.xori %a, %x : i1  %q = arith.xori %b, %y : i1  %r = arith.xori %c, %z : i1
      %pq = arith.andi %p, %q : i1  %all = arith.andi %pq, %r : i1
      return %all : i1
    }}""".format(*("true" if combination >> bit & 1 else "false" for bit in range(3)))
    expect(
        check_program(program, program.replace("return %all", "return %no"), trials=1), "different"
    )


@pytest.mark.parametrize("side", ["true", "false"])
def test_both_sides_of_the_last_of_many_flags_are_taken(side):
    flags = ", ".join(f"%f{n}: i1" for n in range(9))
    program = f"func.func @f({flags}) -> i1 {{ %k = arith.constant {side} return %f8 : i1 }}"
    expect(check_program(program, program.replace("return %f8", "return %k")), "different")


def test_a_memref_argument_is_compared():
    store = "memref.store %x, %m[] : memref<f32>"
    program = f"func.func @f(%m: memref<f32>, %x: f32) {{ {store} return }}"
    expect(check_program(program, program.replace(store, "")), "different", "argument %m")


def test_nan_equals_nan():
    program = "func.func @f() -> f32 { %n = arith.constant 0x7FC00000 : f32 return %n : f32 }"
    expect(check_program(program, program), "same")
    expect(check_program(program, program.replace("0x7FC00000", "1.0")), "different")


def test_undefined_cells_may_become_defined_but_not_the_reverse():
    full = """
    func.func @f(%x: i32) -> tensor<2xi32> {
      %c0 = arith.constant 0 : index
      %e = tensor.splat %x : tensor<2xi32>
      %r = tensor.insert %x into %e[%c0] : tensor<2xi32>
      return %r : tensor<2xi32>
    }"""
    partial = full.replace("tensor.splat %x", "tensor.empty()")
    expect(check_program(partial, full), "same")
    expect(check_program(full, partial), "different", "at [1]", "is now undefined")


def test_only_a_writable_tensor_may_be_overwritten():
    expect(check_program(WRITABLE, IN_PLACE), "same")
    read_only = UPDATE.replace("MARK", "{bufferization.writable = false}")
    expect(check_program(read_only, IN_PLACE), "different", "read-only argument %t")


def test_a_result_may_become_an_out_parameter():
    copy = "memref.copy %t, %out : memref<?xi32> to memref<?xi32>"
    after = f"""
    func.func @f(%t: memref<?xi32>, %x: i32, %out: memref<?xi32>) {{
      %c0 = arith.constant 0 : index
      {copy}
      memref.store %x, %out[%c0] : memref<?xi32>
      return
    }}"""
    expect(check_program(WRITABLE, after), "same")
    expect(check_program(WRITABLE, after.replace(copy, "")), "different", "undefined")


def test_a_dropped_result_is_found_only_in_an_argument_that_must_be_it():
    store = "memref.store %x, %t[%c0] : memref<?xi32>"
    after = f"""
    func.func @f(%t: memref<?xi32>, %x: i32) {{ %c0 = arith.constant 0 : index {store} return }}"""
    expect(check_program(WRITABLE, after), "same")
    expect(check_program(WRITABLE, after.replace(store, "")), "different")
    before = WRITABLE.replace("%x: i32", "%x: i32, %u: tensor<?xi32>")
    after = after.replace("%x: i32", "%x: i32, %u: memref<?xi32>")
    expect(check_program(before, after), "same")
    copy = "memref.copy %t, %u : memref<?xi32> to memref<?xi32>\n"
    elsewhere = after.replace(store, copy + store.replace("%t", "%u"))
    expect(check_program(before, elsewhere, extents=[3]), "unchecked", "where each result went")
    expect(check_program(before, after.replace(store, "")), "different")


def test_an_arena_starts_unwritten_and_is_not_compared():
    store = "memref.store %x, %m[] : memref<i32>"
    after = f"""
    func.func @f(%x: i32, %arena: memref<8xi8> {{bufopt.arena}}) -> i32 {{
      %c4 = arith.constant 4 : index
      %m = memref.view %arena[%c4][] : memref<8xi8> to memref<i32>
      {store}
      %r = memref.load %m[] : memref<i32>
      return %r : i32
    }}"""
    result = check_program(SCRATCH, after, trials=3)
    expect(result, "same")
    assert (result.counts_before.allocations, result.counts_after.allocations) == (3, 0)
    expect(check_program(after, after), "same")
    expect(check_program(SCRATCH, after.replace(store, "")), "different")


def test_a_leak_counts_if_the_original_frees_or_on_request():
    expect(check_program(SCRATCH, LEAKY), "different", "leak")
    expect(check_program(LEAKY, LEAKY), "same")
    expect(check_program(LEAKY, LEAKY, no_leaks=True), "different", "leak")
    expect(check_program(LEAKY, SCRATCH, no_leaks=True), "same")
    expect(check_program(WRITABLE, IN_PLACE, no_leaks=True), "different", "cannot free result 0")


def test_a_new_leak_in_a_program_without_frees_is_only_noted():
    program = """
    func.func @f(%x: i32) -> memref<i32> {
      %m = memref.alloc() : memref<i32>
      memref.store %x, %m[] : memref<i32>
      return %m : memref<i32>
    }"""
    spare = program.replace("return", "%spare = memref.alloc() : memref<i32> return")
    expect(check_program(program, spare), "same", "note: the new version leaks")
    expect(check_program(program, spare, no_leaks=True), "different", "%spare")


def test_printed_values_are_compared():
    show = "vector.print %a : vector<2xi32>"
    program = f"""
    func.func @f(%a: vector<2xi32>, %b: vector<2xi32>) {{
      vector.print str "value"
      {show}
      return
    }}"""
    expect(check_program(program, program), "same")
    expect(check_program(program, program.replace("print %a", "print %b")), "different", "printed")
    expect(check_program(program, program.replace('"value"', '"other"')), "different", "printed")
    expect(check_program(program, program.replace(show, "")), "different", "printed")


def test_a_new_fault_is_a_difference_and_an_old_one_is_no_reference():
    twice = SCRATCH.replace(FREE, f"{FREE} {FREE}")
    expect(check_program(SCRATCH, twice), "different", "double free")
    expect(check_program(twice, twice), "unchecked", "undefined on every input", "double free")


@pytest.mark.parametrize(
    ("use", "kind"),
    [
        ("%r = tensor.extract %t[] : tensor<i32> FREE return %r : i32", "i32"),
        ("%r = arith.addi %t, %t : tensor<i32> FREE return %r : tensor<i32>", "tensor<i32>"),
        ("return %t : tensor<i32>", "tensor<i32>"),
        (
            "%r = bufferization.alloc_tensor() copy(%t) : tensor<i32> FREE return %r : tensor<i32>",
            "tensor<i32>",
        ),
    ],
)
def test_a_tensor_does_not_outlive_the_buffer_that_it_views(use, kind):
    program = f"""
    func.func @f(%x: i32) -> {kind} {{
      %m = memref.alloc() : memref<i32>
      memref.store %x, %m[] : memref<i32>
      %t = bufferization.to_tensor %m restrict : memref<i32> to tensor<i32>
      EARLY {use}
    }}"""
    late = program.replace("EARLY", "").replace("FREE", FREE)
    early = program.replace("FREE", "").replace("EARLY", FREE)
    expect(check_program(late, late), "same")
    expect(check_program(late, early), "different", "use after free")


def test_a_changed_global_is_a_difference():
    store = "memref.store %x, %g[] : memref<i32>"
    program = f"""
    memref.global @g : memref<i32> = dense<0>
    func.func @f(%x: i32) {{ %g = memref.get_global @g : memref<i32> {store} return }}"""
    expect(check_program(program, program), "same")
    untouched = program.replace(f"%g = memref.get_global @g : memref<i32> {store}", "")
    expect(check_program(program, untouched), "different", "global @g")
    expect(check_program(untouched, program), "different", "global @g")


def test_inputs_are_retried_until_the_original_is_defined():
    program = """
    func.func @f(%m: memref<2xi32>, %lb: index, %ub: index, %step: index, %at: index) {
      scf.for %i = %lb to %ub step %step {
        %v = memref.load %m[%i] : memref<2xi32>
        %w = arith.addi %v, %v : i32
        memref.store %w, %m[%at] : memref<2xi32>
      }
      return
    }"""
    assert check_program(program, program).functions[0].trials == 8
    expect(check_program(program, program.replace("store %w", "store %v")), "different")


def test_given_extents_are_used():
    program = """
    func.func @f(%m: memref<?x?xi8>) -> index {
      %c1 = arith.constant 1 : index
      %k = arith.constant 17 : index
      %n = memref.dim %m, %c1 : memref<?x?xi8>
      return %n : index
    }"""
    constant = program.replace("return %n", "return %k")
    expect(check_program(program, constant, extents=[2, 17]), "same")
    expect(check_program(program, constant, extents=[17, 2]), "different")


@pytest.mark.parametrize(
    ("program", "phrase"),
    [
        ("", "no public function"),
        (ADD.replace("@f", "private @f"), "no public function"),
        (
            ADD + 'func.func @g(%c: i1) {scf.if %c { } else { "test.op"() : () -> () } return }',
            "test.op",
        ),
        ("func.func @f() { cf.br ^loop ^loop: cf.br ^loop }", "step"),
        ("func.func @f(%m: memref<1000000x1000000xf32>) { return }", "memory limit"),
        ("func.func @f(%m: memref<2xmemref<2xf32>>) { return }", "cannot make up"),
        (
            """func.func @f(%m: memref<2xf32>) {
              %t = tensor.splat %m : tensor<2xmemref<2xf32>> return }""",
            "cannot keep buffers",
        ),
        (ADD + "llvm.func @g() { llvm.return }", "only a func.func"),
    ],
)
def test_what_was_not_run_is_no_success(program, phrase):
    expect(check_program(program, program, limits=RunLimits(steps=1000)), "unchecked", phrase)


def test_a_structured_op_moves_stored_buffers():
    program = """
    func.func @f(%a: memref<i32>, %b: memref<i32>) -> i32 {
      %c0 = arith.constant 0 : index
      %first = memref.alloca() : TABLE
      %second = memref.alloca() : TABLE
      linalg.map outs(%first : TABLE) (%old: memref<i32>) { linalg.yield %a : memref<i32> }
      linalg.transpose ins(%first : TABLE) outs(%second : TABLE) permutation = [0]
      %m = memref.load %second[%c0] : TABLE
      %r = memref.load %m[] : memref<i32>
      return %r : i32
    }""".replace("TABLE", "memref<2xmemref<i32>>")
    expect(check_program(program, program), "same")
    expect(check_program(program, program.replace("yield %a", "yield %b")), "different")


def test_unmatched_functions_are_unchecked():
    expect(check_program(ADD, ADD.replace("@f", "@g")), "unchecked", "does not define")
    expect(check_program(ADD, ADD.replace("i32", "i64")), "unchecked", "signatures do not match")


def test_nested_and_named_functions_are_run():
    program = f"{ADD} module @inner {{ {ADD.replace('addi', 'muli')} }}"
    wrong = program.replace("muli", "subi")
    expect(check_program(program, wrong), "different", "@inner::f: different")
    expect(check_program(program, wrong, function="f"), "same")


def test_the_first_pass_that_broke_it_is_named_and_the_module_is_kept(parse):
    module = parse(ADD)
    text = str(module)
    result = check_program(module, pipeline=[DropFrees(), Subtract(), Subtract()])
    assert result.functions[0].broken_by == "subtract (pass 2 of 3)"
    assert str(module) == text


def test_a_leak_is_blamed_only_on_a_pass_that_made_it():
    passes = [Subtract(), DropFrees(), Subtract()]
    assert check_program(SCRATCH, pipeline=passes).functions[0].broken_by.startswith("drop-frees")
    result = check_program(LEAKY, pipeline=passes, no_leaks=True)
    assert (result.status, result.functions[0].broken_by) == ("different", None)


def test_a_failing_pass_is_named():
    expect(check_program(ADD, pipeline=[Crash()]), "unchecked", "crash (pass 1 of 1)", "KeyError")
    expect(check_program(ADD, pipeline=[DropReturn()]), "different", "drop-return", "not valid")


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({}, "either"),
        ({"after": ADD, "pipeline": "cse"}, "either"),
        ({"after": ADD, "trials": 0}, "trials must be at least 1"),
        ({"after": ADD, "function": "g"}, "it has: @f"),
        ({"after": "func.func @f("}, "the new version:1"),
        ({"pipeline": "buffer-hosting"}, "did you mean 'buffer-hoisting'"),
        ({"pipeline": "cse{"}, "pipeline"),
        ({"pipeline": "cse{fast=true}"}, "fast"),
    ],
)
def test_a_bad_request_raises(options, phrase):
    with pytest.raises(BufoptError, match=phrase):
        check_program(ADD, **options)
