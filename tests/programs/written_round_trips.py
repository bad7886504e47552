"""A write through `to_buffer(to_tensor(...))` of a buffer whose elements may share an address."""

from programs.properties import Line

_ANY = "memref<2x2xi32, strided<[?, ?], offset: ?>>"


def written_round_trip_program(rng):
    strides = rng.choice([[0, 1], [1, 0], [1, 1], [0, 0], [2, 1], [1, 2]])
    type = f"memref<2x2xi32, strided<{strides}>>"
    source = rng.choice([f"%view restrict writable : {type}", f"%vague restrict writable : {_ANY}"])
    return f"""
    func.func @main(%x: i32, %y: i32) -> tensor<2x2xi32> {{
      %row = arith.constant {rng.randrange(2)} : index
      %column = arith.constant {rng.randrange(2)} : index
      %m = memref.alloca() : memref<4xi32>
      linalg.fill ins(%x : i32) outs(%m : memref<4xi32>)
      %view = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: {strides}
        : memref<4xi32> to {type}
      %vague = memref.cast %view : {type} to {_ANY}
      %t = bufferization.to_tensor {source} to tensor<2x2xi32>
      %b = bufferization.to_buffer %t : tensor<2x2xi32> to {_ANY}
      memref.store %y, %b[%row, %column] : {_ANY}
      %out = memref.alloc() : memref<2x2xi32>
      memref.copy %b, %out : {_ANY} to memref<2x2xi32>
      %r = bufferization.to_tensor %out restrict : memref<2x2xi32> to tensor<2x2xi32>
      return %r : tensor<2x2xi32>
    }}"""


LINES = [Line(written_round_trip_program, "canonicalize")]
