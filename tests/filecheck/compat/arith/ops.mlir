// Flags, attributes and shaped types survive both forms.
// RUN: xdsl-opt %s | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s

// CHECK-LABEL: @flags(
func.func @flags(%i: i32, %x: f32, %h: f16, %n: index, %c: i1) {
  // CHECK: arith.divsi %i, %i exact : i32
  %r0 = arith.divsi %i, %i exact : i32
  // CHECK: arith.divui %i, %i exact {tag} : i32
  %r1 = arith.divui %i, %i exact {tag} : i32
  // CHECK: arith.shrsi %i, %i exact : i32
  %r2 = arith.shrsi %i, %i exact : i32
  // CHECK: arith.shrui %i, %i exact : i32
  %r3 = arith.shrui %i, %i exact : i32
  // CHECK: arith.shrui %i, %i : i32
  %r4 = arith.shrui %i, %i : i32
  // CHECK: arith.shli %i, %i overflow<nuw> : i32
  %r5 = arith.shli %i, %i overflow<nuw> : i32
  // CHECK: arith.trunci %i overflow<nsw> {tag} : i32 to i8
  %r6 = arith.trunci %i overflow<nsw> {tag} : i32 to i8
  // CHECK: arith.trunci %i : i32 to i8
  %r7 = arith.trunci %i : i32 to i8
  // CHECK: arith.extf %h fastmath<contract> : f16 to f32
  %r8 = arith.extf %h fastmath<contract> : f16 to f32
  // CHECK: arith.extf %h fastmath<none> : f16 to f32
  %r9 = arith.extf %h fastmath<none> : f16 to f32
  // CHECK: arith.truncf %x to_nearest_even : f32 to f16
  %r10 = arith.truncf %x to_nearest_even : f32 to f16
  // CHECK: arith.truncf %x upward fastmath<fast> {tag} : f32 to f16
  %r11 = arith.truncf %x upward fastmath<fast> {tag} : f32 to f16
  // CHECK: arith.scaling_extf %h, %h fastmath<fast> : f16, f16 to f32
  %r12 = arith.scaling_extf %h, %h fastmath<fast> : f16, f16 to f32
  // CHECK: arith.scaling_truncf %x, %h toward_zero : f32, f16 to f16
  %r13 = arith.scaling_truncf %x, %h toward_zero : f32, f16 to f16
  // CHECK: arith.remf %x, %x fastmath<nnan> : f32
  %r14 = arith.remf %x, %x fastmath<nnan> : f32
  // CHECK: arith.cmpi ult, %i, %i {tag} : i32
  %r15 = arith.cmpi ult, %i, %i {tag} : i32
  // CHECK: arith.cmpf true, %x, %x fastmath<nnan> {tag} : f32
  %r16 = arith.cmpf true, %x, %x fastmath<nnan> {tag} : f32
  // CHECK: arith.select %c, %x, %x {tag} : f32
  %r17 = arith.select %c, %x, %x {tag} : f32
  // CHECK: arith.index_castui %i : i32 to index
  %r18 = arith.index_castui %i : i32 to index
  // CHECK: arith.addui_extended %n, %n : index, i1
  %r19:2 = arith.addui_extended %n, %n : index, i1
  // CHECK: arith.constant {tag} -1 : index
  %r20 = arith.constant {tag} -1 : index
  // CHECK: arith.constant dense<[true, false]> : vector<2xi1>
  %r21 = arith.constant dense<[true, false]> : vector<2xi1>
  // CHECK: arith.constant dense<[1, 2]> : tensor<2xui8>
  %r22 = arith.constant dense<[1, 2]> : tensor<2xui8>
  // CHECK: arith.constant dense<1> : vector<[4]xindex>
  %r23 = arith.constant dense<1> : vector<[4]xindex>
  // CHECK: arith.constant dense<1> : memref<2xi32>
  %r24 = arith.constant dense<1> : memref<2xi32>
  return
}

// CHECK-LABEL: @shaped(
func.func @shaped(%i: tensor<?xi32>, %v: vector<[4]xf32>, %c: tensor<?xi1>, %b: i1, %m: memref<2xi32>, %e: tensor<2xf32, "code">) {
  // CHECK: arith.extsi %i : tensor<?xi32> to tensor<?xi64>
  %r0 = arith.extsi %i : tensor<?xi32> to tensor<?xi64>
  // CHECK: arith.extui %i : tensor<?xi32> to tensor<?xi64>
  %r1 = arith.extui %i : tensor<?xi32> to tensor<?xi64>
  // CHECK: arith.trunci %i : tensor<?xi32> to tensor<?xi1>
  %r2 = arith.trunci %i : tensor<?xi32> to tensor<?xi1>
  // CHECK: arith.sitofp %i : tensor<?xi32> to tensor<?xf32>
  %r3 = arith.sitofp %i : tensor<?xi32> to tensor<?xf32>
  // CHECK: arith.uitofp %i : tensor<?xi32> to tensor<?xf32>
  %r4 = arith.uitofp %i : tensor<?xi32> to tensor<?xf32>
  // CHECK: arith.fptosi %v : vector<[4]xf32> to vector<[4]xi8>
  %r5 = arith.fptosi %v : vector<[4]xf32> to vector<[4]xi8>
  // CHECK: arith.fptoui %v : vector<[4]xf32> to vector<[4]xi8>
  %r6 = arith.fptoui %v : vector<[4]xf32> to vector<[4]xi8>
  // CHECK: arith.index_cast %i : tensor<?xi32> to tensor<?xindex>
  %r7 = arith.index_cast %i : tensor<?xi32> to tensor<?xindex>
  // CHECK: arith.index_cast %m : memref<2xi32> to memref<2xindex>
  %r8 = arith.index_cast %m : memref<2xi32> to memref<2xindex>
  // CHECK: arith.bitcast %m : memref<2xi32> to memref<2xf32>
  %r9 = arith.bitcast %m : memref<2xi32> to memref<2xf32>
  // CHECK: arith.cmpi eq, %i, %i : tensor<?xi32>
  %r10 = arith.cmpi eq, %i, %i : tensor<?xi32>
  // CHECK: arith.cmpf olt, %v, %v : vector<[4]xf32>
  %r11 = arith.cmpf olt, %v, %v : vector<[4]xf32>
  // CHECK: arith.cmpf olt, %e, %e : tensor<2xf32, "code">
  %r12 = arith.cmpf olt, %e, %e : tensor<2xf32, "code">
  // CHECK: arith.select %c, %i, %i : tensor<?xi1>, tensor<?xi32>
  %r13 = arith.select %c, %i, %i : tensor<?xi1>, tensor<?xi32>
  // CHECK: arith.select %b, %i, %i : tensor<?xi32>
  %r14 = arith.select %b, %i, %i : tensor<?xi32>
  // CHECK: arith.mulsi_extended %i, %i : tensor<?xi32>
  %r15:2 = arith.mulsi_extended %i, %i : tensor<?xi32>
  return
}

// CHECK-LABEL: @unranked(
func.func @unranked(%i: tensor<*xi32>, %x: tensor<*xf32>) {
  // CHECK: arith.addi %i, %i : tensor<*xi32>
  %r0 = arith.addi %i, %i : tensor<*xi32>
  // CHECK: arith.divsi %i, %i : tensor<*xi32>
  %r1 = arith.divsi %i, %i : tensor<*xi32>
  // CHECK: arith.mulf %x, %x : tensor<*xf32>
  %r2 = arith.mulf %x, %x : tensor<*xf32>
  // CHECK: arith.negf %x : tensor<*xf32>
  %r3 = arith.negf %x : tensor<*xf32>
  // CHECK: arith.cmpf une, %x, %x : tensor<*xf32>
  %r4 = arith.cmpf une, %x, %x : tensor<*xf32>
  return
}
