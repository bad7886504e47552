// RUN: xdsl-opt %s -p buffer-deallocation-pipeline,verify-dominance | filecheck %s
// RUN: xdsl-bufopt check %s -p buffer-deallocation-pipeline --function freed_on_one_path --no-leaks

// CHECK-LABEL: func.func private @release
// CHECK-NEXT: func.return
func.func private @release(%buffer: memref<4xf32>) {
  memref.dealloc %buffer : memref<4xf32>
  return
}

// CHECK-LABEL: func.func @freed_on_one_path
// CHECK:      func.call @release
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc %new
func.func @freed_on_one_path(%c: i1) {
  %new = memref.alloc() : memref<4xf32>
  scf.if %c {
    func.call @release(%new) : (memref<4xf32>) -> ()
  }
  return
}

// Callers outside the module rely on this free.
// CHECK-LABEL: func.func @takes_its_argument
// CHECK-NEXT: func.call @release
// CHECK-NEXT: memref.dealloc %given
func.func @takes_its_argument(%given: memref<4xf32>) {
  func.call @release(%given) : (memref<4xf32>) -> ()
  return
}
