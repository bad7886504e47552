"""
Programs on memrefs.

Every buffer is written when it is made and has at least two elements. A scope frees only what it
owns, and then forgets every value that may alias it.
"""

from dataclasses import replace

from programs.control_flow import DIGEST, ControlFlow, roots_of
from programs.writer import Value, commas, typed, types

STATIC = "memref<4xi32>"
DYNAMIC = "memref<?xi32>"
STRIDED = "memref<?xi32, strided<[?], offset: ?>>"
SQUARE = "memref<2x2xi32>"
BOX = f"memref<{STATIC}>"
_CASTS_FROM = {STATIC: (STATIC,), DYNAMIC: (STATIC, DYNAMIC)}


def _fits(value, slot):
    castable = slot.type == STRIDED or value.type in _CASTS_FROM[slot.type]
    return castable and (value.writable or not slot.writable)


def strided(stride, offset):
    return f"memref<2xi32, strided<[{stride}]{f', offset: {offset}' if offset else ''}>>"


class Buffers(ControlFlow):
    def __init__(self, rng, size, frees, escapes):
        self.frees, self.escapes = frees, escapes
        self.stored = set()
        super().__init__(rng, size, unknown=escapes)

    def simple_statements(self):
        weights = {self.read: 4, self.write: 6, self.allocate: 7, self.alloca: 1, self.view: 3}
        weights |= {self.select: 2, self.get_global: 1, self.clone: 1, self.compute: 2}
        weights |= {self.copy: 1, self.reshape: 1}
        if self.frees != "none":
            weights |= {self.free: 2, self.realloc: 1}
        return weights | ({self.through_box: 4} if self.escapes else {})

    def nested_statements(self):
        return super().nested_statements() | {self.parallel: 1, self.forall: 1, self.stack_scope: 1}

    def begin(self, scope):
        if self.frees == "all":
            # Passes take a module without any free to be awaiting deallocation, and may add leaks.
            self.emit(f"memref.dealloc {self.let(f'memref.alloc() : {STATIC}')} : {STATIC}")
        elif self.escapes:
            scope.box = self.let(f"memref.alloca() : {BOX}")
            self.emit(f"memref.store {scope.values[0]}, {scope.box}[] : {BOX}")

    # Passing buffers on

    def slot(self, scope):
        if self.frees != "none" and self.chance(60 if self.frees == "all" else 30):
            return Value(STATIC, owned=True)
        type = self.rng.choice([STATIC, STATIC, DYNAMIC, STRIDED])
        # The last resort for such a slot is a global, which parallel iterations may not write.
        shared = self.in_parallel and self.frees == "all"
        return Value(type, writable=not shared and not self.chance(15))

    def gifts(self, scope):
        return [value for value in scope.owned if self.frees != "none" and self.chance(30)]

    def fill(self, scope, slots, closing):
        values = {n: self.give_away(scope) for n, slot in enumerate(slots) if slot.owned}
        for n, slot in enumerate(slots):
            if not slot.owned:
                values[n] = self._borrowed(scope, slot, closing)
        if closing:
            self.observe_rest(scope, values.values())
            kept = roots_of(values.values())
            for value in self.shuffled(self._freeable(scope)):
                wanted = self.frees == "all" or self.frees == "some" and self.chance(50)
                if wanted and not value.roots & kept:
                    self._free(scope, value)
        return [values[n] for n in range(len(slots))]

    def _freeable(self, scope):
        return [value for value in scope.owned if not value.roots & self.stored]

    def _own_static(self, scope):
        owned = [value for value in self._freeable(scope) if value.type == STATIC]
        return self.pick(owned) if owned and not self.chance(20) else self.allocate(scope, STATIC)

    def give_away(self, scope):
        value = self._own_static(scope)
        self.forget(scope, [value])
        return replace(value, owned=True)

    def _borrowed(self, scope, slot, closing):
        must_free = closing and self.frees == "all"
        ending = roots_of(scope.owned if must_free else [])
        ending |= scope.stack if closing and scope.ends_stack else set()
        fitting = [v for v in scope.values if _fits(v, slot) and not v.roots & ending]
        if fitting and (must_free or not self.chance(25)):
            value = self.pick(fitting)
        elif must_free:
            value = self.get_global(scope, writable=slot.writable)
        else:
            value = self.allocate(scope, STATIC if slot.type == STATIC else None)
        self.used.add(value.name)
        return self.cast(value, slot.type)

    def cast(self, value, type):
        if value.type == type:
            return value
        name = self.let(f"memref.cast {value} : {value.type} to {type}")
        return replace(value, name=name, type=type)

    def any(self, scope, type=STRIDED, writable=False):
        fitting = [value for value in scope.values if _fits(value, Value(type, writable=writable))]
        return self.pick(fitting) if fitting else self.allocate(scope, STATIC)

    # Making and freeing

    def new(self, scope, text, type):
        name = self.let(text)
        scope.values.append(value := Value(type, name, roots=frozenset([name])))
        return value

    def _size(self, scope):
        if scope.sizes and self.chance(70):
            return self.rng.choice(scope.sizes)
        if scope.values and self.chance(40):
            value = self.any(scope)
            size = self.let(f"memref.dim {value}, {self.number(scope, 0)} : {value.type}")
        elif scope.guarded or self.chance(25):
            size = (self.number if scope.guarded else self.affine_number)(scope, 3)
        elif scope.counters and self.chance(30):
            size = self.step(self.step(self.rng.choice(scope.counters))).name
        else:
            size = self.either(self.condition(scope), self.rng.randint(2, 4), 4)
        scope.sizes.append(size)
        return size

    def _allocation(self, scope, op, type):
        type = type or (
            DYNAMIC if self.chance(60 if scope.sizes or scope.guarded else 25) else STATIC
        )
        size = self._size(scope) if type == DYNAMIC else ""
        sources = [value for value in scope.values if value.type == type == STATIC]
        aligned = (
            f" {{alignment = {self.rng.choice([64, 8, 4096])} : i64}}" if self.chance(10) else ""
        )
        value = self.new(scope, f"{op}({size}){aligned} : {type}", type)
        if sources and self.chance(30):
            self.emit(f"memref.copy {self.pick(sources)}, {value} : {STATIC} to {STATIC}")
        else:
            self.emit(f"linalg.fill ins({self.scalar(scope)} : i32) outs({typed([value])})")
        return value

    def allocate(self, scope, type=None):
        scope.owned.append(value := self._allocation(scope, "memref.alloc", type))
        return value

    def alloca(self, scope, type=None):
        value = self._allocation(scope, "memref.alloca", type)
        scope.stack |= value.roots
        return value

    def get_global(self, scope, writable=False):
        """Each is used by one op, which may run many times."""
        writable = writable or not self.in_parallel and self.chance(50)
        name, contents = self.fresh("@g"), commas(self.literal() for _ in range(4))
        kind = '"private"' if writable else '"private" constant'
        self.symbols.append(f"memref.global {kind} {name} : {STATIC} = dense<[{contents}]>")
        value = Value(STATIC, self.let(f"memref.get_global {name} : {STATIC}"), writable=writable)
        scope.values.append(value)
        return value

    def clone(self, scope):
        source = self.any(scope, DYNAMIC)
        text = f"bufferization.clone {source} : {source.type} to {source.type}"
        scope.owned.append(self.new(scope, text, source.type))

    def realloc(self, scope):
        source = self.give_away(scope)
        size = self.rng.choice([2, 4, 6])
        text = f"memref.realloc {source}({self.constant(size)}) : {STATIC} to {DYNAMIC}"
        scope.owned.append(value := self.new(scope, text, DYNAMIC))
        for n in range(4, size):
            self.emit(f"memref.store {scope.digest}, {value}[{self.constant(n)}] : {DYNAMIC}")

    def free(self, scope):
        self._free(scope, self.pick(self._freeable(scope) or [self.allocate(scope)]), read=True)

    def _free(self, scope, value, read=False):
        if read:
            self.observe(scope, value)
        self.forget(scope, [value])
        if self.chance(15):
            value = self.cast(value, DYNAMIC)
        if self.chance(10):
            name = self.fresh("@release")
            with self.function(f"private {name}(%buffer: {value.type})"):
                self.emit(f"memref.dealloc %buffer : {value.type}")
                self.emit("return")
            self.emit(f"func.call {name}({value}) : ({value.type}) -> ()")
        elif self.chance(12):
            self._free_in_two_steps(scope, value)
        else:
            self.emit(f"memref.dealloc {typed([value])}")

    def _free_in_two_steps(self, scope, value):
        """A callee or a conditional free takes some paths, and a plain free the others."""
        condition, name = self.condition(scope), self.fresh("@release_if")
        if self.chance(50):
            with self.function(f"private {name}(%buffer: {value.type}, %now: i1)"):
                with self.region("scf.if %now"):
                    self.emit(f"memref.dealloc %buffer : {value.type}")
                self.emit("return")
            if self.chance(40):
                inner, name = name, self.fresh("@pass_on")
                with self.function(f"private {name}(%buffer: {value.type}, %now: i1)"):
                    self.emit(f"func.call {inner}(%buffer, %now) : ({value.type}, i1) -> ()")
                    self.emit("return")
            self.emit(f"func.call {name}({value}, {condition}) : ({value.type}, i1) -> ()")
        else:
            self.emit(f"bufferization.dealloc ({typed([value])}) if ({condition})")
        if self.frees == "all" or self.chance(50):
            with self.region(f"scf.if {condition} {{}} else"):
                self.emit(f"memref.dealloc {typed([value])}")

    # Aliases

    def alias(self, scope, source, text, type):
        scope.values.append(replace(source, name=self.let(text), type=type))

    def view(self, scope):
        source = self.any(scope)
        if source.type != STATIC or self.chance(30):
            scope.values.append(self.cast(source, STRIDED))
            return
        offset, stride = self.rng.choice([(0, 1), (1, 1), (2, 1), (0, 2), (1, 2), ("?", 1)])
        start = self.index(scope, 3) if offset == "?" else offset
        type = strided(stride, offset)
        text = f"memref.subview {source}[{start}] [2] [{stride}] : {STATIC} to {type}"
        self.alias(scope, source, text, type)

    def reshape(self, scope):
        source = self.any(scope, STATIC)
        square = self.let(
            f"memref.expand_shape {source} [[0, 1]] output_shape [2, 2] : {STATIC} into {SQUARE}"
        )
        if self.chance(50):
            type = strided(2, 1)
            text = f"memref.subview {square}[0, 1] [2, 1] [1, 1] : {SQUARE} to {type}"
        else:
            type, text = STATIC, f"memref.collapse_shape {square} [[0, 1]] : {SQUARE} into {STATIC}"
        self.alias(scope, source, text, type)

    def select(self, scope):
        both = [self.any(scope), self.any(scope)]
        type = both[0].type if both[0].type == both[1].type else STRIDED
        operands = commas([self.condition(scope), *(self.cast(value, type) for value in both)])
        merged = Value(type, roots=roots_of(both), writable=all(v.writable for v in both))
        self.alias(scope, merged, f"arith.select {operands} : {type}", type)

    def through_box(self, scope):
        value = self.any(scope, STATIC, writable=True)
        if scope.box is None or self.chance(20):
            box = self.let(f"memref.alloca() : {BOX}")
            self.emit(f"memref.store {value}, {box}[] : {BOX}")
            return self.alias(scope, value, f"memref.load {box}[] : {BOX}", STATIC)
        # What was stored last, perhaps by an earlier iteration. It is never freed.
        self.alias(scope, Value(STATIC), f"memref.load {scope.box}[] : {BOX}", STATIC)
        if value not in scope.owned:
            value = self.allocate(scope, STATIC)
        self.stored |= value.roots
        self.emit(f"memref.store {value}, {scope.box}[] : {BOX}")

    # Reading and writing

    def cell(self, scope, value):
        return f"{value}[{self.index(scope, 4 if value.type == STATIC else 2)}] : {value.type}"

    def observe(self, scope, value):
        self.used.add(value.name)
        if self.chance(40):
            return self.mix(scope, self.let(f"memref.load {self.cell(scope, value)}"))
        zero, one = self.constant(0), self.constant(1)
        size = self.let(f"memref.dim {value}, {zero} : {value.type}")
        result, counter, inner = self.fresh(), self.fresh(), replace(scope, digest=self.fresh())
        carried = f"iter_args({inner.digest} = {scope.digest}) -> (i32)"
        with self.region(f"{result} = scf.for {counter} = {zero} to {size} step {one} {carried}"):
            self.mix(inner, self.let(f"memref.load {value}[{counter}] : {value.type}"))
            self.emit(f"scf.yield {inner.digest} : i32")
        scope.digest = result

    def read(self, scope):
        self.observe(scope, self.any(scope))

    def write(self, scope):
        value = self.any(scope, writable=True)
        self.used.discard(value.name)
        if self.chance(40):
            self.emit(f"linalg.fill ins({self.scalar(scope)} : i32) outs({typed([value])})")
        else:
            self.emit(f"memref.store {self.scalar(scope)}, {self.cell(scope, value)}")

    def copy(self, scope):
        """Through a new buffer, since any two others may overlap."""
        target = self.any(scope, STATIC, writable=True)
        self.emit(f"memref.copy {self.allocate(scope, STATIC)}, {target} : {STATIC} to {STATIC}")

    def compute(self, scope):
        """A load or arithmetic whose only use lies in a condition, after a write."""
        value = self.any(scope, writable=True)
        cell = self.cell(scope, value)
        early = self.let(f"memref.load {cell}") if self.chance(60) else scope.digest
        early = self.let(f"arith.xori {early}, {self.constant(self.literal(), 'i32')} : i32")
        self.emit(f"memref.store {self.scalar(scope)}, {cell}")
        with self.region(f"scf.if {self.condition(scope)}"):
            self.emit(f"memref.store {early}, {self.cell(scope, value)}")
        self.used.discard(value.name)

    # Regions that only buffers have

    def stack_scope(self, scope):
        slots = self.slots(scope)
        results = self.names(slots)
        with self.region(f"{commas(results)} = memref.alloca_scope -> ({types(slots)})"):
            inner = scope.child(ends_stack=True)
            self.alloca(inner)
            sent = self.body(inner, slots)
            self.emit(f"memref.alloca_scope.return {typed(sent)}")
        self.receive(scope, results, sent)

    def one_iteration(self, scope, sums, counter):
        inner = scope.child(ends_stack=True)
        inner.values = [replace(v, writable=False) for v in scope.values if v is not sums]
        inner.inherited, inner.box = frozenset(inner.values), None
        around, self.in_parallel = self.in_parallel, True
        inner.counters.append(counter)
        self.mix(inner, self.let(f"arith.index_cast {counter} : index to i32"))
        digest, *_ = self.body(inner, [DIGEST])
        self.in_parallel = around
        return digest

    def iterations(self, scope, head, reduces=False):
        """Iterations read shared buffers, and write only their own and one cell of the sums."""
        sums, counter = self.allocate(scope, STATIC), self.fresh()
        with self.region(head.format(counter)):
            digest = self.one_iteration(scope, sums, counter)
            self.emit(f"memref.store {digest}, {sums}[{counter}] : {STATIC}")
            if reduces:
                left, right = self.fresh(), self.fresh()
                with self.region(f"scf.reduce({digest} : i32)"):
                    self.emit(f"{self.fresh('^bb')}({left}: i32, {right}: i32):")
                    total = self.let(f"arith.addi {left}, {right} : i32")
                    self.emit(f"scf.reduce.return {total} : i32")

    def parallel(self, scope):
        zero, one, (trips, _) = self.constant(0), self.constant(1), self.trips(scope)
        head, total = f"scf.parallel ({{}}) = ({zero}) to ({trips}) step ({one})", self.fresh()
        if self.chance(70):
            return self.iterations(scope, head)
        self.iterations(scope, f"{total} = {head} init ({scope.digest}) -> i32", reduces=True)
        scope.digest = total

    def affine_parallel(self, scope):
        self.iterations(scope, f"affine.parallel ({{}}) = (0) to ({self.rng.randint(0, 3)})")

    def forall(self, scope):
        self.iterations(scope, f"scf.forall ({{}}) in ({self.rng.randint(1, 3)})")
