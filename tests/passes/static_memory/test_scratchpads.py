"""Layouts, fixed addresses, and what is said of buffers that have no place."""

import re

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import FixedBitwidthType, MemRefLayoutAttr
from xdsl.ir import ParametrizedAttribute
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import Parser

from xdsl_bufopt import BufoptError, OptionError, PlanStaticMemoryPass, register

T = "memref<10xi8, 1>"


@irdl_attr_definition
class EveryThird(MemRefLayoutAttr, ParametrizedAttribute):
    name = "own.every_third"

    def get_affine_map(self):
        return AffineMap.from_callable(lambda index: (index * 3,))


@irdl_attr_definition
class Triple(ParametrizedAttribute, FixedBitwidthType):
    name = "own.triple"

    @property
    def bitwidth(self):
        return 24

    @property
    def compile_time_size(self):
        return 3


def plan(text, **options):
    ctx = register(Context(allow_unregistered=True))
    ctx.load_attr_or_type(EveryThird)
    ctx.load_attr_or_type(Triple)
    module = Parser(ctx, text).parse_module()
    PlanStaticMemoryPass(**options).apply(ctx, module)
    module.verify()
    return str(module)


def offsets(text, **options):
    found = re.findall(r"%(\w+) = .*bufopt.offset = (\d+)", plan(text, arena="none", **options))
    return {name: int(offset) for name, offset in found}


def function(*lines, head="@f(%n: index)"):
    return f"func.func {head} {{\n" + "\n".join(lines) + "\nreturn\n}\n"


def new(name, type=T):
    return f"%{name} = memref.alloc() : {type}"


def use(name, type=T):
    return f'"test.op_with_memwrite"(%{name}) : ({type}) -> ()'


@pytest.mark.parametrize(
    ("type", "size"),
    [
        ("memref<3x2xi16, strided<[5, 1], offset: 4>>", 32),
        ("memref<4xi8, strided<[-2], offset: 6>>", 7),
        ("memref<0x3xi8, strided<[8, 1]>>", 0),
        ("memref<4x4xi8, affine_map<(i, j) -> (i floordiv 2 * 16 + i mod 2 + j * 2)>>", 24),
        ("memref<5xi8, affine_map<(i) -> (i floordiv 4, i mod 4)>>", 8),
        ("memref<4xi32, #own.every_third>", 40),
        ("memref<5x!own.triple>", 15),
        ("memref<5x!other.opaque>", 77),
    ],
)
def test_a_buffer_takes_the_bytes_that_it_spans(type, size):
    planned = plan(function(new("a", type), use("a", type)), size_of=lambda _: 77)
    assert re.findall(r"memref.alloc\(\).*: (.*)", planned) == [f"memref<{size}xi8>"]


def test_a_layout_that_starts_before_its_allocation_stays():
    type = "memref<4xi8, strided<[-2], offset: 2>>"
    assert offsets(function(new("a", type), use("a", type))) == {}


def test_the_hook_must_give_a_size():
    with pytest.raises(BufoptError, match="size_of must give"):
        plan(function(new("a", "memref<5x!other.opaque>")), size_of=lambda _: "large")


def test_the_capacity_counts_from_the_base():
    text = function(new("a"), use("a"))
    assert offsets(text, base=3, alignment=8, capacity=15) == {"a": 8}
    with pytest.raises(BufoptError, match="needs 15 bytes"):
        offsets(text, base=3, alignment=8, capacity=14)


def test_only_addresses_have_a_base():
    with pytest.raises(OptionError, match="base needs arena=none"):
        PlanStaticMemoryPass(base=64)


def test_a_callee_avoids_what_any_caller_holds():
    call = "func.call @inner() : () -> ()"
    text = function(new("c"), use("c"), head="private @inner()") + function(
        *(new("a"), use("a"), call, use("a")), *(new("b"), use("b"), call, use("b"))
    )
    places = offsets(text)
    assert abs(places["c"] - places["a"]) >= 10 and abs(places["c"] - places["b"]) >= 10
    assert max(places.values()) == 10


def test_an_alignment_that_a_callee_states_is_kept():
    load = f"%x = memref.load %given[%n] {{alignment = 16 : i64}} : {T}"
    call = f"func.call @inner(%b, %n) : ({T}, index) -> ()"
    text = function(load, head=f"private @inner(%given: {T}, %n: index)")
    text += function(new("a"), new("b"), use("a"), call, use("a"))
    assert offsets(text, base=1)["b"] % 16 == 0


def test_an_escaped_buffer_has_its_address_until_its_free():
    keep, free = f'"other.keep"(%a) : ({T}) -> ()', f"memref.dealloc %a : {T}"
    places = offsets(function(new("a"), keep, new("b"), use("b"), free, new("c"), use("c")))
    assert places["a"] != places["b"] and max(places.values()) == 10
    assert offsets(function(new("a"), keep)) == {}


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("%a = memref.alloc(%n) : memref<?xi8, 1>", "its size is dynamic. To place it, bound it"),
        (f"%a = memref.alloca() : {T}", "it is on the stack"),
        (f"%a = memref.get_global @table : {T}", "it is a global"),
    ],
)
def test_a_buffer_without_a_place_is_named(line, reason, capsys):
    text = f"memref.global @table : {T} = uninitialized\n" + function(line, new("b"))
    message = f"%a in @f has no place, because {reason}"
    plan(text, memory_space=1)
    assert capsys.readouterr().err == ""
    plan(text, memory_space=1, capacity=64)
    assert capsys.readouterr().err.startswith(f"warning: {message}")
    with pytest.raises(BufoptError, match=message):
        plan(text, memory_space=1, plan_all=True)


@pytest.mark.parametrize("arena", ["heap", "global"])
def test_arenas_that_are_too_large_together_are_named(arena, capsys):
    text = function(new("c"), use("c"), head="private @inner()")
    text += function(new("a"), "func.call @inner() : () -> ()", use("a"))
    plan(text, arena=arena, capacity=19)
    assert "take 20 bytes in memory space 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (function(new("a", 'memref<4xi8, "L2">')), "in memory space L1; the allocations are in L2"),
        (new("a", 'memref<4xi8, "L1">'), "builtin.module is skipped"),
        (function("%t = tensor.empty() : tensor<4xi8>"), "@f still works on tensors"),
    ],
)
def test_planning_nothing_gives_a_warning(text, warning, capsys):
    plan(text, memory_space="L1")
    assert warning in capsys.readouterr().err
