// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},verify-dominance' | filecheck %s

// CHECK-LABEL: @set(%t: memref<4xf32>, %x: f32) -> memref<4xf32>
func.func private @set(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  %new = tensor.insert %x into %t[%one] : tensor<4xf32>
  return %new : tensor<4xf32>
}

// CHECK-LABEL: @copies_for_the_first_call
// CHECK-NEXT: %[[COPY:.*]] = memref.alloc
// CHECK-NEXT: memref.copy
// CHECK-NEXT: func.call @set(%[[COPY]], %x)
// CHECK-NEXT: func.call @set(%t, %y)
func.func @copies_for_the_first_call(%t: tensor<4xf32>, %x: f32, %y: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = call @set(%t, %x) : (tensor<4xf32>, f32) -> tensor<4xf32>
  %b = call @set(%t, %y) : (tensor<4xf32>, f32) -> tensor<4xf32>
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @fill_down(
// CHECK-NOT: memref.alloc
// CHECK: memref.store %x, %t[
func.func private @fill_down(%t: tensor<4xf32>, %n: index, %x: f32) -> tensor<4xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %zero : index
  cf.cond_br %done, ^stop, ^more
^stop:
  return %t : tensor<4xf32>
^more:
  %m = arith.subi %n, %one : index
  %new = tensor.insert %x into %t[%m] : tensor<4xf32>
  %rest = call @fill_down(%new, %m, %x) : (tensor<4xf32>, index, f32) -> tensor<4xf32>
  return %rest : tensor<4xf32>
}

// CHECK-LABEL: @calls_recursion
// CHECK: memref.copy
// CHECK-NEXT: func.call @fill_down
func.func @calls_recursion(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %three = arith.constant 3 : index
  %new = call @fill_down(%t, %three, %x) : (tensor<4xf32>, index, f32) -> tensor<4xf32>
  return %new, %t : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @not_writable(%t: memref<4xf32>, %x: f32)
// CHECK: memref.copy
func.func @not_writable(%t: tensor<4xf32> {bufferization.writable = false}, %x: f32) -> tensor<4xf32> {
  %new = call @set(%t, %x) : (tensor<4xf32>, f32) -> tensor<4xf32>
  return %new : tensor<4xf32>
}

// CHECK-LABEL: @spaced(%t: memref<4xf32, affine_map<(d0) -> (((d0 * 2) + 1))>>
func.func private @spaced(%t: tensor<4xf32> {bufferization.buffer_layout = affine_map<(d0) -> (d0 * 2 + 1)>}, %x: f32) -> f32 {
  %one = arith.constant 1 : index
  %y = tensor.extract %t[%one] : tensor<4xf32>
  return %y : f32
}

// CHECK-LABEL: @changes_layout
// CHECK: memref.copy
// CHECK-NEXT: func.call @spaced
func.func @changes_layout(%t: tensor<4xf32>, %x: f32) -> f32 {
  %y = call @spaced(%t, %x) : (tensor<4xf32>, f32) -> f32
  return %y : f32
}

func.func private @set_any(%any: tensor<*xf32>, %x: f32) -> tensor<*xf32> {
  %one = arith.constant 1 : index
  %t = tensor.cast %any : tensor<*xf32> to tensor<4xf32>
  %new = tensor.insert %x into %t[%one] : tensor<4xf32>
  %erased = tensor.cast %new : tensor<4xf32> to tensor<*xf32>
  return %erased : tensor<*xf32>
}

// CHECK-LABEL: @copy_of_unknown_rank
// CHECK: memref.rank
// CHECK: memref.reshape
// CHECK-NEXT: memref.copy
func.func private @copy_of_unknown_rank(%any: tensor<*xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %new = call @set_any(%any, %x) : (tensor<*xf32>, f32) -> tensor<*xf32>
  %a = tensor.cast %new : tensor<*xf32> to tensor<4xf32>
  %b = tensor.cast %any : tensor<*xf32> to tensor<4xf32>
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}

func.func @erases_the_rank(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %any = tensor.cast %t : tensor<4xf32> to tensor<*xf32>
  %a, %b = call @copy_of_unknown_rank(%any, %x) : (tensor<*xf32>, f32) -> (tensor<4xf32>, tensor<4xf32>)
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}
