"""The rest of MLIR's vector dialect."""

from xdsl.dialects import vector

from xdsl_bufopt.compat.extension import extended
from xdsl_bufopt.compat.vector import masking, memory, printing, reductions, shapes

DIALECT = extended(
    vector.Vector,
    [*masking.OPS, *memory.OPS, *reductions.OPS, *shapes.OPS],
    [printing.PunctuationAttr, reductions.IteratorTypeAttr],
)
