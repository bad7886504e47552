"""The generators leave out no op that the passes know, and the table no option."""

import re
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import Literal, get_args, get_origin

import pytest
from programs import buffer_program, tensor_program
from programs.beside_work import beside_work_program
from programs.own_ops import UNKNOWN
from programs.properties import Line, hold
from programs.table import TABLE
from programs.twins import TWINS
from programs.unseen_work import hidden_transfer_program
from toy_dialect import TOY
from xdsl.utils.arg_spec import parse_pipeline

from xdsl_bufopt import dialects
from xdsl_bufopt.check.machine import HANDLERS
from xdsl_bufopt.rewriting.options import option_types
from xdsl_bufopt.universe import PASSES, get_all_passes

CANNOT_RUN = "The checker cannot run it"
NEVER_GENERATED = {
    "It computes a vector from vectors, and its only trait says that it has no effect": (
        "vector.bitcast vector.contract vector.deinterleave vector.extract_strided_slice "
        "vector.from_elements vector.insert_strided_slice vector.interleave "
        "vector.multi_reduction vector.outerproduct vector.scalable.extract "
        "vector.scalable.insert vector.scan vector.step vector.to_elements vector.transpose "
        "vector.vscale"
    ),
    "It ends each `vector.mask`, whose syntax leaves it out": "vector.yield",
    CANNOT_RUN: (
        "acc.atomic.capture acc.atomic.read acc.atomic.update acc.atomic.write acc.copyin "
        "acc.copyout acc.create acc.data acc.declare acc.delete acc.host_data "
        "acc.kernel_environment acc.loop acc.nocreate acc.present acc.set "
        "acc.exit_data acc.update acc.update_host omp.target omp.target_exit_data "
        "omp.target_update "
        "arith.scaling_extf arith.scaling_truncf gpu.launch_func llvm.addrspacecast "
        "llvm.intr.stackrestore "
        "omp.critical omp.distribute omp.loop omp.loop_nest omp.masked omp.ordered.region "
        "omp.section omp.sections omp.simd omp.taskloop omp.teams omp.wsloop"
    ),
}
LINES = [
    Line(buffer_program, "bufopt", options={"size": 2}),
    Line(tensor_program, "bufopt{allow-unknown-ops}", options={"size": 2, "unknown": True}),
    Line(hidden_transfer_program, "bufopt"),
    Line(beside_work_program, "bufopt"),
]
MOST_SEEDS = 30_000


def ops_with_traits():
    """Those in a table of `dialects/` or with a trait from `interfaces/`, and the tests' own."""
    names = {op.name for op in (*TOY.operations, *TWINS)} | {f"unknown.{name}" for name in UNKNOWN}
    for module in walk_packages(dialects.__path__, f"{dialects.__name__}."):
        for key in getattr(import_module(module.name), "TRAITS", ()):
            names |= {getattr(op, "name", op) for op in (key if isinstance(key, tuple) else [key])}
    for op in (op for name in dialects.NAMES for op in dialects.load(name).operations):
        if any(type(trait).__module__.startswith("xdsl_bufopt.interfaces") for trait in op.traits):
            names.add(op.name)
    return names


def ops_in(text):
    return {*re.findall(r"\b[a-z_]+\.[\w.]+", text), *["func.return"] * ("return" in text)}


@cache
def examples():
    """For each op that is generated, the first small program that has it."""
    found, wanted = {}, ops_with_traits() - exempt()
    for seed in range(MOST_SEEDS):
        for line in LINES:
            text = line.seeded(seed)
            for name in ops_in(text) - found.keys():
                found[name] = line, text
        if wanted <= found.keys():
            break
    return found


def exempt():
    return {name for names in NEVER_GENERATED.values() for name in names.split()}


def test_every_op_is_generated():
    assert sorted(ops_with_traits() - examples().keys()) == sorted(exempt())


def test_the_checker_cannot_run_the_ops_that_are_excused_so():
    assert not HANDLERS.keys() & NEVER_GENERATED[CANNOT_RUN].split()


def test_every_op_is_held_to_bufopt():
    for line, text in {text: (line, text) for line, text in examples().values()}.values():
        try:
            hold(line, text)
        except Exception as error:
            error.add_note(f"The program was:\n{text}")
            raise


@pytest.mark.parametrize("name", PASSES)
def test_every_option_is_in_the_table(name):
    specs = [spec for line in TABLE for spec in parse_pipeline(line.pipeline) if spec.name == name]
    assert specs
    pass_class = get_all_passes(shared_names=True)[name]()
    passes = [pass_class.from_spec(spec) for spec in specs]
    for option, hint in option_types(pass_class).items():
        values = {getattr(each, option) for each in passes}
        assert values - {getattr(pass_class(), option)}, f"{option} always has its default"
        if get_origin(hint) is Literal:
            refused = {"infer-layout-map"} if option == "unknown_type_conversion" else set()
            assert values == set(get_args(hint)) - refused, option
