// Each step needs two buffers. %scratch is dead when the step ends, so one allocation can serve
// every step. %next is read by the step after, so each step needs its own.
func.func @square_repeatedly(%start: memref<64xf32>, %steps: index) -> memref<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %first = memref.alloc() : memref<64xf32>
  memref.copy %start, %first : memref<64xf32> to memref<64xf32>
  %last = scf.for %step = %c0 to %steps step %c1 iter_args(%current = %first) -> (memref<64xf32>) {
    %next = memref.alloc() : memref<64xf32>
    scf.execute_region {
      %scratch = memref.alloc() : memref<64xf32>
      scf.for %i = %c0 to %c64 step %c1 {
        %x = memref.load %current[%i] : memref<64xf32>
        %square = arith.mulf %x, %x : f32
        memref.store %square, %scratch[%i] : memref<64xf32>
      }
      memref.copy %scratch, %next : memref<64xf32> to memref<64xf32>
      memref.dealloc %scratch : memref<64xf32>
      scf.yield
    }
    memref.dealloc %current : memref<64xf32>
    scf.yield %next : memref<64xf32>
  }
  func.return %last : memref<64xf32>
}
