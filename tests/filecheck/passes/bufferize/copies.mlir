// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},verify-dominance' | filecheck %s

// CHECK: memref.global{{.*}}"__constant_2xf32"
// CHECK-NOT: __constant_2xf32
// CHECK-LABEL: @equal_constants
func.func @equal_constants() -> (tensor<2xf32>, tensor<2xf32>) {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @filled_again
// CHECK-NOT: memref.copy
// CHECK: linalg.fill
// CHECK-NOT: memref.copy
// CHECK: linalg.fill
// CHECK-NOT: memref.copy
// CHECK: func.return
func.func @filled_again(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>, %x: f32) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %empty = tensor.empty() : tensor<2x2xf32>
  %start = linalg.fill ins(%x : f32) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<2x2xf32>, tensor<2x2xf32>) outs(%start : tensor<2x2xf32>) -> tensor<2x2xf32>
  %ba = linalg.matmul ins(%b, %a : tensor<2x2xf32>, tensor<2x2xf32>) outs(%start : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %ab, %ba : tensor<2x2xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @splat_constant
// CHECK-NOT: memref.get_global
// CHECK: linalg.fill
// CHECK-NEXT: memref.store
func.func @splat_constant(%x: f32) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  %zeros = arith.constant dense<-0.0> : tensor<4xf32>
  %new = tensor.insert %x into %zeros[%one] : tensor<4xf32>
  return %new : tensor<4xf32>
}

// CHECK-LABEL: @unsigned_splat_constant
// CHECK: memref.get_global
// CHECK: memref.copy
func.func @unsigned_splat_constant(%x: ui8) -> tensor<4xui8> {
  %one = arith.constant 1 : index
  %threes = arith.constant dense<3> : tensor<4xui8>
  %new = tensor.insert %x into %threes[%one] : tensor<4xui8>
  return %new : tensor<4xui8>
}

// CHECK-LABEL: @disjoint_slices
// CHECK-NOT: {{memref.alloc|memref.copy}}
// CHECK: func.return %t :
func.func @disjoint_slices(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %low = tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  %high = tensor.extract_slice %t[2] [2] [1] : tensor<4xf32> to tensor<2xf32>
  %new_low = linalg.fill ins(%x : f32) outs(%low : tensor<2xf32>) -> tensor<2xf32>
  %new_high = linalg.add ins(%high, %new_low : tensor<2xf32>, tensor<2xf32>) outs(%high : tensor<2xf32>) -> tensor<2xf32>
  %half = tensor.insert_slice %new_low into %t[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
  %both = tensor.insert_slice %new_high into %half[2] [2] [1] : tensor<2xf32> into tensor<4xf32>
  return %both : tensor<4xf32>
}

// CHECK-LABEL: @overlapping_slices
// CHECK: memref.alloc
func.func @overlapping_slices(%t: tensor<4xf32>) -> tensor<4xf32> {
  %low = tensor.extract_slice %t[0] [3] [1] : tensor<4xf32> to tensor<3xf32>
  %shifted = tensor.insert_slice %low into %t[1] [3] [1] : tensor<3xf32> into tensor<4xf32>
  return %shifted : tensor<4xf32>
}

// CHECK-LABEL: @crossing_parallel_inserts
// CHECK: scf.forall
// CHECK: memref.alloc
func.func @crossing_parallel_inserts(%a: tensor<2xf32>, %b: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %swapped:2 = scf.forall (%i) in (2) shared_outs(%left = %a, %right = %b) -> (tensor<2xf32>, tensor<2xf32>) {
    %l = tensor.extract_slice %left[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %r = tensor.extract_slice %right[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %l into %right[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
      tensor.parallel_insert_slice %r into %left[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  return %swapped#0, %swapped#1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @body_reads_the_destination
// CHECK: memref.alloc
// CHECK-NEXT: linalg.generic
func.func @body_reads_the_destination(%t: tensor<4xf32>) -> tensor<4xf32> {
  %last = arith.constant 3 : index
  %reversed = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%t : tensor<4xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %j = arith.subi %last, %i : index
    %x = tensor.extract %t[%j] : tensor<4xf32>
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return %reversed : tensor<4xf32>
}

// CHECK-LABEL: @nothing_dead_is_made
// CHECK-NOT: {{memref.alloc|memref.copy}}
// CHECK: func.return %t :
func.func @nothing_dead_is_made(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  %unused = tensor.insert %x into %t[%one] : tensor<4xf32>
  %pair = tensor.from_elements %x, %x : tensor<2xf32>
  %twice = tensor.concat dim(0) %pair, %pair : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return %t : tensor<4xf32>
}
