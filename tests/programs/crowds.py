"""Functions crowded with copies, fills and calls, so that each edit changes what the next meets."""

from programs.properties import Line

_MAP = "affine_map<(i) -> (i)>"


def _sum(ins, out, types, factor, result=""):
    maps = ", ".join([_MAP] * 3)
    return (
        f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}'
        f" ins({ins[0]}, {ins[1]} : {types[0]}, {types[1]}) outs({out} : {types[2]}) {{\n"
        f"^bb0(%p: i32, %q: i32, %r: i32):\n%u = arith.muli %p, {factor} : i32\n"
        f"%w = arith.addi %u, %q : i32\nlinalg.yield %w : i32\n}} {result}"
    )


class _Crowd:
    def __init__(self, rng):
        self.rng, self.lines, self.count, self.values = rng, [], 0, []

    def let(self, text, results=1):
        self.count += 1
        names = [f"%v{self.count}_{n}" for n in range(results)]
        self.lines.append(f"{', '.join(names)} = {text}")
        return names[0] if results == 1 else names

    def number(self):
        return self.let(f"arith.constant {self.rng.randrange(2, 99)} : i32")

    def pick(self, values):
        """Recent values are the likelier ones."""
        return self.rng.choice(values[-3:] if self.rng.random() < 0.6 else values)

    def steps(self, count, depth):
        for _ in range(count):
            self.step(depth)

    def region(self, depth, last, given=()):
        """The text of a nested block, which `last` ends."""
        outer = self.lines, self.values
        self.lines, self.values = [], [*self.values, *given]
        self.steps(self.rng.randrange(1, 4), depth - 1)
        self.lines.append(last())
        text = "\n".join(self.lines)
        self.lines, self.values = outer
        return text


_INDICES = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(5))
_M2, _M4 = "memref<2xi32>", "memref<4xi32>"
_BUFFER_HELPERS = f"""
memref.global "private" @g : {_M2} = dense<[5, 7]>
func.func private @swap(%a: {_M2}, %x: i32) -> ({_M2}, {_M2}) {{
%g = memref.get_global @g : {_M2}
%s = memref.alloc() : {_M2}
%t = memref.alloc() : {_M2}
linalg.fill ins(%x : i32) outs(%s : {_M2})
memref.copy %g, %t : {_M2} to {_M2}
{_sum(["%a", "%s"], "%g", [_M2] * 3, "%x")}
return %s, %t : {_M2}, {_M2}
}}
func.func private @new(%x: i32) -> {_M2} {{
%t = memref.alloc() : {_M2}
linalg.fill ins(%x : i32) outs(%t : {_M2})
return %t : {_M2}
}}
func.func private @pair(%a: {_M2}, %x: i32) -> ({_M2}, {_M2}) {{
%s = memref.alloc() : {_M2}
%t = memref.alloc() : {_M2}
linalg.fill ins(%x : i32) outs(%s : {_M2})
{_sum(["%a", "%s"], "%t", [_M2] * 3, "%x")}
return %s, %t : {_M2}, {_M2}
}}
func.func private @twice(%a: {_M2}, %x: i32) -> ({_M2}, {_M2}) {{
%t = memref.alloc() : {_M2}
memref.copy %a, %t : {_M2} to {_M2}
return %t, %t : {_M2}, {_M2}
}}
func.func private @update(%a: {_M2}, %x: i32) -> ({_M2}, {_M2}) {{
%t = memref.alloc() : {_M2}
memref.copy %a, %t : {_M2} to {_M2}
linalg.fill ins(%x : i32) outs(%a : {_M2})
return %t, %a : {_M2}, {_M2}
}}
"""


class _Buffers(_Crowd):
    """`values` holds the name, size and type of buffers in which every element is defined."""

    def whole(self, size):
        return self.pick([value for value in self.values if value[1] == size])

    def some(self, size):
        if size == 4 or self.rng.random() < 0.6:
            return self.whole(size)
        whole, at = self.some(4), self.rng.choice([0, 0, 1, 2, 2, "%at"])
        step = 2 if at in (0, 1) and self.rng.random() < 0.2 else 1
        type = f"memref<2xi32, strided<[{step}], offset: {'?' if at == '%at' else at}>>"
        text = f"memref.subview {whole[0]}[{at}] [2] [{step}] : {whole[2]} to {type}"
        return self.let(text), 2, type

    def write(self, to, is_new=False):
        way = self.rng.choice(["fill", "fill", "copy", "copy", "sum"])
        if way == "fill":
            self.lines.append(f"linalg.fill ins({self.number()} : i32) outs({to[0]} : {to[2]})")
            return
        a, b = self.some(to[1]), self.some(to[1])
        if way == "copy" and is_new:
            self.lines.append(f"memref.copy {a[0]}, {to[0]} : {a[2]} to {to[2]}")
        else:
            self.lines.append(_sum([a[0], b[0]], to[0], [a[2], b[2], to[2]], self.number()))

    def new(self, size):
        type = f"memref<{size}xi32>"
        if self.rng.random() < 0.15:
            grid = f"memref<{size // 2}x2xi32>"
            name = self.let(f"memref.alloc() : {grid}")
            name = self.let(f"memref.collapse_shape {name} [[0, 1]] : {grid} into {type}")
        elif self.rng.random() < 0.15:
            name = self.let(f"memref.alloc(%c{size}) : memref<?xi32>")
            name = self.let(f"memref.cast {name} : memref<?xi32> to {type}")
        else:
            name = self.let(f"memref.alloc() : {type}")
        self.write(made := (name, size, type), is_new=True)
        return made

    def step(self, depth):
        rng, size = self.rng, self.rng.choice([2, 2, 4])
        ways = ["new"] * 4 + ["copy"] * 6 + ["write"] * 3 + ["load", "call", "call", "select"]
        way = rng.choice(ways + ["part"] * 4 + ["if", "for", "carry"] * (depth > 0))
        if way == "new":
            self.values.append(self.new(size))
        elif way == "write":
            self.write(self.some(size))
        elif way == "copy":
            a, b = self.some(size), self.some(size)
            # Two views may overlap.
            if a != b and (a in self.values or b in self.values):
                self.lines.append(f"memref.copy {a[0]}, {b[0]} : {a[2]} to {b[2]}")
        elif way == "part":
            part = self.new(2)
            self.steps(rng.randrange(2), 0)
            if rng.random() < 0.5:
                self.values.append(self.new(4))
            to = self.some(2)
            self.lines.append(f"memref.copy {part[0]}, {to[0]} : {part[2]} to {to[2]}")
            self.values.append(part)
        elif way == "select":
            (a, _, type), b = self.whole(size), self.whole(size)[0]
            self.values.append((self.let(f"arith.select %d, {a}, {b} : {type}"), size, type))
        elif way == "carry":
            self.count += 1
            (first, _, type), n = self.whole(size), self.count

            def last():
                return f"scf.yield {rng.choice([self.new, self.whole])(size)[0]} : {type}"

            body = self.region(depth, last, [(f"%a{n}", size, type)])
            head = f"scf.for %i{n} = %c0 to %c3 step %c1 iter_args(%a{n} = {first})"
            self.values.append((self.let(f"{head} -> {type} {{\n{body}\n}}"), size, type))
        elif way == "load":
            self.observe(self.some(size))
        elif way == "call":
            name = rng.choice(["new", "pair", "pair", "twice", "update", "swap"])
            if name == "new":
                made = [self.let(f"func.call @new({self.number()}) : (i32) -> {_M2}")]
            else:
                a = self.whole(2)[0]
                type = f"({_M2}, i32) -> ({_M2}, {_M2})"
                made = self.let(f"func.call @{name}({a}, {self.number()}) : {type}", 2)
            self.values += [(name, 2, _M2) for name in made]
        elif way == "if":
            type = f"memref<{size}xi32>"
            a, b = (
                self.region(depth, lambda: f"scf.yield {self.new(size)[0]} : {type}") for _ in "ab"
            )
            made = self.let(f"scf.if %c -> {type} {{\n{a}\n}} else {{\n{b}\n}}")
            self.values.append((made, size, type))
        else:
            self.count += 1
            head = f"scf.for %i{self.count} = %c0 to %c2 step %c1"
            self.lines.append(f"{head} {{\n{self.region(depth, str)}\n}}")

    def observe(self, buffer):
        for at in range(buffer[1]):
            got = self.let(f"memref.load {buffer[0]}[%c{at}] : {buffer[2]}")
            old = self.let("memref.load %hash[] : memref<i32>")
            new = self.let(f"arith.addi {self.let(f'arith.muli {old}, %k : i32')}, {got} : i32")
            self.lines.append(f"memref.store {new}, %hash[] : memref<i32>")


def crowded_buffer_program(rng):
    w = _Buffers(rng)
    w.values += [("%m", 4, _M4), ("%n", 2, _M2), ("%g", 2, _M2)]
    w.steps(rng.randrange(6, 18), 1)
    for buffer in rng.sample(w.values, 2):
        w.observe(buffer)
    body = "\n".join(w.lines)
    return f"""{_BUFFER_HELPERS}
func.func @main(%m: {_M4}, %n: {_M2}, %c: i1, %d: i1) -> i32 {{
{_INDICES}
%at = arith.select %d, %c0, %c2 : index
%g = memref.get_global @g : {_M2}
%k = arith.constant 31 : i32
%hash = memref.alloca() : memref<i32>
memref.store %k, %hash[] : memref<i32>
{body}
%all = memref.load %hash[] : memref<i32>
return %all : i32
}}"""


def _tensor(size):
    return f"tensor<{size}xi32>"


class _Tensors(_Crowd):
    """`values` holds the name and size of tensors, and `helpers` the text of functions."""

    def __init__(self, rng):
        super().__init__(rng)
        self.helpers, self.index = [], ["%c0", "%c1", "%c2", "%at"]

    def some(self, size):
        return self.pick([name for name, its in self.values if its == size])

    def out(self, size):
        if self.rng.random() < 0.4:
            return self.some(size)
        if self.rng.random() < 0.3:
            return f"%e{size}"
        return self.let(f"tensor.empty() : {_tensor(size)}")

    def offset(self):
        return self.rng.choice([0, 1, 2, *self.index[2:]])

    def step(self, depth):
        rng, size = self.rng, self.rng.choice([2, 4])
        type, t2, t4 = _tensor(size), _tensor(2), _tensor(4)
        ways = ["fill", "sum", "sum", "sum", "slice", "insert", "insert", "concat", "pad", "copy"]
        way = rng.choice(ways + ["set", "call"] + ["if", "for", "for", "forall"] * (depth > 0))
        if way in ("if", "for", "call"):
            return self.nest(way, depth, [size, *rng.choices([2, 4], k=rng.randrange(3))])
        if way == "fill":
            text = (
                f"linalg.fill ins({self.number()} : i32) outs({self.out(size)} : {type}) -> {type}"
            )
        elif way == "sum":
            ins = [self.some(size), self.some(size)]
            text = _sum(ins, self.out(size), [type] * 3, self.number(), f"-> {type}")
        elif way == "copy":
            source, out = self.some(size), self.out(size)
            text = f"linalg.copy ins({source} : {type}) outs({out} : {type}) -> {type}"
        elif way == "set":
            got = self.let(f"tensor.extract {self.some(4)}[{rng.choice(self.index)}] : {t4}")
            text = f"tensor.insert {got} into {self.some(size)}[%c{rng.randrange(size)}] : {type}"
        elif way == "slice":
            size, source = 2, self.some(4)
            text = f"tensor.extract_slice {source}[{self.offset()}] [2] [1] : {t4} to {t2}"
        elif way == "insert":
            size, ends = 4, f"{self.some(2)} into {self.some(4)}"
            text = f"tensor.insert_slice {ends}[{self.offset()}] [2] [1] : {t2} into {t4}"
        elif way == "concat":
            size, parts = 4, f"{self.some(2)}, {self.some(2)}"
            text = f"tensor.concat dim(0) {parts} : ({t2}, {t2}) -> {t4}"
        elif way == "pad":
            size, low = 4, rng.randrange(3)
            text = (
                f"tensor.pad {self.some(2)} low[{low}] high[{2 - low}] {{\n^bb0(%j: index):\n"
                f"tensor.yield {self.number()} : i32\n}} : {t2} to {t4}"
            )
        else:
            size, text = 4, self.tiled(depth)
        self.values.append((self.let(text), size))

    def tiled(self, depth):
        self.count += 1
        i, shared, tile = (f"%{name}{self.count}" for name in ("i", "shared", "tile"))
        t2, t4, init = _tensor(2), _tensor(4), self.some(4)
        source = self.rng.choice([shared, shared, init])

        def last():
            ends = f"{self.some(2)} into {shared}[{i}] [2] [1] : {t2} into {t4}"
            return f"scf.forall.in_parallel {{\ntensor.parallel_insert_slice {ends}\n}}"

        return (
            f"scf.forall ({i}) = (0) to (4) step (2) shared_outs({shared} = {init}) -> ({t4}) {{\n"
            f"{tile} = tensor.extract_slice {source}[{i}] [2] [1] : {t4} to {t2}\n"
            f"{self.region(depth, last, [(tile, 2)])}\n}}"
        )

    def nest(self, way, depth, sizes):
        types = ", ".join(map(_tensor, sizes))

        def last(op="scf.yield"):
            return f"{op} {', '.join(map(self.some, sizes))} : {types}"

        self.count += 1
        n = self.count
        if way == "if":
            a, b = self.region(depth, last), self.region(depth, last)
            text = f"scf.if %c -> ({types}) {{\n{a}\n}} else {{\n{b}\n}}"
        elif way == "for":
            given = [(f"%a{n}_{k}", size) for k, size in enumerate(sizes)]
            inits = ", ".join(f"{name} = {self.some(size)}" for name, size in given)
            self.index.append(f"%i{n}")
            body = self.region(depth, last, given)
            self.index.pop()
            trips = self.rng.choice(["%c3", "%c2", "%at"])
            head = f"scf.for %i{n} = %c0 to {trips} step %c1 iter_args({inits})"
            text = f"{head} -> ({types}) {{\n{body}\n}}"
        else:
            outer = self.values, self.index
            self.values, self.index = [], self.index[:4]
            body = self.region(depth, lambda: last("return"), [("%s", 2), ("%t", 4)])
            self.values, self.index = outer
            self.helpers.append(_function(f"private @f{n}", "", types, body))
            takes = f"{_tensor(2)}, {_tensor(4)}, i1, i1"
            text = (
                f"func.call @f{n}({self.some(2)}, {self.some(4)}, %c, %d) : ({takes}) -> ({types})"
            )
        made = self.let(text, len(sizes))
        self.values += zip([made] if len(sizes) == 1 else made, sizes)


def _function(name, mark, types, body):
    return f"""
func.func {name}(%s: {_tensor(2)}{mark}, %t: {_tensor(4)}{mark}, %c: i1, %d: i1) -> ({types}) {{
{_INDICES}
%at = arith.select %d, %c0, %c2 : index
%e2 = tensor.empty() : {_tensor(2)}
%e4 = tensor.empty() : {_tensor(4)}
{body}
}}"""


def crowded_tensor_program(rng):
    w = _Tensors(rng)
    w.values += [("%s", 2), ("%t", 4)]
    w.steps(rng.randrange(4, 12), 2)
    results = [w.values[-1], *rng.sample(w.values[-5:], rng.randrange(3))]
    types = ", ".join(_tensor(size) for _, size in results)
    w.lines.append(f"return {', '.join(name for name, _ in results)} : {types}")
    mark = rng.choice(["", " {bufferization.writable = true}"])
    return "".join(w.helpers) + _function("@main", mark, types, "\n".join(w.lines))


LINES = [
    Line(crowded_buffer_program, "bufopt", no_leaks=True),
    Line(crowded_tensor_program, "bufopt", no_leaks=True),
    Line(crowded_tensor_program, "bufopt{minimize-peak out-params}", no_leaks=True),
]
