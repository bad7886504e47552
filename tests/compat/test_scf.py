import itertools

import pytest
from xdsl.context import Context
from xdsl.dialects import builtin, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriterListener, PatternRewriteWalker
from xdsl.traits import InvocationBounds, RegionBranchOpTrait
from xdsl.utils.exceptions import ParseError, VerifyException

from xdsl_bufopt import dialects
from xdsl_bufopt.dialects.common.trip_counts import trips
from xdsl_bufopt.interfaces.effects import own_effects
from xdsl_bufopt.passes.execute_region.forwarding import (
    ExecuteRegionForwardingPass,
    ForwardExecuteRegionResults,
)
from xdsl_bufopt.passes.execute_region.lowering import LowerExecuteRegionPass


def parse(body):
    context = Context(allow_unregistered=True)
    context.load_dialect(builtin.Builtin)
    for name in ("cf", "func", "scf"):
        context.load_dialect(dialects.load(name))
    text = f"func.func @f(%n: index, %go: i1) {{\n{body}\nreturn }}"
    module = Parser(context, text).parse_module()
    module.verify()
    return module


@pytest.mark.parametrize("unsigned", [False, True])
def test_trip_counts_agree_with_running_the_loop(unsigned):
    def read(bits):
        return bits % 16 if unsigned else (bits + 8) % 16 - 8

    for lower, upper, step in itertools.product(range(-8, 8), repeat=3):
        counter, runs = lower, 0
        while read(counter) < read(upper) and runs < 100:
            counter, runs = counter + step, runs + 1
        bounds = trips(lower, upper, step, 4, unsigned)
        assert bounds.lower <= runs
        assert bounds.upper in (None, runs)
    assert trips(0, 6, 2, 4, unsigned) == InvocationBounds(3, 3)


@pytest.mark.parametrize(
    ("text", "constants", "expected"),
    [
        ("scf.if %go {} else {}", [None], [(0, 1), (0, 1)]),
        ("scf.if %go {} else {}", [0], [(0, 0), (1, 1)]),
        ("scf.index_switch %n case 4 {} default {}", [4], [(0, 0), (1, 1)]),
        ("scf.index_switch %n case 4 {} default {}", [5], [(1, 1), (0, 0)]),
        ("scf.for %i = %n to %n step %n {}", [0, -1, 1], [(0, 0)]),
        ("scf.for unsigned %i = %n to %n step %n {}", [0, -1, None], [(1, None)]),
        (
            "scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {}",
            [0, 1, 4, 4, 2, 1],
            [(6, 6)],
        ),
        ("scf.forall (%i, %j) in (3, %n) {}", [5], [(15, 15)]),
        ("scf.forall (%i, %j) in (0, %n) {}", [None], [(0, 0)]),
        (
            "scf.while : () -> () { scf.condition(%go) } do { scf.yield }",
            [],
            [(1, None), (0, None)],
        ),
        ("scf.execute_region no_inline { scf.yield }", [], [(1, 1)]),
    ],
)
def test_invocation_bounds_and_effects(text, constants, expected):
    op = list(parse(text).walk())[2]
    operands = [None if value is None else IntegerAttr(value, IndexType()) for value in constants]
    bounds = op.get_trait(RegionBranchOpTrait).region_invocation_bounds(op, operands)
    assert [(each.lower, each.upper) for each in bounds] == expected
    assert all(own_effects(nested) == [] for nested in op.walk())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scf.execute_region { ^entry(%a: i1): scf.yield }", "cannot have any arguments"),
        ("scf.execute_region -> i1 { scf.yield %n : index }", r"\(i1\) but yields \(index\)"),
        ("scf.forall (%i, %j) in (4) {}", "each of 2 induction variables"),
        ("scf.for %i = %n to %n step %n iter_args(%a = %n) {}", "block argument count"),
    ],
)
def test_bad_input_names_its_cause(text, message):
    with pytest.raises((ParseError, VerifyException), match=message):
        parse(text)


USER_BEFORE_DEFINITION = """
  cf.br ^first
^second:
  %b = scf.execute_region -> index no_inline {
    cf.cond_br %go, ^left, ^right
  ^left:
    scf.yield %a : index
  ^right:
    scf.yield %n : index
  }
  "other.use"(%b) : (index) -> ()
  cf.br ^end
^first:
  %a = scf.execute_region -> index { scf.yield %n : index }
  cf.br ^second
^end:
"""


@pytest.mark.parametrize("pass_type", [ExecuteRegionForwardingPass, LowerExecuteRegionPass])
def test_one_run_is_enough(pass_type):
    module = parse(USER_BEFORE_DEFINITION)
    pass_type().apply(Context(), module)
    module.verify()
    once = str(module)
    assert "scf.execute_region ->" not in once
    pass_type().apply(Context(), module)
    assert str(module) == once


@pytest.mark.parametrize("pass_type", [ExecuteRegionForwardingPass, LowerExecuteRegionPass])
def test_a_region_with_a_foreign_exit_is_left_alone(pass_type):
    module = parse("""
      %r = scf.execute_region -> index {
        cf.cond_br %go, ^known, ^foreign
      ^known:
        scf.yield %n : index
      ^foreign:
        "other.exit"() : () -> ()
      }""")
    before = str(module)
    pass_type().apply(Context(), module)
    assert str(module) == before


def test_forwarding_notifies_listeners():
    module = parse("%a = scf.execute_region -> index { scf.yield %n : index }")
    _, _, old, terminator, _ = module.walk()
    inserted, removed, modified = [], [], []
    listener = PatternRewriterListener(
        operation_insertion_handler=[inserted.append],
        operation_removal_handler=[removed.append],
        operation_modification_handler=[modified.append],
    )
    PatternRewriteWalker(ForwardExecuteRegionResults(), listener=listener).rewrite_module(module)
    assert (inserted, removed, modified) == ([terminator.parent_op()], [old], [terminator])
    assert isinstance(inserted[0], scf.ExecuteRegionOp)
