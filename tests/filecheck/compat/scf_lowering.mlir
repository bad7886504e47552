// RUN: xdsl-opt %s -p convert-scf-to-cf,lower-execute-region,verify-dominance > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir %{ mlir-opt-22 %t -o /dev/null %}

// CHECK-LABEL: @comparisons
// CHECK: arith.cmpi ult, %i, %n
// CHECK: arith.cmpi slt, %j, %n
// CHECK: arith.cmpi ult, %k, %n
func.func @comparisons(%n: i8) {
  scf.for unsigned %i = %n to %n step %n : i8 {
    scf.for %j = %n to %n step %n : i8 {
      scf.for unsigned %k = %n to %n step %n : i8 {
        func.call @use(%k) : (i8) -> ()
      }
    }
  }
  return
}

func.func private @use(i8)

// CHECK-LABEL: @many_blocks_in_a_loop_and_a_conditional
// CHECK-NOT: scf.
// CHECK:      cf.cond_br %d, ^[[EARLY:\w+]], ^[[LATE:\w+]]
// CHECK:      ^[[EARLY]]:
// CHECK-NEXT:   cf.br ^[[JOIN:\w+]](%sum : index)
// CHECK:      ^[[LATE]]:
// CHECK-NOT: scf.
// CHECK:        arith.cmpi slt, %j, %i
// CHECK-NOT: scf.
// CHECK:        cf.br ^[[JOIN]](%inner : index)
// CHECK-NOT: scf.
// CHECK:      func.return %sum
func.func @many_blocks_in_a_loop_and_a_conditional(%n: index, %c: i1, %d: i1) -> index {
  %total = scf.for %i = %n to %n step %n iter_args(%sum = %n) -> index {
    %chosen = scf.if %c -> index {
      %r = scf.execute_region -> index no_inline {
        cf.cond_br %d, ^early, ^late
      ^early:
        scf.yield %sum : index
      ^late:
        %t = scf.for %j = %n to %i step %n iter_args(%inner = %sum) -> index {
          %next = arith.addi %inner, %j : index
          scf.yield %next : index
        }
        scf.yield %t : index
      }
      scf.yield %r : index
    } else {
      scf.yield %i : index
    }
    scf.yield %chosen : index
  }
  return %total : index
}
