"""
Work that outlasts its op, and calls of functions without a body.

Work copies one buffer to another. Both are hidden from the statements before the wait, so the
program has no race. After the wait only the target is read, which invites an early free or reuse.
"""

from dataclasses import replace

from programs.buffers import STATIC, Buffers
from programs.writer import Value, assigned, commas, typed, types

TAG = "memref<2xi32>"
TOKEN, GPU_TOKEN = "!async.token", "!gpu.async.token"
KEEPS = "{bufopt.keeps}"


def generic(name, operands=(), results=""):
    # xDSL needs these sizes, which MLIR does not have.
    sizes = {"gpu.memcpy": "0, 1, 1", "gpu.dealloc": "0, 1"}.get(name)
    sizes = f" {{operandSegmentSizes = array<i32: {sizes}>}}" if sizes else ""
    return f'"{name}"({commas(operands)}){sizes} : ({types(operands)}) -> ({results})'


def _segments(sizes):
    return f"<{{operandSegmentSizes = array<i32: {commas(sizes)}>}}>"


class Work(Buffers):
    """A mechanism takes a scope, a source and a target, starts the copy, and returns its wait."""

    def rare_statements(self):
        return [*super().rare_statements(), self.library_call, self.library_address]

    def rare_regions(self):
        return [*super().rare_regions(), *[self.work] * 5, self.pipelined, self.offloaded]

    def _hidden(self, scope):
        value = self.allocate(scope, STATIC)
        self.forget(scope, [value])
        return value

    def _reveal(self, scope, *values):
        scope.owned += values
        scope.values += values
        self.used |= {value.name for value in values}

    def work(self, scope):
        source, spare, target = hidden = [self._hidden(scope) for _ in range(3)]
        if self.chance(25):
            text = f"arith.select {self.condition(scope)}, {source}, {spare} : {STATIC}"
            source = replace(source, name=self.let(text))
        mechanisms = [self._dma, self._dma, self._async, self._acc, self._omp, self._gpu]
        wait = self.rng.choice([*mechanisms, self._library, self._toy])(scope, source, target)
        self.observe(scope, self.allocate(scope, STATIC))
        self.statements(scope, self.rng.randint(0, 2))
        self._on_every_path(scope, wait)
        self.observe(scope, target)
        self._reveal(scope, *hidden)

    def _on_every_path(self, scope, wait):
        way, condition = self.rng.randrange(6), self.condition(scope)
        if way == 3:
            for head in (f"scf.if {condition}", "else"):
                with self.region(head):
                    self.emit(wait)
        elif way == 4:
            with self.region("scf.execute_region"):
                self.emit(wait)
                self.emit("scf.yield")
        elif way == 5 and "dma" not in wait:
            # A DMA may be waited for only once.
            with self.region(f"scf.if {condition}"):
                self.emit(wait)
            self.observe(scope, self.allocate(scope, STATIC))
            self.emit(wait)
        else:
            self.emit(wait)

    def _copy(self, source, target, terminator):
        self.emit(f"memref.copy {source}, {target} : {STATIC} to {STATIC}")
        self.emit(terminator)

    def _tag(self):
        return self.let(f"memref.alloc{'a' * (self.frees == 'all' or self.chance(50))}() : {TAG}")

    def _start_dma(self, dialect, source, target, tag):
        zero, four = self.constant(0), self.constant(4)
        rest = f"{four}, {tag}" if dialect == "memref" else f"{tag}, {four}"
        kinds = commas([STATIC, STATIC, TAG])
        self.emit(f"{dialect}.dma_start {source}[{zero}], {target}[{zero}], {rest} : {kinds}")

    def _dma(self, scope, source, target):
        dialect = self.rng.choice(["memref", "affine"])
        tags, is_fixed = self._tag(), self.chance(70)
        tag = f"{tags}[{self.constant(1) if is_fixed else self.symbol(scope, 0, 1)}]"
        self._start_dma(dialect, source, target, tag)
        if is_fixed and self.chance(40):
            # The wait for the other cell of the tag says nothing about this transfer.
            other, cell = self._hidden(scope), f"{tags}[{self.constant(0)}]"
            self._start_dma(dialect, source, other, cell)
            self.emit(f"{dialect}.dma_wait {cell}, {self.constant(4)} : {TAG}")
            self._reveal(scope, other)
        return f"{dialect}.dma_wait {tag}, {self.constant(4)} : {TAG}"

    def _async(self, scope, source, target):
        tokens = []
        for _ in range(self.rng.randint(1, 2)):
            token = Value(TOKEN, self.fresh())
            head = f'{token} = "async.execute"({commas(tokens)}) {_segments([len(tokens), 0])} ('
            with self.region(head, f") : ({types(tokens)}) -> {TOKEN}"):
                if tokens:
                    self.emit(generic("async.yield"))
                else:
                    self._copy(source, target, generic("async.yield"))
            tokens = [token]
        if self.chance(70):
            return generic("async.await", tokens)
        size = Value("index", self.constant(1))
        group = Value(
            "!async.group", self.let(generic("async.create_group", [size], "!async.group"))
        )
        self.let(generic("async.add_to_group", [*tokens, group], "index"))
        return generic("async.await_all", [group])

    def _acc(self, scope, source, target):
        first, second = (f"({self.constant(n, 'i32')} : i32)" for n in (1, 2))
        op, queue = self.rng.choice(["parallel", "serial", "kernels"]), first * self.chance(60)
        with self.region(f"acc.{op} async{queue}"):
            self._copy(source, target, "acc.terminator" if op == "kernels" else "acc.yield")
        if not queue or self.chance(30):
            return "acc.wait"
        if self.chance(60):
            self.emit(f"acc.wait{second}")
            return f"acc.wait{first}"
        self.emit(f"acc.wait{first} async{second}")
        return f"acc.wait{second}"

    def _construct(self, name):
        lists = {"parallel": 6, "task": 9, "single": 4, "taskgroup": 3}.get(name)
        return self.region(
            f'"omp.{name}"() {_segments([0] * lists) if lists else ""} (', ") : () -> ()"
        )

    def _omp(self, scope, source, target):
        with self._construct("task"):
            self._copy(source, target, generic("omp.terminator"))
        return generic(self.rng.choice(["omp.taskwait", "omp.barrier"]))

    def _launch(self, source, target, token=None):
        sizes, ids = [Value("index", self.constant(1))] * 6, self.names([Value("index")] * 12)
        head = f'"gpu.launch"({commas(sizes)}) {_segments([0, *[1] * 6, 0, 0, 0, 0])} ('
        tail = f") : ({types(sizes)}) -> ({GPU_TOKEN if token else ''})"
        with self.region(f"{token} = {head}" if token else head, tail):
            self.block(self.fresh("^bb"), ids)
            self._copy(source, target, generic("gpu.terminator"))

    def _gpu(self, scope, source, target):
        token, way = Value(GPU_TOKEN, self.fresh()), self.rng.randrange(4)
        if way == 0:
            self._launch(source, target, token)
        elif way == 1:
            fill = [target, Value("i32", scope.digest)]
            self.emit(f"{token} = {generic('gpu.memset', fill, GPU_TOKEN)}")
        else:
            self.emit(f"{token} = {generic('gpu.memcpy', [target, source], GPU_TOKEN)}")
        if self.chance(30):
            token = replace(token, name=self.let(generic("gpu.wait", [token], GPU_TOKEN)))
        return generic("gpu.wait", [token])

    def _library(self, scope, source, target):
        self.declare(f"func.func private @send({STATIC} {KEEPS}, {STATIC} {KEEPS})")
        self.emit(f"func.call @send({source}, {target}) : ({STATIC}, {STATIC}) -> ()")
        return self._barrier()

    def _barrier(self):
        self.declare("func.func private @barrier() attributes {bufopt.waits}")
        return "func.call @barrier() : () -> ()"

    def _toy(self, scope, source, target):
        ticket = Value("index", self.let(generic("toy.send", [source, target], "index")))
        return generic("toy.wait", [ticket])

    def pipelined(self, scope):
        """Each iteration starts a DMA into one buffer, then waits for that into the other."""
        source, *targets = hidden = [self._hidden(scope) for _ in range(3)]
        zero, one, four = self.constant(0), self.constant(1), self.constant(4)
        tags = [Value(TAG, self._tag()) for _ in targets]
        initial = [Value("i32", scope.digest), *targets, *tags]
        arguments, results, (trips, _) = self.names(initial), self.names(initial), self.trips(scope)
        digest, ready, free, old_tag, new_tag = arguments
        self._start_dma("memref", source, targets[0], f"{tags[0]}[{zero}]")
        head = f"scf.for {self.fresh()} = {zero} to {trips} step {one}"
        carried = f"iter_args({assigned(arguments, initial)}) -> ({types(initial)})"
        with self.region(f"{commas(results)} = {head} {carried}"):
            inner = replace(scope.child(ends_stack=True), digest=digest.name)
            if self.frees != "all" and self.chance(50):
                free = self._hidden(inner)
            # A source that is not passed on has no name at its wait, and so must be kept.
            if self.frees != "all" and self.escapes and self.chance(50):
                source = self._hidden(inner)
            self._start_dma("memref", source, free, f"{new_tag}[{zero}]")
            self.emit(f"memref.dma_wait {old_tag}[{zero}], {four} : {TAG}")
            self.observe(inner, ready)
            sent = [*self.body(inner, initial[:1]), free, ready, new_tag, old_tag]
            self.emit(f"scf.yield {typed(sent)}")
        scope.digest = results[0].name
        self.emit(f"memref.dma_wait {results[3]}[{zero}], {four} : {TAG}")
        self.observe(scope, results[1])
        self._reveal(scope, *hidden)

    def offloaded(self, scope):
        """A region that ends its own work."""
        source, target = self.any(scope, STATIC), self.allocate(scope, STATIC)
        kind = self.rng.choice(["launch", "device", "parallel", "single", "master", "taskgroup"])
        if kind == "launch":
            self._launch(source, target)
        elif kind == "device":
            self._through_device(source, target)
        else:
            with self._construct(kind):
                if kind == "master":
                    return self._copy(source, target, generic("omp.terminator"))
                self._omp(scope, source, target)
                self.emit(generic("omp.terminator"))

    def _through_device(self, source, target):
        device = Value(STATIC, self.let(f'"gpu.alloc"() {_segments([0, 0, 0])} : () -> {STATIC}'))
        self.emit(generic("gpu.memcpy", [device, source]))
        self.emit(generic("gpu.memcpy", [target, device]))
        self.emit(generic("gpu.dealloc", [device]))

    def library_call(self, scope):
        value = self.any(scope, STATIC, writable=True)
        self.declare(f"func.func private @update({STATIC}) -> i32")
        self.mix(scope, self.let(f"func.call @update({value}) : ({STATIC}) -> i32"))

    def library_address(self, scope):
        """Only its address is left of the buffer when the routine reads it."""
        value = self._hidden(scope)
        address = self.let(f"memref.extract_aligned_pointer_as_index {typed([value])} -> index")
        bits = self.let(f"arith.index_cast {address} : index to i64")
        pointer = self.let(f"llvm.inttoptr {bits} : i64 to !llvm.ptr")
        if is_kept := self.chance(40):
            self.declare(f"func.func private @send_from(!llvm.ptr {KEEPS})")
            self.emit(f"func.call @send_from({pointer}) : (!llvm.ptr) -> ()")
        self.observe(scope, self.allocate(scope, STATIC))
        if is_kept:
            self.emit(self._barrier())
        else:
            self.declare("func.func private @sum(!llvm.ptr) -> i32")
            self.mix(scope, self.let(f"func.call @sum({pointer}) : (!llvm.ptr) -> i32"))
        self._reveal(scope, value)
