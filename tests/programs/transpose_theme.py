"""The letters of `make exhaust` for transposes and broadcasts that need no buffer."""

from programs.letters import FOR_ONE, INSERT, READ, TENSOR, Family
from programs.words import Letter

_SQUARE = "tensor<2x2xi32>"
_FLATTEN = f"%r = tensor.collapse_shape %s [[0, 1]] : {_SQUARE} into $T"
_SAME = "affine_map<(i) -> (i)>"


def _sum(destination):
    return f"""%r = linalg.generic {{
      indexing_maps = [{_SAME}, {_SAME}], iterator_types = ["parallel"]
    }} ins(%a : $T) outs({destination} : $T) {{
    ^bb0(%x: i32, %y: i32):
      %s = arith.addi %x, {"%v" if destination == "%e" else "%y"} : i32
      linalg.yield %s : i32
    }} -> $T"""


TURN = Letter(
    "turn",
    "T",
    "T",
    f"""%q = tensor.expand_shape %a [[0, 1]] output_shape [2, 2] : $T into {_SQUARE}
    %e = tensor.empty() : {_SQUARE}
    %s = linalg.transpose ins(%q : {_SQUARE}) outs(%e : {_SQUARE}) permutation = [1, 0]
    {_FLATTEN}""",
)
REPEAT = Letter(
    "repeat",
    "T",
    "T",
    f"""%e = tensor.empty() : $T
    %r = linalg.generic {{
      indexing_maps = [affine_map<(i) -> (i floordiv 2)>, {_SAME}], iterator_types = ["parallel"]
    }} ins(%a : $T) outs(%e : $T) {{
    ^bb0(%x: i32, %y: i32):
      linalg.yield %x : i32
    }} -> $T""",
)
SPREAD = Letter(
    "spread",
    "T",
    "T",
    """%h = tensor.extract_slice %a[1] [1] [1] : $T to tensor<i32>
    %e = tensor.empty() : $T
    %r = linalg.broadcast ins(%h : tensor<i32>) outs(%e : $T) dimensions = [0]""",
)
ADD = Letter("add", "T", "T", "%e = tensor.empty() : $T\n" + _sum("%e"))
ADD_TO = Letter("add to", "TT", "T", _sum("%b"))
_CHAINS = (("bufopt{minimize-peak}",),)

THEMES = {
    "transposes": Family("T", 4, (TENSOR, TURN, ADD, ADD_TO, INSERT), _CHAINS),
    "broadcasts": Family("T", 3, (TENSOR, SPREAD, REPEAT, ADD_TO, INSERT, READ, FOR_ONE), _CHAINS),
}
