// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries explain},verify-dominance' -o %t.out 2>&1 | filecheck %s --check-prefix WHY
// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries test-analysis-only print-conflicts},verify-dominance' | filecheck %s

// WHY: %t in @read_later is copied for tensor.insert: argument %t of @read_later would be overwritten by operand 1 of %new = tensor.insert, but is still needed by operand 0 of %old = tensor.extract
// CHECK-LABEL: @read_later
// CHECK-SAME: bufferization.access = "read"
// CHECK-SAME: "C_0[DEF: bbArg 0]"
// CHECK-NEXT: tensor.insert {{.*}}__inplace_operands_attr__ = ["none", "false", "none"], "C_0[CONFL-WRITE: 1]"
// CHECK-NEXT: tensor.extract {{.*}}__inplace_operands_attr__ = ["true", "none"], "C_0[READ: 0]"
func.func @read_later(%t: tensor<4xf32>, %i: index, %x: f32) -> (tensor<4xf32>, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  %old = tensor.extract %t[%i] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}

// WHY-NEXT: %table in @constant is copied for tensor.insert: %table = arith.constant may not be written
// CHECK-LABEL: @constant
// CHECK-NEXT: "W_0[NOT-WRITABLE: result 0]"
func.func @constant(%i: index, %x: f32) -> tensor<2xf32> {
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %new = tensor.insert %x into %table[%i] : tensor<2xf32>
  return %new : tensor<2xf32>
}

// WHY-NOT: @in_place
// CHECK-LABEL: @in_place
// CHECK-SAME: bufferization.access = "read-write"
// CHECK-NEXT: __inplace_operands_attr__ = ["none", "true", "none"]
// CHECK-NEXT: __equivalent_func_args__ = [0
func.func @in_place(%t: tensor<4xf32>, %i: index, %x: f32) -> tensor<4xf32> {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %new : tensor<4xf32>
}
