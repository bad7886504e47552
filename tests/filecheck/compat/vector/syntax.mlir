// RUN: xdsl-opt %s | xdsl-opt | filecheck %s

// CHECK-LABEL: @printing
func.func @printing(%v: vector<4xf32>) {
  // CHECK-NEXT: "vector.print"(%v) : (vector<4xf32>) -> ()
  vector.print %v : vector<4xf32>
  // CHECK-NEXT: "vector.print"(%v) <{punctuation = #vector.punctuation<comma>}> {kept}
  vector.print %v : vector<4xf32> punctuation <comma> {kept}
  // CHECK-NEXT: "vector.print"() <{stringLiteral = "done\0A"}>
  vector.print str "done\n"
  vector.print str "größe\FF"
  vector.print punctuation <no_punctuation>
  vector.print punctuation #vector.punctuation<open>
  return
}

// CHECK-LABEL: @transfers
func.func @transfers(%m: memref<?x?xf32>, %t: tensor<?x?xf32>, %z: tensor<f32>, %n: memref<?xvector<4xf32>>,
                     %x: memref<?xindex>, %i: index, %f: f32, %p: vector<4xf32>, %k: vector<[4]x2xi1>, %k1: vector<1xi1>, %k2: vector<2xi1>) {
  // CHECK-NEXT: vector.transfer_read %m[%i, %i], %f, %k {kept, in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (d1, d0)>}
  %a = vector.transfer_read %m[%i, %i], %f, %k {kept, in_bounds = [true, false], permutation_map = affine_map<(i, j) -> (j, i)>} : memref<?x?xf32>, vector<2x[4]xf32>
  // CHECK-NEXT: %b = vector.transfer_write %a, %t[%i, %i] {kept} : vector<2x[4]xf32>, tensor<?x?xf32>
  %b = vector.transfer_write %a, %t[%i, %i] {kept} : vector<2x[4]xf32>, tensor<?x?xf32>
  vector.transfer_write %a, %m[%i, %i], %k {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<2x[4]xf32>, memref<?x?xf32>
  %c = vector.transfer_read %t[%i, %i], %f, %k2 {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, i)>} : tensor<?x?xf32>, vector<3x2xf32>
  %d = vector.transfer_read %t[%i, %i], %f, %k1 {in_bounds = [true], permutation_map = affine_map<(i, j) -> (0)>} : tensor<?x?xf32>, vector<3xf32>
  %e = vector.transfer_read %z[], %f : tensor<f32>, vector<f32>
  %g = vector.transfer_write %e, %z[] : vector<f32>, tensor<f32>
  %h = vector.transfer_read %z[], %f {in_bounds = [true], permutation_map = affine_map<() -> (0)>} : tensor<f32>, vector<1xf32>
  %j = vector.transfer_read %n[%i], %p : memref<?xvector<4xf32>>, vector<2x4xf32>
  %l = vector.transfer_read %n[%i], %p : memref<?xvector<4xf32>>, vector<4xf32>
  %o = vector.transfer_read %x[%i], %i : memref<?xindex>, vector<4xi64>
  return
}

// CHECK-LABEL: @memory
func.func @memory(%m: memref<8x4xf32>, %t: tensor<?xf32>, %i: index, %k: vector<4xi1>, %v: vector<4xf32>,
                  %at: vector<4xi32>, %kk: vector<2x4xi1>, %vv: vector<2x4xf32>) {
  // CHECK-NEXT: vector.load %m[%i, %i] {alignment = 16 : i64, nontemporal = true}
  %a = vector.load %m[%i, %i] {alignment = 16, nontemporal = true} : memref<8x4xf32>, vector<4xf32>
  // CHECK-NEXT: %rows = vector.type_cast %m : memref<8x4xf32> to memref<8xvector<4xf32>>
  %rows = vector.type_cast %m : memref<8x4xf32> to memref<8xvector<4xf32>>
  vector.store %a, %rows[%i] {alignment = 16, kept} : memref<8xvector<4xf32>>, vector<4xf32>
  %b = vector.maskedload %m[%i, %i], %kk, %vv {alignment = 4} : memref<8x4xf32>, vector<2x4xi1>, vector<2x4xf32> into vector<2x4xf32>
  vector.maskedstore %m[%i, %i], %kk, %b {alignment = 4} : memref<8x4xf32>, vector<2x4xi1>, vector<2x4xf32>
  %c = vector.expandload %m[%i, %i], %k, %v {alignment = 4} : memref<8x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %k, %c : memref<8x4xf32>, vector<4xi1>, vector<4xf32>
  %d = vector.gather %t[%i][%at], %k, %v {alignment = 8} : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i, %i][%at], %k, %d : memref<8x4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  // CHECK: %e = vector.scatter {{.*}} -> tensor<?xf32>
  %e = vector.scatter %t[%i][%at], %k, %d : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<?xf32>
  return
}

#dot = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}

// CHECK-LABEL: @reductions
func.func @reductions(%v: vector<4xf32>, %s: vector<[2]xf32>, %w: vector<4x4xf32>, %f: f32) {
  // CHECK-NEXT: vector.contract {{.*}} iterator_types = ["reduction"], kind = #vector.kind<add>} %v, %v, %f : vector<4xf32>, vector<4xf32> into f32
  %a = vector.contract #dot %v, %v, %f : vector<4xf32>, vector<4xf32> into f32
  %b = vector.contract {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
                        iterator_types = ["parallel", "reduction"], kind = #vector.kind<maxnumf>, first} %w, %v, %v {second} : vector<4x4xf32>, vector<4xf32> into vector<4xf32>
  // CHECK: vector.outerproduct %v, %v, %w {kind = #vector.kind<mul>, kept} : vector<4xf32>, vector<4xf32>
  %c = vector.outerproduct %v, %v, %w {kind = #vector.kind<mul>, kept} : vector<4xf32>, vector<4xf32>
  %d = vector.outerproduct %v, %s : vector<4xf32>, vector<[2]xf32>
  %e = vector.outerproduct %v, %f : vector<4xf32>, f32
  // CHECK: vector.multi_reduction <add>, %w, %v {kept} [1] : vector<4x4xf32> to vector<4xf32>
  %g = vector.multi_reduction <add>, %w, %v {kept} [1] : vector<4x4xf32> to vector<4xf32>
  %h = vector.multi_reduction #vector.kind<minimumf>, %w, %f [0, 1] : vector<4x4xf32> to f32
  %j = vector.reduction <add>, %v, %f fastmath<reassoc> : vector<4xf32> into f32
  %k:2 = vector.scan <mul>, %w, %v {inclusive = false, reduction_dim = 1} : vector<4x4xf32>, vector<4xf32>
  return
}

// CHECK-LABEL: @masks
func.func @masks(%m: memref<?xf32>, %i: index, %f: f32, %v: vector<4xf32>) {
  // CHECK-NEXT: %k = vector.constant_mask [3] : vector<4xi1>
  %k = vector.constant_mask [3] : vector<4xi1>
  %one = vector.create_mask %i : vector<i1>
  // CHECK:      %a = vector.mask %k, %v {
  // CHECK-NEXT:   %[[READ:.*]] = vector.transfer_read
  // CHECK-NEXT:   vector.yield %[[READ]] : vector<4xf32>
  // CHECK-NEXT: } {kept} : vector<4xi1> -> vector<4xf32>
  %a = vector.mask %k, %v { vector.transfer_read %m[%i], %f : memref<?xf32>, vector<4xf32> } {kept} : vector<4xi1> -> vector<4xf32>
  vector.mask %k { vector.transfer_write %a, %m[%i] : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  %b = vector.mask %k { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %c:2 = vector.mask %k { vector.yield %v, %a : vector<4xf32>, vector<4xf32> } : vector<4xi1> -> (vector<4xf32>, vector<4xf32>)
  vector.mask %k {} : vector<4xi1>
  return
}

// CHECK-LABEL: @shapes
func.func @shapes(%v: vector<2xf32>, %w: vector<2x4xf32>, %s: vector<[4]xf32>, %z: vector<f32>, %f: f32, %i: index) {
  // CHECK-NEXT: vector.transpose %w, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %a = vector.transpose %w, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %b = vector.shape_cast %w : vector<2x4xf32> to vector<8xf32>
  %c = vector.interleave %z, %z : vector<f32> -> vector<2xf32>
  %d:2 = vector.deinterleave %s : vector<[4]xf32> -> vector<[2]xf32>
  %e = vector.extract_strided_slice %w {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  %g = vector.insert_strided_slice %v, %w {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  // CHECK: vector.scalable.extract %s[2] : vector<2xf32> from vector<[4]xf32>
  %h = vector.scalable.extract %s[2] : vector<2xf32> from vector<[4]xf32>
  %j = vector.scalable.insert %v, %s[0] : vector<2xf32> into vector<[4]xf32>
  %k:2 = vector.to_elements %v {kept} : vector<2xf32>
  %l = vector.from_elements %k#1, %f : vector<1x2xf32>
  %m = vector.step : vector<[4]xindex>
  %n = vector.vscale
  %o = vector.extract %w[%i, -1] : f32 from vector<2x4xf32>
  %p = vector.extract %v[0] : vector<1xf32> from vector<2xf32>
  %q = vector.insert %f, %z[] {kept} : f32 into vector<f32>
  %r = vector.shuffle %z, %z [0, -1] : vector<f32>, vector<f32>
  %t = vector.broadcast %z : vector<f32> to vector<[4]xf32>
  %u = vector.bitcast %s : vector<[4]xf32> to vector<[8]xi16>
  %x = vector.fma %z, %z, %z : vector<f32>
  return
}
