"""Programs on memrefs, with the ops that only some of them use."""

from dataclasses import replace

from programs.buffers import DYNAMIC, SQUARE, STATIC, STRIDED, strided
from programs.control_flow import DIGEST
from programs.work import Work
from programs.writer import Scope, Value, commas, typed, types

FREES = ("none", "some", "all")
UNRANKED = "memref<*xi32>"
PAIR = "vector<2xi32>"
MASK = "vector<2xi1>"


def buffer_program(rng, size=None, *, frees=None, escapes=None):
    """
    `frees` says how many of its heap buffers the program frees: "none", "some" or "all".
    With `escapes` it stores buffers in other buffers, and gives them to unknown ops.
    What is not given is chosen at random.
    """
    size = size or rng.randint(3, 12)
    frees = frees or rng.choice(FREES)
    escapes = rng.randrange(3) == 2 if escapes is None else escapes
    program = _BufferOps(rng, size, frees, escapes)
    arguments = [Value(STATIC, f"%in{n}") for n in range(rng.randint(1, 2))]
    outputs = [program.slot(None) for _ in range(rng.choice([0, 0, 1, 2]))]
    if frees == "all":
        # So that the caller can free every result, as it must after deallocation.
        outputs = [Value(STATIC, owned=True)] * len(outputs)
    return program.main(arguments, [DIGEST, *outputs])


class _BufferOps(Work):
    def rare_statements(self):
        rare = [self.affine_access, self.vector_access, self.vector_access, self.atomic, self.hint]
        rare += [self.same_view, self.same_view, self.transpose, self.repeated, self.distinct]
        rare += [self.matrix, self.structured, self.unread]
        rare += [self.odd_buffer, self.odd_buffer, self.as_vector, self.grown_from_stack]
        rare += [self.manual, *[self.free_unless_retained] * 2] * (self.frees != "none")
        rare += [self.made_by_callee] * 4 * (self.frees != "all")
        rare += [self.unknown_op, self.unknown_op, self.address] * self.escapes
        # Deallocation may leave a buffer alone whose address is shifted.
        rare += [self.bytes_view, self.other_space] * 2 * self.escapes
        return super().rare_statements() + rare

    def rare_regions(self):
        return [*super().rare_regions(), self.affine_parallel, self.toy_spread]

    def _written(self, scope, type=STRIDED):
        value = self.any(scope, type, writable=True)
        self.used.discard(value.name)
        return value

    # Reading and writing

    def affine_access(self, scope):
        source, target = self.any(scope, STATIC), self._written(scope, STATIC)
        start, end = (f"[symbol({self.symbol(scope, n, 2)})] : {STATIC}" for n in (0, 1))
        vector, kind = ("vector_", f", {PAIR}") if self.chance(40) else ("", "")
        loaded = self.let(f"affine.{vector}load {source}{start}{kind}")
        self.emit(f"affine.{vector}store {loaded}, {target}{end}{kind}")

    def vector_access(self, scope):
        source, target = self.any(scope, STATIC), self._written(scope, STATIC)
        start, end = f"{source}[{self.index(scope, 3)}]", f"{target}[{self.index(scope, 3)}]"
        mask = self.let(f"vector.create_mask {self.index(scope, 3)} : {MASK}")
        other, places = self.constant("dense<5>", PAIR), self.constant("dense<[1, 0]>", PAIR)
        rest, masked = f"{mask}, {other} : {STATIC}", f"{MASK}, {PAIR}"
        loads = [
            f"load {start} : {STATIC}, {PAIR}",
            f"transfer_read {start}, {scope.digest} : {STATIC}, {PAIR}",
            f"maskedload {start}, {rest}, {masked} into {PAIR}",
            f"expandload {start}, {rest}, {masked} into {PAIR}",
            f"gather {start}[{places}], {rest}, {PAIR}, {masked} into {PAIR}",
        ]
        loaded = self.let(f"vector.{self.rng.choice(loads)}")
        stores = [
            f"store {loaded}, {end} : {STATIC}, {PAIR}",
            f"transfer_write {loaded}, {end} : {PAIR}, {STATIC}",
            f"maskedstore {end}, {mask}, {loaded} : {STATIC}, {masked}",
            f"compressstore {end}, {mask}, {loaded} : {STATIC}, {masked}",
            f"scatter {end}[{places}], {mask}, {loaded} : {STATIC}, {PAIR}, {masked}",
        ]
        self.emit(f"vector.{self.rng.choice(stores)}")

    def atomic(self, scope):
        value = self._written(scope)
        cell, old, current = f"{value}[{self.index(scope, 2)}]", self.fresh(), self.fresh()
        if self.chance(50):
            signature = f"(i32, {value.type}) -> i32"
            self.emit(f"{old} = memref.atomic_rmw addi {scope.digest}, {cell} : {signature}")
        else:
            with self.region(f"{old} = memref.generic_atomic_rmw {cell} : {value.type}"):
                self.emit(f"{self.fresh('^bb')}({current}: i32):")
                new = self.let(f"arith.subi {scope.digest}, {current} : i32")
                self.emit(f"memref.atomic_yield {new} : i32")
        self.mix(scope, old)

    def hint(self, scope):
        value, dialect = self.any(scope), self.rng.choice(["memref", "affine"])
        cell = f"{value}[{self.constant(0)}]"
        self.emit(f"{dialect}.prefetch {cell}, read, locality<1>, data : {value.type}")

    def structured(self, scope):
        """The result is new, since any two others may overlap. It may be left unwritten before."""
        ins, op = (
            [self.any(scope, STATIC), self.any(scope, STATIC)],
            self.rng.choice(["add", "mul"]),
        )
        scope.owned.append(out := self.new(scope, f"memref.alloc() : {STATIC}", STATIC))
        self.emit(f"linalg.{op} ins({typed(ins)}) outs({typed([out])})")

    def unread(self, scope):
        """A buffer that is only written."""
        out = self.let(f"memref.alloc{'a' * (self.frees == 'all' or self.chance(30))}() : {STATIC}")
        self.emit(f"memref.copy {self.any(scope, STATIC)}, {out} : {STATIC} to {STATIC}")

    # Views

    def same_view(self, scope):
        """A view of all of a buffer, made in a roundabout way."""
        source = self.any(scope, STATIC)
        ways = [self._aligned, self._from_parts, self._by_shape, self._unranked] + [
            self._far
        ] * self.escapes
        self.alias(scope, source, self.rng.choice(ways)(scope, source), STATIC)

    def _aligned(self, scope, source):
        return f"memref.assume_alignment {source}, 4 : {STATIC}"

    def _from_parts(self, scope, source):
        base, offset, size, stride = (self.fresh() for _ in range(4))
        text = f"extract_strided_metadata {source} : {STATIC} -> memref<i32>, index, index, index"
        self.emit(f"{base}, {offset}, {size}, {stride} = memref.{text}")
        layout = "offset: [0], sizes: [4], strides: [1]"
        return f"memref.reinterpret_cast {base} to {layout} : memref<i32> to {STATIC}"

    def _by_shape(self, scope, source):
        shape = self.let("memref.alloca() : memref<1xindex>")
        self.emit(f"memref.store {self.constant(4)}, {shape}[{self.constant(0)}] : memref<1xindex>")
        return f"memref.reshape {source}({shape}) : ({STATIC}, memref<1xindex>) -> {STATIC}"

    def _unranked(self, scope, source):
        unranked = self.let(f"memref.cast {source} : {STATIC} to memref<*xi32>")
        rank = self.let(f"memref.rank {unranked} : memref<*xi32>")
        scope.sizes.append(self.step(rank).name)
        return f"memref.cast {unranked} : memref<*xi32> to {STATIC}"

    def _far(self, scope, source):
        far = self.let(f"memref.memory_space_cast {source} : {STATIC} to memref<4xi32, 1>")
        return f"memref.memory_space_cast {far} : memref<4xi32, 1> to {STATIC}"

    def as_vector(self, scope):
        source, whole = self.any(scope, STATIC), "vector<4xi32>"
        view = self.let(f"vector.type_cast {source} : {STATIC} to memref<{whole}>")
        self.observe(scope, self.allocate(scope))
        loaded = self.let(f"memref.load {view}[] : memref<{whole}>")
        self.mix(scope, self.let(f"vector.reduction <add>, {loaded} : {whole} into i32"))

    def transpose(self, scope):
        source, turned = self.any(scope, STATIC), "memref<2x2xi32, strided<[1, 2]>>"
        square = self.let(
            f"memref.expand_shape {source} [[0, 1]] output_shape [2, 2] : {STATIC} into {SQUARE}"
        )
        swapped = self.let(f"memref.transpose {square} (i, j) -> (j, i) : {SQUARE} to {turned}")
        text = f"memref.subview {swapped}[1, 0] [1, 2] [1, 1] : {turned} to {strided(2, 1)}"
        self.alias(scope, source, text, strided(2, 1))

    def repeated(self, scope):
        """On some paths the stride is zero."""
        source, stride = self.any(scope, STATIC), self.either(self.condition(scope), 0, 1)
        type = strided("?", 1)
        text = f"memref.subview {source}[1] [2] [{stride}] : {STATIC} to {type}"
        self.alias(scope, replace(source, writable=False), text, type)

    def distinct(self, scope):
        both = [self.any(scope), self.allocate(scope)]
        results = self.names(both)
        self.emit(f"{commas(results)} = memref.distinct_objects {commas(both)} : {types(both)}")
        for result in results:
            self.observe(scope, result)

    # Allocations of other types, which are reached through a view

    def _through_view(self, scope, type, view, view_type=STATIC, sizes=""):
        on_stack = self.frees == "all" or self.chance(20)
        name = self.let(f"memref.alloc{'a' * on_stack}({sizes}) : {type}")
        self.alias(scope, Value(type, roots=frozenset([name])), view.format(name), view_type)
        scope.stack |= {name} if on_stack else set()
        self.emit(f"linalg.fill ins({self.scalar(scope)} : i32) outs({typed(scope.values[-1:])})")

    def bytes_view(self, scope):
        shift = self.constant(self.rng.choice([0, 16]))
        view = f"memref.view {{}}[{shift}][] : memref<32xi8> to {STATIC}"
        self._through_view(scope, "memref<32xi8>", view)

    def other_space(self, scope):
        view = f"memref.memory_space_cast {{}} : memref<4xi32, 1> to {STATIC}"
        self._through_view(scope, "memref<4xi32, 1>", view)

    def matrix(self, scope):
        type, sizes = "memref<?x?xi32>", commas([self._size(scope), self.number(scope, 2)])
        view = f"memref.collapse_shape {{}} [[0, 1]] : {type} into {DYNAMIC}"
        self._through_view(scope, type, view, DYNAMIC, sizes)

    def odd_buffer(self, scope):
        """A temporary with a layout, with larger elements, or with ranks for extents."""
        value, zero = self.any(scope), self.constant(0)
        rank = self.let(f"memref.rank {typed([value])}")
        type, sizes, element = self.rng.choice(
            [
                ("memref<2x2xi32, strided<[4, 1], offset: 2>>", "", "i32"),
                ("memref<?x?xi32>", f"{rank}, {rank}", "i32"),
                (f"memref<2x2x{PAIR}>", "", PAIR),
                ("memref<20x20xi32>", "", "i32"),
            ]
        )
        name = self.let(f"memref.alloc({sizes}) : {type}")
        stored, cell = scope.digest, f"{name}[{zero}, {zero}] : {type}"
        if element == PAIR:
            stored = self.let(f"vector.broadcast {stored} : i32 to {PAIR}")
        self.emit(f"memref.store {stored}, {cell}")
        self.statements(scope, 1)
        loaded = self.let(f"memref.load {cell}")
        if element == PAIR:
            loaded = self.let(f"vector.extract {loaded}[1] : i32 from {PAIR}")
        self.mix(scope, loaded)
        if self.frees == "all":
            self.emit(f"memref.dealloc {name} : {type}")

    # Frees

    def manual(self, scope):
        by_hand = f"{{bufferization.manual_deallocation}} : {STATIC}"
        source, value = (
            self.any(scope, STATIC),
            Value(STATIC, self.let(f"memref.alloc() {by_hand}")),
        )
        self.emit(f"memref.copy {source}, {value} : {STATIC} to {STATIC}")
        self.statements(scope, 1)
        self.observe(scope, value)
        self.emit(f"memref.dealloc {value} {by_hand}")

    def free_unless_retained(self, scope):
        """Frees some buffers, perhaps through aliases. One may be kept until it has been read."""
        count, true = self.rng.choice([2, 2, 3, 9]), self.constant(1, "i1")
        owned = [self.give_away(scope) for _ in range(min(count, 3))]

        def alias():
            both = commas(self.rng.choice(owned) for _ in "ab")
            return Value(
                STATIC, self.let(f"arith.select {self.condition(scope)}, {both} : {STATIC}")
            )

        kept, others = alias(), [alias() for _ in range(self.rng.choice([0, count]))]
        conditions = [*[true] * len(owned), *(self.condition(scope) for _ in others)]
        listed = f"({typed([*owned, *others])}) if ({commas(conditions)})"
        flag = self.let(f"bufferization.dealloc {listed} retain ({typed([kept])})")
        self.observe(scope, kept)
        self.emit(f"bufferization.dealloc ({typed([kept])}) if ({flag})")

    def grown_from_stack(self, scope):
        source = self.alloca(scope, STATIC)
        self.forget(scope, [source])
        size = self.number(scope, 3)
        text = f"memref.realloc {source}({size}) {{from_stack}} : {STATIC} to {DYNAMIC}"
        scope.owned.append(self.new(scope, text, DYNAMIC))

    # Calls

    def made_by_callee(self, scope):
        """The callee makes a buffer whose size the caller can work out, and may return a view."""
        like, name = self.any(scope, DYNAMIC), self.fresh("@make")
        like, size = self.cast(like, DYNAMIC), Value("index", self._size(scope))
        type = self.rng.choice(
            [DYNAMIC, DYNAMIC, STRIDED, UNRANKED, strided(1, 1), strided("?", 0)]
        )
        head = f"{name}(%like: {DYNAMIC}, %size: index, %flag: i1, %digest: i32) -> {type}"
        with self.function(f"private {head}"):
            inner = Scope("%digest", ["%flag"], [Value(DYNAMIC, "%like")])
            dim = self.let(f"memref.dim %like, {self.constant(0)} : {DYNAMIC}")
            inner.sizes.append(self.rng.choice([dim, "%size", self.constant(3)]))
            lends = self.chance(25)
            made = inner.values[0] if lends else self.allocate(inner, DYNAMIC)
            if type == strided(1, 1):
                made = self.allocate(inner, STATIC) if not lends else self.get_global(inner)
                text = f"memref.subview {made}[1] [2] [1] : {STATIC} to {type}"
                made = Value(type, self.let(text))
            elif type == strided("?", 0):
                text = f"memref.subview {made}[0] [2] [1] : {DYNAMIC} to {strided(1, 0)}"
                made = Value(strided(1, 0), self.let(text))
            self.emit(f"return {typed([self.cast(made, type)])}")
        operands = commas([like, size, self.condition(scope), scope.digest])
        call = self.let(f"func.call {name}({operands}) : ({DYNAMIC}, index, i1, i32) -> {type}")
        made = self.cast(Value(type, call), DYNAMIC if type == UNRANKED else type)
        self.observe(scope, made)
        if type == STRIDED and self.chance(50):
            base, *numbers = (self.fresh() for _ in range(4))
            text = f"extract_strided_metadata {typed([made])} -> memref<i32>, index, index, index"
            self.emit(f"{base}, {commas(numbers)} = memref.{text}")
            self.mix(scope, self.let(f"arith.index_cast {numbers[2]} : index to i32"))

    # What the passes cannot see through

    def unknown_op(self, scope):
        value = self._written(scope)
        text = f'"unknown.touch"({value}, {scope.digest}) : ({value.type}, i32) -> {value.type}'
        self.alias(scope, value, text, value.type)

    def address(self, scope):
        """Two live buffers never have one address."""
        addresses = [
            self.let(f"memref.extract_aligned_pointer_as_index {typed([value])} -> index")
            for value in (self.any(scope), self.allocate(scope))
        ]
        same = self.let(f"arith.cmpi eq, {commas(addresses)} : index")
        self.mix(scope, self.let(f"arith.extui {same} : i1 to i32"))

    def toy_spread(self, scope):
        """Its iterations have no number, so they all add to one cell."""
        sums = self.allocate(scope, STATIC)
        with self.region('"toy.spread"() (', ") : () -> ()"):
            digest = self.one_iteration(scope, sums, self.constant(1))
            cell = f"{sums}[{self.constant(0)}] : (i32, {STATIC}) -> i32"
            self.let(f"memref.atomic_rmw addi {digest}, {cell}")
            self.emit('"toy.end"() : () -> ()')
