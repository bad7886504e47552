"""The types of functions whose tensors become buffers."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufopt.dialects import layouts
from xdsl_bufopt.interfaces.buffers import is_tensor
from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.graph_builder import WRITABLE
from xdsl_bufopt.passes.bufferize.plan import has_strides
from xdsl_bufopt.passes.bufferize.targets import BUFFER_LAYOUT, Target
from xdsl_bufopt.rewriting.buffer_ops import BufferOps, without_casts


class Signatures:
    """A result whose layout is inferred has its final type once its function is rewritten."""

    def __init__(self, analysis: TensorAnalysis, target: Target) -> None:
        self._analysis = analysis
        self._target = target
        self.inputs: dict[Operation, list[Attribute]] = {}
        self.outputs: dict[Operation, list[Attribute]] = {}
        for function in analysis.converted.values():
            type = function.function_type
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
        owner = value.owner
        if isinstance(value, OpResult) and (callee := self._analysis.program.callee(value.op)):
            if callee in self.outputs:
                return has_strides(self.outputs[callee][value.index])
        if isinstance(value, BlockArgument) and (function := owner.parent_op()) in self.inputs:
            assert function is not None
            if value.block.prev_block is None:
                return has_strides(self.inputs[function][value.index])
        return self._target.for_unknown != "identity-layout-map"

    def finish(
        self, function: func.FuncOp, returned: dict[Operation, list[SSAValue]], builder: BufferOps
    ) -> None:
        outputs, old = self.outputs[function], function.function_type.outputs.data
        infers = self._target.at_boundaries == "infer-layout-map"
        if infers and returned and function not in self._analysis.recursive:
            for index, type in enumerate(old):
                if is_tensor(type):
                    outputs[index] = _inferred(
                        [values[index] for values in returned.values()], type
                    )
        for op, values in returned.items():
            builder.point = InsertPoint.before(op)
            op.operands = [builder.convert(value, type) for value, type in zip(values, outputs)]
        function.function_type = FunctionType.from_lists(self.inputs[function], outputs)
        _forget_directions(function)


def _inferred(buffers: list[SSAValue], tensor: Attribute) -> Attribute:
    """As in MLIR, a cast is looked through only if it leads to the fully dynamic layout."""
    vaguest = layouts.dynamic_type(tensor, layouts.space_of(buffers[0]))
    plain = {(without_casts(b) if b.type == vaguest else b).type for b in buffers}
    return (
        plain.pop()
        if len(plain) == 1
        else layouts.common_type(map(layouts.type_of, buffers), tensor)
    )


def _forget_directions(function: func.FuncOp) -> None:
    """These attributes are invalid on a buffer."""
    if function.arg_attrs is None:
        return
    kept = [
        {name: value for name, value in table.data.items() if name not in (WRITABLE, BUFFER_LAYOUT)}
        for table in function.arg_attrs
    ]
    function.arg_attrs = ArrayAttr(map(DictionaryAttr, kept)) if any(kept) else None
