"""
Keeps a pass inside its anchor, as `func.func(cse)` asks.

A pass takes a whole module, and needs the callees and globals in it. So it gets the whole module,
with a copy in the place of each op that it may not change, and the originals return afterwards.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_bufopt.analysis.callers import symbols_named_by
from xdsl_bufopt.analysis.names import body_name, op_name
from xdsl_bufopt.analysis.program import Program
from xdsl_bufopt.analysis.walk import nested_ops
from xdsl_bufopt.cli.opt.catalogue import Step
from xdsl_bufopt.cli.opt.pipeline import ANY
from xdsl_bufopt.interfaces.buffers import is_buffer
from xdsl_bufopt.interfaces.functions import has_body, is_function, signature_of
from xdsl_bufopt.interfaces.symbols import name_of_symbol
from xdsl_bufopt.support.errors import BufoptError

_CHANGE_CALLERS_TOO = {"buffer-deallocation-pipeline", "ownership-based-buffer-deallocation"}
_NAMED_OUTSIDE = "bufopt.named_outside"


def run_step(ctx: Context, module: ModuleOp, step: Step) -> None:
    _run(ctx, module, step, step.request.anchors)


def _run(ctx: Context, module: ModuleOp, step: Step, anchors: Sequence[str]) -> None:
    reached: list[Operation] = [module]
    for depth, anchor in enumerate(anchors):
        reached = [op for parent in reached for op in _children(parent) if _matches(op, anchor)]
        modules = [op for op in reached if isinstance(op, ModuleOp)]
        if len(modules) == len(reached):
            with _outside_uses_shown(module, modules):
                for inner in modules:
                    _run(ctx, inner, step, anchors[depth + 1 :])
            return
    around = _ops_around(reached, len(anchors))
    inside = {*around, *reached}
    with ExitStack() as stack:
        for parent in around:
            # A pass may join or erase blocks, and copies of their ops cannot keep it from that.
            if any(region.first_block is not region.last_block for region in parent.regions):
                raise BufoptError(
                    f"no pass can be kept inside '{anchors[-1]}(...)' in this {op_name(parent)}, "
                    "which has several blocks",
                    at=parent,
                )
            for block in _blocks(parent):
                if step.request.name in _CHANGE_CALLERS_TOO:
                    _refuse_calls_across(block, inside, anchors[-1], step.request.name)
                stack.enter_context(_others_shielded(block, inside))
        step.module_pass.apply(ctx, module)


@contextmanager
def _outside_uses_shown(module: ModuleOp, inner: Sequence[ModuleOp]) -> Iterator[None]:
    """
    A pass on an inner module sees no op around it, and would change the type of a function that one
    of those names. So the inner module itself names such symbols meanwhile.
    """
    homes = {op: home for home in inner if home.sym_name is not None for op in nested_ops(home)}
    named: dict[ModuleOp, dict[SymbolRefAttr, None]] = {}
    program = Program(module)
    for op in nested_ops(module) if homes else ():
        for symbol in symbols_named_by(program, op):
            home = homes.get(symbol)
            if home is not None and home is not symbol and home is not homes.get(op):
                named.setdefault(home, {})[_reference_to(symbol, home)] = None
    for home, references in named.items():
        home.attributes[_NAMED_OUTSIDE] = ArrayAttr(references)
    yield
    for home in named:
        home.attributes.pop(_NAMED_OUTSIDE, None)


def _reference_to(symbol: Operation, table: Operation) -> SymbolRefAttr:
    path: list[StringAttr] = []
    op: Operation | None = symbol
    while op is not None and op is not table and (name := name_of_symbol(op)) is not None:
        path.insert(0, name)
        op = op.parent_op()
    return SymbolRefAttr(path[0], path[1:])


def _ops_around(ops: list[Operation], levels: int) -> list[Operation]:
    """The outermost come first."""
    around: list[Operation] = []
    for _ in range(levels):
        ops = [*dict.fromkeys(parent for op in ops if (parent := op.parent_op()) is not None)]
        around[:0] = ops
    return around


def _blocks(parent: Operation) -> list[Block]:
    return [block for region in parent.regions for block in region.blocks]


def _children(parent: Operation) -> list[Operation]:
    return [op for block in _blocks(parent) for op in block.ops]


def _matches(op: Operation, anchor: str) -> bool:
    if anchor not in (ANY, op_name(op)):
        return False
    is_isolated = op.has_trait(IsolatedFromAbove, value_if_unregistered=False)
    if anchor != ANY and (not is_isolated or op.operands or op.results):
        raise BufoptError(f"no pass can run on {anchor}, which is not known to be isolated", at=op)
    return is_isolated and not op.operands and not op.results


def _identity(op: Operation) -> object:
    """What an op has in common with one that a pass puts in its place."""
    return op.get_attr_or_prop("sym_name") or op


def _refuse_calls_across(block: Block, inside: Set[Operation], anchor: str, name: str) -> None:
    """What the pass does to one side of such a call would be thrown away."""
    within = [op for op in block.ops if op in inside]
    others = [op for op in block.ops if op not in inside]
    for users, named, where in (
        (others, within, f"which is outside '{anchor}(...)'"),
        (within, filter(_passes_buffers, others), f"but only the latter is inside '{anchor}(...)'"),
    ):
        if (found := _first_mention(users, named)) is not None:
            op, symbol = found
            raise BufoptError(
                f"{name} must treat {body_name(symbol)} together with "
                f"this {op_name(op)}, {where}. Run it on the module",
                at=op,
            )


def _first_mention(
    users: Iterable[Operation], symbols: Iterable[Operation]
) -> tuple[Operation, Operation] | None:
    by_name = {_identity(op): op for op in symbols}
    for op in (inner for top in users for inner in top.walk()):
        for value in (*op.properties.values(), *op.attributes.values()):
            if isinstance(value, SymbolRefAttr) and value.root_reference in by_name:
                return op, by_name[value.root_reference]
    return None


def _passes_buffers(op: Operation) -> bool:
    """Whether the op is a function with a body that takes or returns a buffer."""
    if not is_function(op) or not has_body(op):
        return False
    type = signature_of(op)
    return any(map(is_buffer, (*type.inputs, *type.outputs)))


@contextmanager
def _others_shielded(block: Block, inside: Set[Operation]) -> Iterator[None]:
    """Symbols that the pass adds to the block stay, since the anchored ops may use them."""
    before = list(block.ops)
    others = [op for op in before if op not in inside]
    if not others:
        yield
        return
    places = {_identity(op): place for place, op in enumerate(before)}
    shielded = {_identity(op) for op in others}
    values: dict[SSAValue, SSAValue] = {}
    copies = [op.clone(values) for op in others]
    for op, copy in zip(others, copies):
        block.insert_op_before(copy, op)
        op.detach()
        # In a module, a value may be used ahead of its definition.
        for inner in copy.walk():
            inner.operands = [values.get(operand, operand) for operand in inner.operands]
    yield
    kept = [(places[_identity(op)], op) for op in others]
    place = -1
    for op in list(block.ops):
        op.detach()
        identity = _identity(op)
        place = places.get(identity, place)
        if identity not in shielded and (identity in places or identity is not op):
            kept.append((place, op))
    block.add_ops(op for _, op in sorted(kept, key=lambda pair: pair[0]))
