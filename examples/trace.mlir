// The program that docs/design/algorithms.md follows through each algorithm.
!vec = tensor<16xf32>
func.func @trace(%in: !vec, %x: f32, %n: index, %c: i1) -> tensor<32xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %e1 = tensor.empty() : !vec
  %scale = linalg.abs ins(%in : !vec) outs(%e1 : !vec) -> !vec
  %e2 = tensor.empty() : !vec
  %old = linalg.square ins(%in : !vec) outs(%e2 : !vec) -> !vec
  %new = tensor.insert %x into %old[%c0] : !vec
  %diff = linalg.sub ins(%new, %old : !vec, !vec) outs(%new : !vec) -> !vec
  %start = linalg.mul ins(%diff, %scale : !vec, !vec) outs(%diff : !vec) -> !vec
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %start) -> !vec {
    %e3 = tensor.empty() : !vec
    %step = linalg.abs ins(%acc : !vec) outs(%e3 : !vec) -> !vec
    %next = linalg.add ins(%acc, %step : !vec, !vec) outs(%acc : !vec) -> !vec
    scf.yield %next : !vec
  }
  %bias = scf.if %c -> !vec {
    %flat = tensor.splat %x : !vec
    scf.yield %flat : !vec
  } else {
    scf.yield %in : !vec
  }
  %e4 = tensor.empty() : !vec
  %right = linalg.add ins(%sum, %bias : !vec, !vec) outs(%e4 : !vec) -> !vec
  %both = tensor.concat dim(0) %sum, %right : (!vec, !vec) -> tensor<32xf32>
  return %both : tensor<32xf32>
}
