"""What every pass shares: MLIR's option syntax, and completed dialects."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from xdsl_bufopt import dialects
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.rewriting.options import check_choices, option_types, read_options
from xdsl_bufopt.rewriting.refused_constants import mend_constants, refused_constants
from xdsl_bufopt.support.collector import young_collections_only


@dataclass(frozen=True)
class BufferPass(ModulePass):
    """
    A pass that takes a bare `flag` for `flag=true`, and ops however they were built.

    A field declared with `field(metadata={"python_only": True})` is no part of a pipeline's text.
    """

    def __post_init__(self) -> None:
        check_choices(self)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        return super().from_spec(read_options(cls, spec))

    def spec(self, *, include_default: bool = False) -> ArgSpec:
        options = option_types(type(self))
        given = super().spec(include_default=include_default).parameters
        # A pipeline's text cannot hold an attribute.
        names = (n for n in given if n in options and not isinstance(getattr(self, n), Attribute))
        return ArgSpec(self.name, {name: given[name] for name in names})

    @young_collections_only()
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        dialects.complete(ops := nested_ops(op))
        # An op that came with such a constant is left for the verifier to report.
        given = refused_constants(ops)
        # The list would keep every op that the pass erases alive.
        del ops
        self.run(op)
        mend_constants(each for each in nested_ops(op) if each not in given)

    @abstractmethod
    def run(self, module: ModuleOp) -> None: ...
