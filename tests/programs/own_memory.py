"""A user's allocator, tasks, calls that do more than call, and copies that are counted."""

from toy_dialect import RegionOp, RunsOnce
from xdsl.dialects import memref
from xdsl.dialects.builtin import DenseArrayBase, SymbolRefAttr
from xdsl.ir import Attribute, Data, Dialect, ParametrizedAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.traits import InvocationBounds, RegionBranchOpTrait, RegionSuccessor

from xdsl_bufopt import (
    Allocation,
    Deallocation,
    DestinationStyle,
    DirectCall,
    FreedBy,
    OperandEffects,
    RegionOperands,
    StartsWork,
    Ticket,
    WaitsForWork,
)


@irdl_op_definition
class FreeOp(IRDLOperation):
    name = "own.free"
    buffer = operand_def()
    traits = traits_def(Deallocation())


@irdl_op_definition
class AllocOp(IRDLOperation):
    name = "own.alloc"
    buffer = result_def()
    traits = traits_def(Allocation(), FreedBy(FreeOp))


@irdl_op_definition
class PoolAllocOp(IRDLOperation):
    """Its first operand names a pool, and is no size."""

    name = "own.pool_alloc"
    pool = operand_def()
    sizes = var_operand_def()
    buffer = result_def()
    traits = traits_def(Allocation(), FreedBy(memref.DeallocOp))


class StartsTask(StartsWork):
    def tickets(self, op):
        return [Ticket("own")]


class JoinsTasks(WaitsForWork):
    def awaited(self, op):
        return [Ticket("own")]


@irdl_op_definition
class TaskOp(RegionOp):
    name = "own.task"
    traits = traits_def(StartsTask(), RunsOnce())


@irdl_op_definition
class JoinOp(IRDLOperation):
    name = "own.join"
    traits = traits_def(JoinsTasks())


class Calls(DirectCall):
    def callee(self, op):
        return op.callee


@irdl_op_definition
class SpawnOp(IRDLOperation):
    """The callee runs in the background, until an `own.join`."""

    name = "own.spawn"
    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def()
    traits = traits_def(Calls(), StartsTask())


@irdl_attr_definition
class EntryAttr(ParametrizedAttribute):
    name = "own.entry"
    function: Attribute


@irdl_attr_definition
class EntriesAttr(Data[tuple[Attribute, ...]]):
    name = "own.entries"

    @classmethod
    def parse_parameter(cls, parser):
        return tuple(
            parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_attribute)
        )

    def print_parameter(self, printer):
        with printer.in_angle_brackets():
            printer.print_list(self.data, printer.print_attribute)


@irdl_op_definition
class GuardedCallOp(IRDLOperation):
    """If the first argument is false, it calls the function that `fallback` names, at any depth."""

    name = "own.guarded_call"
    callee = prop_def(SymbolRefAttr)
    fallback = prop_def(Attribute)
    arguments = var_operand_def()
    outs = var_result_def()
    traits = traits_def(Calls())


class Counted(StartsWork):
    def tickets(self, op):
        return [Ticket("own.queue", (op.queue,), is_counted=True)]


class TakesOne(WaitsForWork):
    def awaited(self, op):
        return [Ticket("own.queue", (op.queue,), is_counted=True)]


@irdl_op_definition
class PushOp(IRDLOperation):
    """Puts a copy in a numbered queue."""

    name = "own.push"
    queue = operand_def()
    source = operand_def()
    target = operand_def()
    traits = traits_def(Counted(), OperandEffects(reads=("source",), writes=("target",)))


@irdl_op_definition
class SignalOp(IRDLOperation):
    """Takes a place in the queue, without any buffer."""

    name = "own.signal"
    queue = operand_def()
    traits = traits_def(Counted(), OperandEffects())


@irdl_op_definition
class PopOp(IRDLOperation):
    """Waits for the oldest entry of the queue."""

    name = "own.pop"
    queue = operand_def()
    traits = traits_def(TakesOne())


class TakesAll(WaitsForWork):
    def awaited(self, op):
        return [Ticket("own.queue")]


@irdl_op_definition
class DrainOp(IRDLOperation):
    """Waits for every entry of every queue."""

    name = "own.drain"
    traits = traits_def(TakesAll())


class CountedAfterFetch(Counted):
    def follows(self, op):
        return [Ticket("own.fetch", (op.token,))]


@irdl_op_definition
class SignalAfterOp(IRDLOperation):
    """Takes a place in the queue, which is ready once a fetch has ended."""

    name = "own.signal_after"
    queue = operand_def()
    token = operand_def()
    traits = traits_def(CountedAfterFetch(), OperandEffects())


class CountedAfterQueue(Counted):
    def follows(self, op):
        return [Ticket("own.queue", (op.other,), is_counted=True)]


@irdl_op_definition
class SignalBehindOp(IRDLOperation):
    """Takes a place in the queue, which is ready once the work in another queue has ended."""

    name = "own.signal_behind"
    queue = operand_def()
    other = operand_def()
    traits = traits_def(CountedAfterQueue(), OperandEffects())


class CountedTwice(StartsWork):
    def tickets(self, op):
        return [Ticket("own.queue", (queue,), is_counted=True) for queue in op.operands]


@irdl_op_definition
class SignalBothOp(IRDLOperation):
    """Takes a place in each of two queues."""

    name = "own.signal_both"
    queue = operand_def()
    other = operand_def()
    traits = traits_def(CountedTwice(), OperandEffects())


class Fetches(StartsWork):
    def tickets(self, op):
        return [Ticket("own.fetch", (op.results[-1],))]


class AwaitsFetch(WaitsForWork):
    def awaited(self, op):
        return [Ticket("own.fetch", (op.token,))]


@irdl_op_definition
class FetchOp(IRDLOperation):
    """Starts a copy, on tensors too. Its last result is a token."""

    name = "own.fetch"
    source = operand_def()
    target = operand_def()
    outs = var_result_def()
    traits = traits_def(
        Fetches(),
        DestinationStyle(overwrites=True),
        OperandEffects(reads=("source",), writes=("target",)),
    )


@irdl_op_definition
class AwaitOp(IRDLOperation):
    name = "own.await"
    token = operand_def()
    traits = traits_def(AwaitsFetch())


class RunsInOrder(RegionBranchOpTrait):
    @classmethod
    def successor_regions(cls, op, point):
        targets = [*op.in_order(), op]
        left = -1 if point.is_parent() else targets.index(point.terminator.parent_region())
        return [RegionSuccessor(targets[left + 1])]

    @classmethod
    def successor_inputs(cls, op, successor):
        return ()

    @classmethod
    def region_invocation_bounds(cls, op, operands):
        return [InvocationBounds(1, 1)] * len(op.regions)


@irdl_op_definition
class PhasesOp(IRDLOperation):
    """Runs each region once, in the order that `order` gives."""

    name = "own.phases"
    order = prop_def(DenseArrayBase)
    phases = var_region_def("single_block")
    traits = traits_def(RunsInOrder(), RegionOperands(), OperandEffects())

    def in_order(self):
        return [self.phases[n] for n in self.order.get_values()]


OWN = Dialect(
    "own",
    [
        AllocOp,
        FreeOp,
        PoolAllocOp,
        TaskOp,
        JoinOp,
        SpawnOp,
        GuardedCallOp,
        PushOp,
        SignalOp,
        PopOp,
        DrainOp,
        SignalAfterOp,
        SignalBehindOp,
        SignalBothOp,
        FetchOp,
        AwaitOp,
        PhasesOp,
    ],
    [EntryAttr, EntriesAttr],
)
