"""Regions, branches and calls, which carry buffers and tensors alike."""

import re
from abc import ABC, abstractmethod
from dataclasses import replace

from programs.writer import FATAL, Scope, Value, Writer, assigned, commas, declared, typed, types

MOST_DEPTH = 3
DIGEST = Value("i32")
COUNTER = Value("index")
FLAG = Value("i1")
INDEX_OPS = (
    "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxu mins minu shl shrs shru "
    "and or xor"
).split()


class ControlFlow(Writer, ABC):
    """`size` is the number of statements. A statement is a method that takes the scope."""

    def __init__(self, rng, size, unknown):
        super().__init__(rng)
        self.fuel = size
        self.unknown = unknown
        """Whether to use ops and calls that the passes cannot see through."""
        self.used = set()
        self.in_parallel = False
        # A program that keeps to a few kinds of statement repeats them, and so they interact.
        self._simple = self._some_of(self.simple_statements()) | self._few_of(
            self.rare_statements()
        )
        self._nested = self._some_of(self.nested_statements()) | self._few_of(self.rare_regions())
        self._branching = self._some_of(
            {self.diamond: 3, self.switch: 1, self.cycle: 3, self.two_entries: 1, self.dead_end: 1}
        )
        self._branch_percent = rng.choice([0, 0, 25, 70])

    @abstractmethod
    def simple_statements(self):
        """Statements and their weights."""

    @abstractmethod
    def slot(self, scope):
        """A new slot for a region or call to pass on."""

    @abstractmethod
    def fill(self, scope, slots, closing):
        """A value for each slot. If `closing`, they leave the scope, which ends."""

    @abstractmethod
    def observe(self, scope, value):
        """Mixes the value into the digest."""

    def nested_statements(self):
        return {
            self.scf_if: 4,
            self.scf_for: 5,
            self.scf_while: 2,
            self.affine_for: 1,
            self.index_switch: 1,
            self.execute_region: 2,
            self.call: 3,
        }

    def rare_statements(self):
        """A program uses few of these, but those as often as the common ones."""
        return [self.assertion, self.assertion, self.show, self.index_arithmetic]

    def rare_regions(self):
        own = [self.affine_if, self.toy_region, self.plain_if]
        return own + [self.unknown_region] * self.unknown

    def gifts(self, scope):
        """Buffers that each arm of a choice will own."""
        return []

    def forget(self, scope, values):
        """Removes all that may alias the values."""
        roots = roots_of(values)
        scope.values = [value for value in scope.values if not value.roots & roots]
        scope.owned = [value for value in scope.owned if not value.roots & roots]

    def _some_of(self, weights):
        return {key: n for key, n in weights.items() if not self.chance(35)} or weights

    def _few_of(self, statements):
        return {self.rng.choice(statements): 5 for _ in range(self.rng.randint(0, 3))}

    def statements(self, scope, most):
        for _ in range(most):
            if self.fuel <= 0:
                return
            self.fuel -= 1
            table = self._simple
            if scope.depth < MOST_DEPTH and self.fuel and self.chance(35 - 7 * scope.depth):
                branch = scope.may_branch and self.chance(self._branch_percent)
                table = self._branching if branch else self._nested
            self.weighted(table)(scope)

    def pick(self, values):
        """Prefers the newest, so that chains form."""
        value = values[-1] if self.chance(35) else self.rng.choice(values)
        self.used.add(value.name)
        return value

    def observe_rest(self, scope, kept):
        for value in scope.locals:
            if value.name not in self.used and value not in kept:
                self.observe(scope, value)
        if scope.values and self.chance(40):
            self.observe(scope, self.rng.choice(scope.values))

    # Passing values on

    def slots(self, scope, least=0):
        slots = [self.slot(scope) for _ in range(max(least, self.rng.choice([1, 0, 1, 2, 2])))]
        return [DIGEST, *(slots[:1] * len(slots) if self.chance(60) else slots)]

    def send(self, scope, slots, closing=False):
        values = self.fill(scope, slots[1:], closing)
        return [replace(DIGEST, name=scope.digest), *values]

    def names(self, slots):
        return [replace(slot, name=self.fresh()) for slot in slots]

    def receive(self, scope, values, sources):
        """Brings block arguments or results into scope. Each may be any of the sources."""
        scope.digest = values[0].name
        roots = roots_of(source for source in sources if not source.owned) | {"merged"}
        for value in values[1:]:
            own = frozenset([value.name])
            received = replace(value, roots=own if value.owned else roots, owned=False)
            scope.values.append(received)
            if value.owned:
                scope.owned.append(received)

    def body(self, scope, slots):
        self.statements(scope, self.rng.randint(1, 4))
        return self.send(scope, slots, closing=True)

    def arm(self, scope, slots, gifts, size=None, may_branch=False):
        inner = scope.child(may_branch=may_branch)
        inner.owned += gifts
        inner.admit(size)
        self.statements(inner, self.rng.randint(0, 3))
        return self.send(inner, slots, closing=True)

    def iteration(self, scope, arguments, sources, counter, may_branch=False):
        inner = scope.child(may_branch=may_branch, ends_stack=True)
        inner.counters.append(str(counter))
        self.receive(inner, arguments, sources)
        return inner

    def guarded_index(self, condition):
        """Perhaps an index that is valid only if the condition holds."""
        return self.guard(condition) if self.chance(45) else None

    def assertion(self, scope):
        """Guards what follows it. The guarded index is known from the start."""
        if "%p" not in scope.conditions:
            return self.show(scope)
        holds = self.early(f"arith.cmpi ne, %x, {self.constant(FATAL, 'i32')} : i32")
        scope.admit(self.guard(holds, self.early))
        if scope.may_branch and self.chance(15):
            onward, never = self.fresh("^bb"), self.fresh("^bb")
            self.emit(f"cf.cond_br {holds}, {onward}, {never}")
            self.block(never)
            self.emit(f'cf.assert {holds}, "guard"')
            self.emit(self.rng.choice(["ub.unreachable", "llvm.unreachable"]))
            return self.block(onward)
        self.emit(f'cf.assert {holds}, "guard"')

    def index_arithmetic(self, scope):
        """A new counter, from a chain of `index` ops."""
        value, one = self.symbol(scope, 2, 3), self.let("index.constant 1")
        for _ in range(3):
            value = self.let(f"index.{self.rng.choice(INDEX_OPS)} {value}, {self.number(scope, 1)}")
            value = self.let(f"index.maxs {value}, {one}")
        cast = self.rng.choice(["casts", "castu"])
        self.mix(scope, self.let(f"index.{cast} {value} : index to i32"))
        is_one = self.let(f"index.cmp eq({value}, {one})")
        scope.counters.append(self.either(is_one, 1, 0))

    def show(self, scope):
        self.emit(f"vector.print {scope.digest} : i32")

    def trips(self, scope):
        """A trip count, and an index that is valid only if it is not zero."""
        if self.chance(35):
            condition = self.condition(scope)
            return self.either(condition, self.rng.randint(2, 3), 0), self.guarded_index(condition)
        return self.constant(self.rng.choice([2, 3, 2, 3, 1, 0])), None

    def step(self, counter):
        return replace(COUNTER, name=self.let(f"arith.addi {counter}, {self.constant(1)} : index"))

    def below(self, counter, bound):
        return self.let(f"arith.cmpi slt, {counter}, {bound} : index")

    # Regions

    def _choice(self, scope, slots, heads, sizes, terminator="scf.yield"):
        gifts, results, sent = self.gifts(scope), self.names(slots), []
        for n, (head, size) in enumerate(zip(heads, sizes)):
            with self.region(head if n else f"{commas(results)} = {head}"):
                sent += (values := self.arm(scope, slots, gifts, size))
                self.emit(f"{terminator} {typed(values)}")
        self.forget(scope, gifts)
        self.receive(scope, results, sent)

    def scf_if(self, scope):
        slots, condition = self.slots(scope), self.condition(scope)
        heads = [f"scf.if {condition} -> ({types(slots)})", "else"]
        self._choice(scope, slots, heads, [self.guarded_index(condition), None])

    def plain_if(self, scope):
        """Has no results and no `else`."""
        condition = self.condition(scope)
        guarded = self.guarded_index(condition)
        with self.region(f"scf.if {condition}"):
            digest, *_ = self.arm(scope, [DIGEST], [], guarded)
            self.emit(f"vector.print {digest} : i32")

    def affine_if(self, scope):
        slots, symbol = self.slots(scope), self.symbol(scope, 1, 0)
        head = f"affine.if affine_set<()[s0] : (s0 - 1 >= 0)>()[{symbol}] -> ({types(slots)})"
        self._choice(scope, slots, [head, "else"], [None] * 2, "affine.yield")

    def toy_region(self, scope):
        self._generic_loop(scope, self.rng.choice(["toy.stage", "toy.repeat"]), "toy.end")

    def unknown_region(self, scope):
        start = len(self.lines)
        self._generic_loop(scope, "unknown.repeat", "unknown.end")
        # No symbol can be named from inside an unknown op.
        if any("@" in line for line in self.lines[start:]):
            known = (re.sub(r"unknown(?=.repeat|.end)", "toy", line) for line in self.lines[start:])
            self.lines[start:] = known

    def _generic_loop(self, scope, op, terminator):
        slots = self.slots(scope) if op != "unknown.repeat" or self.chance(40) else [DIGEST]
        initial, arguments, results = self.send(scope, slots), self.names(slots), self.names(slots)
        head = f'{commas(results)} = "{op}"({commas(initial)}) ('
        with self.region(head, f") : ({types(slots)}) -> ({types(slots)})"):
            self.block(self.fresh("^bb"), arguments)
            sent = self.body(self.iteration(scope, arguments, initial, self.constant(1)), slots)
            self.emit(f'"{terminator}"({commas(sent)}) : ({types(sent)}) -> ()')
        self.receive(scope, results, initial + sent)

    def index_switch(self, scope):
        slots = self.slots(scope)
        selector = self.either(self.condition(scope), self.rng.randrange(2), self.rng.randint(1, 2))
        heads = [f"scf.index_switch {selector} -> {types(slots)} case 0", "case 1", "default"]
        self._choice(scope, slots, heads, [None] * 3)

    def execute_region(self, scope):
        slots = self.slots(scope)
        gifts, results, sent = self.gifts(scope), self.names(slots), []
        no_inline = " no_inline" if self.chance(30) else ""
        with self.region(f"{commas(results)} = scf.execute_region -> ({types(slots)}){no_inline}"):
            exits = [self.fresh("^bb"), self.fresh("^bb")] if self.chance(40) else [None]
            if exits[0]:
                self.emit(f"cf.cond_br {self.condition(scope)}, {commas(exits)}")
            for label in exits:
                if label:
                    self.block(label)
                sent += (values := self.arm(scope, slots, gifts, may_branch=True))
                self.emit(f"scf.yield {typed(values)}")
        self.forget(scope, gifts)
        self.receive(scope, results, sent)

    def _counted_loop(self, scope, op, bounds, terminator, size=None):
        slots = self.slots(scope)
        initial, counter = self.send(scope, slots), self.fresh()
        arguments, results = self.names(slots), self.names(slots)
        carried = f"iter_args({assigned(arguments, initial)}) -> ({types(slots)})"
        with self.region(f"{commas(results)} = {op} {counter} = {bounds} {carried}"):
            inner = self.iteration(scope, arguments, initial, counter)
            inner.admit(size)
            sent = self.body(inner, slots)
            self.emit(f"{terminator} {typed(sent)}")
        self.receive(scope, results, initial + sent)

    def scf_for(self, scope):
        trips, size = self.trips(scope)
        bounds = f"{self.constant(0)} to {trips} step {self.constant(1)}"
        self._counted_loop(scope, "scf.for", bounds, "scf.yield", size)

    def affine_for(self, scope):
        bounds = f"0 to {self.rng.choice([2, 3, 1, 0])}"
        if self.chance(40):
            bounds = f"0 to min affine_map<()[s0] -> (s0, 2)>()[{self.symbol(scope, 3, 0)}]"
        self._counted_loop(scope, "affine.for", bounds, "affine.yield")

    def scf_while(self, scope):
        slots = self.slots(scope)
        later_slots = self.slots(scope) if self.chance(30) else slots
        initial, (trips, size) = self.send(scope, slots), self.trips(scope)
        before, after = self.names([COUNTER, *slots]), self.names([COUNTER, *later_slots])
        results = self.names(after)
        carried = assigned(before, [self.constant(0), *initial])
        signature = f"({types(before)}) -> ({types(after)})"
        with self.region(f"{commas(results)} = scf.while ({carried}) : {signature}"):
            inner = self.iteration(scope, before[1:], initial, before[0])
            self.statements(inner, self.rng.randint(0, 2))
            passed = self.send(inner, later_slots, closing=True)
            self.emit(f"scf.condition({self.below(before[0], trips)}) {typed(before[:1] + passed)}")
        with self.region("do"):
            self.block(self.fresh("^bb"), after)
            inner = self.iteration(scope, after[1:], passed, after[0])
            inner.admit(size)
            sent = self.body(inner, slots)
            self.emit(f"scf.yield {typed([self.step(after[0]), *sent])}")
        self.receive(scope, results[1:], initial + passed + sent)

    # Branches

    def _join(self, scope, labels, sizes):
        slots, gifts, join, sent = self.slots(scope), self.gifts(scope), self.fresh("^bb"), []
        for label, size in self.shuffled([*zip(labels, sizes)]):
            self.block(label)
            sent += (values := self.arm(scope, slots, gifts, size, may_branch=True))
            self.emit(f"cf.br {join}({typed(values)})")
        self.block(join, results := self.names(slots))
        self.forget(scope, gifts)
        self.receive(scope, results, sent)

    def diamond(self, scope):
        labels, condition = [self.fresh("^bb"), self.fresh("^bb")], self.condition(scope)
        size = self.guarded_index(condition)
        if self.chance(70):
            self.emit(f"cf.cond_br {condition}, {commas(labels)}")
            return self._join(scope, labels, [size, None])
        # An edge straight to the join has no block in which to put a copy or a free.
        slots = [replace(slot, owned=False) for slot in self.slots(scope, 1)]
        direct = self.send(scope, slots)
        if self.chance(30):
            sent = self.send(scope, slots)
            edges = commas(f"{labels[1]}({typed(values)})" for values in (sent, direct))
            self.emit(f"cf.cond_br {condition}, {edges}")
        else:
            self.emit(f"cf.cond_br {condition}, {labels[0]}, {labels[1]}({typed(direct)})")
            self.block(labels[0])
            sent = self.arm(scope, slots, [], size, may_branch=True)
            self.emit(f"cf.br {labels[1]}({typed(sent)})")
        self.block(labels[1], results := self.names(slots))
        self.receive(scope, results, direct + sent)

    def switch(self, scope):
        labels = [self.fresh("^bb") for _ in range(3)]
        selector = self.either(self.condition(scope), self.rng.randrange(2), self.rng.randint(1, 3))
        flag = self.let(f"arith.index_cast {selector} : index to i32")
        cases = f"default: {labels[0]}, 0: {labels[1]}, 1: {labels[2]}, 3: {labels[1]}"
        self.emit(f"cf.switch {flag} : i32, [{cases}]")
        self._join(scope, labels, [None] * 3)

    def dead_end(self, scope):
        """A block that nothing reaches, and that branches to live code."""
        labels = [self.fresh("^bb"), self.fresh("^bb")]
        self.emit(f"cf.br {labels[0]}")
        self._join(scope, labels, [None] * 2)

    def cycle(self, scope):
        self._cycle(scope, [self.fresh("^bb") for _ in range(self.rng.randint(1, 2))], entries=1)

    def two_entries(self, scope):
        self._cycle(scope, [self.fresh("^bb"), self.fresh("^bb")], entries=2)

    def _cycle(self, scope, labels, entries):
        """A ring of blocks. The first may leave it, and so may the others."""
        slots, done = self.slots(scope), self.fresh("^bb")
        sources, (trips, _) = self.send(scope, slots), self.trips(scope)
        start = typed([replace(COUNTER, name=self.constant(0)), *sources])
        edges = commas(f"{label}({start})" for label in labels[:entries])
        self.emit(
            f"cf.cond_br {self.condition(scope)}, {edges}" if entries > 1 else f"cf.br {edges}"
        )
        survivors = []
        for n, label in enumerate(labels):
            self.block(label, arguments := self.names([COUNTER, *slots]))
            inner = self.iteration(scope, arguments[1:], sources, arguments[0], may_branch=True)
            sources = sources + (sent := self.body(inner, slots))
            onward = f"{labels[(n + 1) % len(labels)]}({typed([self.step(arguments[0]), *sent])})"
            if n and self.chance(60):
                self.emit(f"cf.br {onward}")
                continue
            again = self.below(arguments[0], trips)
            self.emit(f"cf.cond_br {again}, {onward}, {done}({typed(sent)})")
            if len(labels) == 1:
                survivors = [value for value in inner.locals if not value.roots & inner.stack]
        self.block(done, results := self.names(slots))
        # The last iteration's values dominate the exit, so they leave without being passed.
        scope.values += [replace(v, roots=v.roots | roots_of(sources)) for v in survivors]
        self.receive(scope, results, sources)

    # Functions

    def call(self, scope):
        name, recursive = self.fresh("@f"), self.chance(25)
        inputs = self.slots(scope, 1)
        outputs = inputs if recursive or self.chance(40) else self.slots(scope)
        signature = f"(i1, index, {types(inputs)}) -> ({types(outputs)})"
        flag, depth, *arguments = parameters = self.names([FLAG, COUNTER, *inputs])
        visibility = "nested" if self.chance(10) else "private"
        with self.function(f"{visibility} {name}({declared(parameters)}) -> ({types(outputs)})"):
            inner = Scope("", [flag.name], counters=[depth.name], depth=scope.depth + 1)
            self.receive(inner, arguments, [])
            if recursive:
                self.statements(inner, self.rng.randint(0, 2))
                self._recurse(inner, f"{name}({flag}", depth, inputs, signature)
            self.emit(f"return {typed(self.body(inner, outputs))}")
        for _ in range(1 + self.chance(30)):
            sent, results = self.send(scope, inputs), self.names(outputs)
            operands = commas([self.condition(scope), self.constant(self.rng.randrange(2)), *sent])
            callee = f"func.call {name}"
            if self.unknown and self.chance(30):
                callee = f"func.call_indirect {self.let(f'func.constant {name} : {signature}')}"
            self.emit(f"{commas(results)} = {callee}({operands}) : {signature}")
            self.receive(scope, results, sent)

    def _recurse(self, scope, callee, depth, slots, signature):
        sent, results, returned = self.send(scope, slots), self.names(slots), self.names(slots)
        deeper = self.below(depth, self.constant(2))
        with self.region(f"{commas(results)} = scf.if {deeper} -> ({types(slots)})"):
            operands = commas([self.step(depth), *sent])
            self.emit(f"{commas(returned)} = func.call {callee}, {operands}) : {signature}")
            self.emit(f"scf.yield {typed(returned)}")
        with self.region("else"):
            self.emit(f"scf.yield {typed(sent)}")
        self.receive(scope, results, sent)

    def main(self, arguments, outputs, attributes=None):
        listed = commas(f"{a}: {a.type}{(attributes or {}).get(a, '')}" for a in arguments)
        head = f"@main(%p: i1, %q: i1, %x: i32{', ' * bool(listed)}{listed})"
        with self.function(f"{head} -> ({types(outputs)})"):
            scope = Scope("%x", ["%p", "%q"], [*arguments], inherited=frozenset(arguments))
            self.begin(scope)
            self.statements(scope, self.fuel)
            self.emit(f"return {typed(self.send(scope, outputs, closing=True))}")
        return self.module()

    @abstractmethod
    def begin(self, scope):
        """The first ops of `@main`."""


def roots_of(values):
    return frozenset().union(*(value.roots for value in values))
