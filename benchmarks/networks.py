"""
Networks as linalg on tensors, in the style of torch-mlir's exports.

The weights are arguments. Equal `tensor.empty`s and fills appear once, as they do after CSE,
unless `shared` is false.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join(map(str, self.shape))}xf32>"


def _typed(*tensors: Tensor) -> str:
    return f"{', '.join(t.name for t in tensors)} : {', '.join(t.type for t in tensors)}"


def _map(rank: int, results: Sequence[str]) -> str:
    return f"affine_map<({', '.join(_dimensions(rank))}) -> ({', '.join(results)})>"


def _dimensions(rank: int) -> list[str]:
    return [f"d{k}" for k in range(rank)]


def _broadcast_map(operand: Shape, full: Shape) -> str:
    skipped = len(full) - len(operand)
    results = [f"d{k}" if size == full[k] else "0" for k, size in enumerate(operand, skipped)]
    return _map(len(full), results)


class Network:
    """Writes one function, an op at a time."""

    def __init__(self, shared: bool) -> None:
        self._is_sharing = shared
        self._arguments: list[Tensor] = []
        self._lines = [
            "%zero = arith.constant 0.0 : f32",
            "%lowest = arith.constant 0xFF800000 : f32",
            "%scale = arith.constant 0.125 : f32",
        ]
        self._shared: dict[str, Tensor] = {}
        self._maps: dict[str, str] = {}

    def text(self, result: Tensor) -> str:
        arguments = ", ".join(f"{t.name}: {t.type}" for t in self._arguments)
        lines = [f"{alias} = {affine_map}" for affine_map, alias in self._maps.items()]
        lines.append(f"func.func @main({arguments}) -> {result.type} {{")
        return "\n".join([*lines, *self._lines, f"return {_typed(result)}", "}", ""])

    def argument(self, *shape: int) -> Tensor:
        self._arguments.append(Tensor(f"%arg{len(self._arguments)}", shape))
        return self._arguments[-1]

    def _op(self, shape: Shape, text: str) -> Tensor:
        """`$` stands for the result's type."""
        result = Tensor(f"%{len(self._lines)}", shape)
        self._lines.append(f"{result.name} = {text.replace('$', result.type)}")
        return result

    def _once(self, shape: Shape, text: str) -> Tensor:
        key = f"{shape}{text}"
        if key not in self._shared or not self._is_sharing:
            self._shared[key] = self._op(shape, text)
        return self._shared[key]

    def empty(self, shape: Shape) -> Tensor:
        return self._once(shape, "tensor.empty() : $")

    def filled(self, shape: Shape, value: str = "%zero") -> Tensor:
        empty = self.empty(shape)
        return self._once(shape, f"linalg.fill ins({value} : f32) outs({_typed(empty)}) -> $")

    def named(self, op: str, inputs: Sequence[Tensor], out: Tensor) -> Tensor:
        return self._op(out.shape, f"linalg.{op} ins({_typed(*inputs)}) outs({_typed(out)}) -> $")

    def _generic(self, inputs: Sequence[Tensor], out: Tensor, last: str, body: str) -> Tensor:
        full = inputs[0].shape
        maps = [_broadcast_map(t.shape, full) for t in (*inputs, out)]
        aliases = ", ".join(self._maps.setdefault(m, f"#map{len(self._maps)}") for m in maps)
        iterators = ", ".join(['"parallel"'] * (len(full) - 1) + [f'"{last}"'])
        scalars = ", ".join(f"%{name}: f32" for name in (*"ab"[: len(inputs)], "out"))
        return self._op(
            out.shape,
            f"linalg.generic {{indexing_maps = [{aliases}], iterator_types = [{iterators}]}} "
            f"ins({_typed(*inputs)}) outs({_typed(out)}) {{\n"
            f"^bb0({scalars}):\n{body}\nlinalg.yield %r : f32\n}} -> $",
        )

    def pointwise(self, expression: str, *inputs: Tensor) -> Tensor:
        """The expression is over `%a` and `%b`. The second input is broadcast to the first."""
        out = self.empty(inputs[0].shape)
        return self._generic(inputs, out, "parallel", f"%r = {expression} : f32")

    def reduce_rows(self, op: str, x: Tensor, start: str = "%zero") -> Tensor:
        out = self.filled((*x.shape[:-1], 1), start)
        return self._generic([x], out, "reduction", f"%r = {op} %a, %out : f32")

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        out = self.empty(tuple(x.shape[k] for k in order))
        operands = f"ins({_typed(x)}) outs({_typed(out)})"
        return self._op(out.shape, f"linalg.transpose {operands} permutation = {list(order)}")

    def flatten(self, x: Tensor) -> Tensor:
        groups = [[0], list(range(1, len(x.shape)))]
        shape = (x.shape[0], prod(x.shape[1:]))
        return self._op(shape, f"tensor.collapse_shape {x.name} {groups} : {x.type} into $")

    def split_heads(self, x: Tensor, heads: int) -> Tensor:
        shape = (x.shape[0], heads, x.shape[1] // heads)
        groups = f"[[0], [1, 2]] output_shape {list(shape)}"
        return self._op(shape, f"tensor.expand_shape {x.name} {groups} : {x.type} into $")

    def columns(self, x: Tensor, start: int, count: int) -> Tensor:
        shape = (x.shape[0], count)
        part = f"[0, {start}] {list(shape)} [1, 1]"
        return self._op(shape, f"tensor.extract_slice {x.name}{part} : {x.type} to $")

    def concatenate(self, *parts: Tensor) -> Tensor:
        """Along the channels."""
        batch, _, *rest = parts[0].shape
        shape = (batch, sum(part.shape[1] for part in parts), *rest)
        names, types = _typed(*parts).split(" : ")
        return self._op(shape, f"tensor.concat dim(1) {names} : ({types}) -> $")

    def relu(self, x: Tensor) -> Tensor:
        return self.pointwise("arith.maximumf %a, %zero", x)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return self.pointwise("arith.addf %a, %b", x, y)

    def linear(self, x: Tensor, width: int) -> Tensor:
        weights = self.transpose(self.argument(width, x.shape[1]), 1, 0)
        product = self.named("matmul", [x, weights], self.filled((x.shape[0], width)))
        return self.add(product, self.argument(width))

    def convolution(self, x: Tensor, channels: int) -> Tensor:
        batch, old_channels, height, width = x.shape
        padded = self._op(
            (batch, old_channels, height + 2, width + 2),
            f"tensor.pad {x.name} low[0, 0, 1, 1] high[0, 0, 1, 1] {{\n"
            "^bb0(%n: index, %c: index, %h: index, %w: index):\n"
            f"tensor.yield %zero : f32\n}} : {x.type} to $",
        )
        out = self.empty((batch, channels, height, width))
        operands = f"ins({_typed(self.argument(channels))}) outs({_typed(out)})"
        bias = self._op(out.shape, f"linalg.broadcast {operands} dimensions = [0, 2, 3]")
        kernel = self.argument(channels, old_channels, 3, 3)
        return self.named(f"conv_2d_nchw_fchw {_window(1)}", [padded, kernel], bias)

    def max_pool(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        out = self.filled((batch, channels, height // 2, width // 2), "%lowest")
        return self.named(f"pooling_nchw_max {_window(2)}", [x, self.empty((2, 2))], out)

    def layer_norm(self, x: Tensor) -> Tensor:
        mean = self.pointwise("arith.mulf %a, %scale", self.reduce_rows("arith.addf", x))
        centred = self.pointwise("arith.subf %a, %b", x, mean)
        squares = self.reduce_rows("arith.addf", self.pointwise("arith.mulf %a, %a", centred))
        factor = self.pointwise("math.rsqrt %a", self.pointwise("arith.addf %a, %scale", squares))
        x = self.pointwise("arith.mulf %a, %b", centred, factor)
        x = self.pointwise("arith.mulf %a, %b", x, self.argument(x.shape[-1]))
        return self.add(x, self.argument(x.shape[-1]))

    def softmax(self, x: Tensor) -> Tensor:
        largest = self.reduce_rows("arith.maximumf", x, "%lowest")
        powers = self.pointwise("math.exp %a", self.pointwise("arith.subf %a, %b", x, largest))
        return self.pointwise("arith.divf %a, %b", powers, self.reduce_rows("arith.addf", powers))

    def attention(self, x: Tensor, heads: int) -> Tensor:
        tokens, width = x.shape
        joint = self.linear(x, 3 * width)
        q, k, v = (self.split_heads(self.columns(joint, n * width, width), heads) for n in range(3))
        q, k, v = self.transpose(q, 1, 0, 2), self.transpose(k, 1, 2, 0), self.transpose(v, 1, 0, 2)
        scores = self.named("batch_matmul", [q, k], self.filled((heads, tokens, tokens)))
        weights = self.softmax(self.pointwise("arith.mulf %a, %scale", scores))
        mixed = self.named("batch_matmul", [weights, v], self.filled(v.shape))
        return self.linear(self.flatten(self.transpose(mixed, 1, 0, 2)), width)


def _window(stride: int) -> str:
    return f"{{dilations = dense<1> : vector<2xi64>, strides = dense<{stride}> : vector<2xi64>}}"


def mlp(layers: int, shared: bool = True) -> str:
    """Hidden layers of width 64 with ReLU, on a batch of 8."""
    net = Network(shared)
    x = net.argument(8, 32)
    for _ in range(layers):
        x = net.relu(net.linear(x, 64))
    return net.text(net.linear(x, 10))


def convnet(blocks: int, shared: bool = True) -> str:
    """Two stages of residual blocks of padded 3x3 convolutions, with pooling and a linear head."""
    net = Network(shared)
    x = net.argument(1, 3, 16, 16)
    for channels in (4, 8):
        x = net.relu(net.convolution(x, channels))
        for _ in range(blocks):
            inner = net.convolution(net.relu(net.convolution(x, channels)), channels)
            x = net.relu(net.add(inner, x))
        x = net.max_pool(x)
    return net.text(net.linear(net.flatten(x), 10))


def densenet(blocks: int, shared: bool = True) -> str:
    """Blocks that narrow to 4 channels, then three times concatenate 4 more to those so far."""
    net = Network(shared)
    x = net.argument(1, 3, 8, 8)
    for _ in range(blocks):
        x = net.relu(net.convolution(x, 4))
        for _ in range(3):
            x = net.concatenate(x, net.convolution(net.relu(x), 4))
    return net.text(net.linear(net.flatten(net.max_pool(x)), 10))


def transformer(layers: int, shared: bool = True) -> str:
    """Encoder layers of width 32 with 4 heads, on 16 tokens."""
    net = Network(shared)
    x = net.argument(16, 32)
    for _ in range(layers):
        x = net.add(x, net.attention(net.layer_norm(x), heads=4))
        hidden = net.linear(net.layer_norm(x), 128)
        gated = net.pointwise("arith.mulf %a, %b", hidden, net.pointwise("math.tanh %a", hidden))
        x = net.add(x, net.linear(gated, 32))
    return net.text(net.layer_norm(x))


_TILED_LAYER = """\
%empty{k} = tensor.empty() : {whole}
%x{next} = scf.for %i = %c0 to %c32 step %c8 iter_args(%rows = %empty{k}) -> ({whole}) {{
%row = scf.for %j = %c0 to %c32 step %c8 iter_args(%tiles = %rows) -> ({whole}) {{
%scratch = tensor.empty() : {tile}
%zeros = linalg.fill ins(%zero : f32) outs(%scratch : {tile}) -> {tile}
%sum = scf.for %l = %c0 to %c32 step %c8 iter_args(%partial = %zeros) -> ({tile}) {{
%a = tensor.extract_slice %x{k}[%i, %l] [8, 8] [1, 1] : {whole} to {tile}
%b = tensor.extract_slice %w[%l, %j] [8, 8] [1, 1] : {whole} to {tile}
%p = linalg.matmul ins(%a, %b : {tile}, {tile}) outs(%partial : {tile}) -> {tile}
scf.yield %p : {tile}
}}
%skip = tensor.extract_slice %x{k}[%i, %j] [8, 8] [1, 1] : {whole} to {tile}
%target = tensor.extract_slice %tiles[%i, %j] [8, 8] [1, 1] : {whole} to {tile}
%y = linalg.add ins(%sum, %skip : {tile}, {tile}) outs(%target : {tile}) -> {tile}
%done = tensor.insert_slice %y into %tiles[%i, %j] [8, 8] [1, 1] : {tile} into {whole}
scf.yield %done : {whole}
}}
scf.yield %row : {whole}
}}"""


def tiled_loops(layers: int) -> str:
    """Products of 32x32 matrices with a fused addition, each a nest of three loops over tiles."""
    whole, tile = "tensor<32x32xf32>", "tensor<8x8xf32>"
    lines = [f"func.func @main(%x0: {whole}, %w: {whole}) -> {whole} {{"]
    lines += [f"%c{n} = arith.constant {n} : index" for n in (0, 8, 32)]
    lines.append("%zero = arith.constant 0.0 : f32")
    lines += [_TILED_LAYER.format(k=k, next=k + 1, whole=whole, tile=tile) for k in range(layers)]
    return "\n".join([*lines, f"return %x{layers} : {whole}", "}", ""])
