"""The types of functions whose tensors become buffers."""

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.analysis.control.webs import Slot
from xdsl_bufopt.analysis.walk import defining_op
from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.interfaces.functions import attributes_at, is_parameter, signature_of
from xdsl_bufopt.interfaces.views import without_casts
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.builder import TensorBuilder
from xdsl_bufopt.passes.bufferize.graph_builder import WRITABLE
from xdsl_bufopt.passes.bufferize.plan import has_strides
from xdsl_bufopt.passes.bufferize.targets import BUFFER_LAYOUT, Target
from xdsl_bufopt.rewriting.function_edits import set_attributes, set_signature


class Signatures:
    """A result whose layout is inferred has its final type once its function is rewritten."""

    def __init__(self, analysis: TensorAnalysis, target: Target) -> None:
        self._analysis = analysis
        self._target = target
        self.inputs: dict[Operation, list[Attribute]] = {}
        self.outputs: dict[Operation, list[Attribute]] = {}
        for function in analysis.converted:
            type = signature_of(function)
            self.inputs[function] = [
                target.argument_type(function, index) if is_tensor(input) else input
                for index, input in enumerate(type.inputs)
            ]
            self.outputs[function] = [
                target.type_for(output, target.at_boundaries) if is_tensor(output) else output
                for output in type.outputs
            ]

    def is_strided(self, value: SSAValue) -> bool:
        """Whether a tensor that no rewrite defines may get another layout than the identity."""
        if isinstance(value, OpResult) and (callee := self._analysis.program.callee(value.op)):
            if callee in self.outputs:
                return has_strides(self.outputs[callee][value.index])
        if is_parameter(value) and (function := defining_op(value)) in self.inputs:
            return has_strides(self.inputs[function][value.index])
        return self._target.for_unknown != "identity-layout-map"

    def finish(
        self, function: Operation, returned: dict[Operation, list[SSAValue]], builder: TensorBuilder
    ) -> None:
        outputs, old = self.outputs[function], signature_of(function).outputs.data
        infers = self._target.at_boundaries == "infer-layout-map"
        if infers and returned and function not in self._analysis.recursive:
            for index, type in enumerate(old):
                if is_tensor(type):
                    outputs[index] = _inferred(
                        [values[index] for values in returned.values()], type
                    )
        for op, values in returned.items():
            builder.point = InsertPoint.before(op)
            op.operands = [
                builder.convert_operand(Slot(op, index), value, type)
                for index, (value, type) in enumerate(zip(values, outputs))
            ]
        set_signature(function, self.inputs[function], outputs)
        _drop_tensor_attributes(function)


def _inferred(buffers: list[SSAValue], tensor: Attribute) -> Attribute:
    """As in MLIR, a cast is looked through only if it leads to the fully dynamic layout."""
    vaguest = layouts.dynamic_type(tensor, layouts.space_of(buffers[0]))
    plain = {(without_casts(b) if b.type == vaguest else b).type for b in buffers}
    return (
        plain.pop()
        if len(plain) == 1
        else layouts.common_type(map(layouts.type_of, buffers), tensor)
    )


def _drop_tensor_attributes(function: Operation) -> None:
    """These are invalid on a buffer."""
    kept = [
        {name: value for name, value in table.data.items() if name not in (WRITABLE, BUFFER_LAYOUT)}
        for table in attributes_at(function, "arg_attrs", 0)
    ]
    set_attributes(function, "arg_attrs", list(map(DictionaryAttr, kept)))
