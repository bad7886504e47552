// The ops and types that xDSL lacks.
// RUN: xdsl-opt %s | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s

// CHECK-LABEL: @ops(
func.func @ops(%x: f32, %v: vector<4xf32>, %u: tensor<*xf32>, %i: tensor<*xi32>) {
  // CHECK: math.erfc %x fastmath<afn> : f32
  %r0 = math.erfc %x fastmath<afn> : f32
  // CHECK: math.clampf %v to [%v, %v] fastmath<fast> {tag} : vector<4xf32>
  %r1 = math.clampf %v to [%v, %v] fastmath<fast> {tag} : vector<4xf32>
  // CHECK: math.sincos %x : f32
  %r2:2 = math.sincos %x : f32
  // CHECK: math.isnan %x {fastmath = #arith.fastmath<ninf>} : f32
  %r3 = math.isnan %x {fastmath = #arith.fastmath<ninf>} : f32
  // CHECK: math.isinf %v {tag} : vector<4xf32>
  %r4 = math.isinf %v {tag} : vector<4xf32>
  // CHECK: math.isfinite %u : tensor<*xf32>
  %r5 = math.isfinite %u : tensor<*xf32>
  // CHECK: math.isnormal %x : f32
  %r6 = math.isnormal %x : f32
  // CHECK: math.exp %u : tensor<*xf32>
  %r7 = math.exp %u : tensor<*xf32>
  // CHECK: math.fma %u, %u, %u : tensor<*xf32>
  %r8 = math.fma %u, %u, %u : tensor<*xf32>
  // CHECK: math.fpowi %u, %i : tensor<*xf32>, tensor<*xi32>
  %r9 = math.fpowi %u, %i : tensor<*xf32>, tensor<*xi32>
  // CHECK: math.ctpop %i : tensor<*xi32>
  %r10 = math.ctpop %i : tensor<*xi32>
  return
}
