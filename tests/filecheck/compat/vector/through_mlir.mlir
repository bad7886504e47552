// What we print, from either of MLIR's forms, is the same program to MLIR.
// REQUIRES: mlir
// RUN: mlir-opt-22 %S/syntax.mlir --mlir-print-op-generic > %t
// RUN: mlir-opt-22 %S/syntax.mlir | xdsl-opt | mlir-opt-22 --mlir-print-op-generic | diff %t -
// RUN: xdsl-opt < %t | mlir-opt-22 --mlir-print-op-generic | diff %t -
// RUN: xdsl-opt %S/syntax.mlir --print-op-generic | mlir-opt-22 --mlir-print-op-generic | diff %t -
