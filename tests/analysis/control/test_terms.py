"""What `Facts` concludes holds for all the numbers that meet the facts."""

import operator
import random
from itertools import product

from xdsl_bufopt.analysis.control.terms import Facts, Term
from xdsl_bufopt.interfaces.integers import Operator

X, Y = Term.unknown("x", 0, 5), Term.unknown("y", -4, 6)
EXACT = {
    Operator.MUL: operator.mul,
    Operator.MIN: min,
    Operator.MAX: max,
    Operator.FLOORDIV: operator.floordiv,
    Operator.CEILDIV: lambda a, b: -(-a // b),
    Operator.MOD: operator.mod,
    Operator.DIV: lambda a, b: int(a / b),
    Operator.REM: lambda a, b: a - int(a / b) * b,
    Operator.UREM: lambda a, b: a % 2**64 % b,
    Operator.AND: operator.and_,
    Operator.XOR: operator.xor,
    Operator.EQUAL: operator.eq,
    Operator.UNEQUAL: operator.ne,
    Operator.LESS: operator.lt,
    Operator.AT_MOST: operator.le,
    Operator.ULESS: lambda a, b: a % 2**64 < b,
}


def random_sum(rng):
    a, b, c = rng.choice([-2, 0, 1, 2, 4, 6]), rng.choice([-1, 0, 0, 1, 2]), rng.randint(-4, 4)
    return X * a + Y * b + c, lambda x, y: a * x + b * y + c


def test_conclusions_hold_for_every_solution():
    rng, folded = random.Random(0), 0
    for _ in range(300):
        facts, points = Facts(), list(product(range(6), range(-4, 7)))
        for _ in range(rng.randrange(4)):
            (term, value), holds = random_sum(rng), rng.random() < 0.5
            relation = rng.choice([Operator.LESS, Operator.AT_MOST, Operator.EQUAL])
            facts = facts and facts.with_comparison(relation, term, Term(), holds)
            points = [point for point in points if EXACT[relation](value(*point), 0) == holds]
        assert facts or not points
        (term, value), right = random_sum(rng), rng.randint(1, 4)
        for name, exact in EXACT.items() if points else ():
            if result := facts.apply(name, term, Term(right)):
                low, high = facts.range(result)
                assert all(low <= exact(value(*point), right) <= high for point in points), name
                folded += low == high
    assert folded > 500, "too few results were constants for this to say much"
