"""The interpreter prints what the same program prints when MLIR compiles it."""

import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from xdsl_bufopt.check.run import run_function

LOWERING = """
    --convert-elementwise-to-linalg --one-shot-bufferize=bufferize-function-boundaries
    --convert-bufferization-to-memref --convert-linalg-to-loops --scf-forall-to-for
    --convert-vector-to-scf --expand-realloc --expand-strided-metadata --lower-affine
    --convert-complex-to-standard
    --convert-scf-to-cf --arith-expand --convert-vector-to-llvm --convert-math-to-llvm
    --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts""".split()
PRELUDE = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(9))
GRID = "%t = arith.constant dense<[[1., 2., 3., 4.], [5., 6., 7., 8.5]]> : tensor<2x4xf32>\n"


def show(name, type):
    """Prints a scalar, or each element of a tensor or memref."""
    if not (shaped := re.match(r"(tensor|memref)<((?:\d+x)+)(\w+)", type)):
        return f"vector.print {name} : {type}\n"
    op = "tensor.extract" if shaped[1] == "tensor" else "memref.load"
    lines = ""
    for n, point in enumerate(np.ndindex(*map(int, shaped[2].split("x")[:-1]))):
        indices = ", ".join(f"%c{index}" for index in point)
        lines += f"{name}_{n} = {op} {name}[{indices}] : {type}\n" + show(f"{name}_{n}", shaped[3])
    return lines


def table(ops, type, values, arity=2, result=None, widen=None):
    """Applies each op to all tuples of the values."""
    lines = [f"%k{n} = arith.constant {value} : {type}" for n, value in enumerate(values)]
    for n, (op, *picks) in enumerate(product(ops, *[range(len(values))] * arity)):
        lines.append(f"%r{n} = {op} {', '.join(f'%k{pick}' for pick in picks)} : {type}")
        if widen:
            lines += [f"%w{n} = arith.extf %r{n} : {type} to {widen}", f"show %w{n} : {widen}"]
        else:
            lines.append(f"show %r{n} : {result or type}")
    return "\n".join(lines)


def named(prefix, names, suffix=""):
    return [prefix + name + suffix for name in names.split()]


INTEGER_OPS = named(
    "arith.",
    "addi subi muli andi ori xori maxsi minsi maxui minui divsi divui remsi remui "
    "floordivsi ceildivsi ceildivui",
)
FLOAT_OPS = named("arith.", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf")
FLOATS = ["1.1", "-3.5", "1.0e+08", "0x7FC00000"]
COMPLEX = "complex<f32>"


def complex_table():
    lines = [
        f"%z = complex.constant [1.5 : f32, -2.0 : f32] : {COMPLEX}",
        f"%w = complex.constant [0.25 : f32, 0.5 : f32] : {COMPLEX}",
    ]
    ops = named("complex.", "add sub mul div pow", " %z, %w")
    ops += named("complex.", "neg conj exp log sqrt rsqrt sin cos tan tanh sign", " %z")
    for n, op in enumerate(ops):
        lines.append(f"%r{n} = {op} : {COMPLEX}")
        for part in ("re", "im", "abs", "angle"):
            lines += [f"%{part}{n} = complex.{part} %r{n} : {COMPLEX}", f"show %{part}{n} : f32"]
    return "\n".join(lines)


def lanes(name, count):
    return "".join(
        f"{name}_{n} = vector.extract {name}[{n}] : f32 from vector<{count}xf32>\n"
        f"show {name}_{n} : f32\n"
        for n in range(count)
    )


VECTORS = """
    %m = memref.alloca() : memref<8xf32>
    %all = arith.constant dense<[1., 2., 3., 4., 5., 6., 7., 8.]> : vector<8xf32>
    vector.store %all, %m[%c0] : memref<8xf32>, vector<8xf32>
    %v = arith.constant dense<[-1., -2., -3., -4.]> : vector<4xf32>
    %on = arith.constant dense<[true, false, true, true]> : vector<4xi1>
    %at = arith.constant dense<[5, 1, 0, 2]> : vector<4xi32>
"""
PROGRAMS = {
    "complex": complex_table(),
    "gather and scatter": VECTORS
    + """
        %g = vector.gather %m[%c1][%at], %on, %v
          : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        vector.scatter %m[%c2][%at], %on, %v
          : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
        show %m : memref<8xf32>
    """
    + lanes("%g", 4),
    "expand and compress": VECTORS
    + """
        %g = vector.expandload %m[%c1], %on, %v
          : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        vector.compressstore %m[%c4], %on, %v : memref<8xf32>, vector<4xi1>, vector<4xf32>
        show %m : memref<8xf32>
    """
    + lanes("%g", 4),
    "contract": VECTORS
    + """
        %a = vector.shape_cast %all : vector<8xf32> to vector<4x2xf32>
        %start = arith.constant dense<[10., 20.]> : vector<2xf32>
        %r = vector.contract {
          indexing_maps = [affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (k)>,
                           affine_map<(i, k) -> (i)>],
          iterator_types = ["parallel", "reduction"]
        } %a, %v, %start : vector<4x2xf32>, vector<4xf32> into vector<2xf32>
    """
    + lanes("%r", 2),
    "buffers of vectors": VECTORS
    + """
        %cast = vector.type_cast %m : memref<8xf32> to memref<vector<8xf32>>
        %whole = memref.load %cast[] : memref<vector<8xf32>>
        %rows = memref.alloca() : memref<2xvector<4xf32>>
        memref.store %v, %rows[%c1] : memref<2xvector<4xf32>>
        %row = memref.load %rows[%c1] : memref<2xvector<4xf32>>
    """
    + lanes("%whole", 8)
    + lanes("%row", 4),
    "i8": table(INTEGER_OPS, "i8", [-127, -3, 100]),
    "i64": table(INTEGER_OPS, "i64", [-(2**63) + 1, -3, 2**62 + 1]),
    "shifts": table(named("arith.", "shli shrui shrsi"), "i16", [3, 13, 15]),
    "bits": table(named("math.", "ctlz cttz ctpop absi"), "i32", [0, -8, 40], 1),
    "index": table(named("index.", "divs remu shl maxu"), "index", [3, 7]).replace(
        " : index\nshow", "\nshow"
    ),
    "cmpi": table(
        named("arith.cmpi ", "eq ne slt sle sgt sge ult ule ugt uge", ","), "i8", [-1, 1], 2, "i1"
    ),
    "cmpf": table(
        named("arith.cmpf ", "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno", ","),
        "f32",
        FLOATS[1:],
        result="i1",
    ),
    "f32": table(FLOAT_OPS, "f32", FLOATS),
    "f16": table(FLOAT_OPS[:4], "f16", ["1.1", "-3.3", "2049.0"], widen="f32"),
    "math": table(
        named("math.", "sqrt rsqrt exp log tanh erf round roundeven floor ceil sin atan"),
        "f32",
        ["2.5", "-0.5", "0.3"],
        1,
    ),
    "casts": """
        %a = arith.constant -200 : i32
        %b = arith.trunci %a : i32 to i5
        %c = arith.extsi %b : i5 to i64
        %d = arith.extui %b : i5 to i64
        %e = arith.uitofp %a : i32 to f32
        %f = arith.bitcast %e : f32 to i32
        %g = arith.fptoui %e : f32 to i64
        %l, %h = arith.mului_extended %a, %a : i32
        show %c : i64
        show %d : i64
        show %f : i32
        show %g : i64
        show %l : i32
        show %h : i32""",
    "control": """
        %low = arith.constant 120 : i8
        %high = arith.constant -120 : i8
        %step = arith.constant 5 : i8
        scf.for unsigned %i = %low to %high step %step : i8 {
          show %i : i8
        }
        %w = scf.while (%x = %c1) : (index) -> index {
          %go = arith.cmpi ult, %x, %c8 : index
          scf.condition(%go) %x : index
        } do {
        ^bb0(%x: index):
          %y = arith.muli %x, %c3 : index
          scf.yield %y : index
        }
        %p = scf.parallel (%i, %j) = (%c0, %c1) to (%c3, %c8) step (%c1, %c3) init (%w) -> index {
          %x = arith.muli %i, %j : index
          scf.reduce(%x : index) {
          ^bb0(%a: index, %b: index):
            %s = arith.addi %a, %b : index
            scf.reduce.return %s : index
          }
        }
        %e = scf.execute_region -> index {
          cf.switch %step : i8,
            [default: ^out(%c0 : index), 4: ^out(%w : index), 5: ^out(%p : index)]
        ^out(%x: index):
          scf.yield %x : index
        }
        %s = scf.index_switch %c2 -> index
        case 2 { scf.yield %e : index }
        default { scf.yield %c0 : index }
        %f = func.constant @factorial : (index) -> index
        %n = func.call_indirect %f(%c6) : (index) -> index
        show %s : index
        show %n : index""",
    "affine": """
        %m = memref.alloca() : memref<8xindex>
        affine.for %i = 0 to 8 {
          %v = affine.apply affine_map<(d)[s] -> ((d - 3) floordiv 2 + (d - s) mod 3 + 9)>(%i)[%c5]
          %u = affine.if affine_set<(d) : (d - 2 >= 0, 5 - d >= 0)>(%i) -> index {
            %least = affine.min affine_map<(d) -> (d * 3, 10)>(%i)
            affine.yield %least : index
          } else {
            affine.yield %v : index
          }
          affine.store %u, %m[7 - %i] : memref<8xindex>
        }
        %sum = affine.parallel (%i) = (1) to (8) step (2) reduce ("muli") -> i64 {
          %v = affine.load %m[%i] : memref<8xindex>
          %wide = arith.index_cast %v : index to i64
          affine.yield %wide : i64
        }
        show %m : memref<8xindex>
        show %sum : i64""",
    "views": """
        %bytes = memref.alloc() : memref<64xi8>
        %m = memref.view %bytes[%c8][] : memref<64xi8> to memref<3x4xi32>
        linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
            iterator_types = ["parallel", "parallel"]} outs(%m : memref<3x4xi32>) {
        ^bb0(%o: i32):
          %i = linalg.index 0 : index
          %j = linalg.index 1 : index
          %k = arith.shli %c7, %i : index
          %l = arith.subi %j, %k : index
          %v = arith.index_cast %l : index to i32
          linalg.yield %v : i32
        }
        %halves = memref.view %bytes[%c8][] : memref<64xi8> to memref<4xi16>
        %s = memref.subview %m[0, 1] [3, 1] [1, 1]
          : memref<3x4xi32> to memref<3xi32, strided<[4], offset: 1>>
        %t = memref.transpose %m (i, j) -> (j, i)
          : memref<3x4xi32> to memref<4x3xi32, strided<[1, 4]>>
        %f = memref.collapse_shape %m [[0, 1]] : memref<3x4xi32> into memref<12xi32>
        %e = memref.expand_shape %f [[0, 1]] output_shape [2, 6]
          : memref<12xi32> into memref<2x6xi32>
        %sq = memref.reinterpret_cast %f to offset: [0], sizes: [3, 3], strides: [3, 1]
          : memref<12xi32> to memref<3x3xi32>
        show %halves : memref<4xi16>
        show %s : memref<3xi32, strided<[4], offset: 1>>
        show %t : memref<4x3xi32, strided<[1, 4]>>
        linalg.transpose ins(%sq : memref<3x3xi32>) outs(%sq : memref<3x3xi32>) permutation = [1, 0]
        show %e : memref<2x6xi32>
        %big = memref.realloc %bytes : memref<64xi8> to memref<128xi8>
        %again = memref.view %big[%c8][] : memref<128xi8> to memref<4xi32>
        show %again : memref<4xi32>
        memref.dealloc %big : memref<128xi8>""",
    "tensor": GRID
    + """
        %s = tensor.extract_slice %t[1, 0] [1, 2] [1, 3] : tensor<2x4xf32> to tensor<2xf32>
        %n = arith.mulf %s, %s : tensor<2xf32>
        %i = tensor.insert_slice %n into %t[0, 2] [2, 1] [1, 1] : tensor<2xf32> into tensor<2x4xf32>
        %p = tensor.pad %i low[1, 0] high[0, 2] {
        ^bb0(%y: index, %x: index):
          %k = arith.index_cast %x : index to i32
          %v = arith.sitofp %k : i32 to f32
          tensor.yield %v : f32
        } : tensor<2x4xf32> to tensor<3x6xf32>
        %j = tensor.concat dim(0) %t, %i : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
        %r = scf.forall (%x) in (4) shared_outs(%o = %j) -> tensor<4x4xf32> {
          %c = tensor.extract_slice %t[0, %x] [2, 1] [1, 1] : tensor<2x4xf32> to tensor<2xf32>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %c into %o[%x, 1] [1, 2] [1, 1]
              : tensor<2xf32> into tensor<4x4xf32>
          }
        }
        show %p : tensor<3x6xf32>
        show %r : tensor<4x4xf32>""",
    "linalg": GRID
    + """
        %e = tensor.empty() : tensor<4x2xf32>
        %u = linalg.transpose ins(%t : tensor<2x4xf32>) outs(%e : tensor<4x2xf32>)
          permutation = [1, 0]
        %z = arith.constant dense<0.5> : tensor<4x4xf32>
        %m = linalg.matmul ins(%u, %t : tensor<4x2xf32>, tensor<2x4xf32>)
          outs(%z : tensor<4x4xf32>) -> tensor<4x4xf32>
        %o = arith.constant dense<1.0> : tensor<3x1xf32>
        %c = linalg.conv_2d ins(%m, %t : tensor<4x4xf32>, tensor<2x4xf32>)
          outs(%o : tensor<3x1xf32>) -> tensor<3x1xf32>
        %b = arith.constant dense<0.0> : tensor<2xf32>
        %r = linalg.reduce { arith.addf } ins(%t : tensor<2x4xf32>) outs(%b : tensor<2xf32>)
          dimensions = [1]
        %d = linalg.map { arith.subf } ins(%m, %z : tensor<4x4xf32>, tensor<4x4xf32>)
          outs(%z : tensor<4x4xf32>)
        show %c : tensor<3x1xf32>
        show %r : tensor<2xf32>
        show %d : tensor<4x4xf32>""",
    "vector": GRID
    + """
        %pad = arith.constant -1.0 : f32
        %v = vector.transfer_read %t[%c0, %c2], %pad
          {permutation_map = affine_map<(i, j) -> (j, i)>}
          : tensor<2x4xf32>, vector<3x2xf32>
        %w = vector.transfer_write %v, %t[%c0, %c1] : vector<3x2xf32>, tensor<2x4xf32>
        %m = memref.alloca() : memref<4xf32>
        %b = vector.broadcast %pad : f32 to vector<4xf32>
        vector.store %b, %m[%c0] : memref<4xf32>, vector<4xf32>
        %row = vector.extract %v[1] : vector<2xf32> from vector<3x2xf32>
        vector.store %row, %m[%c1] : memref<4xf32>, vector<2xf32>
        %l = vector.load %m[%c1] : memref<4xf32>, vector<3xf32>
        %sum = vector.reduction <add>, %l : vector<3xf32> into f32
        show %w : tensor<2x4xf32>
        show %sum : f32""",
}
FACTORIAL = """
func.func @factorial(%n: index) -> index {
  %one = arith.constant 1 : index
  %done = arith.cmpi ule, %n, %one : index
  cf.cond_br %done, ^base, ^step
^base:
  return %one : index
^step:
  %less = arith.subi %n, %one : index
  %rest = func.call @factorial(%less) : (index) -> index
  %all = arith.muli %n, %rest : index
  return %all : index
}"""


@pytest.fixture(scope="module")
def compiled(mlir_opt):
    runner = shutil.which("mlir-runner-22")
    if runner is None:
        pytest.skip("mlir-runner-22 is not installed (Debian package mlir-22-tools)")
    library = Path(runner).resolve().parents[1] / "lib" / "libmlir_c_runner_utils.so.22.1"

    def run(text):
        command = [runner, "--entry-point-result=void", f"--shared-libs={library}"]
        done = subprocess.run(
            command, input=mlir_opt(text, *LOWERING), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_output(name, parse, compiled):
    body = re.sub(r"show (%\w+) : (.*)", lambda found: show(*found.groups()), PROGRAMS[name])
    text = f"func.func @main() {{\n{PRELUDE}{body}\nreturn\n}}{FACTORIAL}"
    expected, run = compiled(text), run_function(parse(text), "main", [])
    assert run.faults == [] and len(run.printed) == len(expected) > 0
    for ours, theirs in zip(run.printed, expected):
        if isinstance(ours, float):
            # MLIR prints six digits.
            assert ours == pytest.approx(float(theirs), rel=1e-5, nan_ok=True)
        else:
            assert ours == int(theirs)


# For the rest, the reference is the definition of the op.


def test_softmax(parse):
    type = "tensor<2x3xf32>"
    module = parse(f"""func.func @f(%x: {type}) -> {type} {{
        %r = linalg.softmax dimension(0) ins(%x : {type}) outs(%x : {type}) -> {type}
        return %r : {type} }}""")
    x = np.array([[1, 2, 3], [0, 5, -1]])
    assert np.allclose(run_function(module, "f", [x]).results[0], np.exp(x) / np.exp(x).sum(0))


@pytest.mark.parametrize(("kind", "function"), [("add", np.add), ("maxsi", np.maximum)])
@pytest.mark.parametrize("dims", [(), (1,), (2, 0), (0, 1, 2)])
def test_multi_reduction(parse, kind, function, dims):
    x = np.ma.MaskedArray(np.arange(24).reshape(2, 3, 4) * 7 % 11 - 5, False)
    reduced = function.reduce(x.data, dims)
    start = np.arange(reduced.size).reshape(reduced.shape)
    type = f"vector<{'x'.join(map(str, start.shape))}xi32>" if start.ndim else "i32"
    module = parse(f"""func.func @f(%x: vector<2x3x4xi32>, %start: {type}) -> {type} {{
        %r = vector.multi_reduction <{kind}>, %x, %start {list(dims)} : vector<2x3x4xi32> to {type}
        return %r : {type} }}""")
    assert np.array_equal(
        run_function(module, "f", [x, start]).results[0], function(start, reduced)
    )
    x[1, 2, 3] = np.ma.masked
    undefined = np.ma.getmaskarray(run_function(module, "f", [x, start]).results[0])
    assert np.array_equal(undefined, x.mask.any(dims))


def test_pack_and_unpack(parse):
    plain, packed = "tensor<4x5xi32>", "tensor<2x2x3x2xi32>"
    tiling = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2]"
    module = parse(f"""func.func @f(%x: {plain}, %pad: i32) -> ({packed}, {plain}) {{
        %e = tensor.empty() : {packed}
        %p = linalg.pack %x padding_value(%pad : i32) {tiling} into %e : {plain} -> {packed}
        %u = linalg.unpack %p {tiling} into %x : {packed} -> {plain}
        return %p, %u : {packed}, {plain} }}""")
    x = np.arange(20).reshape(4, 5)
    tiles, back = run_function(module, "f", [x, -1]).results
    padded = np.pad(x, [(0, 0), (0, 1)], constant_values=-1)
    assert all(
        tiles[a, b, c, d] == padded[2 * b + d, 3 * a + c] for a, b, c, d in np.ndindex(2, 2, 3, 2)
    )
    assert back.tolist() == x.tolist()


@pytest.mark.parametrize(("type", "big"), [("bf16", 2**8), ("f16", 2**11), ("f32", 2**24)])
def test_floats_round_to_even_and_survive_memory(parse, type, big):
    module = parse(f"""func.func @f(%a: {type}, %b: {type}, %m: memref<{type}>) {{
        %s = arith.addf %a, %b : {type}
        memref.store %s, %m[] : memref<{type}>
        return }}""")
    sums = [run_function(module, "f", [big, b, np.zeros(())]).arguments[2].item() for b in (1, 3)]
    assert sums == [big, big + 4]


@pytest.mark.parametrize("part", ["f32", "f64"])
def test_complex_numbers_in_a_structured_op(parse, part):
    number = f"complex<{part}>"
    type = f"memref<2x{number}>"
    module = parse(f"""func.func @f(%x: {type}, %y: {type}, %unwritten: {type}) {{
        %c = arith.constant dense<[(1.0, 2.0), (0.0, -1.0)]> : tensor<2x{number}>
        %m = bufferization.to_buffer %c : tensor<2x{number}> to {type}
        linalg.mul ins(%x, %m : {type}, {type}) outs(%y : {type})
        return }}""")
    x, half = np.array([1 + 1j, 3 - 2j]), np.ma.MaskedArray([1j, 2j], [True, False])
    _, product, kept = run_function(module, "f", [x, np.zeros(2), half]).arguments
    assert product.tolist() == [-1 + 3j, -2 - 3j] and kept.tolist() == [None, 2j]


def test_weights_in_a_resource(parse):
    text = """func.func @f() -> tensor<2xf32> {
        %w = arith.constant dense_resource<NAME> : tensor<2xf32>
        return %w : tensor<2xf32> }"""
    blob = '{-# dialect_resources: { builtin: { given: "0x040000000000803F000000C0" } } #-}'
    given = parse(text.replace("NAME", "given") + blob)
    assert run_function(given, "f", []).results[0].tolist() == [1, -2]
    first, second = (run_function(parse(text.replace("NAME", "elided")), "f", []) for _ in "12")
    assert not first.faults and first.results[0].tolist() == second.results[0].tolist()
