"""Which buffer types stand for tensors where no op decides it."""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.dialects.builtin import MemRefLayoutAttr, MemRefType, NoneAttr, TensorType
from xdsl.ir import Attribute, Operation

from xdsl_bufopt.analysis.names import body_name
from xdsl_bufopt.compat.buffer_checks import has_identity_layout
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.functions import argument_attribute, signature_of
from xdsl_bufopt.rewriting.buffer_ops import DEFAULT_ALIGNMENT
from xdsl_bufopt.support.errors import BufoptError

LayoutChoice = Literal["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"]
BUFFER_LAYOUT = "bufferization.buffer_layout"


@dataclass(frozen=True)
class Target:
    at_boundaries: LayoutChoice = "infer-layout-map"
    for_unknown: LayoutChoice = "fully-dynamic-layout-map"
    alignment: int = DEFAULT_ALIGNMENT
    default_space: Attribute = field(default_factory=NoneAttr)
    space_from_encoding: bool = False

    def space_for(self, tensor: Attribute, otherwise: Attribute | None = None) -> Attribute:
        if self.space_from_encoding and isinstance(tensor, TensorType):
            if not isinstance(tensor.encoding, NoneAttr):
                return tensor.encoding
        return self.default_space if otherwise is None else otherwise

    def type_for(self, tensor: Attribute, layout: LayoutChoice) -> layouts.BufferType:
        make = layouts.identity_type if layout == "identity-layout-map" else layouts.dynamic_type
        return make(tensor, self.space_for(tensor))

    def argument_type(self, function: Operation, index: int) -> layouts.BufferType:
        tensor = signature_of(function).inputs.data[index]
        if (layout := argument_attribute(function, index, BUFFER_LAYOUT)) is None:
            return self.type_for(tensor, self.at_boundaries)
        if not (isinstance(layout, MemRefLayoutAttr) and isinstance(tensor, TensorType)):
            raise BufoptError(
                f"{BUFFER_LAYOUT} of argument {index} of {body_name(function)} must be a layout, "
                f"on a ranked tensor, but is {layout} on {tensor}",
                at=function,
            )
        type = MemRefType(tensor.element_type, tensor.shape, layout, self.space_for(tensor))
        return layouts.identity_type(type, type.memory_space) if has_identity_layout(type) else type
