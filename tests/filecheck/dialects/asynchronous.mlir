// RUN: xdsl-opt --allow-unregistered-dialect -p bufopt %s | filecheck %s

// The second temporary cannot take the place of the first, which the queue may still read.
// CHECK-LABEL: @queued
// CHECK: acc.parallel
// CHECK: %second = memref.alloc
// CHECK: linalg.add
// CHECK-NEXT: memref.dealloc %second
// CHECK-NEXT: acc.wait
// CHECK-NEXT: memref.dealloc %first
func.func @queued(%x: f32, %i: index, %queue: i32, %out: memref<8xf32>, %other: memref<8xf32>) {
  %first = memref.alloc() : memref<8xf32>
  linalg.fill ins(%x : f32) outs(%first : memref<8xf32>)
  acc.parallel async(%queue : i32) {
    %v = memref.load %first[%i] : memref<8xf32>
    memref.store %v, %out[%i] : memref<8xf32>
    acc.yield
  }
  %second = memref.alloc() : memref<8xf32>
  memref.store %x, %second[%i] : memref<8xf32>
  linalg.add ins(%second, %other : memref<8xf32>, memref<8xf32>) outs(%other : memref<8xf32>)
  acc.wait(%queue : i32)
  return
}

// The token of each iteration depends on that of the one before.
// CHECK-LABEL: @chain
// CHECK-NOT: memref.dealloc
// CHECK: "async.await"
// CHECK-NEXT: memref.dealloc %shared
func.func @chain(%x: f32, %from: index, %to: index, %step: index, %ready: !async.token, %out: memref<8xf32>) {
  %shared = memref.alloc() : memref<8xf32>
  linalg.fill ins(%x : f32) outs(%shared : memref<8xf32>)
  %last = scf.for %i = %from to %to step %step iter_args(%before = %ready) -> (!async.token) {
    %token = "async.execute"(%before) <{operandSegmentSizes = array<i32: 1, 0>}> ({
      memref.copy %shared, %out : memref<8xf32> to memref<8xf32>
      "async.yield"() : () -> ()
    }) : (!async.token) -> !async.token
    scf.yield %token : !async.token
  }
  "async.await"(%last) : (!async.token) -> ()
  return
}

// Each thread needs a buffer of its own.
// CHECK-LABEL: @private_to_a_thread
// CHECK-NEXT: "omp.parallel"
// CHECK-NEXT: memref.alloc
// CHECK: memref.dealloc
// CHECK-NEXT: omp.terminator
func.func @private_to_a_thread(%x: f32, %out: memref<8xf32>) {
  "omp.parallel"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0>}> ({
    %own = memref.alloc() : memref<8xf32>
    linalg.fill ins(%x : f32) outs(%own : memref<8xf32>)
    linalg.add ins(%own, %own : memref<8xf32>, memref<8xf32>) outs(%out : memref<8xf32>)
    "omp.terminator"() : () -> ()
  }) : () -> ()
  return
}

// The insertion must not overwrite what the region is still to read.
// CHECK-LABEL: @tensor_read_later
// CHECK: memref.load %t[
// CHECK: "memref.copy"(%t, %new)
// CHECK-NEXT: memref.store %x, %new[
func.func @tensor_read_later(%t: tensor<8xf32>, %x: f32, %i: index, %out: memref<8xf32>) -> tensor<8xf32> {
  %token = "async.execute"() <{operandSegmentSizes = array<i32: 0, 0>}> ({
    %v = tensor.extract %t[%i] : tensor<8xf32>
    memref.store %v, %out[%i] : memref<8xf32>
    "async.yield"() : () -> ()
  }) : () -> !async.token
  %new = tensor.insert %x into %t[%i] : tensor<8xf32>
  "async.await"(%token) : (!async.token) -> ()
  return %new : tensor<8xf32>
}
