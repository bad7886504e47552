func.func @f(%given: memref<8xf32>, %n: index) -> memref<8xf32> {
  %first = memref.alloc() : memref<8xf32>
  memref.copy %given, %first : memref<8xf32> to memref<8xf32>
  %last = affine.for %i = 0 to %n iter_args(%old = %first) -> memref<8xf32> {
    %new = memref.alloc() : memref<8xf32>
    %view = memref.cast %new : memref<8xf32> to memref<?xf32>
    memref.copy %old, %view : memref<8xf32> to memref<?xf32>
    affine.yield %new : memref<8xf32>
  }
  return %last : memref<8xf32>
}
