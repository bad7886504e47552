"""Facts about a function do not outlive a change to it."""

import random

import pytest
from programs import buffer_program, properties, tensor_program
from programs.properties import context, pipeline

from xdsl_bufopt.analysis.control.body import Body
from xdsl_bufopt.analysis.program import Program

FUNCTION = "func.func @f(%a: memref<4xi32>) { return }"


def test_old_facts_fail_after_an_edit(parse):
    program = Program(module := parse(FUNCTION))
    body = program.body(function := module.body.block.first_op)
    aliases = program.aliases(body)
    with program.editing(function):
        pass
    assert not hasattr(body, "ops") and not hasattr(aliases, "successors")
    assert len(program.body(function).ops) == 1


def test_a_function_that_an_edit_adds_has_a_body(parse):
    program = Program(module := parse(FUNCTION))
    function = module.body.block.first_op

    def add_twin(body):
        if body.root is module:
            module.body.block.add_op(function.clone())
        return body.root is module

    program.edit_each(add_twin)
    assert [body.root for body in program.bodies()] == [module, *module.ops]
    with program.editing():
        module.body.block.erase_op(module.body.block.last_op)
    assert [body.root for body in program.bodies()] == [module, function]


def test_no_facts_are_given_during_an_edit(parse):
    program = Program(module := parse(FUNCTION))
    with program.editing(), pytest.raises(AssertionError, match="middle of an edit"):
        program.body(module)


@pytest.mark.parametrize("generator", [buffer_program, tensor_program])
def test_no_step_is_given_a_body_that_has_changed(generator, monkeypatch):
    remembered = Program.body

    def checked(program, root):
        body = remembered(program, root)
        assert body.ops == Body(root).ops
        return body

    monkeypatch.setattr(Program, "body", checked)
    for seed in range(15):
        module = properties.parse(generator(random.Random(seed)))
        for step in pipeline("bufopt{out-params promote-to-stack},plan-static-memory").passes:
            step.apply(context(), module)
