"""Ops on tensors. Old versions stay in scope, so any update may be followed by a read."""

from dataclasses import replace
from math import prod

from programs.control_flow import DIGEST
from programs.tensors import Tensors, Window, is_dynamic, tensor
from programs.writer import commas, declared, typed, types


def affine_map(rank, results):
    dimensions = commas(f"d{n}" for n in range(rank))
    return f"affine_map<({dimensions}) -> ({commas(results)})>"


class TensorOps(Tensors):
    def simple_statements(self):
        return {
            self.insert: 6,
            self.read: 3,
            self.create: 2,
            self.refill: 2,
            self.extract_slice: 4,
            self.insert_slice: 4,
            self.update_slice: 4,
            self.put_back: 2,
            self.assemble: 1,
            self.reshape: 3,
            self.recast: 1,
            self.generic: 6,
            self.reduction: 1,
            self.matmul: 1,
            self.named: 2,
            self.elementwise: 2,
            self.select: 2,
            self.transfer: 2,
            self.pad: 1,
            self.concat: 1,
            self.duplicate: 1,
            self.materialize: 1,
        }

    def nested_statements(self):
        return super().nested_statements() | {self.forall: 3}

    def begin(self, scope):
        if not scope.values:
            self.create(scope)

    def destination(self, scope, slot):
        """For an op that writes all of it and reads none."""
        return self.empty(scope, slot) if self.chance(45) else self.like(scope, slot)

    # Updates. Each takes the tensor to update, or finds one.

    def insert(self, scope, target=None):
        target = target or self.any(scope)
        cell = f"{target}[{self.position(scope, target)}] : {target.type}"
        return self.define(scope, target, f"tensor.insert {self.scalar(scope)} into {cell}", target)

    def refill(self, scope, target=None):
        return self.filled(scope, target or self.any(scope))

    def insert_slice(self, scope, target=None):
        target = target or self.any(scope)
        window = self.window(scope, target.shape)
        if self.chance(35):
            source = self.slice_of(
                scope, target, self.window(scope, target.shape, window.slot.shape)
            )
        else:
            source = self.like(scope, window.slot)
        return self.put(scope, source, target, window)

    def update_slice(self, scope, target=None):
        target = target or self.any(scope)
        window = self.window(scope, target.shape)
        part = self.update(scope, self.slice_of(scope, target, window))
        if self.chance(25):
            target = self.update(scope, target) if self.chance(50) else self.like(scope, target)
        elif self.chance(20):
            window = self.window(scope, target.shape, window.slot.shape)
        return self.put(scope, part, target, window)

    def transfer(self, scope, target=None):
        """Copies part of a row. It may run over the end, where nothing is written."""
        source, target = self.any(scope), target or self.any(scope)
        vector = f"vector<{self.rng.choice([2, target.shape[-1]])}xi32>"
        read = self.read_vector(source, self.position(scope, source), vector)
        start = commas([self.constant(0)] * len(target.shape))
        position = self.position(scope, target) if self.chance(50) else start
        text = f"vector.transfer_write {read}, {target}[{position}] : {vector}, {target.type}"
        return self.define(scope, target, text, target)

    def generic(self, scope, target=None):
        reads_out = self.chance(45)
        if target is None:
            target = self.any(scope)
            if not reads_out and self.chance(50):
                self.used.discard(target.name)
                target = self.empty(scope, target)
        inputs = [self._input(scope, target) for _ in range(self.rng.choice([1, 2, 1, 0]))]
        outputs = [target]
        if self.chance(15):
            outputs.append(self.like(scope, target) if self.chance(40) else target)
        identity = [f"d{n}" for n in range(len(target.shape))]
        outputs = [(value, identity) for value in outputs]
        return self._generic(scope, inputs, outputs, ["parallel"] * len(identity), reads_out)

    def update(self, scope, target):
        self.used.add(target.name)
        kinds = {self.insert: 4, self.generic: 4, self.refill: 2, self.transfer: 1}
        return self.weighted(kinds | {self.insert_slice: 1, self.update_slice: 1})(scope, target)

    # Linalg

    def _input(self, scope, out):
        """An operand and its indexing: the same, reversed, transposed or broadcast."""
        indices = [f"d{n}" for n in range(len(out.shape))]
        shape = out.shape
        if len(shape) == 2 and self.chance(35):
            indices, shape = indices[::-1], shape[::-1]
        elif len(shape) == 2 and self.chance(25):
            kept = self.rng.randrange(2)
            indices, shape = [indices[kept]], (shape[kept],)
        if shape == out.shape and out in scope.values and self.chance(35):
            return out, indices
        return self.like(scope, tensor(shape, is_dynamic(out))), indices

    def _generic(self, scope, inputs, outputs, iterators, reads_out):
        maps = commas(affine_map(len(iterators), indices) for _, indices in inputs + outputs)
        kinds = commas(f'"{kind}"' for kind in iterators)
        ins, outs = [value for value, _ in inputs], [value for value, _ in outputs]
        results, cells = self.names(outs), self.names([DIGEST] * len(ins + outs))
        head = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        head += f" ins({typed(ins)})" * bool(ins) + f" outs({typed(outs)})"
        with self.region(f"{commas(results)} = {head}", f" -> ({types(outs)})"):
            self.emit(f"{self.fresh('^bb')}({declared(cells)}):")
            terms = cells[: len(ins)]
            if self.chance(25):
                inner = replace(scope, counters=[self.let("linalg.index 0 : index")])
                outside = outs[0] if outs[0] in scope.values and self.chance(50) else None
                terms.append(self.element(inner, outside or self.pick(scope.values)))
            total = self.scalar(scope)
            for term in terms:
                total = self.let(f"arith.subi {term}, {total} : i32")
            yielded = []
            for n, cell in enumerate(cells[len(ins) :]):
                if reads_out or n:
                    other = cell if reads_out else self.constant(self.literal(), "i32")
                    total = self.let(f"arith.addi {other}, {total} : i32")
                yielded.append(replace(DIGEST, name=total))
            self.emit(f"linalg.yield {typed(yielded)}")
        for result, out in zip(results, outs):
            self.inherit_window(result, out)
        scope.values += results
        return results[0]

    def reduction(self, scope):
        source, kept = self.any(scope, rank=2), self.rng.randrange(2)
        out = self.like(scope, tensor([source.shape[kept]]))
        iterators = ["parallel" if n == kept else "reduction" for n in range(2)]
        self._generic(scope, [(source, ["d0", "d1"])], [(out, [f"d{kept}"])], iterators, True)

    def matmul(self, scope):
        left = self.any(scope, rank=2)
        right = self.like(scope, tensor([left.shape[1]] * 2))
        out = self.like(scope, left)
        text = f"linalg.matmul ins({typed([left, right])}) outs({typed([out])}) -> {out.type}"
        self.define(scope, out, text, out)

    def named(self, scope):
        source = self.any(scope)
        if len(source.shape) == 2 and self.chance(50):
            source = self.static(scope, source)
            out = self.destination(scope, tensor(source.shape[::-1]))
            operands = f"ins({typed([source])}) outs({typed([out])})"
            return self.define(scope, out, f"linalg.transpose {operands} permutation = [1, 0]", out)
        op, ins = (
            ("sub", [source, self.like(scope, source)]) if self.chance(40) else ("copy", [source])
        )
        out = self.destination(scope, source)
        text = f"linalg.{op} ins({typed(ins)}) outs({typed([out])}) -> {out.type}"
        return self.define(scope, out, text, out)

    # Views

    def extract_slice(self, scope):
        source = self.any(scope)
        self.slice_of(scope, source, self.window(scope, source.shape))

    def put_back(self, scope):
        """Closes a pair that other statements, or the start of a region, have come between."""
        parts = [value for value in scope.values if value in self.slices]
        if not parts:
            return self.update_slice(scope)
        part = self.pick(parts)
        source, window = self.slices[part]
        if source not in scope.values or self.chance(30):
            source = self.like(scope, source)
        return self.put(scope, part, source, window)

    def assemble(self, scope):
        """Writes both halves of an empty tensor."""
        slot = tensor(self.shape)
        whole = self.empty(scope, slot)
        for start in self.shuffled([0, slot.shape[0] // 2]):
            window = self._half(slot, start)
            half = self.like(scope, window.slot)
            if self.chance(60):
                half = self.generic(scope, self.filled(scope, self.empty(scope, window.slot)))
            if self.chance(20):
                self.assertion(scope)
            if scope.guarded:
                window = self._half(slot, self.number(scope, start))
            whole = self.put(scope, half, whole, window)
            scope.values.remove(whole)
        scope.values.append(whole)

    def _half(self, whole, start):
        sizes = [whole.shape[0] // 2, *whole.shape[1:]]
        offsets = [start, *[0] * (len(sizes) - 1)]
        text = f"[{commas(offsets)}] [{commas(sizes)}] [{commas([1] * len(sizes))}]"
        return Window(text, tensor(sizes))

    def reshape(self, scope):
        source = self.static(scope, self.any(scope))
        count = prod(source.shape)
        if len(source.shape) == 2:
            slot, text = tensor([count]), f"collapse_shape {source} [[0, 1]]"
        else:
            rows = self.rng.choice([n for n in (2, 4, 2, 1) if count % n == 0])
            slot = tensor([rows, count // rows])
            text = f"expand_shape {source} [[0, 1]] output_shape [{commas(slot.shape)}]"
        self.define(scope, slot, f"tensor.{text} : {source.type} into {slot.type}")

    def recast(self, scope):
        source = self.any(scope)
        self.used.discard(
            self.cast(scope, source, tensor(source.shape, not is_dynamic(source))).name
        )

    def select(self, scope):
        first = self.any(scope)
        operands = commas([self.condition(scope), first, self.like(scope, first)])
        self.define(scope, first, f"arith.select {operands} : {first.type}")

    # New tensors from old ones

    def read(self, scope):
        self.observe(scope, self.any(scope))

    def elementwise(self, scope):
        first, op = self.any(scope), self.rng.choice(["addi", "subi", "muli", "maxsi"])
        self.define(scope, first, f"arith.{op} {first}, {self.like(scope, first)} : {first.type}")

    def _smaller(self, scope, rows):
        return self.like(scope, tensor([rows, *self.shape[1:]]))

    def pad(self, scope):
        slot, added = tensor(self.shape), self.rng.choice([1, self.shape[0] // 2, 0])
        source, low = self._smaller(scope, self.shape[0] - added), self.rng.randint(0, added)
        rest = ", 0" * (len(self.shape) - 1)
        head = f"tensor.pad {source} low[{low}{rest}] high[{added - low}{rest}]"
        self.by_index(scope, slot, head, f" : {source.type} to {slot.type}")

    def concat(self, scope):
        slot, parts = tensor(self.shape), [self._smaller(scope, self.shape[0] // 2) for _ in "ab"]
        text = f"tensor.concat dim(0) {commas(parts)} : ({types(parts)}) -> {slot.type}"
        self.define(scope, slot, text)

    def duplicate(self, scope):
        source = self.any(scope)
        self.define(scope, source, f"bufferization.alloc_tensor() copy({source}) : {source.type}")

    def materialize(self, scope):
        """Into a tensor that nothing else uses, so that the write can surely be in place."""
        source = self.static(scope, self.any(scope))
        target = self.let(f"bufferization.alloc_tensor() : {source.type}")
        signature = f"({source.type}, {source.type}) -> {source.type}"
        text = f"bufferization.materialize_in_destination {source} in {target} : {signature}"
        self.define(scope, source, text)

    def forall(self, scope):
        """Each iteration writes one half. It reads only that half of the shared tensor."""
        slot = tensor(self.shape)
        initial = [self.like(scope, slot) for _ in range(1 + self.chance(25))]
        shared, results, counter = self.names(initial), self.names(initial), self.fresh()
        outs = commas(f"{out} = {value}" for out, value in zip(shared, initial))
        head = f"scf.forall ({counter}) in ({self.rng.choice([2, 2, 2, 1])}) shared_outs({outs})"
        with self.region(f"{commas(results)} = {head} -> ({types(initial)})"):
            inner = scope.child()
            around, self.in_parallel = self.in_parallel, True
            inner.counters.append(counter)
            start = self.let(f"arith.muli {counter}, {self.constant(slot.shape[0] // 2)} : index")
            window = self._half(slot, start)
            sources = [self.rng.choice([out, out, value]) for out, value in zip(shared, initial)]
            parts = [self.slice_of(inner, source, window) for source in sources]
            for part in parts:
                del self.slices[part]
            self.statements(inner, self.rng.randint(0, 3))
            parts = [self.like(inner, part) if self.chance(30) else part for part in parts]
            self.observe_rest(inner, parts)
            parts = [part if self.chance(20) else self.update(inner, part) for part in parts]
            self.in_parallel = around
            with self.region("scf.forall.in_parallel"):
                for part, out in zip(self.shuffled(parts), shared):
                    where = f"{out}{window.text} : {part.type} into {out.type}"
                    self.emit(f"tensor.parallel_insert_slice {part} into {where}")
        scope.values += results
