"""What `cse` and `canonicalize` of `bufopt-opt` remove, and what they leave."""

import pytest
from programs.own_ops import context
from programs.properties import Line, parse, pipeline, transform
from xdsl.transforms.canonicalize import CanonicalizePass as XdslCanonicalize
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt import BufoptError

CSE, CANON = "bufopt-cse", "bufopt-canonicalize"
ROW = "memref<4xi32>"
ANY = "memref<?xi32, strided<[?], offset: ?>>"
NUMBERS = " ".join(f"%{n} = arith.constant {n} : index" for n in (0, 1, 4))


def function(body, result="i32"):
    parameters = f"%c: i1, %x: i32, %n: index, %m: {ROW}, %f: f32"
    return f"func.func @main({parameters}) -> {result} {{ {body}\n func.return %r : {result} }}"


def cleaned(spec, text):
    transform(Line(None, spec), module := parse(text))
    module.verify()
    return module


def names(module):
    every = (op.name.partition(".")[2] for op in module.walk())
    return " ".join(n for n in every if n not in ("module", "func", "return", "constant", "yield"))


def narrowed(name, type):
    return f"""%{name} = scf.if %c -> i32 {{
      %t = arith.trunci %x : i32 to {type}  %s = arith.sitofp %t : {type} to f32
      %e = arith.fptosi %s : f32 to i32  scf.yield %e : i32
    }} else {{ scf.yield %x : i32 }}"""


def test_regions_that_differ_in_a_type_are_not_merged():
    text = function(f"{narrowed('a', 'i1')} {narrowed('b', 'i8')} %r = arith.subi %a, %b : i32")
    assert str(cleaned(CSE, text)) == str(parse(text))


def test_a_subview_of_a_subview_keeps_its_type():
    whole, outer = ROW, "memref<3xi32, strided<[1], offset: 1>>"
    inner = "memref<2xi32, affine_map<(i) -> (i + 2)>>"
    text = f"""func.func @main(%m: {whole}) -> {inner} {{
      %a = memref.subview %m[1] [3] [1] : {whole} to {outer}
      %b = memref.subview %a[1] [2] [1] : {outer} to {inner}
      func.return %b : {inner}
    }}"""
    assert str(cleaned(CANON, text)) == str(parse(text))
    with pytest.raises(VerifyException):
        cleaned("canonicalize", text)


def test_a_loop_that_may_never_end_stays():
    loop = "scf.while : () -> () { scf.condition(%c) } do { scf.yield }"
    text = function(f"{loop} %r = arith.addi %x, %x : i32")
    assert names(cleaned("canonicalize", text)) == "addi"
    assert names(cleaned(CANON, text)) == "while condition addi"


FOLDS = {
    "casts": (
        f"""%a = memref.cast %m : {ROW} to {ANY}
        %b = memref.subview %a[%1] [%1] [%1] : {ANY} to {ANY}
        %r = memref.load %b[%0] : {ANY}""",
        "subview load",
    ),
    "a copy onto itself, through a whole subview": (
        f"""%a = memref.subview %m[0] [4] [1] : {ROW} to memref<4xi32, strided<[1]>>
        memref.copy %a, %m : memref<4xi32, strided<[1]>> to {ROW}
        %r = memref.load %m[%0] : {ROW}""",
        "load",
    ),
    "an allocation that is only measured": (
        """%a = memref.alloc(%n) : memref<?xi32>  memref.store %x, %a[%0] : memref<?xi32>
        %d = memref.dim %a, %0 : memref<?xi32>  memref.dealloc %a : memref<?xi32>
        %r = arith.index_cast %d : index to i32""",
        "index_cast",
    ),
    "unused and unchanged carried values": (
        f"""%l:2 = scf.for %i = %0 to %4 step %1 iter_args(%a = %x, %b = %x) -> (i32, i32) {{
          memref.store %a, %m[%i] : {ROW}  %s = arith.addi %b, %a : i32  scf.yield %a, %s : i32, i32
        }}  %r = arith.addi %l#0, %x : i32""",
        "for store addi",
    ),
    "constant conditions": (
        """%t = arith.cmpi ult, %1, %4 : index  cf.assert %t, "never"  cf.cond_br %t, ^a, ^b
        ^b: cf.br ^a
        ^a: %r = scf.if %t -> i32 { scf.yield %x : i32 }
          else { %s = arith.muli %x, %x : i32  scf.yield %s : i32 }""",
        "",
    ),
    "equal regions and loads": (
        f"""{narrowed("a", "i8")} {narrowed("b", "i8")} %d = arith.xori %a, %b : i32
        %e = memref.load %m[%0] : {ROW}  %g = memref.load %m[%0] : {ROW}
        %h = arith.subi %e, %g : i32  %r = arith.addi %d, %h : i32""",
        "",
    ),
    "no division by zero": (
        "%d = arith.divsi %4, %0 : index  %r = arith.index_cast %d : index to i32",
        "divsi index_cast",
    ),
    "no sum with a positive zero": (
        """%z = arith.constant 0.0 : f32  %s = arith.addf %f, %z : f32  %d = arith.subf %s, %z : f32
        %r = arith.bitcast %d : f32 to i32""",
        "addf bitcast",
    ),
    "no load across a store": (
        f"""%a = memref.load %m[%0] : {ROW}  scf.if %c {{ memref.store %x, %m[%n] : {ROW} }}
        %b = memref.load %m[%0] : {ROW}  %r = arith.subi %a, %b : i32""",
        "load if store load subi",
    ),
    "no two empty tensors": (
        """%a = tensor.empty() : tensor<4xi32>  %b = tensor.empty() : tensor<4xi32>
        %d = bufferization.alloc_tensor() : tensor<4xi32>
        %e = bufferization.alloc_tensor() : tensor<4xi32>
        %r = "test.op"(%a, %b, %d, %e)
          : (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> i32""",
        "empty empty alloc_tensor alloc_tensor op",
    ),
}


@pytest.mark.parametrize("case", FOLDS)
def test_what_is_left(case):
    body, left = FOLDS[case]
    assert names(cleaned(f"{CANON},{CSE},{CANON}", function(f"{NUMBERS} {body}"))) == left


def test_a_subview_takes_in_what_is_known():
    module = cleaned(CANON, function(f"{NUMBERS} {FOLDS['casts'][0]}"))
    assert f"%m[1] [1] [1] : {ROW} to memref<1xi32, strided<[1], offset: 1>>" in str(module)


def test_unknown_ops_stay_as_they_are():
    text = function(
        f"""%a = "some.op"(%x) : (i32) -> i32  %b = "some.op"(%x) : (i32) -> i32
        %d = memref.cast %m : {ROW} to {ANY}
        %r = "some.region"(%d) ({{
          %z = arith.constant 0 : i32  %y = arith.constant 0 : i32  %s = arith.addi %x, %z : i32
          "some.end"(%s) : (i32) -> ()
        ^unreached: "some.end"(%x) : (i32) -> ()
        }}) : ({ANY}) -> i32"""
    )
    assert str(cleaned(f"{CANON},{CSE}", text)) == str(parse(text))


def test_an_index_belongs_to_its_own_loop_nest():
    def nest(result, inside):
        return f"""%{result} = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>],
          iterator_types = ["parallel"]}} outs(%e : tensor<4xindex>) {{
        ^bb0(%o{result}: index): %i{result} = linalg.index 0 : index {inside}
        }} -> tensor<4xindex>"""

    inner = nest("b", "%s = arith.subi %ib, %ir : index  linalg.yield %s : index")
    outer = nest(
        "r", f"{inner} %v = tensor.extract %b[%n] : tensor<4xindex> linalg.yield %v : index"
    )
    text = function(f"%e = tensor.empty() : tensor<4xindex> {outer}", "tensor<4xindex>")
    assert names(cleaned(CSE, text)).split().count("index") == 2


def test_a_cycle_in_a_graph_is_left():
    text = (
        """%z = arith.constant 0 : i32  %a = arith.addi %a, %z : i32  "some.op"(%a) : (i32) -> ()"""
    )
    module = parse(text)
    pipeline(f"{CANON},{CSE}").apply(context(), module)
    assert str(module) == str(parse(text))


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("top-down=false region-simplify=aggressive max-iterations=-1 test-convergence", ""),
        ("disable-patterns=integers", "addi"),
        ("enable-patterns=floats,sizes", "addi"),
        ("max-num-rewrites=0", "addi"),
    ],
)
def test_options(options, left):
    text = function("%z = arith.constant 0 : i32  %r = arith.addi %x, %z : i32")
    assert names(cleaned(f"{CANON}{{{options}}}", text)) == left


@pytest.mark.parametrize(
    ("options", "message"),
    [("max-iterations=0", "must be positive"), ("max-iterations=1 test-convergence", "converge")],
)
def test_errors(options, message):
    with pytest.raises(BufoptError, match=message):
        cleaned(f"{CANON}{{{options}}}", function(f"{NUMBERS} %r = arith.addi %x, %x : i32"))


def test_xdsl_opt_keeps_its_own_pass():
    assert type(pipeline("canonicalize").passes[0]) is XdslCanonicalize


def test_other_dialects_keep_their_patterns_and_folders():
    pointer = f"""%a = ptr_xdsl.to_ptr %m : {ROW} -> !ptr_xdsl.ptr
      %b = ptr_xdsl.from_ptr %a : !ptr_xdsl.ptr -> {ROW}  %r = memref.load %b[%n] : {ROW}"""
    assert names(cleaned(CANON, function(pointer))) == "load"
    product = """%a = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
      %r = complex.mul %a, %a : complex<f32>"""
    assert names(cleaned(CANON, function(product, "complex<f32>"))) == ""


@pytest.mark.parametrize(("part", "left"), [("f64", ""), ("f80", "add"), ("f128", "add")])
def test_a_complex_sum_is_folded_only_if_a_double_holds_it(part, left):
    """The checker cannot compute with the wider types."""
    type = f"complex<{part}>"
    text = f"""%a = complex.constant [1.0 : {part}, 1.0 : {part}] : {type}
      %b = complex.constant [1.0e-18 : {part}, 1.0 : {part}] : {type}
      %r = complex.add %a, %b : {type}"""
    assert names(cleaned(CANON, function(text, type))) == left


@pytest.mark.parametrize(("output", "casts"), [("%o", 1), ("%p", 0)])
def test_a_map_drops_its_casts_only_if_the_shapes_stay_equal(output, casts):
    text = f"""func.func @main(%m: {ROW}, %n: {ROW}, %o: memref<?xi32>) {{
      %a = memref.cast %m : {ROW} to memref<?xi32>  %p = memref.cast %n : {ROW} to memref<?xi32>
      linalg.map {{ math.absi }} ins(%a : memref<?xi32>) outs({output} : memref<?xi32>)
      func.return }}"""
    assert names(cleaned(CANON, text)).count("cast") == casts


@pytest.mark.parametrize("spec", [CSE, CANON])
@pytest.mark.parametrize(
    "type, first, second", [("f16", "0x7e01", "0x7e02"), ("f32", "0x7fc00001", "0x7f800001")]
)
def test_only_nans_with_the_same_bits_are_merged(spec, type, first, second):
    types = f"{type}, {type}, {type}"
    text = f"""func.func @main() -> ({types}) {{
      %a = arith.constant {first} : {type}
      %b = arith.constant {second} : {type}
      %c = arith.constant {first} : {type}
      func.return %a, %b, %c : {types}
    }}"""
    assert "func.return %a, %b, %a :" in str(cleaned(spec, text))


TEMP = "!stencil.temp<[0,8]xi32>"


def stencil(operands, body, results=1, kept="%r#0"):
    """The checker cannot run a stencil. Its arguments are `%p0`, `%p1` and so on."""
    arguments = ", ".join(f"%p{n} = %{name} : i32" for n, name in enumerate(operands))
    text = f"""func.func @main(%a: i32, %b: i32, %other: {TEMP}) -> {TEMP} {{
      %r:{results} = stencil.apply({arguments}) -> ({", ".join([TEMP] * results)}) {{ {body} }}
      func.return {kept} : {TEMP} }}"""
    module = cleaned(CANON, text)
    parse(str(module)).verify()
    return module


@pytest.mark.parametrize("operands", ["aabb", "abab", "abba", "aaab"])
@pytest.mark.parametrize("chosen", range(4))
def test_a_stencil_keeps_its_repeated_operands_apart(operands, chosen):
    module = stencil(operands, f"stencil.return %p{chosen} : i32")
    (apply,) = (op for op in module.walk() if op.name == "stencil.apply")
    assert [value.name_hint for value in apply.operands] == [operands[chosen]]


def test_a_stencil_merges_repeated_operands():
    module = stencil("aba", "%s = arith.subi %p0, %p2 : i32  stencil.return %s : i32")
    assert "subi" not in names(module)


def test_a_loop_in_a_stencil_that_may_never_end_stays():
    body = """%c = arith.trunci %p0 : i32 to i1
      scf.while : () -> () { scf.condition(%c) } do { scf.yield }
      stencil.return %p1 : i32"""
    assert "while" in names(stencil("aa", body))


@pytest.mark.parametrize(
    ("returned", "left"),
    [("%p0, %p1 : i32, i32", 1), ("%p0, %p0, %p1, %p1 unroll <[2]> : i32, i32, i32, i32", 2)],
)
def test_a_stencil_drops_a_result_unless_it_is_unrolled(returned, left):
    module = stencil("ab", f"stencil.return {returned}", results=2, kept="%r#1")
    assert [len(op.results) for op in module.walk() if op.name == "stencil.apply"] == [left]


def test_a_stencil_may_be_unused():
    stencil("a", "stencil.return %p0 : i32", kept="%other")


def test_a_stencil_keeps_its_destination():
    text = """func.func @main(%a: i32, %b: i32, %o: !stencil.field<[0,8]xi32>) {
      stencil.apply(%p = %a : i32, %q = %b : i32) outs (%o : !stencil.field<[0,8]xi32>) {
        stencil.return %p : i32
      } to <[0], [8]>
      func.return }"""
    assert "outs (%o" in str(cleaned(CANON, text))


REG = "!riscv.reg"


def registers(body):
    """The checker cannot run RISC-V."""
    return cleaned(CANON, f"func.func @main(%x: {REG}) -> {REG} {{ {body} return %r : {REG} }}")


@pytest.mark.parametrize(
    ("width", "number", "op", "folds"),
    [
        (32, 2**20, "add", True),
        (32, 2**20, "mul", False),
        (64, 3, "mul", True),
        (64, 2**30, "add", False),
        (64, 2**16, "mul", False),
        (64, 2**12, "mul", False),
    ],
)
def test_riscv_constants_do_not_wrap_before_their_width(width, number, op, folds):
    module = registers(f"""%a = rv{width}.li {number} : {REG}
      %b = riscv.{op} %a, %a : ({REG}, {REG}) -> {REG}
      %r = riscv.{op} %b, %b : ({REG}, {REG}) -> {REG}""")
    assert (names(module) == "li") == folds


@pytest.mark.parametrize(
    ("op", "number", "left"),
    [
        ("add", -2048, "addi"),
        ("add", 2048, "li add"),
        ("sub", 2048, "addi"),
        ("sub", -2048, "li sub"),
    ],
)
def test_a_riscv_constant_becomes_an_immediate_only_if_it_fits(op, number, left):
    body = f"%a = rv32.li {number} : {REG}  %r = riscv.{op} %x, %a : ({REG}, {REG}) -> {REG}"
    assert names(registers(body)) == left


@pytest.mark.parametrize(("offset", "left"), [(47, "lw"), (48, "addi lw")])
def test_riscv_offsets_are_added_only_if_the_sum_fits(offset, left):
    body = f"""%a = riscv.addi %x, 2000 : ({REG}) -> {REG}
      %r = riscv.lw %a, {offset} : ({REG}) -> {REG}"""
    assert names(registers(body)) == left


@pytest.mark.parametrize("op", ["and", "xor"])
def test_riscv_takes_two_zeros(op):
    registers(f"""%a = rv32.li 0 : {REG}  %b = rv32.li 0 : {REG}
      %r = riscv.{op} %a, %b : ({REG}, {REG}) -> {REG}""")
