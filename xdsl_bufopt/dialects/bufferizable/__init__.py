"""How the ops of MLIR's dialects bufferize. Importing this attaches the traits."""

from functools import cache

from xdsl.ir import Operation

from xdsl_bufopt.dialects.bufferizable import (
    arithmetic,
    conversions,
    others,
    packing,
    tensors,
    views,
)
from xdsl_bufopt.interfaces.bufferization import Bufferizable, DestinationModel, StructuredModel
from xdsl_bufopt.interfaces.lookup import trait_of
from xdsl_bufopt.interfaces.structured import DestinationStyle, Structured

__all__ = ["conversions", "model_of", "others", "packing", "tensors", "views"]


def model_of(op: Operation) -> Bufferizable | None:
    """The op's own trait, or what follows from its other traits."""
    if (model := trait_of(op, Bufferizable)) is not None:
        return model
    if (style := trait_of(op, DestinationStyle)) is not None:
        return _destination_model(style)
    return arithmetic.model_of(op)


@cache
def _destination_model(style: DestinationStyle) -> Bufferizable:
    return StructuredModel(style) if isinstance(style, Structured) else DestinationModel(style)
