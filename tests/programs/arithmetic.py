"""
Every elementwise op, as steps from the i32 tensors `a` and `b` to another.

No step gives poison, which would hide all that is computed from it. So a float comes back as its
bits, and divisors and shifts are 3.
"""


def _on_floats(*steps):
    floats = ("x = arith.sitofp {a} : {I} to {f32}", "y = arith.uitofp {b} : {I} to {f32}")
    return (*floats, *steps, "arith.bitcast {r} : {f32} to {I}")


def _tested(test):
    return (*_on_floats(f"r = {test} : {{f32}}")[:-1], "arith.extui {r} : {i1} to {I}")


def _named(dialect, names):
    return [f"{dialect}.{name}" for name in names.split()]


_ANY_INTEGERS = _named("arith", "andi ori xori minsi minui maxui")
_BY_THREE = _named(
    "arith", "divui divsi floordivsi ceildivsi ceildivui remsi remui shli shrui shrsi"
)
_ONE_FLOAT = _named(
    "math",
    "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log "
    "log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc",
)
_TWO_FLOATS = _named("arith", "addf subf mulf divf remf minimumf minnumf maximumf maxnumf")
_TWO_FLOATS += _named("math", "atan2 copysign powf")

ELEMENTWISE = [
    *((op + " {a}, {b} : {I}",) for op in _ANY_INTEGERS),
    *((op + " {a}, {three} : {I}",) for op in [*_BY_THREE, "math.ipowi"]),
    *((op + " {a} : {I}",) for op in _named("math", "absi ctlz cttz ctpop")),
    *(_on_floats(f"r = {op} {{x}} : {{f32}}") for op in [*_ONE_FLOAT, "arith.negf"]),
    *(_on_floats(f"r = {op} {{x}}, {{y}} : {{f32}}") for op in _TWO_FLOATS),
    *(_tested(f"{op} {{x}}") for op in _named("math", "isfinite isinf isnan isnormal")),
    _tested("arith.cmpf olt, {x}, {y}"),
    _on_floats("r = math.fma {x}, {y}, {x} : {f32}"),
    _on_floats("r = math.fpowi {x}, {three} : {f32}, {I}"),
    _on_floats("r = math.clampf {x} to [{y}, {y}] : {f32}"),
    _on_floats("s, c = math.sincos {x} : {f32}", "r = arith.subf {s}, {c} : {f32}"),
    _on_floats("w = arith.extf {x} : {f32} to {f64}", "r = arith.truncf {w} : {f64} to {f32}"),
    ("x = arith.uitofp {a} : {I} to {f64}", "arith.fptoui {x} : {f64} to {I}"),
    ("x = arith.sitofp {a} : {I} to {f64}", "arith.fptosi {x} : {f64} to {I}"),
    ("w = arith.extsi {a} : {I} to {i64}", "arith.trunci {w} : {i64} to {I}"),
    ("w = arith.index_castui {a} : {I} to {index}", "arith.index_cast {w} : {index} to {I}"),
    ("s, c = arith.addui_extended {a}, {b} : {I}, {i1}", "arith.select {c}, {s}, {a} : {i1}, {I}"),
    *(
        (f"l, h = arith.{op} {{a}}, {{b}} : {{I}}", "arith.subi {l}, {h} : {I}")
        for op in ("mului_extended", "mulsi_extended")
    ),
]

FLOAT_FUNCTIONS = (
    "abs ceil floor negf round rsqrt tanh erf reciprocal square exp log sqrt "
    "powf softmax fill_rng_2d"
).split()
"""The linalg ops that take only floats."""
