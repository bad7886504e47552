import pytest
from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.parser import Parser
from xdsl.rewriter import InsertPoint
from xdsl.traits import ConstantLike, MemoryEffect, RegionBranchOpTrait

from xdsl_bufopt import dialects
from xdsl_bufopt.interfaces.control_flow import BranchOperands, EntryCondition
from xdsl_bufopt.interfaces.effects import BufferEffects, own_effects

NAMES = ("affine", "arith", "cf", "index", "linalg", "math", "tensor", "ub", "vector")


def find(name, body):
    ctx = Context()
    ctx.load_dialect(Builtin)
    for dialect in (*NAMES, "func"):
        ctx.load_dialect(dialects.load(dialect))
    module = Parser(
        ctx,
        f"""func.func @f(%n: index, %c: i1, %k: i32, %x: f32, %t: tensor<4xf32>,
                         %a: memref<4xf32>, %b: memref<4xf32>, %tag: memref<1xi32>) {{
              %five = arith.constant 5 : index
              {body}
              return
            }}""",
    ).parse_module()
    module.verify()
    return next(op for op in module.walk() if op.name == name)


@pytest.mark.parametrize("name", NAMES)
def test_every_op_states_its_effects(name):
    ops = dialects.load(name).operations
    assert [
        o.name for o in ops if not (o.has_trait(BufferEffects) or o.has_trait(MemoryEffect))
    ] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)", "WRITE a"),
        ("linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>", ""),
        ("linalg.copy ins(%a : memref<4xf32>) outs(%b : memref<4xf32>)", "READ a, WRITE b"),
        (
            """linalg.generic {indexing_maps = [affine_map<(i) -> (i)>],
                 iterator_types = ["parallel"]} outs(%a : memref<4xf32>) {
               ^bb0(%old: f32): linalg.yield %old : f32 }""",
            "READ a, WRITE a",
        ),
        ("affine.store %x, %a[0] : memref<4xf32>", "WRITE a"),
        (
            "affine.dma_start %a[%n], %b[0], %tag[0], %n"
            " : memref<4xf32>, memref<4xf32>, memref<1xi32>",
            "READ a, READ tag, WRITE b, WRITE tag",
        ),
        ('cf.assert %c, "failed"', "WRITE None"),
    ],
)
def test_effects_name_their_buffers(text, expected):
    effects = own_effects(find(text.split()[0], text))
    assert ", ".join(f"{e.kind.name} {e.value and e.value.name_hint}" for e in effects) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("affine.for %i = 0 to %five step 2 {}", [(3, 3)]),
        ("affine.for %i = %five to 2 {}", [(0, 0)]),
        ("affine.for %i = 0 to %n {}", [(0, None)]),
        ("affine.for %i = 0 to min affine_map<(d0) -> (d0, 1)>(%n) {}", [(0, 1)]),
        ("affine.for %i = 0 to affine_map<()[s0] -> (1 mod (s0 - 5))>()[%five] {}", [(0, None)]),
        ("affine.parallel (%i, %j) = (max(1, 3), 0) to (%five, symbol(%five)) {}", [(10, 10)]),
        ("affine.parallel (%i, %j) = (0, 0) to (%n, 0) {}", [(0, 0)]),
        ("affine.if affine_set<(d0) : (d0 >= 0)>(%n) {}", [(0, 1), (0, 1)]),
        ("affine.if affine_set<(d0) : (d0 <= 7, d0 == 5)>(%five) {}", [(1, 1), (0, 0)]),
        ("affine.if affine_set<(d0, d1) : (d0 >= 0, d1 >= 6)>(%n, %five) {}", [(0, 0), (1, 1)]),
    ],
)
def test_invocation_bounds(text, expected):
    op = find(text.split()[0], text)
    constants = [ConstantLike.get_constant_value(operand) for operand in op.operands]
    bounds = op.get_trait(RegionBranchOpTrait).region_invocation_bounds(op, constants)
    assert [(bound.lower, bound.upper) for bound in bounds] == expected


def test_switch_forwards_the_operands_of_each_case():
    op = find(
        "cf.switch",
        """cf.switch %k : i32, [default: ^one(%n : index), 1: ^none, 2: ^one(%five : index)]
           ^one(%i: index): cf.br ^none
           ^none:""",
    )
    assert [list(op.get_trait(BranchOperands).forwarded(op, i)) for i in range(3)] == [[1], [], [2]]


def test_entry_condition_of_a_loop_compares_its_tightest_bounds():
    op = find("affine.for", "affine.for %i = 2 to min affine_map<(d0) -> (d0, 9)>(%n) {}")
    condition = op.get_trait(EntryCondition).build(op, op.body, Builder(InsertPoint.before(op)))
    op.parent_op().verify()
    assert "arith.cmpi slt" in str(condition.owner)
    assert [value.owner.name for value in condition.owner.operands] == [
        "affine.apply",
        "arith.minsi",
    ]
