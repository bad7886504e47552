"""The text of a module, and the scalars that programs of both kinds need."""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

FATAL = 54321
"""Assertions fail if `%x` has this value, and only then."""
DIVISIONS = ("divui", "divsi", "floordivsi", "ceildivsi", "ceildivui")


@dataclass(frozen=True)
class Value:
    """A buffer or a tensor. Without a name it is a slot: what a region or a call passes on."""

    type: str
    name: str = ""
    shape: tuple = ()
    """A tensor's extents at run time."""
    roots: frozenset = frozenset()
    """The allocations that a buffer may be part of."""
    writable: bool = True
    owned: bool = False
    """Whoever receives this slot may free it."""

    def __str__(self):
        return self.name


class Guarded(NamedTuple):
    """An index that is `good` where its guard holds, and elsewhere makes its user fail."""

    name: str
    good: int


_BAD = {0: 9, 1: 0, 3: -1}
"""An offset that is out of bounds, a divisor of zero, and a negative size."""


@dataclass
class Scope:
    """What the next op may use."""

    digest: str
    """An i32 into which all that was read so far is mixed. Every region passes it on."""
    conditions: list
    values: list = field(default_factory=list)
    counters: list = field(default_factory=list)
    sizes: list = field(default_factory=list)
    """Indices that are at least 2 here, and perhaps negative elsewhere."""
    guarded: list = field(default_factory=list)
    owned: list = field(default_factory=list)
    stack: set = field(default_factory=set)
    """The allocations that end with the nearest loop body, alloca scope or function."""
    inherited: frozenset = frozenset()
    box: str | None = None
    empties: dict = field(default_factory=dict)
    may_branch: bool = True
    ends_stack: bool = True
    depth: int = 0

    def child(self, *, may_branch=False, ends_stack=False):
        return replace(
            self,
            conditions=[*self.conditions],
            values=[*self.values],
            counters=[*self.counters],
            sizes=[*self.sizes],
            guarded=[*self.guarded],
            owned=[],
            stack=set() if ends_stack else self.stack,
            inherited=frozenset(self.values),
            may_branch=may_branch,
            ends_stack=ends_stack,
            depth=self.depth + 1,
        )

    def admit(self, guarded):
        if guarded and guarded.good > 1:
            self.sizes.append(guarded.name)
        elif guarded:
            self.guarded.append(guarded)

    @property
    def locals(self):
        return [value for value in self.values if value not in self.inherited]


def commas(items):
    return ", ".join(map(str, items))


def types(values):
    return commas(value.type for value in values)


def typed(values):
    """Operands, as a terminator lists them."""
    return f"{commas(values)} : {types(values)}"


def declared(values):
    """Arguments, as a block lists them."""
    return commas(f"{value}: {value.type}" for value in values)


def assigned(arguments, values):
    return commas(f"{argument} = {value}" for argument, value in zip(arguments, values))


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.symbols = []
        self.lines = []
        self._preamble = {}
        self._indent = 1
        self._numbers = count()

    def module(self):
        return "\n".join(self.symbols) + "\n"

    def chance(self, percent):
        # False for the smallest draw, which is what shrinking moves towards.
        return self.rng.randrange(100) >= 100 - percent

    def weighted(self, weights):
        return self.rng.choice([item for item, weight in weights.items() for _ in range(weight)])

    def shuffled(self, items):
        left = [*items]
        return [left.pop(self.rng.randrange(len(left))) for _ in items]

    def fresh(self, prefix="%v"):
        return f"{prefix}{next(self._numbers)}"

    def emit(self, text):
        self.lines.append("  " * self._indent + text)

    def let(self, text):
        name = self.fresh()
        self.emit(f"{name} = {text}")
        return name

    def block(self, label, arguments=()):
        listed = f"({declared(arguments)})" if arguments else ""
        self.lines.append("  " * (self._indent - 1) + f"{label}{listed}:")

    @contextmanager
    def region(self, head, tail=""):
        self.emit(f"{head} {{".lstrip())
        self._indent += 1
        yield
        self._indent -= 1
        self.emit(f"}}{tail}")

    @contextmanager
    def function(self, head):
        outer = self.lines, self._preamble, self._indent
        self.lines, self._preamble, self._indent = [], {}, 1
        yield
        preamble = [f"  {name} = {text}" for text, name in self._preamble.items()]
        self.symbols += [f"func.func {head} {{", *preamble, *self.lines, "}"]
        self.lines, self._preamble, self._indent = outer

    def constant(self, number, type="index"):
        name = f"%c{number}" if type == "index" else f"%c{number}_{type}"
        name = name.replace("-", "_minus") if isinstance(number, int) else self.fresh()
        return self._preamble.setdefault(f"arith.constant {number} : {type}", name)

    def early(self, text):
        """Defines a value at the start of the function, where any index is an affine symbol."""
        return self._preamble.setdefault(text, self.fresh())

    def declare(self, text):
        if text not in self.symbols:
            self.symbols.append(text)

    def literal(self):
        return self.rng.randrange(1, 1000)

    def scalar(self, scope):
        return scope.digest if self.chance(50) else self.constant(self.literal(), "i32")

    def mix(self, scope, scalar):
        scaled = self.let(f"arith.muli {scope.digest}, {self.constant(31, 'i32')} : i32")
        scope.digest = self.let(f"arith.addi {scaled}, {scalar} : i32")

    def condition(self, scope):
        if scope.counters and self.chance(50):
            counter, bound = self.rng.choice(scope.counters), self.constant(self.rng.randrange(2))
            predicate = self.rng.choice(["eq", "ne"])
            return self.let(f"arith.cmpi {predicate}, {counter}, {bound} : index")
        first = self.rng.choice(scope.conditions)
        if self.chance(12):
            op, other = self.rng.choice(["andi", "ori", "xori"]), self.constant(1, "i1")
            return self.let(
                f"arith.{op} {first}, {self.rng.choice([*scope.conditions, other])} : i1"
            )
        return self.constant(self.rng.randrange(2), "i1") if self.chance(4) else first

    def either(self, condition, first, second, define=None):
        first, second = self.constant(first), self.constant(second)
        return (define or self.let)(f"arith.select {condition}, {first}, {second} : index")

    def symbol(self, scope, first, second):
        return self.either(self.rng.choice(scope.conditions), first, second, self.early)

    def guard(self, condition, define=None):
        good = self.rng.choice([3, 3, 1, 0])
        return Guarded(self.either(condition, good, _BAD[good], define), good)

    def number(self, scope, number):
        """The index `number`. Outside a guard it may be negative, or divide by zero."""
        if not scope.guarded or self.chance(30):
            return self.constant(number)
        name, good = self.rng.choice(scope.guarded)
        if number == good == 0:
            return name
        op = self.rng.choice(DIVISIONS if number else ("remsi", "remui")) if good else "subi"
        return self.let(f"arith.{op} {self.constant(number)}, {name} : index")

    def affine_number(self, scope, number):
        """The index `number`, computed by an affine op."""
        known, large = self.constant(number), self.symbol(scope, 8, 9)
        texts = [
            f"affine.apply affine_map<()[s0] -> (s0 floordiv 10 + {number})>()[{large}]",
            f"affine.apply affine_map<()[s0, s1] -> (s0 mod s1)>()[{known}, {large}]",
            f"affine.min affine_map<()[s0] -> (s0, {number})>()[{large}]",
            f"affine.max affine_map<()[s0] -> (s0 - 9, {number})>()[{large}]",
            f"affine.linearize_index [{self.constant(0)}, {known}] by (2, {large}) : index",
            f"affine.delinearize_index {known} into ({large}) : index",
        ]
        return self.let(self.rng.choice(texts))

    def index(self, scope, bound):
        """An index from 0 to `bound - 1`."""
        if scope.counters and self.chance(40):
            counter = self.rng.choice(scope.counters)
            return self.let(f"arith.remui {counter}, {self.constant(bound)} : index")
        first = self.rng.randrange(bound)
        if scope.guarded and self.chance(50):
            return self.number(scope, self.rng.choice([0, first]))
        if self.chance(25):
            return self.either(self.condition(scope), first, self.rng.randrange(bound))
        return self.affine_number(scope, first) if self.chance(4) else self.constant(first)
