// What we print, from either of MLIR's forms, is the same program to MLIR.
// REQUIRES: mlir
// RUN: mlir-opt-22 %S/syntax.mlir --allow-unregistered-dialect > %t
// RUN: xdsl-opt %S/syntax.mlir | mlir-opt-22 --allow-unregistered-dialect | diff %t -
// RUN: mlir-opt-22 %t --allow-unregistered-dialect --mlir-print-op-generic | xdsl-opt | mlir-opt-22 --allow-unregistered-dialect | diff %t -
