// Whichever form we read and print, MLIR sees the program that it sees in this file.
// REQUIRES: mlir
// RUN: mlir-opt-22 %s --mlir-print-op-generic > %t
// RUN: xdsl-opt %s | xdsl-opt | mlir-opt-22 --mlir-print-op-generic | diff %t -
// RUN: xdsl-opt < %t --print-op-generic | mlir-opt-22 --mlir-print-op-generic | diff %t -

func.func @conversions(%t: tensor<4xf32>, %u: tensor<*xf32>, %e: tensor<4xf32, "encoded">) {
  %0 = bufferization.to_buffer %t read_only {a} : tensor<4xf32> to memref<4xf32, strided<[?], offset: ?>, "L1">
  %1 = bufferization.to_tensor %0 restrict writable {a} : memref<4xf32, strided<[?], offset: ?>, "L1"> to tensor<4xf32>
  %2 = bufferization.to_buffer %u : tensor<*xf32> to memref<*xf32, 1>
  %3 = bufferization.to_tensor %2 : memref<*xf32, 1> to tensor<*xf32>
  %4 = bufferization.to_buffer %e : tensor<4xf32, "encoded"> to memref<4xf32>
  return
}

func.func @tensors(%t: tensor<?xf32>, %s: tensor<4xf32>, %m: memref<?xf32, strided<[2]>, 1>, %n: index) {
  %0 = bufferization.alloc_tensor(%n) size_hint=%n {memory_space = "L1", a} : tensor<?xf32>
  %1 = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
  %2 = bufferization.materialize_in_destination %s in %0 {a} : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<?xf32>, memref<?xf32, strided<[2]>, 1>) -> ()
  bufferization.dealloc_tensor %1 {a} : tensor<?xf32>
  return
}

func.func @buffers(%m: memref<4xf32>, %u: memref<*xf32>, %c: i1) {
  %0 = bufferization.clone %m {a} : memref<4xf32> to memref<?xf32>
  %1:2 = bufferization.dealloc (%0, %u : memref<?xf32>, memref<*xf32>) if (%c, %c) retain (%m, %u : memref<4xf32>, memref<*xf32>) {a}
  bufferization.dealloc (%m : memref<4xf32>) if (%c)
  %2 = bufferization.dealloc retain (%m : memref<4xf32>)
  bufferization.dealloc
  return
}
