"""
Writes that must reach a buffer of the program's, through steps that may copy it for its type.

The checker takes a buffer that is lent to a tensor for undefined. So each program comes with a
reference, which stores the same values straight into the cells that the steps select.
"""

import numpy as np

from programs.properties import Line

REFUSAL = "would go to a copy"
LAYOUTS = [
    "",
    "",
    ", strided<[8, 1], offset: 2>",
    ", strided<[?, ?], offset: ?>",
    ", affine_map<(d0, d1) -> (d0 floordiv 2, d1, d0 mod 2)>",
    ", 1",
]
_CELLS = np.arange(16).reshape(4, 4)


def _type(shape, kind="tensor", layout=""):
    return f"{kind}<{'x'.join(map(str, shape))}xi32{layout}>"


class _Route:
    """A tensor, and for each value of `%c` the cells that it shows. Those of `%n` start at 16."""

    def __init__(self, rng):
        self.rng, self.lines, self.functions, self.count = rng, [], [], 0
        self.value, self.cells = "%t", [_CELLS, _CELLS]
        self.has_other = True

    @property
    def type(self):
        return _type(self.cells[0].shape)

    def let(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        self.value = f"%v{self.count}"

    def step(self):
        steps = [self.slice, self.slice, self.flatten, self.unrank, self.call]
        if self.has_other and self.cells[0].shape == _CELLS.shape:
            steps += [self.choose, self.choose]
        self.rng.choice(steps)()

    def slice(self):
        shape, type = self.cells[0].shape, self.type
        sizes = [self.rng.randint(min(2, n), n) for n in shape]
        starts = [self.rng.randint(0, n - size) for n, size in zip(shape, sizes)]
        part = tuple(slice(start, start + size) for start, size in zip(starts, sizes))
        self.cells = [cells[part] for cells in self.cells]
        where = f"{starts} {sizes} {[1] * len(shape)}"
        self.let(f"tensor.extract_slice {self.value}{where} : {type} to {self.type}")
        return where

    def flatten(self):
        if self.cells[0].ndim == 2:
            type, self.cells = self.type, [cells.ravel() for cells in self.cells]
            self.let(f"tensor.collapse_shape {self.value} [[0, 1]] : {type} into {self.type}")

    def unrank(self):
        self.let(f"tensor.cast {self.value} : {self.type} to tensor<*xi32>")
        self.let(f"tensor.cast {self.value} : tensor<*xi32> to {self.type}")

    def choose(self):
        self.has_other, self.cells[0] = False, _CELLS + 16
        select = f"arith.select %c, {self.value}, %u : {self.type}"
        then, otherwise = (f"{{ scf.yield {v} : {self.type} }}" for v in (self.value, "%u"))
        self.let(self.rng.choice([select, f"scf.if %c -> {self.type} {then} else {otherwise}"]))

    def call(self):
        outer, given, type = self.lines, self.value, self.type
        self.lines, self.value = [], "%a"
        self.step()
        other = _type(_CELLS.shape)
        name, body = f"@g{len(self.functions)}", "\n".join(self.lines)
        self.functions.append(
            f"func.func private {name}(%a: {type}, %u: {other}, %c: i1) -> {self.type} {{\n"
            f"{body}\nreturn {self.value} : {self.type}\n}}"
        )
        self.lines = outer
        self.let(f"func.call {name}({given}, %u, %c) : ({type}, {other}, i1) -> {self.type}")

    def write(self):
        types = f"({self.type}, {self.type})"
        op = "bufferization.materialize_in_destination %new in"
        if self.rng.random() < 0.7:
            return self.let(f"{op} {self.value} : {types} -> {self.type}")
        self.functions.append(
            f"func.func private @put(%new: {self.type}, %a: {self.type}) -> {self.type} {{\n"
            f"%r = {op} %a : {types} -> {self.type}\nreturn %r : {self.type}\n}}"
        )
        self.let(f"func.call @put(%new, {self.value}) : {types} -> {self.type}")


def landing_and_reference(rng):
    route, whole = _Route(rng), _type(_CELLS.shape)
    m, n = (_type(_CELLS.shape, "memref", rng.choice(LAYOUTS)) for _ in range(2))
    for _ in range(rng.randrange(1, 3)):
        route.step()
    if rng.random() < 0.2:
        around, type, where = route.value, route.type, route.slice()
        route.write()
        route.let(
            f"tensor.insert_slice {route.value} into {around}{where} : {route.type} into {type}"
        )
    else:
        route.write()
    shape = route.cells[0].shape
    x = _type(shape, "memref")
    head = f"func.func @main(%m: {m}, %n: {n}, %x: {x}, %c: i1) {{"
    program = [
        *route.functions,
        head,
        f"%t = bufferization.to_tensor %m restrict writable : {m} to {whole}",
        f"%u = bufferization.to_tensor %n restrict writable : {n} to {whole}",
        f"%new = bufferization.to_tensor %x restrict : {x} to {route.type}",
        *route.lines,
    ]

    def stores(cells):
        for count, index in enumerate(np.ndindex(shape)):
            cell = cells[index]
            buffer, type = ("%m", m) if cell < 16 else ("%n", n)
            yield f"%e{count} = memref.load %x[{', '.join(f'%i{i}' for i in index)}] : {x}"
            yield f"memref.store %e{count}, {buffer}[%i{cell % 16 // 4}, %i{cell % 4}] : {type}"

    reference = [head, *(f"%i{i} = arith.constant {i} : index" for i in range(16))]
    reference += ["scf.if %c {", *stores(route.cells[1]), "} else {", *stores(route.cells[0]), "}"]
    return tuple("\n".join([*lines, "return", "}"]) for lines in (program, reference))


def landing_program(rng):
    return landing_and_reference(rng)[0]


def unranked_view_program(rng):
    """A buffer of any layout is read through a tensor that has lost its rank on the way."""
    route, buffer = _Route(rng), _type(_CELLS.shape, "memref", rng.choice(LAYOUTS[2:]))
    route.unrank()
    route.slice()
    return "\n".join([
        f"func.func @main(%m: {buffer}) -> {route.type} {{",
        f"%t = bufferization.to_tensor %m : {buffer} to {_type(_CELLS.shape)}",
        *route.lines,
        f"return {route.value} : {route.type}\n}}",
    ])  # fmt: skip


def unranked_update_program(rng):
    """A loop updates a tensor that loses its rank in each iteration, which may take a copy."""
    route, buffer = _Route(rng), _type(_CELLS.shape, "memref", rng.choice(LAYOUTS[2:]))
    route.unrank()
    type, trips = route.type, rng.randrange(4)
    route.let(f"tensor.insert %x into {route.value}[%i, %i] : {type}")
    return "\n".join([
        f"func.func @main(%m: {buffer}, %x: i32) -> {type} {{",
        *(f"%i{i} = arith.constant {i} : index" for i in range(4)),
        f"%lent = bufferization.to_tensor %m restrict writable : {buffer} to {type}",
        f"%r = scf.for %i = %i0 to %i{trips} step %i1 iter_args(%t = %lent) -> {type} {{",
        *route.lines,
        f"scf.yield {route.value} : {type}\n}}\nreturn %r : {type}\n}}",
    ])  # fmt: skip


ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries}"
LINES = [
    Line(landing_program, "bufopt", excuse=REFUSAL),
    Line(landing_program, ONE_SHOT, excuse=REFUSAL),
    Line(unranked_view_program, "bufopt"),
    Line(unranked_update_program, "bufopt"),
]
