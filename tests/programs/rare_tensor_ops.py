"""Programs on tensors, with the ops that only some of them use."""

from dataclasses import replace
from math import prod

from programs.arithmetic import ELEMENTWISE, FLOAT_FUNCTIONS
from programs.control_flow import DIGEST
from programs.tensor_ops import TensorOps, affine_map
from programs.tensors import tensor
from programs.writer import Value, commas, typed, types
from xdsl_bufopt.compat.linalg.table import NAMED

ROW = tensor([4])
PAIR = "vector<2xi32>"
MASK = "vector<2xi1>"
LOOP_NESTS = [name for name, nest in NAMED.items() if nest.loops and "fill" not in name]


def tensor_program(rng, size=None, *, unknown=False):
    """With `unknown` it has ops that the passes cannot bufferize."""
    program = _RareOps(rng, size or rng.randint(3, 12), unknown)
    arguments = [
        replace(tensor(program.shape), name=f"%in{n}") for n in range(rng.choice([1, 2, 2, 0]))
    ]
    attributes = {a: " {bufferization.writable = false}" for a in arguments if program.chance(25)}
    outputs = [program.slot(None) for _ in range(rng.randint(1, 3))]
    return program.main(arguments, [DIGEST, *outputs], attributes)


def _of(value, element):
    return value.type.replace("i32", element)


def _memref(value):
    return value.type.replace("tensor", "memref")


class _RareOps(TensorOps):
    def rare_statements(self):
        rare = [self.arithmetic, self.loop_nest] * 3 + [self.pointwise, self.float_function]
        rare += [self.shaped, self.pack, self.by_shape, self.gather_scatter, self.masked]
        rare += [self.repeated, self.poison, self.discard, self.loop_over_extent]
        rare += [self.padded_result, self.padded_result, self.state, self.state, self.library_call]
        rare += [self.from_buffer, self.to_buffer, self.into_buffer, self.round_trip] * 2
        return super().rare_statements() + rare + [self.unknown_op] * 8 * self.unknown

    def _structured(self, scope, op, ins, out, attributes="", tail=None):
        operands = f"ins({typed(ins)}) outs({typed([out])})"
        tail = f"-> {out.type}" if tail is None else tail
        return self.define(scope, out, f"linalg.{op} {attributes} {operands} {tail}", out)

    # Arithmetic

    def arithmetic(self, scope):
        for _ in range(self.rng.randint(1, 4)):
            self._elementwise(scope)

    def _elementwise(self, scope):
        source = self.static(scope, self.any(scope))
        names = {"a": source.name, "b": self.like(scope, source).name}
        names |= {"I": source.type, "three": self.constant("dense<3>", source.type)}
        names |= {key: _of(source, key) for key in ("f32", "f64", "i64", "i1", "index")}
        *steps, last = self.rng.choice(ELEMENTWISE)
        for step in steps:
            results, text = step.split(" = ")
            names |= {result: self.fresh() for result in results.split(", ")}
            self.emit(f"{commas(names[r] for r in results.split(', '))} = {text.format(**names)}")
        self.define(scope, source, last.format(**names))

    def _floats(self, scope, source):
        type = _of(source, "f32")
        return Value(type, self.let(f"arith.sitofp {source} : {source.type} to {type}"))

    def float_function(self, scope):
        source, op = self.static(scope, self.any(scope)), self.rng.choice(FLOAT_FUNCTIONS)
        value = self._floats(scope, source)
        ins = [value] * (2 if op == "powf" else 1)
        out = value if self.chance(50) else self._floats(scope, self.like(scope, source))
        if op == "fill_rng_2d":
            source = self.static(scope, self.any(scope, rank=2))
            out = self._floats(scope, source)
            ins = [Value("f64", self.constant(bound, "f64")) for bound in (0.0, 9.0)]
            ins.append(replace(DIGEST, name=scope.digest))
        op += " dimension(0)" * (op == "softmax")
        result = self.let(f"linalg.{op} ins({typed(ins)}) outs({typed([out])}) -> {out.type}")
        self.define(scope, source, f"arith.bitcast {result} : {out.type} to {source.type}")

    # Linalg

    def pointwise(self, scope):
        source = self.static(scope, self.any(scope))
        ins, out = [source, self.like(scope, source)], self.destination(scope, source)
        kinds = ["add", "mul", "max", "min", "div", "div_unsigned", "select", "elementwise", "map"]
        op = self.rng.choice(kinds)
        if op.startswith("div"):
            ins[1] = replace(source, name=self.constant("dense<3>", source.type))
        elif op == "select":
            less = self.let(f"arith.cmpi slt, {commas(ins)} : {source.type}")
            ins.insert(0, Value(_of(source, "i1"), less))
        elif op == "map":
            return self._structured(scope, op, ins, out, "{ arith.subi }", "")
        kind = "kind=#linalg.elementwise_kind<sub>" * (op == "elementwise")
        self._structured(scope, op, ins, out, kind)

    def shaped(self, scope):
        matrix = self.static(scope, self.any(scope, rank=2))
        row = self.like(scope, tensor(matrix.shape[1:]))
        kind = self.rng.choice(["broadcast", "reduce", "contract"])
        if kind == "broadcast":
            out = self.destination(scope, matrix)
            return self._structured(scope, kind, [row], out, tail="dimensions = [0]")
        if kind == "reduce":
            return self._structured(
                scope, kind, [matrix], row, "{ arith.addi }", "dimensions = [0]"
            )
        maps = commas(affine_map(2, results) for results in (["d0", "d1"], ["d0", "d1"], ["d1"]))
        ins = [matrix, self.like(scope, matrix)]
        self._structured(scope, kind, ins, row, f"indexing_maps = [{maps}]")

    def _reshaped(self, source, shape):
        """Between one dimension and any number of them."""
        slot, ranks = tensor(shape), (len(source.shape), len(shape))
        if source.shape == slot.shape:
            return source
        groups = f"[[{commas(range(max(ranks)))}]]" if min(ranks) else "[]"
        text = f"collapse_shape {source} {groups}"
        if ranks[0] < ranks[1]:
            text = f"expand_shape {source} {groups} output_shape [{commas(shape)}]"
        return replace(slot, name=self.let(f"tensor.{text} : {source.type} into {slot.type}"))

    def loop_nest(self, scope):
        for _ in range(self.rng.randint(1, 3)):
            self._loop_nest(scope)

    def _loop_nest(self, scope):
        """A contraction, convolution or pooling in which only one loop has several iterations."""
        name = self.rng.choice(LOOP_NESTS)
        nest, operands = NAMED[name], []
        long = self.rng.choice(nest.loops)
        for n, indices in enumerate(nest.indices):
            if not indices and n < nest.inputs:
                operands.append(replace(DIGEST, name=self.scalar(scope)))
                continue
            shape = [4 if loop == (long if n else long.lower()) else 1 for loop in indices]
            operands.append(self._reshaped(self.like(scope, tensor([prod(shape)])), shape))
        *ins, out = operands
        result = self.let(f"{name} ins({typed(ins)}) outs({typed([out])}) -> {out.type}")
        scope.values.append(self._reshaped(replace(out, name=result), [prod(out.shape)]))

    def pack(self, scope):
        op, slots = self.rng.choice(
            [("pack", (ROW, tensor([2, 2]))), ("unpack", (tensor([2, 2]), ROW))]
        )
        source, out = self.like(scope, slots[0]), self.destination(scope, slots[1])
        text = f"linalg.{op} {source} inner_dims_pos = [0] inner_tiles = [2] into {out}"
        self.define(scope, out, f"{text} : {source.type} -> {out.type}", out)

    # Tensor and vector

    def by_shape(self, scope):
        source = self.static(scope, self.any(scope))
        slot = tensor([prod(source.shape)])
        shape = self.constant(f"dense<{slot.shape[0]}>", "tensor<1xindex>")
        signature = f"({source.type}, tensor<1xindex>) -> {slot.type}"
        flat = self.define(scope, slot, f"tensor.reshape {source}({shape}) : {signature}")
        if self.chance(40):
            floats = self.let(f"tensor.bitcast {flat} : {slot.type} to {_of(slot, 'f32')}")
            self.define(scope, slot, f"tensor.bitcast {floats} : {_of(slot, 'f32')} to {slot.type}")

    def gather_scatter(self, scope):
        source, target, pair = self.like(scope, ROW), self.like(scope, ROW), tensor([2])
        at = Value("tensor<2x1xi32>", self.constant("dense<[[3], [1]]>", "tensor<2x1xi32>"))
        text = f"tensor.gather {source}[{at}] gather_dims([0]) : ({types([source, at])})"
        self.define(scope, pair, f"{text} -> {pair.type}")
        part = self.like(scope, pair)
        text = f"tensor.scatter {part} into {target}[{at}] scatter_dims([0]) unique"
        self.define(scope, ROW, f"{text} : ({types([part, target, at])}) -> {ROW.type}", target)

    def masked(self, scope):
        source, target = (
            self.like(scope, ROW),
            self.like(scope, self.rng.choice([ROW, tensor([2])])),
        )
        start, mask = self.constant(0), self.let(f"vector.constant_mask [1] : {MASK}")
        if self.chance(50):
            read = self.read_vector(source, self.index(scope, 3), PAIR)
            write = f"vector.transfer_write {read}, {target}[{start}] : {PAIR}, {target.type}"
            text = f"vector.mask {mask} {{ {write} }} : {MASK} -> {target.type}"
            return self.define(scope, target, text, target)
        at, kinds = self.constant("dense<[1, 0]>", PAIR), f"{PAIR}, {MASK}, {PAIR}"
        text = f"vector.gather {source}[{start}][{at}], {mask}, {at} : {ROW.type}, {kinds}"
        read = self.let(f"{text} into {PAIR}")
        text = f"vector.scatter {target}[{start}][{at}], {mask}, {read} : {target.type}, {kinds}"
        self.define(scope, target, f"{text} -> {target.type}", target)

    def repeated(self, scope):
        """On some paths the stride is zero, and the cells of the slice share an address."""
        source, stride = self.like(scope, ROW), self.either(self.condition(scope), 0, 1)
        text = f"tensor.extract_slice {source}[1] [2] [{stride}] : {ROW.type} to tensor<2xi32>"
        self.update(scope, self.define(scope, tensor([2]), text))

    def padded_result(self, scope):
        """The source can be computed inside the padded buffer."""
        slot, padding = tensor(self.shape), self.scalar(scope)
        small = tensor([self.shape[0] - 1, *self.shape[1:]])
        ins = [self.like(scope, small), self.like(scope, small)]
        source = self._structured(scope, "add", ins, self.empty(scope, small))
        self.used.add(source.name)
        if self.chance(50):
            self.statements(scope, 1)
        rest, padded = ", 0" * (len(self.shape) - 1), replace(slot, name=self.fresh())
        head = f"{padded} = tensor.pad {source} low[1{rest}] high[0{rest}]"
        with self.region(head, f" : {source.type} to {slot.type}"):
            self.block(self.fresh("^bb"), self.names([Value("index")] * len(self.shape)))
            self.emit(f"tensor.yield {padding} : i32")
        scope.values.append(padded)

    def poison(self, scope):
        slot = tensor(self.shape)
        self.filled(scope, replace(slot, name=self.let(f"ub.poison : {slot.type}")))

    def discard(self, scope):
        source = self.any(scope)
        text = f"bufferization.alloc_tensor() copy({source}) : {source.type}"
        copy = replace(source, name=self.let(text))
        self.observe(scope, copy)
        self.emit(f"bufferization.dealloc_tensor {typed([copy])}")

    def loop_over_extent(self, scope):
        """Asks only for the shape, which no write changes."""
        source = self.any(scope)
        query = self.rng.choice([f"dim {source}, {self.number(scope, 0)}", f"rank {source}"])
        scope.counters.append(extent := self.let(f"tensor.{query} : {source.type}"))
        self.mix(scope, self.let(f"arith.index_cast {extent} : index to i32"))

    # Tensors and buffers

    def _buffer(self, scope, slot):
        buffer = Value(_memref(slot), self.let(f"memref.alloc() : {_memref(slot)}"))
        self.emit(f"linalg.fill ins({self.scalar(scope)} : i32) outs({typed([buffer])})")
        return buffer

    def _tensor_of(self, scope, buffer, slot):
        flags = self.rng.choice(["restrict", "restrict writable"])
        text = f"bufferization.to_tensor {buffer} {flags} : {buffer.type} to {slot.type}"
        return self.define(scope, slot, text)

    def from_buffer(self, scope):
        slot = tensor(self.shape)
        self._tensor_of(scope, self._buffer(scope, slot), slot)

    def round_trip(self, scope):
        slot = tensor(self.shape)
        if self.chance(50):
            return self.to_buffer(scope, self._tensor_of(scope, self._buffer(scope, slot), slot))
        text = f"{self.like(scope, slot)} read_only : {slot.type} to {_memref(slot)}"
        buffer = self.let(f"bufferization.to_buffer {text}")
        text = f"{buffer} restrict : {_memref(slot)} to {slot.type}"
        self.define(scope, slot, f"bufferization.to_tensor {text}")

    def to_buffer(self, scope, source=None):
        """The buffer is read after another statement, which may update the tensor."""
        is_written = source is None and self.chance(40)
        source = source or self.static(scope, self.any(scope))
        text = f"{source}{' read_only' * (not is_written)} : {source.type} to {_memref(source)}"
        buffer = self.let(f"bufferization.to_buffer {text}")
        cell = f"{buffer}[{self.position(scope, source)}] : {_memref(source)}"
        if is_written:
            self.emit(f"memref.store {self.scalar(scope)}, {cell}")
        self.statements(scope, 1)
        self.mix(scope, self.let(f"memref.load {cell}"))

    def into_buffer(self, scope):
        slot = tensor(self.shape)
        buffer, source = self._buffer(scope, slot), self.like(scope, slot)
        if self.chance(75):
            source = self.filled(
                scope, replace(slot, name=self.let(f"tensor.empty() : {slot.type}"))
            )
            source = self.generic(scope, source) if self.chance(50) else source
        restrict = self.chance(60)
        text = f"{source} in {'restrict ' * restrict}writable {buffer}"
        self.emit(
            f"bufferization.materialize_in_destination {text} : ({types([source, buffer])}) -> ()"
        )
        cell = f"{buffer}[{self.position(scope, slot)}] : {buffer.type}"
        self.mix(scope, self.let(f"memref.load {cell}"))

    def state(self, scope):
        """Loads or stores a global. Parallel iterations may only load."""
        slot = tensor(self.shape)
        for kind, name in (("mutable", "@state"), ("", "@weights")):
            self.declare(
                f"ml_program.global private {kind} {name}(dense<3> : {slot.type}) : {slot.type}"
            )
        if self.chance(25):
            return self.define(scope, slot, f"ml_program.global_load_const @weights : {slot.type}")
        old = self.define(scope, slot, f"ml_program.global_load @state : {slot.type}")
        if not self.in_parallel and self.chance(70):
            new = self.update(scope, old) if self.chance(60) else self.like(scope, slot)
            self.emit(f"ml_program.global_store @state = {typed([new])}")

    def library_argument(self, scope):
        return self.like(scope, ROW)

    def library_call(self, scope):
        source, name = self.library_argument(scope), self.fresh("@library")
        mark = self.rng.choice(
            [
                "",
                '{bufferization.access = "read"}',
                "{bufferization.buffer_layout = affine_map<(d0) -> (d0)>}",
                "{bufferization.buffer_layout = affine_map<(d0)[s0] -> (d0 + s0)>}",
            ]
        )
        self.declare(f"func.func private {name}({ROW.type} {mark}) -> i32")
        self.mix(scope, self.let(f"func.call {name}({source}) : ({ROW.type}) -> i32"))

    def unknown_op(self, scope):
        source = self.any(scope)
        self.define(scope, source, f'"unknown.same"({source}) : ({source.type}) -> {source.type}')
