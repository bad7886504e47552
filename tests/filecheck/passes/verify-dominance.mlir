// RUN: xdsl-opt %s -p verify-dominance --split-input-file --verify-diagnostics | filecheck %s

// CHECK: the definition of %late in @same_block does not dominate its use by arith.addi
func.func @same_block(%x: i8) {
  %early = arith.addi %late, %x : i8
  %late = arith.addi %x, %x : i8
  return
}

// -----

// CHECK: the definition of %sum in @one_arm does not dominate its use by func.return
func.func @one_arm(%c: i1, %x: i8) -> i8 {
  cf.cond_br %c, ^arm, ^join
^arm:
  %sum = arith.addi %x, %x : i8
  cf.br ^join
^join:
  return %sum : i8
}

// -----

// CHECK: the definition of %own in @inside_itself does not dominate its use by scf.yield
func.func @inside_itself() {
  %own = scf.execute_region -> i8 {
    scf.yield %own : i8
  }
  return
}

// -----

// CHECK: func.func @unreachable_predecessor
func.func @unreachable_predecessor(%x: i8) -> i8 {
  cf.br ^define
^orphan:
  %early = arith.addi %sum, %x : i8
  cf.br ^use
^define:
  %sum = arith.addi %x, %x : i8
  cf.br ^use
^use:
  return %sum : i8
}
