"""Where `bufopt` takes allocations out of loops and into arguments, and where it must not."""

import pytest
from programs.cases import keeps_meaning
from programs.properties import parse

LOOPS = ("scf.for", "scf.while", "affine.for")
SMALL, LARGE, DYNAMIC = "tensor<2x2xi32>", "tensor<40x40xi32>", "tensor<?x?xi32>"


def turned(new, old, type=SMALL, into=None):
    """A write that cannot reuse its input."""
    sizes = f"{new}_n, {new}_n" if type == DYNAMIC else ""
    return f"""
      {new}_n = tensor.dim {old}, %c0 : {type}
      {new}_e = tensor.empty({sizes}) : {type}
      {new} = linalg.transpose ins({old} : {type}) outs({into or new + "_e"} : {type})
        permutation = [1, 0]"""


def optimised(body, type=SMALL, helpers="", mark=""):
    start = f"%in = tensor.cast %given : {SMALL} to {type}" if type == DYNAMIC else ""
    argument = f"%given: {SMALL}" if start else f"%in: {type} {mark}"
    text = f"""{helpers}
    func.func @main(%a: i1, %b: i1, {argument}) -> {type} {{
      CONSTANTS {start}
      %few = arith.select %b, %c0, %c1 : index
      %n = arith.select %a, %c4, %few : index
      {body}
      return %r : {type}
    }}"""
    return parse(keeps_meaning("bufopt", text))


def count(module, name):
    return sum(op.name == name for op in module.walk())


def allocates_in_loop(module):
    def is_repeated(op):
        around = op.parent_op()
        if around.name == "func.func":
            return around.sym_name.data != "main"
        return around.name in LOOPS or is_repeated(around)

    return any(op.name == "memref.alloc" and is_repeated(op) for op in module.walk())


def loop(body, carried, type=SMALL, result="%r"):
    types = ", ".join([type] * (carried.count(",") + 1))
    return f"""
      {result} = scf.for {result.split(",")[0]}_i = %c0 to %n step %c1
          iter_args({carried}) -> ({types}) {{ {body} : {types} }}"""


@pytest.mark.parametrize("type", [SMALL, LARGE, DYNAMIC])
@pytest.mark.parametrize("first", ["%s", "%in"])
def test_time_steps_take_two_buffers(type, first):
    steps = loop(turned("%new", "%old", type) + " scf.yield %new", f"%old = {first}", type)
    module = optimised(turned("%s", "%in", type) + steps, type)
    assert not allocates_in_loop(module)
    assert count(module, "memref.alloc") == 2
    # An argument that no step replaces is returned as a copy, as it is without the rule.
    assert count(module, "bufferization.clone") == (first == "%in")


def test_a_temporary_of_the_carried_size_leaves_too():
    body = turned("%half", "%old", DYNAMIC) + turned("%new", "%half", DYNAMIC) + " scf.yield %new"
    module = optimised(turned("%s", "%in", DYNAMIC) + loop(body, "%old = %s", DYNAMIC), DYNAMIC)
    assert not allocates_in_loop(module)
    assert count(module, "memref.alloc") == 2


def test_the_spare_is_freed_as_the_loop_ends():
    steps = loop(turned("%new", "%old") + " scf.yield %new", "%old = %s", result="%w")
    module = optimised(turned("%s", "%in") + steps + turned("%r", "%w"))
    (repeated,) = (op for op in module.walk() if op.name in LOOPS)
    assert repeated.next_op.name == "memref.dealloc"
    assert repeated.next_op.operands[0] is repeated.results[-1]


def test_two_fields_share_one_spare():
    body = turned("%p", "%u", LARGE) + turned("%q", "%v", LARGE) + " scf.yield %q, %p"
    firsts = turned("%s", "%in", LARGE) + turned("%t", "%s", LARGE)
    module = optimised(firsts + loop(body, "%u = %s, %v = %t", LARGE, "%r, %w"), LARGE)
    assert not allocates_in_loop(module)
    assert count(module, "memref.alloc") == 3


def test_swapped_tensors_keep_their_buffers():
    body = turned("%new", "%u", into="%v") + " scf.yield %new, %u"
    firsts = turned("%s", "%in") + turned("%t", "%s")
    module = optimised(firsts + loop(body, "%u = %s, %v = %t", result="%w, %r"))
    assert not allocates_in_loop(module)
    assert (count(module, "memref.alloc"), count(module, "memref.copy")) == (2, 0)


def test_nested_loops_carry_the_spare():
    inner = loop(turned("%new", "%v") + " scf.yield %new", "%v = %u", result="%w")
    module = optimised(turned("%s", "%in") + loop(inner + " scf.yield %w", "%u = %s"))
    assert not allocates_in_loop(module)
    assert count(module, "memref.alloc") == 2


def test_a_buffer_that_may_be_kept_is_not_overwritten():
    body = f"""{turned("%new", "%u")}
      %kept = arith.select %b, %u, %v : {SMALL}
      scf.yield %new, %kept"""
    module = optimised(turned("%s", "%in") + loop(body, "%u = %s, %v = %in", result="%w, %r"))
    assert allocates_in_loop(module)


def helper(type=SMALL, visibility="private"):
    body = turned("%p", "%t", type) + turned("%q", "%p", type)
    head = f"func.func {visibility} @step(%t: {type}) -> {type}"
    return f"{head} {{ CONSTANTS {body} return %q : {type} }}"


@pytest.mark.parametrize("type", [SMALL, LARGE, DYNAMIC])
@pytest.mark.parametrize("visibility", ["private", ""])
def test_only_a_private_helper_gets_its_buffers(type, visibility):
    call = f"%new = func.call @step(%old) : ({type}) -> {type} scf.yield %new"
    body = turned("%s", "%in", type) + loop(call, "%old = %s", type)
    module = optimised(body, type, helper(type, visibility))
    assert allocates_in_loop(module) == (not visibility)
    assert len(module.body.block.first_op.function_type.inputs) == (3 if visibility else 1)


@pytest.mark.parametrize("type", [SMALL, LARGE])
def test_only_small_scratch_leaves_its_condition(type):
    def arm(name):
        return f"""{{ {turned(name, "%in", type)}
          {name}_x = tensor.extract {name}[%c0, %c1] : {type}
          scf.yield {name}_x : i32 }}"""

    body = f"""%x = scf.if %b -> i32 {arm("%p")} else {arm("%q")}
      %new = tensor.insert %x into %old[%c0, %c0] : {type}
      scf.yield %new"""
    module = optimised(turned("%s", "%in", type) + loop(body, "%old = %s", type), type)
    assert allocates_in_loop(module) == (type == LARGE)
    assert count(module, "memref.alloc") == (2 if type == SMALL else 3)


@pytest.mark.parametrize("is_needed_later", [False, True])
def test_a_caller_in_the_module_keeps_what_it_needs(is_needed_later):
    steps = turned("%p", "%t") + turned("%q", "%p") + turned("%r", "%q")
    callee = f"""func.func private @step(%t: {SMALL} {{bufferization.writable = true}})
      -> {SMALL} {{ CONSTANTS {steps} return %r : {SMALL} }}"""
    body = f"""{turned("%s", "%in")}
      %new = func.call @step(%s) : ({SMALL}) -> {SMALL}
      %r = linalg.add ins(%new, {"%s" if is_needed_later else "%in"} : {SMALL}, {SMALL})
        outs(%new : {SMALL}) -> {SMALL}"""
    module = optimised(body, helpers=callee)
    assert count(module.body.block.first_op, "memref.alloc") == 1 + is_needed_later
    assert count(module, "memref.copy") == 0


@pytest.mark.parametrize(("mark", "allocations"), [("", 2), ("{bufferization.writable = true}", 1)])
def test_only_a_marked_argument_holds_temporaries(mark, allocations):
    module = optimised(turned("%p", "%in") + turned("%q", "%p") + turned("%r", "%q"), mark=mark)
    assert count(module, "memref.alloc") == allocations
    assert count(module, "bufferization.clone") == 0
