"""The text of a module, and the scalars that programs of both kinds need."""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count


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
            owned=[],
            stack=set() if ends_stack else self.stack,
            inherited=frozenset(self.values),
            may_branch=may_branch,
            ends_stack=ends_stack,
            depth=self.depth + 1,
        )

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
        self._constants = {}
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
        outer = self.lines, self._constants, self._indent
        self.lines, self._constants, self._indent = [], {}, 1
        yield
        constants = [f"  {name} = arith.constant {text}" for text, name in self._constants.items()]
        self.symbols += [f"func.func {head} {{", *constants, *self.lines, "}"]
        self.lines, self._constants, self._indent = outer

    def constant(self, number, type="index"):
        name = f"%c{number}" if type == "index" else f"%c{number}_{type}"
        name = name.replace("-", "_minus") if isinstance(number, int) else self.fresh()
        return self._constants.setdefault(f"{number} : {type}", name)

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
        return self.rng.choice(scope.conditions)

    def either(self, condition, first, second):
        first, second = self.constant(first), self.constant(second)
        return self.let(f"arith.select {condition}, {first}, {second} : index")

    def index(self, scope, bound):
        """An index from 0 to `bound - 1`."""
        if scope.counters and self.chance(40):
            counter = self.rng.choice(scope.counters)
            return self.let(f"arith.remui {counter}, {self.constant(bound)} : index")
        first = self.rng.randrange(bound)
        if self.chance(25):
            return self.either(self.condition(scope), first, self.rng.randrange(bound))
        return self.constant(first)
