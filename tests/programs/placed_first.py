"""Programs whose buffers get their addresses before `bufopt` could lengthen their lives."""

from programs.properties import Line

_MAKE = """
func.func private @make(%x: i32) -> memref<4xi32> {
  %a = memref.alloc() : memref<4xi32>
  linalg.fill ins(%x : i32) outs(%a : memref<4xi32>)
  return %a : memref<4xi32>
}"""
_TENSOR = """%e = tensor.empty() : tensor<4xi32>
  %a = linalg.fill ins(%x : i32) outs(%e : tensor<4xi32>) -> tensor<4xi32>"""
# How a value is made, and how it gets into %kept.
_WAYS = [
    (
        "%a = func.call @make(%x) : (i32) -> memref<4xi32>",
        "memref.copy %a, %kept : memref<4xi32> to memref<4xi32>",
    ),
    (
        _TENSOR,
        "bufferization.materialize_in_destination %a in restrict writable %kept"
        " : (tensor<4xi32>, memref<4xi32>) -> ()",
    ),
]


def placed_program(rng):
    """The steps of two buffers in any order, so that they often share an address."""
    ours = [*rng.choice(_WAYS), "%v = memref.load %kept[%c0] : memref<4xi32>"]
    theirs = [
        "linalg.fill ins(%y : i32) outs(%other : memref<2x2xi32>)",
        "%w = memref.load %other[%c0, %c0] : memref<2x2xi32>",
    ]
    turns = rng.sample([ours] * len(ours) + [theirs] * len(theirs), len(ours) + len(theirs))
    steps = "\n  ".join(turn.pop(0) for turn in turns)
    return f"""{_MAKE}
func.func @main(%x: i32, %y: i32) -> (i32, i32) {{
  %c0 = arith.constant 0 : index
  %kept = memref.alloc() : memref<4xi32>
  %other = memref.alloc() : memref<2x2xi32>
  {steps}
  return %v, %w : i32, i32
}}"""


LINES = [Line(placed_program, "plan-static-memory{arena=none},bufopt")]
