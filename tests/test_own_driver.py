"""A project's own driver, which lists its passes and dialects itself."""

import subprocess
import sys
from itertools import permutations

import pytest
import xdsl.dialects
import xdsl.transforms
from xdsl.context import Context
from xdsl.dialects import builtin, memref, test
from xdsl.ir import Dialect
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    traits_def,
    var_operand_def,
)
from xdsl.universe import Universe
from xdsl.utils.exceptions import AlreadyRegisteredConstructException

from xdsl_bufopt import (
    BufoptError,
    OperandEffects,
    dialects,
    get_all_dialects,
    get_all_passes,
    register,
)
from xdsl_bufopt.universe import PASSES


def listing(factories):
    return lambda ctx: [ctx.register_dialect(*each) for each in factories().items()]


OURS = listing(get_all_dialects)
THEIRS = {
    "listed": listing(xdsl.dialects.get_all_dialects),
    "plug-ins": listing(lambda: Universe.get_multiverse().all_dialects),
    "loaded": lambda ctx: ctx.load_dialect(memref.MemRef),
}


@pytest.mark.parametrize("theirs", THEIRS)
@pytest.mark.parametrize("ours", [[register], [OURS], [register, OURS]])
def test_any_order_gives_the_completed_dialects(ours, theirs):
    for steps in permutations([*ours, THEIRS[theirs]]):
        ctx = Context()
        for step in steps:
            step(ctx)
        assert ctx.get_op("memref.realloc") in dialects.load("memref").operations
        assert ctx.get_op("index.add") in dialects.load("index").operations


@pytest.mark.parametrize("name", ["memref", "index", "accfg"])
@pytest.mark.parametrize("how", ["load_dialect", "register_dialect"])
def test_own_dialect_keeps_its_name_in_any_order(name, how):
    own = Dialect(name)
    arguments = (own,) if how == "load_dialect" else (name, lambda: own)
    for steps in permutations([register, OURS, lambda ctx: getattr(ctx, how)(*arguments)]):
        ctx = Context()
        for step in steps:
            step(ctx)
        assert ctx.get_optional_op(f"{name}.add") is None
        assert ctx.get_dialect(name) is own


def test_real_clashes_are_still_errors():
    ctx = register(Context())
    ctx.register_dialect("scf", lambda: Dialect("scf"))
    with pytest.raises(AlreadyRegisteredConstructException, match="already registered"):
        ctx.register_dialect("scf", lambda: Dialect("scf"))
    ctx.get_op("memref.alloc")
    with pytest.raises(AlreadyRegisteredConstructException, match="already in use"):
        ctx.load_dialect(Dialect("memref"))
    ctx.load_dialect(memref.MemRef)


def test_the_lists_hold_only_what_is_ours():
    assert [load().name for load in get_all_passes(shared_names=True).values()] == list(PASSES)
    assert get_all_passes().keys() == PASSES.keys() - xdsl.transforms.get_all_passes().keys()
    assert {factory().name for factory in get_all_dialects().values()} == set(dialects.NAMES)


DRIVER = """
from xdsl.xdsl_opt_main import xDSLOptMain
import xdsl_bufopt

class Driver(xDSLOptMain):
    def register_all_dialects(self):
        xdsl_bufopt.register(self.ctx)

    def register_all_passes(self):
        self.available_passes |= xdsl_bufopt.get_all_passes()

Driver().run()
raise xdsl_bufopt.BufoptError("outside the driver")
"""


@pytest.mark.parametrize(
    "pipeline, start", [("bufopt", "error: "), ("verify-dominance", "Traceback")]
)
def test_only_a_refusal_in_the_driver_loses_its_traceback(pipeline, start):
    program = '%t = "test.op"() : () -> tensor<4xf32>'
    command = [sys.executable, "-c", DRIVER, "-p", pipeline]
    result = subprocess.run(command, input=program, capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.startswith(start)


def launch(effects, count, flag):
    @irdl_op_definition
    class Launch(IRDLOperation):
        name = "npu.launch"
        inputs = var_operand_def()
        output = operand_def()
        status = opt_operand_def()
        irdl_options = (AttrSizedOperandSegments(as_property=True),)
        traits = traits_def(effects)

    types = [builtin.MemRefType(builtin.f32, [4])] * (count + 2)
    output, status, *inputs = test.TestOp(result_types=[*types, builtin.f32]).results
    return Launch.build(operands=[inputs, output, status if flag else None])


@pytest.mark.parametrize("count, flag", [(0, False), (3, True)])
def test_effects_name_operands(count, flag):
    effects = OperandEffects(reads=("inputs",), writes=("output", "status"))
    op = launch(effects, count, flag)
    op.verify()
    assert [(each.kind.name, each.value) for each in effects.effects(op)] == [
        *(("READ", value) for value in op.operands[:count]),
        *(("WRITE", value) for value in op.operands[count + 1 :]),
    ]


def test_a_wrong_name_is_an_error():
    effects = OperandEffects(reads=("results",))
    op = launch(effects, 1, False)
    for ask in (op.verify, lambda: list(effects.effects(op))):
        with pytest.raises(BufoptError, match="npu.launch names 'results'.*inputs, output, status"):
            ask()
    with pytest.raises(BufoptError, match="takes tuples"):
        OperandEffects(reads="inputs")
