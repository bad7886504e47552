"""
Programs on memrefs around the places where a free, a copy or a move is only just wrong.

Each hazard needs several ops to agree, so independent statements would almost never form it.
"""

from contextlib import contextmanager
from dataclasses import replace

from programs.buffers import BOX, DYNAMIC, STATIC
from programs.control_flow import COUNTER, DIGEST, FLAG
from programs.work import TAG, Work, generic
from programs.writer import FATAL, Scope, Value, commas, declared, typed, types

HAZARDS = {
    "frees": ["own_buffer", "shared_tag", "freed_by_callee", "guarded_free", "freed_result"]
    + ["folded_tag"],
    "moves": ["dividing_bound", "asserted_size", "used_after_loop", "own_tasks"],
    "arenas": ["guarded_free", "own_tasks", "dead_use", "empty_buffer", "measured_buffer"],
    "results": ["freed_result", "freed_by_callee"],
}


def hazard_program(rng, size=None, *, about):
    """`about` is a key of `HAZARDS`, or one hazard."""
    hazard = rng.choice(HAZARDS.get(about, [about]))
    # A buffer that is freed never leaves a condition.
    frees = "none" if hazard == "asserted_size" and rng.randrange(3) else "all"
    program = _Hazards(rng, size or rng.randint(1, 5), frees, hazard)
    return program.main([Value(STATIC, "%in")], [DIGEST])


class _Hazards(Work):
    def __init__(self, rng, size, frees, hazard):
        super().__init__(rng, size, frees, escapes=False)
        self._hazard, self._is_placed = getattr(self, hazard), False

    def statements(self, scope, most):
        """The hazard comes among the other statements at any depth, and at last in `@main`."""
        if most and self.fuel > 0 and self.chance(15 if self._is_placed else 40):
            self.fuel -= 1
            self._place(scope)
        super().statements(scope, most)
        if scope.depth == 0 and not self._is_placed:
            self._place(scope)

    def _place(self, scope):
        self._is_placed = True
        self._hazard(scope)

    # Pieces

    def _meanwhile(self, scope):
        self.statements(scope, self.rng.randint(0, 1))

    def _fill(self, scope, value):
        self.emit(f"linalg.fill ins({self.scalar(scope)} : i32) outs({typed([value])})")
        return value

    def _select(self, condition, first, second):
        return Value(STATIC, self.let(f"arith.select {condition}, {first}, {second} : {STATIC}"))

    def _flag(self, scope):
        return replace(FLAG, name=self.condition(scope))

    def _negated(self, flag):
        return self.let(f"arith.xori {flag}, {self.constant(1, 'i1')} : i1")

    def _dealloc(self, value):
        self.emit(f"memref.dealloc {typed([value])}")

    def _free_if(self, flag, value):
        way = self.rng.randrange(6)
        if way == 5:
            return self.emit(f"bufferization.dealloc ({typed([value])}) if ({flag})")
        with self.region(
            f"scf.if {self._negated(flag)} {{}} else" if way == 4 else f"scf.if {flag}"
        ):
            self._dealloc(self.cast(value, DYNAMIC) if way == 3 else value)

    def _boxed(self, value):
        box = self.let(f"memref.alloca() : {BOX}")
        self.emit(f"memref.store {value}, {box}[] : {BOX}")
        return Value(STATIC, self.let(f"memref.load {box}[] : {BOX}"))

    def _in_callee(self, scope, operands, write):
        """`write` takes the callee's scope and parameters, and gives what it returns."""
        name, operands = self.fresh("@f"), [replace(DIGEST, name=scope.digest), *operands]
        digest, *parameters = self.names(operands)
        head = f"private {name}({declared([digest, *parameters])})"
        with self.function(head):
            flags = [value.name for value in parameters if value.type == "i1"]
            inner = Scope(digest.name, flags, depth=scope.depth + 1)
            returned = write(inner, *parameters) or []
            returned = [*self.send(inner, [DIGEST], closing=True), *returned]
            self.emit(f"return {typed(returned)}")
        start = self.symbols.index(f"func.func {head} {{")
        self.symbols[start] = f"func.func {head} -> ({types(returned)}) {{"
        results, signature = self.names(returned), f"({types(operands)}) -> ({types(returned)})"
        self.emit(f"{commas(results)} = func.call {name}({commas(operands)}) : {signature}")
        scope.digest = results[0].name
        return results[1:]

    @contextmanager
    def _loop(self, scope, dialect, bounds):
        result, inner = self.fresh(), replace(scope.child(ends_stack=True), digest=self.fresh())
        carried = f"iter_args({inner.digest} = {scope.digest}) -> (i32)"
        with self.region(f"{result} = {dialect}.for {self.fresh()} = {bounds} {carried}"):
            yield inner
            self.emit(f"{dialect}.yield {typed(self.send(inner, [DIGEST], closing=True))}")
        scope.digest = result

    def _repeated(self, scope, trips):
        return self._loop(scope, "scf", f"{self.constant(0)} to {trips} step {self.constant(1)}")

    @contextmanager
    def _when(self, scope, head, dialect="scf"):
        result, inner = self.fresh(), scope.child()
        with self.region(f"{result} = {dialect}.if {head} -> (i32)"):
            yield inner
            self.emit(f"{dialect}.yield {typed(self.send(inner, [DIGEST], closing=True))}")
        with self.region("else"):
            self.emit(f"{dialect}.yield {scope.digest} : i32")
        scope.digest = result

    @contextmanager
    def _blocks(self, scope):
        """A scope in which branches are allowed."""
        if scope.may_branch:
            yield scope
            return
        result, inner = self.fresh(), scope.child(may_branch=True)
        with self.region(f"{result} = scf.execute_region -> i32"):
            yield inner
            self.emit(f"scf.yield {typed(self.send(inner, [DIGEST], closing=True))}")
        scope.digest = result

    # Who frees

    def own_buffer(self, scope):
        """What a callee returns may be a user's buffer, or a clone that needs another free."""
        own = self._fill(scope, Value(STATIC, self.let(generic("own.alloc", [], STATIC))))
        value, other = own, self._hidden(scope)

        def hand_back(inner, flag, first, second):
            return [self._select(flag, first, second) if self.chance(40) else first]

        for _ in range(self.rng.randint(1, 2)):
            if self.chance(25):
                value = self._select(self.condition(scope), value, other)
            else:
                (value,) = self._in_callee(scope, [self._flag(scope), value, other], hand_back)
        self._meanwhile(scope)
        self.observe(scope, value)
        self.emit(generic("own.free", [own]))
        self._reveal(scope, other)

    def freed_by_callee(self, scope):
        """One callee frees what another made, which the caller may be unable to free."""

        def make(inner, flag):
            first, second, way = self._hidden(inner), self._hidden(inner), self.rng.randrange(4)
            if way == 0:
                self._reveal(inner, second)
                return [self._boxed(first) if self.chance(50) else first]
            chosen = self._select(flag, first, second)
            if way == 1:
                self._dealloc(self._select(flag, second, first))
            else:
                always = commas([self.constant(1, "i1")] * 2)
                both, kept = typed([first, second]), typed([chosen])
                self.let(f"bufferization.dealloc ({both}) if ({always}) retain ({kept})")
            return [chosen]

        def finish(inner, flag, value):
            if self.chance(20):
                return self._in_callee(inner, [flag, value], finish)
            self.observe(inner, value)
            for head in (f"scf.if {flag}", "else"):
                with self.region(head):
                    self._dealloc(value)

        (made,) = self._in_callee(scope, [self._flag(scope)], make)
        self._meanwhile(scope)
        self._in_callee(scope, [self._flag(scope), made], finish)

    def guarded_free(self, scope):
        """A free under a flag that may or may not tell a new buffer from one that was given."""

        def renew(inner, renews, other, given):
            if self.chance(50):
                new = self._hidden(inner)
                value = self._select(renews, new, given)
                self._free_if(renews, given)
                self._free_if(self._negated(renews), new)
            else:
                value = Value(STATIC, self.fresh())
                with self.region(f"{value} = scf.if {renews} -> ({STATIC})"):
                    self._dealloc(given)
                    self.emit(f"scf.yield {typed([self._hidden(inner.child())])}")
                with self.region("else"):
                    self.emit(f"scf.yield {typed([given])}")
            self._meanwhile(inner)
            self.observe(inner, value)
            flag = self.rng.choice([other, other, renews])
            self._free_if(flag, value)
            self._free_if(self._negated(flag), value)

        operands = [self._flag(scope), self._flag(scope), self._hidden(scope)]
        if self.chance(50):
            self._in_callee(scope, operands, renew)
        else:
            renew(scope, *operands[:2], self._boxed(operands[2]))

    def freed_result(self, scope):
        """A callee returns a buffer that it has freed on some paths."""

        def step(inner, flag, given=None):
            value = given or self._hidden(inner)
            self._free_if(flag, value)
            self._meanwhile(inner)
            return [self.cast(value, DYNAMIC) if self.chance(20) else value]

        flag, given = self._flag(scope), [self._hidden(scope)] if self.chance(50) else []
        if given and self.chance(60):
            self._boxed(*given)
        (result,) = self._in_callee(scope, [flag, *given], step)
        with self._when(scope, self._negated(flag)) as inner:
            self.observe(inner, value := given[0] if given else result)
            self._dealloc(value)

    # Work that is still pending

    def _wait(self, tag, index):
        self.emit(f"memref.dma_wait {tag}[{index}], {self.constant(4)} : {TAG}")

    def shared_tag(self, scope):
        """Two transfers may be pending on one tag, so the first wait frees nothing."""
        source, target = hidden = [self._hidden(scope), self._hidden(scope)]
        tag, flag = Value(TAG, self._tag()), self._flag(scope)
        ways = [self._tag_here, self._tag_in_callee, self._tag_by_index, self._tag_on_one_path]
        ways += [self._tag_before_exit, self._tag_in_loop]
        self.rng.choice(ways)(scope, flag, source, target, tag)
        self.observe(scope, target)
        self._reveal(scope, *hidden)

    def _second_transfer(self, scope, tag, wait_for_first=None):
        source, target, zero = self._hidden(scope), self._hidden(scope), self.constant(0)
        self._start_dma(self.rng.choice(["memref", "affine"]), source, target, f"{tag}[{zero}]")
        self._wait(tag, zero)
        self._meanwhile(scope)
        wait_for_first() if wait_for_first else self._wait(tag, zero)
        self.observe(scope, target)
        self._reveal(scope, source, target)

    def _first_transfer(self, scope, flag, source, target, tag):
        self._start_dma("memref", source, target, f"{tag}[{self.constant(0)}]")

    def _tag_here(self, scope, *operands):
        self._first_transfer(scope, *operands)
        self._second_transfer(scope, operands[-1])

    def _tag_in_callee(self, scope, *operands):
        def start(inner, *parameters):
            if self.chance(25):
                return self._in_callee(inner, parameters, start)
            self._first_transfer(inner, *parameters)

        self._in_callee(scope, operands, start)
        self._second_transfer(scope, operands[-1])

    def _tag_by_index(self, scope, flag, source, target, tag):
        index, first_tag = self.either(flag, 0, 1), tag
        if self.chance(40):
            index = self.constant(0)
            first_tag = self.let(f"arith.select {flag}, {tag}, {self._tag()} : {TAG}")
        self._start_dma("memref", source, target, f"{first_tag}[{index}]")
        self._second_transfer(scope, tag, lambda: self._wait(first_tag, index))

    def _tag_on_one_path(self, scope, flag, source, target, tag):
        def wait():
            with self.region(f"scf.if {flag}"):
                self._wait(tag, self.constant(0))

        with self.region(f"scf.if {flag}"):
            self._first_transfer(scope, flag, source, target, tag)
        self._second_transfer(scope, tag, wait)

    def _tag_before_exit(self, scope, *operands):
        """A callee may return before its waits, and then the caller waits."""

        def start(inner, flag, *buffers):
            early, onward = self.fresh("^bb"), self.fresh("^bb")
            self._first_transfer(inner, flag, *buffers)
            self.emit(f"cf.cond_br {flag}, {early}, {onward}")
            self.block(early)
            self.emit(f"return {inner.digest} : i32")
            self.block(onward)
            self._second_transfer(inner, buffers[-1])

        self._in_callee(scope, operands, start)
        with self.region(f"scf.if {operands[0]}"):
            self._wait(operands[-1], self.constant(0))

    def _tag_in_loop(self, scope, flag, source, target, tag):
        zero, one, two, counter = *map(self.constant, range(3)), self.fresh()
        heads = [f"scf.parallel ({counter}) = ({zero}) to ({two}) step ({one})"]
        heads += [f"scf.forall ({counter}) in (2)", f"affine.parallel ({counter}) = (0) to (2)"]
        with self.region(
            self.rng.choice([*heads, f"scf.for {counter} = {zero} to {two} step {one}"])
        ):
            cells = f"{source}[{counter}], {target}[{counter}], {one}, {tag}[{zero}]"
            self.emit(f"memref.dma_start {cells} : {types([source, target, tag])}")
        for _ in range(2):
            self.emit(f"memref.dma_wait {tag}[{zero}], {one} : {TAG}")
            self._meanwhile(scope)

    def folded_tag(self, scope):
        """Two transfers have unequal indices into a tag, whose layout may give them one element."""
        sizes, strides, stated, cells = self.rng.choice(
            [
                ("2", "0", "0", ["0", "1"]),
                ("2", "1", "1", ["0", "1"]),
                ("2", self.either(self.condition(scope), 0, 1), "?", ["0", "1"]),
                ("2, 2", "1, 1", "1, 1", ["0, 1", "1, 0"]),
                ("2, 2", "0, 1", "0, 1", ["0, 1", "1, 1"]),
            ]
        )
        type = f"memref<{sizes.replace(', ', 'x')}xi32, strided<[{stated}]>>"
        whole = self.let(f"memref.alloca() : {STATIC}")
        layout = f"offset: [0], sizes: [{sizes}], strides: [{strides}]"
        tag = self.let(f"memref.reinterpret_cast {whole} to {layout} : {STATIC} to {type}")
        is_sliced = sizes == "2" and self.chance(40)

        def element(cell):
            at = commas([self.constant(int(n)) for n in cell.split(", ")])
            if not is_sliced:
                return f"{tag}[{at}]", type
            part = f"memref<1xi32, strided<[{stated}], offset: ?>>"
            view = self.let(f"memref.subview {tag}[{at}] [1] [1] : {type} to {part}")
            return f"{view}[{self.constant(0)}]", part

        zero, four = self.constant(0), self.constant(4)
        transfers = [(cell, self._hidden(scope), self._hidden(scope)) for cell in cells]
        for cell, source, target in transfers:
            (at, kind), ends = element(cell), f"{source}[{zero}], {target}[{zero}]"
            self.emit(f"memref.dma_start {ends}, {four}, {at} : {STATIC}, {STATIC}, {kind}")
        for cell in self.shuffled(cells):
            at, kind = element(cell)
            self.emit(f"memref.dma_wait {at}, {four} : {kind}")
        for _, source, target in transfers:
            self.observe(scope, target)
            self._reveal(scope, source, target)

    def measured_buffer(self, scope):
        """The size of a buffer bounds an affine loop, which not every kind of view may do."""
        layouts = ["", ", strided<[2]>", ", strided<[1], offset: 3>"]
        layouts += [", affine_map<(i) -> (i floordiv 2, i mod 2)>"]
        shape, zero = self.rng.choice("4?"), self.constant(0)
        type = f"memref<{shape}xi32{self.rng.choice(layouts)}>"
        with self._loop(scope, "affine", "0 to 2") as outer:
            size = self.constant(4) if shape == "?" else ""
            value = self._fill(outer, Value(type, self.let(f"memref.alloc({size}) : {type}")))
            size = self.let(f"memref.dim {value}, {zero} : {type}")
            with self._loop(outer, "affine", f"0 to {size}") as inner:
                self.mix(inner, self.let(f"memref.load {value}[{zero}] : {type}"))
            self._dealloc(value)

    def used_after_loop(self, scope):
        """A loop of branches ends with work, or an address, that still needs its last buffer."""
        target, (trips, _) = self._hidden(scope), self.trips(scope)
        head, latch, done = (self.fresh("^bb") for _ in range(3))
        with self._blocks(scope) as outer:
            counter, digest = arguments = self.names([COUNTER, DIGEST])
            self.emit(f"cf.br {head}({self.constant(0)}, {outer.digest} : index, i32)")
            self.block(head, arguments)
            outer.digest = digest.name
            source = self._hidden(outer)
            starts = [self._dma, self._async, self._acc, self._gpu, self._library, self._toy]
            last_use = self.rng.choice([*starts, *[self._by_address] * 4])(outer, source, target)
            self.emit(f"cf.cond_br {self.below(counter, trips)}, {latch}, {done}")
            self.block(latch)
            self.emit(last_use)
            self._dealloc(source)
            self.emit(f"cf.br {head}({typed([self.step(counter), digest])})")
            self.block(done)
            self._meanwhile(outer)
            self.emit(last_use)
            if self.chance(30):
                self._dealloc(source)
        self.observe(scope, target)
        self._reveal(scope, target)

    def _address(self, value):
        return self.let(f"memref.extract_aligned_pointer_as_index {typed([value])} -> index")

    def _by_address(self, scope, source, target):
        address, type = self._address(source), "index"
        if self.chance(50):
            bits, type = self.let(f"arith.index_cast {address} : index to i64"), "!llvm.ptr"
            address = self.let(f"llvm.inttoptr {bits} : i64 to {type}")
        name = "@read_at" if type == "index" else "@read_through"
        self.declare(f"func.func private {name}({type})")
        return f"func.call {name}({address}) : ({type}) -> ()"

    def own_tasks(self, scope):
        """A task's own buffers live until the join, beside those of other tasks and the caller."""
        sums = self._hidden(scope)

        def task(around):
            with self.region('"own.task"() (', ") : () -> ()"):
                inner = Scope(around.digest, around.conditions, may_branch=False, depth=3)
                self.observe(inner, self.allocate(inner))
                (digest,) = self.send(inner, [DIGEST], closing=True)
                cell = f"{sums}[{self.constant(0)}] : (i32, {STATIC}) -> i32"
                self.let(f"memref.atomic_rmw addi {digest}, {cell}")
                self.emit(generic("toy.end"))

        for _ in range(self.rng.randint(1, 2)):
            if self.chance(50):
                with self._repeated(scope, self.trips(scope)[0]) as inner:
                    task(inner)
            else:
                task(scope)
        beside = self._hidden(scope)
        self._meanwhile(scope)
        self._on_every_path(scope, generic("own.join"))
        for value in (beside, sums):
            self.observe(scope, value)
        self._reveal(scope, beside, sums)

    # Allocations that may fail elsewhere

    def _sized(self, scope, size, op="memref.alloc"):
        return self._fill(scope, Value(DYNAMIC, self.let(f"{op}({size}) : {DYNAMIC}")))

    def _scratch(self, scope, size):
        on_stack = self.chance(30)
        self.observe(scope, value := self._sized(scope, size, "memref.alloc" + "a" * on_stack))
        self._meanwhile(scope)
        if not on_stack and self.frees == "all":
            self._dealloc(value)

    def dividing_bound(self, scope):
        """An inner bound divides by a number that is zero unless the outer region runs."""
        flag = self.rng.choice(scope.conditions)
        divisor = self.either(flag, 2, 0, self.early)
        size = self.early(f"arith.addi {divisor}, {self.constant(1)} : index")
        symbols = f"()[{self.symbol(scope, 3, 5)}, {divisor}]"
        quotient = f"s0 {self.rng.choice(['ceildiv', 'floordiv', 'mod'])} s1"
        outers = [
            lambda: self._loop(scope, "affine", f"0 to {divisor}"),
            lambda: self._repeated(scope, divisor),
            lambda: self._when(scope, flag),
        ]
        bound = f"affine_map<()[s0, s1] -> ({quotient})>{symbols}"
        with self.rng.choice(outers)() as outer:
            bounds = self.rng.choice([f"0 to {bound}", f"{bound} to 3"])
            with self._loop(outer, "affine", bounds) as inner:
                self._scratch(inner, size)

    def asserted_size(self, scope):
        """A size that is known from the start, and negative unless an assertion holds."""
        if "%p" not in scope.conditions:
            return self.show(scope)
        holds = self.early(f"arith.cmpi ne, %x, {self.constant(FATAL, 'i32')} : i32")
        size = self.either(holds, 3, -1, self.early)

        def insist(inner, flag):
            self.emit(f'cf.assert {flag}, "guard"')

        def guard(inner):
            way = self.rng.randrange(4)
            if way == 2:
                self._in_callee(inner, [replace(FLAG, name=holds)], insist)
            elif way == 3:
                with self.region(f"scf.if {self._negated(holds)}"):
                    insist(inner, self.constant(0, "i1"))
            else:
                insist(inner, holds)

        if self.chance(50):
            with self._repeated(scope, self.trips(scope)[0]) as inner:
                guard(inner)
                self._scratch(inner, size)
            return
        other, flag = self.cast(self.any(scope, STATIC), DYNAMIC), self.condition(scope)
        result = Value(DYNAMIC, self.fresh())
        with self.region(f"{result} = scf.if {flag} -> ({DYNAMIC})"):
            guard(inner := scope.child())
            self.emit(f"scf.yield {typed([self._sized(inner, size)])}")
        with self.region("else"):
            self.emit(f"scf.yield {typed([other])}")
        self.observe(scope, result)
        if self.frees == "all":
            self._free_if(flag, result)

    # What looks unused

    def dead_use(self, scope):
        """Only a free and an unreachable block use a value."""
        with self._blocks(scope) as inner:
            self.observe(inner, value := self._hidden(inner))
            flag = self._negated(self.condition(inner))
            opposite, onward = self._negated(flag), self.fresh("^bb")
            self._free_if(flag, value)
            self._free_if(opposite, value)
            self.emit(f"cf.br {onward}({inner.digest} : i32)")
            self.block(self.fresh("^bb"))
            if self.chance(30):
                used = self.let(f"memref.load {value}[{self.constant(0)}] : {STATIC}")
            else:
                used = self.let(f"arith.extui {self.rng.choice([flag, opposite])} : i1 to i32")
            self.emit(f"cf.br {onward}({used} : i32)")
            self.block(onward, arguments := self.names([DIGEST]))
            inner.digest = arguments[0].name

    def empty_buffer(self, scope):
        """A live buffer has an address of its own, even without elements."""
        shapes = ["0xi32", self.rng.choice(["0xi32", "4xi32", "2x0xi8", "i32"]), "4xi32"]
        kinds = [f"memref<{shape}>" for shape in self.shuffled(shapes[: self.rng.randint(2, 3)])]
        values = [Value(type, self.let(f"memref.alloc() : {type}")) for type in kinds]
        addresses = [self._address(value) for value in values]
        self._meanwhile(scope)
        for first, second in zip(addresses, addresses[1:] + addresses[:1]):
            same = self.let(f"arith.cmpi eq, {first}, {second} : index")
            self.mix(scope, self.let(f"arith.extui {same} : i1 to i32"))
        for value in values:
            self._dealloc(value)
