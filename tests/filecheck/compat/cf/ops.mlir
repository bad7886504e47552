// Branch weights, switches and undefined values.
// RUN: xdsl-opt %s | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s

// CHECK-LABEL: @ops(
func.func @ops(%c: i1, %k: i32, %s: si8) {
  // CHECK: ub.poison {tag} : tensor<4xf32>
  %r0 = ub.poison {tag} : tensor<4xf32>
  cf.assert %c, "failed" {tag}
  // CHECK: cf.cond_br %c weights([1, 9]), ^{{.*}}(%k : i32), ^{{.*}} {tag}
  cf.cond_br %c weights([1, 9]), ^wide(%k : i32), ^signed {tag}
  ^wide(%flag: i32):
  // CHECK: -1: ^
  cf.switch %flag : i32, [default: ^signed, -1: ^never, 2: ^wide(%k : i32)] {tag}
  ^signed:
  // CHECK: cf.switch %s : si8
  cf.switch %s : si8, [default: ^last, 3: ^never]
  ^never:
  // CHECK: ub.unreachable
  ub.unreachable
  ^last:
  cf.switch %k : i32, [default: ^exit]
  ^exit:
  return
}
