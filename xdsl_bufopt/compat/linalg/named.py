"""Makes an op of each row of the table, or completes the op that xDSL has."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseIntElementsAttr,
    IntegerType,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import Linalg, ops
from xdsl.dialects.linalg.abstract_ops import (
    ElementwiseOperation,
    LinalgStructuredOperation,
    NamedOperation,
)
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import OptionalPropertyAccessor, irdl_op_definition
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufopt.compat import journal
from xdsl_bufopt.compat.editing import method_of, optional_property, parser_of, verifier_of
from xdsl_bufopt.compat.linalg import scalars, syntax
from xdsl_bufopt.compat.linalg.attributes import ElementwiseKindAttr, TypeFn, TypeFnAttr
from xdsl_bufopt.compat.linalg.common import projection, shape, verify_body, verify_results
from xdsl_bufopt.compat.linalg.table import NAMED, maps_of
from xdsl_bufopt.compat.syntax import parse_bare_result_types, print_typed_values

_PROPERTIES: dict[str, Any] = {
    "strides": DenseIntElementsAttr,
    "dilations": DenseIntElementsAttr,
    "indexing_maps": ArrayAttr[AffineMapAttr],
    "cast": TypeFnAttr,
    "kind": ElementwiseKindAttr,
}
_NOT_IN_DICTIONARY = ("kind", "indexing_maps", "operandSegmentSizes")
_MEMOIZED_MAPS = "linalg.memoized_indexing_maps"
_CONTRACT = "linalg.contract"
_XDSL_OPS = {op.name: op for op in Linalg.operations if issubclass(op, NamedOperation)}


def _steps(op: Operation, name: str) -> tuple[int, ...]:
    steps: Any = op.properties.get(name)
    return () if steps is None else tuple(steps.get_values())


def _default_maps(op: Operation) -> tuple[AffineMap, ...]:
    description = NAMED[op.name]
    if description.loops:
        return maps_of(description, _steps(op, "strides"), _steps(op, "dilations"))
    loops = len(shape(op.operands[-1]))
    whole, scalar = projection(loops), AffineMap(loops, 0, ())
    # `linalg.elementwise` broadcasts a scalar only where its maps say so.
    broadcasts = "indexing_maps" not in description.properties
    return tuple(scalar if broadcasts and not shape(value) else whole for value in op.operands)


def indexing_maps(op: Operation) -> tuple[AffineMap, ...]:
    given: Any = op.properties.get("indexing_maps")
    return _default_maps(op) if given is None else tuple(map.data for map in given.data)


def parallel_dims(op: Operation) -> tuple[bool, ...]:
    description = NAMED[op.name]
    if description.loops:
        return tuple(loop in description.indices[-1] for loop in description.loops)
    if op.name == _CONTRACT:
        return indexing_maps(op)[-1].used_dims_bit_vector()
    return (True,) * len(shape(op.operands[-1]))


def _formula(
    name: str, inputs: int, outputs: int, properties: Mapping[str, Attribute]
) -> scalars.Formula:
    """What the body computes. Raises if the op does not take that many operands."""
    formula, expected = NAMED[name].formula, NAMED[name].inputs
    if formula is None:
        if not isinstance(kind := properties.get("kind"), ElementwiseKindAttr):
            raise VerifyException(f"{name} needs a 'kind' that is a #linalg.elementwise_kind")
        formula, expected = scalars.pointwise(kind.data), scalars.arity(kind.data)
    if (inputs, outputs) != (expected, 1):
        raise VerifyException(f"{name} takes {expected} operand(s) in 'ins' and one in 'outs'")
    return formula


def _body(
    cls: type[Operation],
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    properties: Mapping[str, Attribute] | None = None,
) -> Region:
    properties = properties or {}
    formula = _formula(cls.name, len(inputs), len(outputs), properties)
    cast = properties.get("cast")
    unsigned = isinstance(cast, TypeFnAttr) and cast.data is TypeFn.CAST_UNSIGNED
    body = scalars.Body((*inputs, *outputs), unsigned)
    body.block.add_op(ops.YieldOp(formula(body)))
    return Region(body.block)


def _init(
    self: NamedOperation,
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue] = (),
    res: Sequence[Attribute] | None = None,
    attributes: Mapping[str, Attribute] | None = None,
) -> None:
    """Builds the op and its body. Properties, such as `strides`, are given in `attributes`."""
    inputs, outputs = [*map(SSAValue.get, inputs)], [*map(SSAValue.get, outputs)]
    properties, attributes = syntax.split_properties(type(self), attributes or {})
    results = syntax.tensor_types(outputs) if res is None else res
    body = _body(type(self), inputs, outputs, properties)
    NamedOperation.__init__(self, inputs, outputs, [results], properties, attributes, body)


def _parse(cls: type[NamedOperation], parser: Parser) -> NamedOperation:
    start = parser.pos
    entries: dict[str, Attribute] = {}
    for name in ("kind", "indexing_maps"):
        if name in NAMED[cls.name].properties and parser.parse_optional_keyword(name):
            parser.parse_punctuation("=")
            entries[name] = parser.parse_attribute()
    entries |= parser.parse_optional_properties_dict()
    entries |= parser.parse_optional_attr_dict()
    inputs = syntax.parse_operands(parser, "ins")
    outputs = syntax.parse_operands(parser, "outs")
    entries |= parser.parse_optional_attr_dict() | syntax.parse_extra_attributes(parser)
    entries.pop("operandSegmentSizes", None)
    results = parse_bare_result_types(parser)
    op = cls.__new__(cls)
    try:
        _init(op, inputs, outputs, results, entries)
    except VerifyException as error:
        parser.raise_error(str(error), start)
    return op


def _print(self: NamedOperation, printer: Printer) -> None:
    if (kind := self.properties.get("kind")) is not None:
        printer.print_string(" kind=")
        printer.print_attribute(kind)
    maps = self.properties.get("indexing_maps")
    if maps is not None and (self.name == _CONTRACT or indexing_maps(self) != _default_maps(self)):
        printer.print_string(" indexing_maps = ")
        printer.print_attribute(maps)
    entries = self.attributes | {
        name: value for name, value in self.properties.items() if name not in _NOT_IN_DICTIONARY
    }
    entries.pop(_MEMOIZED_MAPS, None)
    printer.print_op_attributes(entries)
    print_typed_values(printer, "ins", self.inputs)
    print_typed_values(printer, "outs", self.outputs)
    syntax.print_result(printer, self)


def _verify_fill_value(op: ops.FillOp) -> None:
    """Beyond what xDSL allows, the value may be of the output's element type, whatever that is."""
    elements = [scalars.element_type(type) for type in op.outputs.types]
    for type in op.inputs.types:
        if type not in elements and not isinstance(type, AnyFloat | IntegerType):
            raise VerifyException(
                f"Input type is {type} but must be an instance of AnyFloat or IntegerType."
            )


def _verify(op: NamedOperation) -> None:
    if isinstance(op, ops.FillOp):
        _verify_fill_value(op)
    _formula(op.name, len(op.inputs), len(op.outputs), op.properties)
    windows = NAMED[op.name].windows
    for name in ("strides", "dilations"):
        if name in op.properties and len(_steps(op, name)) != windows:
            raise VerifyException(f"expected {windows} value(s) in '{name}'")
    if op.name == _CONTRACT and not op.properties.get("indexing_maps"):
        raise VerifyException(f"{_CONTRACT} needs 'indexing_maps'")
    if len(op.res) > 1:
        raise VerifyException("expected at most one result")
    # xDSL's checks would take the vector that fills a buffer of vectors for a shaped operand.
    if not isinstance(op, ops.FillOp):
        LinalgStructuredOperation.verify_(op)
    if op.name not in _XDSL_OPS:
        verify_results(op, op.outputs)
        verify_body(op, op.outputs)


def _iterator_types(self: NamedOperation) -> ArrayAttr[IteratorTypeAttr]:
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    return ArrayAttr(parallel if flag else reduction for flag in parallel_dims(self))


def _store_default_maps(self: NamedOperation) -> None:
    """MLIR does not supply the maps of a `linalg.elementwise` in generic form."""
    NamedOperation.__post_init__(self)
    if "indexing_maps" not in self.properties and self.operands:
        self.properties["indexing_maps"] = ArrayAttr(map(AffineMapAttr, _default_maps(self)))


_METHODS: dict[str, Any] = {
    "print": _print,
    "get_hidden_region": classmethod(_body),
    "get_default_indexing_maps": indexing_maps,
    "get_iterator_types": _iterator_types,
}


def _define(name: str) -> type[NamedOperation]:
    class_name = name.removeprefix("linalg.").title().replace("_", "") + "Op"
    members = {"name": name, "__module__": __name__, **_METHODS}
    op: Any = irdl_op_definition(type(class_name, (NamedOperation,), members))
    op.__init__ = _init
    if "indexing_maps" in NAMED[name].properties and name != _CONTRACT:
        op.__post_init__ = _store_default_maps
    return op


def _complete(op: type[NamedOperation]) -> None:
    description = NAMED[op.name]
    for name, method in _METHODS.items():
        method_of(op, name)(method)
    parser_of(op)(_parse)
    verifier_of(op)(_verify)
    for name in description.properties:
        # xDSL's matmul has this property already, with its default.
        if (op, name) != (ops.MatmulOp, "indexing_maps"):
            optional_property(op, name, _PROPERTIES[name])
    if "strides" in description.properties:
        count = description.windows
        ones = DenseIntElementsAttr.from_list(TensorType(i64, [count]), [1] * count)
        for name in ("strides", "dilations"):
            journal.add(op, name, OptionalPropertyAccessor(name, ones))
    # xDSL's constructors give an op on buffers a result.
    if issubclass(op, ElementwiseOperation | ops.FillOp):
        method_of(op, "__init__")(_init)


def _body_arg_types(operands: Sequence[SSAValue]) -> Sequence[Attribute]:
    return [scalars.element_type(operand.type) for operand in operands]


ADDED = [_define(name) for name in NAMED if name not in _XDSL_OPS]
for _op in ADDED:
    _complete(_op)

OPS = (*_XDSL_OPS.values(), *ADDED)


def named_ops() -> None:
    """xDSL's ops lack MLIR's properties, and assert that elements are integers or floats."""
    journal.replace(NamedOperation, "body_arg_types", staticmethod(_body_arg_types))
    for op in _XDSL_OPS.values():
        _complete(op)
