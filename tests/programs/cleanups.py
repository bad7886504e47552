"""Programs in which `canonicalize` and `cse` find much to do, with numbers at the edges."""

from programs import buffer_program, tensor_program
from programs.borders import freed_tensor_program, given_buffer_program
from programs.pipelined import pipelined_program
from programs.properties import Line

CLEAN = "bufopt-canonicalize,bufopt-cse,bufopt-canonicalize"
_WIDTHS = {"i1": 1, "i8": 8, "i32": 32, "i64": 64, "index": 64}
_TOTAL = "addi subi muli andi ori xori minsi maxsi minui maxui".split()
_DIVISIONS = "divsi divui remsi remui floordivsi ceildivsi ceildivui".split()
_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()
_FLOATS = "0.0 -0.0 1.0 -1.0 0.1 3.0 6.0e4 6.0e-8".split()
_ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>>"


class _Function:
    def __init__(self, rng):
        self.rng, self.lines, self.results = rng, [], []

    def add(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def constant(self, number, type="index"):
        literal = str(bool(number)).lower() if type == "i1" else f"{number} : {type}"
        return self.add(f"arith.constant {literal}")

    def give(self, value, type):
        self.results.append((value, type))

    def text(self, parameters):
        values, types = (", ".join(column) for column in zip(*self.results))
        body = "\n  ".join([*self.lines, f"func.return {values} : {types}"])
        return f"func.func @main({parameters}) -> ({types}) {{\n  {body}\n}}\n"


def _edge(rng, type):
    half = 1 << _WIDTHS[type] - 1
    return rng.choice([0, -1] if type == "i1" else [0, 1, -1, 2, -7, 5, half - 1, -half])


def integer_program(rng):
    f, type = _Function(rng), rng.choice(list(_WIDTHS))
    width = _WIDTHS[type]
    for _ in range(16):
        numbers = [_edge(rng, type) for _ in range(2)]
        a, b = (rng.choice([f.constant(n, type)] * 2 + ["%x"]) for n in numbers)
        kind = rng.choice(["total", "total", "divide", "shift", "compare", "cast", "select", "map"])
        if kind == "total":
            name = rng.choice(_TOTAL)
            once = f.add(f"arith.{name} {a}, {b} : {type}")
            f.give(once, type)
            f.give(f.add(f"arith.{name} {once}, {rng.choice([a, b])} : {type}"), type)
        elif kind == "divide" and width > 1:
            may_overflow = a == "%x" or numbers[0] == -(1 << width - 1)
            divisor = 1 if numbers[1] == 0 or numbers[1] == -1 and may_overflow else numbers[1]
            b = f.constant(divisor, type)
            f.give(f.add(f"arith.{rng.choice(_DIVISIONS)} {a}, {b} : {type}"), type)
        elif kind == "shift":
            b = f.constant(rng.choice([0, 1 % width, width - 1]), type)
            f.give(f.add(f"arith.{rng.choice(['shli', 'shrsi', 'shrui'])} {a}, {b} : {type}"), type)
        elif kind == "compare":
            f.give(f.add(f"arith.cmpi {rng.choice(_PREDICATES)}, {a}, {b} : {type}"), "i1")
        elif kind == "cast":
            other = rng.choice([each for each in _WIDTHS if each != type])
            names = ["extsi", "extui"] if _WIDTHS[other] > width else ["trunci"]
            names = ["index_cast", "index_castui"] if "index" in (type, other) else names
            f.give(f.add(f"arith.{rng.choice(names)} {a} : {type} to {other}"), other)
        elif kind == "map":
            formula = rng.choice(["d0", "d0 mod 3", "d0 floordiv 2 + d0", "(d0 * 3) ceildiv 4"])
            given = f.constant(rng.randint(-9, 9))
            f.give(f.add(f"affine.apply affine_map<(d0) -> ({formula})>({given})"), "index")
        else:
            condition = rng.choice(["%c", f.constant(rng.randrange(2), "i1")])
            f.give(f.add(f"arith.select {condition}, {a}, {b} : {type}"), type)
    return f.text(f"%c: i1, %x: {type}")


def float_program(rng):
    f, width = _Function(rng), rng.choice([16, 32, 64])
    type, bits = f"f{width}", f"i{width}"
    zeros = [f.constant(zero, type) for zero in ("0.0", "-0.0")]
    unknown = f.add(f"arith.select %c, {rng.choice(zeros)}, %x : {type}")
    for _ in range(16):
        a, b = (rng.choice([f.constant(rng.choice(_FLOATS), type)] * 2 + [unknown]) for _ in "ab")
        value = f.add(f"arith.{rng.choice(['addf', 'subf', 'mulf', 'divf'])} {a}, {b} : {type}")
        # The bits show the sign of a zero, and the last digit.
        f.give(f.add(f"arith.bitcast {value} : {type} to {bits}"), bits)
    return f.text(f"%c: i1, %x: {type}")


def complex_program(rng):
    f, part = _Function(rng), rng.choice(["f32", "f64"])
    type = f"complex<{part}>"
    extremes = "1.0e30 0x7F800000" if part == "f32" else "1.0e200 1.0e-200 0x7FF0000000000000"
    numbers = f"0.0 -0.0 1.0 -2.0 1.1 1.3 1.7 1.9 {extremes}".split()
    for _ in range(12):
        pairs = (", ".join(f"{rng.choice(numbers)} : {part}" for _ in "ri") for _ in "ab")
        a, b = (f.add(f"complex.constant [{pair}] : {type}") for pair in pairs)
        f.give(f.add(f"complex.{rng.choice(['add', 'sub', 'mul', 'div'])} {a}, {b} : {type}"), type)
    return f.text("")


def control_program(rng):
    f = _Function(rng)
    one, last = f.constant(1, "i8"), "%x"
    for n in range(5):
        condition = rng.choice(["%c", f.constant(rng.randrange(2), "i1")])
        kind = rng.choice(["for", "for", "affine", "if", "while", "branch", "switch", "flag"])
        step = f"%s{n} = arith.muli %a{n}, %x : i8 %t{n} = arith.addi %s{n}, {one} : i8"
        carried = ", ".join(rng.choice([f"%t{n}", f"%a{n}", f"%b{n}", last]) for _ in "ab")
        inits = f"%a{n} = {last}, %b{n} = {rng.choice([last, one])}"
        if kind == "for":
            low, high = (f.constant(rng.choice([0, 1, 2, -2, -3]), "i8") for _ in "ab")
            sign = rng.choice(["", "unsigned "])
            head = f"scf.for {sign}%i{n} = {low} to {high} step {one} iter_args({inits})"
            text = f"{head} -> (i8, i8) : i8 {{ {step} scf.yield {carried} : i8, i8 }}"
        elif kind == "affine":
            head = f"affine.for %i{n} = 1 to {rng.randrange(4)} iter_args({inits})"
            text = f"{head} -> (i8, i8) {{ {step} affine.yield {carried} : i8, i8 }}"
        elif kind == "if":
            arms = (f"{{ scf.yield {last}, {rng.choice([one, last])} : i8, i8 }}" for _ in "ab")
            text = f"scf.if {condition} -> (i8, i8) {' else '.join(arms)}"
        elif kind == "while":
            stop = f.constant(0, "i1")
            text = (
                f"scf.while ({inits}, %go{n} = {condition}) : (i8, i8, i1) -> (i8, i8) {{ {step} "
                f"scf.condition(%go{n}) {carried} : i8, i8 }} do {{ ^bb0(%p{n}: i8, %q{n}: i8): "
                f"scf.yield %p{n}, %q{n}, {stop} : i8, i8, i1 }}"
            )
        elif kind == "flag":
            first, second = (f.constant(rng.randrange(2), "i1") for _ in "ab")
            arms = f"{{ scf.yield {first} : i1 }} else {{ scf.yield {second} : i1 }}"
            f.give(f.add(f"scf.if %c -> (i1) {arms}"), "i1")
            continue
        else:
            ways = [f"^{rng.choice('lr')}{n}({rng.choice([one, last])} : i8)" for _ in "abc"]
            selector = rng.choice([last, f.constant(rng.choice([-1, 2, 3]), "i8")])
            cases = f"default: {ways[0]}, -1: {ways[1]}, 2: {ways[2]}"
            f.lines += [
                f"cf.cond_br {condition}, {ways[0]}, {ways[1]}"
                if kind == "branch"
                else f"cf.switch {selector} : i8, [{cases}]",
                f"^l{n}(%a{n}: i8): {step} cf.br ^r{n}(%t{n} : i8)",
                f"^r{n}(%b{n}: i8):",
            ]
            last = f"%b{n}"
            continue
        f.lines.append(f"%r{n}:2 = {text}")
        last = f"%r{n}#{rng.randrange(2)}"
    f.give(last, "i8")
    return f.text("%c: i1, %x: i8")


def view_program(rng):
    """Casts, slices, copies and loads on buffers of 4 by 4, whose types say more or less."""
    f, plain = _Function(rng), "memref<4x4xi32>"
    numbers = [f.constant(n) for n in range(5)]
    unknown = f.add(f"arith.select %c, {numbers[4]}, {f.constant(4)} : index")
    new = f.add(f"memref.alloc({numbers[4]}, {unknown}) : memref<?x?xi32>")
    f.lines.append(f"linalg.fill ins(%x : i32) outs({new} : memref<?x?xi32>)")
    buffers = [("%m", plain), (new, "memref<?x?xi32>")]
    for _ in range(14):
        (buffer, type), (other, other_type) = rng.choice(buffers), rng.choice(buffers)
        at = f"{buffer}[{rng.choice(numbers[:2])}, {numbers[1]}] : {type}"
        kind = rng.choice(["cast", "cast", "slice", "slice", "copy", "store", "load", "size"])
        if kind == "cast":
            target = rng.choice([plain, "memref<?x4xi32>", "memref<?x?xi32>", _ANY])
            buffers.append((f.add(f"memref.cast {buffer} : {type} to {target}"), target))
        elif kind == "slice":
            buffer = f.add(f"memref.cast {buffer} : {type} to {_ANY}")
            start, size, stride = rng.choice([(0, 4, 1), (0, 2, 2), (1, 3, 1), (3, 1, 1)])
            rows, shape = rng.choice([(numbers[4], "?x?"), ("1", "?")])
            strides = ", ".join(shape.split("x"))
            target = f"memref<{shape}xi32, strided<[{strides}], offset: ?>>"
            part = f.add(
                f"memref.subview {buffer}[0, {numbers[start]}] [{rows}, {numbers[size]}] "
                f"[1, {numbers[stride]}] : {_ANY} to {target}"
            )
            indices = ", ".join([numbers[size - 1]] * len(shape.split("x")))
            f.give(f.add(f"memref.load {part}[{indices}] : {target}"), "i32")
            f.give(f.add(f"memref.dim {part}, {numbers[0]} : {target}"), "index")
            buffers += [(part, target)] * (size == 4 and target == _ANY)
        elif kind == "copy":
            f.lines.append(f"memref.copy {buffer}, {other} : {type} to {other_type}")
        elif kind == "store":
            f.lines.append(f"memref.store {f.constant(rng.randrange(99), 'i32')}, {at}")
        elif kind == "load":
            f.give(f.add(f"memref.load {at}"), "i32")
        else:
            f.give(f.add(f"memref.dim {buffer}, {rng.choice(numbers[:2])} : {type}"), "index")
    f.lines.append(f"memref.dealloc {new} : memref<?x?xi32>")
    f.give(unknown, "index")
    return f.text(f"%c: i1, %x: i32, %m: {plain}")


LINES = [
    Line(integer_program, CLEAN),
    Line(float_program, CLEAN),
    Line(complex_program, CLEAN),
    Line(control_program, CLEAN),
    Line(view_program, CLEAN, no_leaks=True),
    Line(buffer_program, CLEAN),
    Line(buffer_program, "bufopt-cse", no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, "bufopt-canonicalize{region-simplify=disabled max-num-rewrites=3}"),
    Line(tensor_program, f"{CLEAN},bufopt,{CLEAN}", no_leaks=True),
    Line(tensor_program, f"one-shot-bufferize,{CLEAN}"),
    Line(tensor_program, CLEAN, options={"unknown": True}),
    Line(given_buffer_program, f"{CLEAN},bufopt"),
    Line(freed_tensor_program, f"{CLEAN},bufopt", no_leaks=True),
    Line(pipelined_program, CLEAN),
]
