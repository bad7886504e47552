"""Names are resolved through unregistered ops, and in those that hold symbols."""

import pytest
from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition

from xdsl_bufopt import BufoptPass
from xdsl_bufopt.analysis.program import Program

NESTED = """
func.func private @f(%m: memref<4xi32>, %x: i32) {
  return
}
"my.module"() ({
  func.func private @f(%m: memref<4xi32>, %x: i32) {
    linalg.fill ins(%x : i32) outs(%m : memref<4xi32>)
    return
  }
  func.func @main(%x: i32, %i: index) -> (i32, i32) {
    %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
    %s = memref.alloc() : memref<4xi32>
    %first = tensor.extract %t[%i] : tensor<4xi32>
    linalg.fill ins(%first : i32) outs(%s : memref<4xi32>)
    %m = memref.alloc() : memref<4xi32>
    memref.copy %s, %m : memref<4xi32> to memref<4xi32>
    func.call @f(%m, %x) : (memref<4xi32>, i32) -> ()
    %new = memref.load %m[%i] : memref<4xi32>
    %old = memref.load %s[%i] : memref<4xi32>
    return %new, %old : i32, i32
  }
  "my.end"() : () -> ()
}) : () -> ()
"""


def ops_of(module, kind):
    return [op for op in module.walk() if isinstance(op, kind)]


def test_the_nearest_function_of_a_name_is_the_callee(parse):
    module = parse(NESTED, allow_unregistered=True)
    (call,) = ops_of(module, func.CallOp)
    assert Program(module).callee(call) is ops_of(module, func.FuncOp)[1]


def test_a_copy_stays_for_the_inner_function_that_writes_it(parse):
    module = parse(NESTED, allow_unregistered=True)
    BufoptPass().apply(Context(), module)
    module.verify()
    assert len(ops_of(module, memref.CopyOp)) == 1


def test_a_constant_goes_beside_the_function_that_needs_it(parse):
    module = parse(NESTED, allow_unregistered=True)
    BufoptPass().apply(Context(), module)
    (constant,) = ops_of(module, memref.GlobalOp)
    assert constant.parent is ops_of(module, func.FuncOp)[-1].parent


@irdl_attr_definition
class TargetAttr(ParametrizedAttribute):
    name = "my.target"

    function: SymbolRefAttr


LAUNCHED = """
"my.module"() ({
  func.func nested @f() -> memref<4xi32> {
    %new = memref.alloc() : memref<4xi32>
    return %new : memref<4xi32>
  }
  "my.end"() : () -> ()
}) {sym_name = "inner"} : () -> ()
"my.launch"() {kernel = NAME} : () -> ()
"""


def keeps_its_type(module):
    before = ops_of(module, func.FuncOp)[0].function_type
    BufoptPass(out_params=True).apply(Context(), module)
    return ops_of(module, func.FuncOp)[0].function_type == before


@pytest.mark.parametrize(
    ("name", "is_named"),
    [
        ("@inner::@f", True),
        ("#my.target<4, @inner::@f>", True),
        ('#my<target<@"inner" :: @f>>', True),
        ("@inner", False),
        ("#my.target<@inner::@f2, @f>", False),
    ],
)
def test_a_function_that_an_unknown_op_names_keeps_its_type(parse, name, is_named):
    module = parse(LAUNCHED.replace("NAME", name), allow_unregistered=True)
    assert keeps_its_type(module) == is_named


def test_an_attribute_of_a_dialect_may_name_a_function(parse):
    module = parse(LAUNCHED.replace("NAME", "0"), allow_unregistered=True)
    module.ops.last.attributes["kernel"] = TargetAttr(SymbolRefAttr("inner", ["f"]))
    assert keeps_its_type(module)
