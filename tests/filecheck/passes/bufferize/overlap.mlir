// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries},verify-dominance' | filecheck %s
// RUN: xdsl-bufopt check %s -p bufopt --no-leaks

// CHECK-LABEL: @shifted_into_its_own_buffer
// CHECK: %[[SAVED:.*]] = memref.alloc
// CHECK: "memref.copy"(%head, %[[SAVED]])
// CHECK: "memref.copy"(%[[SAVED]], %tail)
func.func @shifted_into_its_own_buffer(%m: memref<8xf32>) {
  %t = bufferization.to_tensor %m restrict : memref<8xf32> to tensor<8xf32>
  %head = tensor.extract_slice %t[0] [6] [1] : tensor<8xf32> to tensor<6xf32>
  %tail = memref.subview %m[2] [6] [1] : memref<8xf32> to memref<6xf32, strided<[1], offset: 2>>
  bufferization.materialize_in_destination %head in writable %tail : (tensor<6xf32>, memref<6xf32, strided<[1], offset: 2>>) -> ()
  return
}

// CHECK-LABEL: @put_back_where_it_is
// CHECK-NOT: memref.alloc
func.func @put_back_where_it_is(%m: memref<8xf32>) {
  %t = bufferization.to_tensor %m restrict : memref<8xf32> to tensor<8xf32>
  %part = tensor.extract_slice %t[2] [6] [1] : tensor<8xf32> to tensor<6xf32>
  %tail = memref.subview %m[2] [6] [1] : memref<8xf32> to memref<6xf32, strided<[1], offset: 2>>
  bufferization.materialize_in_destination %part in writable %tail : (tensor<6xf32>, memref<6xf32, strided<[1], offset: 2>>) -> ()
  return
}
