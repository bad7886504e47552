// RUN: xdsl-opt %s -p bufopt,verify-dominance | filecheck %s
// RUN: xdsl-opt %s -p 'bufopt{explain}' -o /dev/null 2>&1 | filecheck %s --check-prefix WHY
// RUN: xdsl-bufopt check %s -p bufopt --no-leaks

// CHECK-LABEL: @nested_and_dynamic
// CHECK: %p = memref.alloc
// CHECK-NOT: memref.alloc
// CHECK-NOT: memref.copy
// CHECK: func.return %p
// WHY: %r in @nested_and_dynamic is computed in place: that saves a copy
func.func @nested_and_dynamic(%a: tensor<?xi32>, %b: tensor<?xi32>, %x: i32) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?xi32>
  %e = tensor.empty(%m) : tensor<?xi32>
  %left = linalg.mul ins(%a, %a : tensor<?xi32>, tensor<?xi32>) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %n = tensor.dim %b, %c0 : tensor<?xi32>
  %f = tensor.empty(%n) : tensor<?xi32>
  %right = linalg.add ins(%b, %b : tensor<?xi32>, tensor<?xi32>) outs(%f : tensor<?xi32>) -> tensor<?xi32>
  %r = tensor.concat dim(0) %left, %right : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %p = tensor.pad %r low[%n] high[1] {
  ^at(%i: index):
    tensor.yield %x : i32
  } : tensor<?xi32> to tensor<?xi32>
  return %p : tensor<?xi32>
}

// CHECK-LABEL: @square_in_place
// CHECK-SAME: memref<4xi32, strided<[1], offset: 4>>) {
// CHECK-NEXT: linalg.mul
func.func private @square(%a: tensor<4xi32>) -> tensor<4xi32> {
  %e = tensor.empty() : tensor<4xi32>
  %r = linalg.mul ins(%a, %a : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}

// CHECK-LABEL: @arms_calls_and_reshapes
// CHECK-NEXT: %r = memref.alloc
// CHECK-NOT: memref.alloc
// CHECK-NOT: memref.copy
// CHECK: func.return %r
func.func @arms_calls_and_reshapes(%a: tensor<4xi32>, %b: tensor<2x2xi32>, %c: i1) -> tensor<12xi32> {
  %e = tensor.empty() : tensor<2x2xi32>
  %t = linalg.transpose ins(%b : tensor<2x2xi32>) outs(%e : tensor<2x2xi32>) permutation = [1, 0]
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>
  %called = func.call @square(%a) : (tensor<4xi32>) -> tensor<4xi32>
  %chosen = scf.if %c -> tensor<4xi32> {
    %sum = arith.addi %a, %a : tensor<4xi32>
    scf.yield %sum : tensor<4xi32>
  } else {
    %product = arith.muli %a, %a : tensor<4xi32>
    scf.yield %product : tensor<4xi32>
  }
  %r = tensor.concat dim(0) %flat, %called, %chosen : (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<12xi32>
  return %r : tensor<12xi32>
}

// CHECK-LABEL: @asked_for
// CHECK: memref.copy{{.*}}bufopt.nofold
// WHY: %sum in @asked_for keeps its copy: the program asks for it
func.func @asked_for(%a: tensor<4xi32>, %x: i32) -> tensor<5xi32> {
  %sum = arith.addi %a, %a : tensor<4xi32>
  %p = tensor.pad %sum nofold low[0] high[1] {
  ^at(%i: index):
    tensor.yield %x : i32
  } : tensor<4xi32> to tensor<5xi32>
  return %p : tensor<5xi32>
}

// CHECK-LABEL: @read_at_the_source
// CHECK-NEXT: memref.load %m
// WHY: %t in @read_at_the_source is read at its source: that saves a copy
func.func @read_at_the_source(%m: memref<4xi32>, %at: index) -> i32 {
  %t = memref.alloc() : memref<4xi32>
  memref.copy %m, %t : memref<4xi32> to memref<4xi32>
  %x = memref.load %t[%at] : memref<4xi32>
  return %x : i32
}

// CHECK-LABEL: @arguments_may_alias
// CHECK: memref.copy
// WHY: %t in @arguments_may_alias keeps its copy: memref.store may write the other buffer
func.func @arguments_may_alias(%m: memref<4xi32>, %n: memref<4xi32>, %at: index, %y: i32) -> i32 {
  %t = memref.alloc() : memref<4xi32>
  memref.copy %m, %t : memref<4xi32> to memref<4xi32>
  memref.store %y, %n[%at] : memref<4xi32>
  %x = memref.load %t[%at] : memref<4xi32>
  return %x : i32
}

// CHECK-LABEL: @another_space
// CHECK: memref.copy
// WHY: %t in @another_space keeps its copy: the copy changes the memory space
func.func @another_space(%m: memref<4xi32>, %at: index) -> i32 {
  %t = memref.alloc() : memref<4xi32, 1>
  memref.copy %m, %t : memref<4xi32> to memref<4xi32, 1>
  %x = memref.load %t[%at] : memref<4xi32, 1>
  return %x : i32
}

// CHECK-LABEL: @another_layout
// CHECK: memref.copy
// WHY: %t in @another_layout keeps its copy: the copy changes the layout
func.func @another_layout(%m: memref<8xi32>, %at: index) -> i32 {
  %even = memref.subview %m[0] [4] [2] : memref<8xi32> to memref<4xi32, strided<[2]>>
  %t = memref.alloc() : memref<4xi32>
  memref.copy %even, %t : memref<4xi32, strided<[2]>> to memref<4xi32>
  %x = memref.load %t[%at] : memref<4xi32>
  return %x : i32
}
