"""Bounds of dynamic sizes: that they are found, and that no run exceeds them."""

import itertools
import operator
import random
from math import inf

import pytest

from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.analysis.control.ranges import Range, apply
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.interfaces.integers import Operator
from xdsl_bufopt.support.errors import BufoptError

HEAD = """
func.func @f(%n: index, %m: index, %c: i1, %w: i32, %any: memref<?xi8>,
             %in: memref<?x?xi8> {bufopt.max_shape = array<i64: 6, 5>}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %fits = arith.cmpi ule, %n, %c8 : index
"""
ASK = "%asked = memref.alloc(%s) : memref<?xi8>"


def all_extents(module):
    program = Program(module)
    bounds = Bounds(program, program.body(module.body.block.first_op))
    return [bounds.extents(op.results[0]) for op in module.walk() if op.name == "memref.alloc"]


def asked(parse, text):
    text = text.replace("ASK", ASK) if "ASK" in text else f"{text}\n{ASK}"
    found = all_extents(parse(HEAD + text.replace(";", "\n") + "\nreturn }"))[-1]
    return found and found[0]


def carried(step):
    return f"""%s = scf.for %i = %c0 to %n step %c1 iter_args(%x = %c4) -> index {{
      %y = arith.addi %x, %c1 : index; %z = {step} : index; scf.yield %z : index }}"""


def dim(view, type, number="%c0"):
    return f"%v = {view} {type}; %s = memref.dim %v, {number} : {type}"


ASSERT = 'cf.assert %fits, ""'
TWICE = "%s = arith.addi %n, %n : index"
CAST_HASH = """%k = arith.constant -7046029254386353131 : index
  %u = arith.index_castui %w : i32 to index; %h = arith.muli %u, %k : index"""
CARRIED_HASH = carried("arith.muli %y, %c8").replace("%s =", "%h =")
CASES = {
    TWICE: None,
    "%s = affine.min affine_map<(d0) -> (d0, 9)>(%n)": 9,
    "%a = arith.minsi %n, %c4 : index; %s = arith.muli %a, %a : index": None,
    "%a = arith.minui %n, %c4 : index; %s = arith.muli %a, %a : index": 16,
    "%a = arith.minsi %n, %c4 : index; %s = arith.subi %c8, %a : index": None,
    "%s = index.remu %n, %c8": 7,
    "%s = arith.select %fits, %n, %c4 : index": 8,
    "%s = arith.select %fits, %c4, %n : index": None,
    "%s = arith.index_cast %w : i32 to index": None,
    "%b = arith.trunci %w : i32 to i8; %s = arith.index_castui %b : i8 to index": 255,
    "%h = arith.constant 4611686018427387904 : index; %a = arith.minui %n, %h : index;"
    "%b = arith.muli %a, %c4 : index; %s = arith.subi %c8, %b : index": None,
    "%a = arith.addi %m, %c8 : index; %b = arith.minsi %a, %n : index;"
    "%s = arith.subi %b, %m : index": 8,
    "%b = affine.min affine_map<(d0, d1) -> (d0 + 3, d1)>(%m, %n);"
    "%s = affine.apply affine_map<(d0, d1) -> (d0 - d1)>(%b, %m)": 3,
    "%a = arith.minsi %n, %c8 : index; %s = arith.subi %a, %c1 : index": 7,
    "%a = arith.minsi %n, %c8 : index; %b = arith.subi %a, %c1 : index;"
    "%s = arith.divsi %b, %c4 : index": None,
    f"{CAST_HASH}; %r = arith.remsi %h, %c8 : index; %s = arith.addi %r, %c8 : index": 15,
    f"{CAST_HASH}; %s = arith.minsi %h, %c8 : index": 8,
    f"{CARRIED_HASH}; %r = arith.remsi %h, %c8 : index; %s = arith.subi %c8, %r : index": 15,
    f"{CARRIED_HASH}; %r = arith.minsi %h, %c8 : index; %s = arith.subi %c8, %r : index": None,
    f"{ASSERT}; {TWICE}": 16,
    f"{TWICE}; {ASSERT}": 16,
    f"{TWICE}; ASK; {ASSERT}": None,
    f"{TWICE}; scf.if %c {{ {ASSERT} }}": None,
    f"{TWICE}; scf.if %fits {{ ASK }}": 16,
    f"{TWICE}; scf.if %fits {{ }} else {{ ASK }}": None,
    f"{TWICE}; cf.cond_br %fits, ^a, ^b; ^b: return; ^a: ASK": 16,
    f"{TWICE}; cf.cond_br %fits, ^b, ^a; ^b: return; ^a: ASK": None,
    f"{TWICE}; cf.cond_br %fits, ^a, ^b; ^b: cf.br ^a; ^a: ASK": None,
    f'{TWICE}; %both = arith.andi %c, %fits : i1; cf.assert %both, ""': 16,
    f'{TWICE}; %one = arith.ori %c, %fits : i1; cf.assert %one, ""': None,
    "%d = memref.dim %any, %c0 : memref<?xi8>; %ok = arith.cmpi slt, %d, %c8 : index;"
    'cf.assert %ok, ""; %s = memref.dim %any, %c0 : memref<?xi8>': 7,
    "scf.for %s = %c1 to %c8 step %c4 { ASK }": 5,
    "scf.for %s = %c1 to %n step %c4 { ASK }": None,
    "affine.for %s = 0 to 7 { ASK }": 6,
    "affine.parallel (%i, %s) = (0, 0) to (9, 3) { ASK }": 2,
    "scf.forall (%i, %s) in (9, 3) { ASK }": 2,
    "scf.parallel (%i, %s) = (%c0, %c0) to (%c8, %c4) step (%c1, %c1) { ASK; scf.reduce }": 3,
    '%s = affine.parallel (%i) = (0) to (9) reduce ("addi") -> index {'
    "affine.yield %c4 : index }": None,
    "%s = scf.if %c -> index { scf.yield %c4 : index } else { scf.yield %c8 : index }": 8,
    "cf.cond_br %c, ^a(%c8 : index), ^a(%c4 : index); ^a(%s: index):": 8,
    carried("arith.minsi %y, %c8"): 8,
    carried("arith.subi %x, %c1"): 4,
    carried("arith.addi %y, %c0"): None,
    dim("memref.collapse_shape %in [[0, 1]] : memref<?x?xi8> into", "memref<?xi8>"): 30,
    dim("memref.transpose %in (i, j) -> (j, i) : memref<?x?xi8> to",
        "memref<?x?xi8, strided<[1, ?]>>"): 5,
    dim("memref.cast %in : memref<?x?xi8> to", "memref<3x?xi8>", "%c1"): 5,
    dim("bufferization.clone %in : memref<?x?xi8> to", "memref<?x?xi8>"): 6,
    dim("memref.view %any[%c0][%c4, %c8] : memref<?xi8> to", "memref<?x2x?xi8>"): 4,
    dim("memref.realloc %any(%c4) : memref<?xi8> to", "memref<?xi8>"): 4,
    dim("memref.subview %in[0, 0] [1, %c4] [1, 1] : memref<?x?xi8> to",
        "memref<?xi8, strided<[1]>>"): 4,
    dim("memref.expand_shape %any [[0, 1]] output_shape [%c4, %c8] : memref<?xi8> into",
        "memref<?x?xi8>", "%c1"): 8,
    dim("memref.reinterpret_cast %any to offset: [0], sizes: [%c4], strides: [1]"
        " : memref<?xi8> to", "memref<?xi8>"): 4,
    """%v = scf.for %i = %c0 to %n step %c1 iter_args(%x = %in) -> memref<?x?xi8> {
      scf.yield %x : memref<?x?xi8> }; %s = memref.dim %v, %c1 : memref<?x?xi8>""": 5,
}  # fmt: skip


@pytest.mark.parametrize("text", CASES, ids=range(len(CASES)))
def test_bound(parse, text):
    assert asked(parse, text) == CASES[text]


def test_a_long_chain_needs_no_stack(parse):
    chain = [f"%v{n + 1} = arith.addi %v{n}, %c1 : index" for n in range(1500)]
    text = [ASSERT, "%v0 = arith.addi %n, %c0 : index", *chain]
    assert asked(parse, ";".join([*text, "%s = arith.addi %v1500, %c0 : index"])) == 1508


@pytest.mark.parametrize(
    ("type", "stated", "fault"),
    [
        ("memref<?x4xi8>", "array<i64: 8>", "has length 1"),
        ("tensor<?x4xi8>", "array<i64: 8, 3>", "is 3 in dimension 1"),
        ("memref<?xi8>", "array<i64: -1>", "is -1 in dimension 0"),
        ("memref<?xi8>", "[8]", "must be an array<i64"),
        ("index", "array<i64: 8>", "needs a ranked memref or tensor"),
    ],
)
def test_a_malformed_max_shape_is_refused(parse, type, stated, fault):
    module = parse(f"func.func @f(%a: {type} {{bufopt.max_shape = {stated}}}) {{ return }}")
    with pytest.raises(BufoptError, match=rf"argument 0 \(%a\) of @f {fault}"):
        all_extents(module)


def towards_zero(a, b):
    return int(a / b)


def up(a, b):
    return -(-a // b)


def unsigned(function):
    return lambda a, b: function(a % 16, b % 16)


# On `i4`. A shift by a negative or too large amount raises, as a division by zero does.
OPS = {
    "addi": operator.add, "subi": operator.sub, "muli": operator.mul,
    "minsi": min, "maxsi": max, "minui": unsigned(min), "maxui": unsigned(max),
    "divsi": towards_zero, "floordivsi": operator.floordiv, "ceildivsi": up,
    "divui": unsigned(operator.floordiv), "ceildivui": unsigned(up),
    "remsi": lambda a, b: a - b * towards_zero(a, b), "remui": unsigned(operator.mod),
    "andi": operator.and_, "ori": operator.or_, "xori": operator.xor,
    "shli": lambda a, b: a << range(4).index(b), "shrsi": lambda a, b: a >> range(4).index(b),
    "shrui": lambda a, b: a % 16 >> range(4).index(b),
}  # fmt: skip
ORDERS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}
PREDICATES = {"eq": operator.eq, "ne": operator.ne}
PREDICATES |= {f"s{name}": holds for name, holds in ORDERS.items()}
PREDICATES |= {f"u{name}": unsigned(holds) for name, holds in ORDERS.items()}


def largest_values(constants, steps):
    """Of each step's value, as signed and as unsigned, in the runs that come to the end."""
    runs = []
    for inputs in itertools.product(range(-8, 8), repeat=2):
        values = [*inputs, *constants]
        try:
            for name, a, b, c in steps:
                x, y = values[a], values[b]
                if name in OPS:
                    values.append((OPS[name](x, y) + 8) % 16 - 8)
                elif c is not None:
                    values.append(x if PREDICATES[name](x, y) else values[c])
                else:
                    values.append({True: x}[PREDICATES[name](x, y)])
        except (ZeroDivisionError, ValueError, KeyError):
            continue
        runs.append([size for value in values[5:] for size in (value, value % 16)])
    return [max(sizes) for sizes in zip(*runs)]


def test_no_run_exceeds_a_bound(parse):
    informative = 0
    for rng in map(random.Random, range(150)):
        constants = [rng.randrange(-3, 8) for _ in range(3)]
        lines = [f"%v{n} = arith.constant {c} : i4" for n, c in enumerate(constants, 2)]
        steps, asks = [], []
        for n in range(5, 12):
            name, (a, b, c) = rng.choice([*OPS, *PREDICATES]), rng.choices(range(n), k=3)
            steps.append((name, a, b, c := rng.choice([c, None])))
            if name in OPS:
                lines.append(f"%v{n} = arith.{name} %v{a}, %v{b} : i4")
            else:
                lines.append(f"%p{n} = arith.cmpi {name}, %v{a}, %v{b} : i4")
                lines += [f'cf.assert %p{n}, ""'] * (c is None)
                lines.append(f"%v{n} = arith.select %p{n}, %v{a}, %v{a if c is None else c} : i4")
            for cast in ("index_cast", "index_castui"):
                asks.append(f"%{cast}{n} = arith.{cast} %v{n} : i4 to index")
                asks.append(f"memref.alloc(%{cast}{n}) : memref<?xi8>")
        text = "\n".join(["func.func @f(%v0: i4, %v1: i4) {", *lines, *asks, "return }"])
        for (bound,), most in zip(all_extents(parse(text)), largest_values(constants, steps)):
            assert most <= bound, text
            informative += 0 < most == bound < 7
    assert informative > 100


@pytest.mark.parametrize("kind", Operator)
def test_an_open_end_covers_every_closed_one(kind):
    ends = [-inf, -3, 0, 1, 4, inf]
    pairs = itertools.combinations_with_replacement(ends, 2)
    intervals = [Range(low, high) for low, high in pairs if low < inf and high > -inf]
    for a, b in itertools.product(intervals, repeat=2):
        found = apply(kind, a, b)
        assert all(isinstance(end, int) or abs(end) == inf for end in found)
        closed = apply(kind, *(side.meet(Range(-99, 99)) for side in (a, b)))
        assert found.hull(closed) == found, (a, b)


@pytest.mark.parametrize(
    ("visibility", "extra", "expected"),
    [
        ("private", "", [8, 5]),
        ("", "", None),
        ("private", "func.call @g(%n, %in) : TYPE", None),
        ("private", "%g = func.constant @g : TYPE", None),
        ("private", "func.call @again(%c1, %in) : TYPE", None),
    ],
)
def test_callers_bound_a_private_function(parse, visibility, extra, expected):
    text = f"""
    func.func {visibility} @g(%n: index, %in: memref<?x?xi8>) {{
      %c1 = arith.constant 1 : index
      %d = memref.dim %in, %c1 : memref<?x?xi8>
      %asked = memref.alloc(%n, %d) : memref<?x?xi8>
      return
    }}
    func.func private @again(%n: index, %in: memref<?x?xi8>) {{
      {"func.call @g(%n, %in) : TYPE" * ("again" in extra)}
      {TWICE}
      func.call @again(%s, %in) : TYPE
      return
    }}
    func.func private @between(%n: index, %in: memref<?x?xi8>) {{
      func.call @g(%n, %in) : TYPE
      return
    }}
    {HEAD}
      func.call @g(%c4, %in) : TYPE
      scf.if %fits {{ func.call @between(%n, %in) : TYPE }}
      {extra}
      return
    }}"""
    assert all_extents(parse(text.replace("TYPE", "(index, memref<?x?xi8>) -> ()"))) == [expected]
