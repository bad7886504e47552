"""What every pass shares: MLIR's option syntax, and completed dialects."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.walk import nested_ops


@dataclass(frozen=True)
class BufferPass(ModulePass):
    """A pass that takes a bare `flag` for `flag=true`, and ops however they were built."""

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        types = get_type_hints(cls)
        options = dict(spec.normalize_parameter_names().parameters)
        for name, values in options.items():
            if types.get(name) is bool and values in ((), (0,), (1,)):
                options[name] = (values != (0,),)
        return super().from_spec(ArgSpec(spec.name, options))

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        dialects.complete(nested_ops(op))
        self.run(op)

    @abstractmethod
    def run(self, module: ModuleOp) -> None: ...
