"""The omp dialect: tasks and their dependences. A team has one thread."""

from typing import Any

from xdsl_bufopt.check.faults import CannotRun, name_of
from xdsl_bufopt.check.machine import Machine, Values, runs
from xdsl_bufopt.check.ops.asynchronous.regions import has_clause, later, run_body, segments
from xdsl_bufopt.check.values import all_known
from xdsl_bufopt.check.work import Label, Work, key_of


def _innermost(machine: Machine, *names: str) -> Any:
    return next((s for s in reversed(machine.schedule.scopes) if s.name in names), "outermost")


def _current_task(machine: Machine) -> Any:
    return _innermost(machine, "omp.task", "omp.parallel")


def _dependences(machine: Machine, op: Any, variables: Values) -> tuple[list[Work], list[Label]]:
    """The sibling tasks that these `depend` clauses follow, and labels for later ones to find."""
    after: list[Work] = []
    labels: list[Label] = []
    for kind, variable in zip(op.get_attr_or_prop("depend_kinds") or (), variables):
        key = _current_task(machine), key_of(variable)
        only_reads = "taskdependin" in str(kind) and "taskdependinout" not in str(kind)
        after += machine.schedule.latest("omp out", key)
        after += [] if only_reads else machine.schedule.labelled("omp in", key)
        labels.append(("omp in" if only_reads else "omp out", key))
    return after, labels


@runs("omp.task")
def _task(machine: Machine, op: Any, args: Values) -> Values:
    def run() -> None:
        with machine.schedule.scope("omp.task"):
            run_body(machine, op)

    _, _, variables, _, condition, *_ = segments(op, args)
    after, labels = _dependences(machine, op, variables)
    labels.append(("omp", _current_task(machine)))
    work = machine.schedule.start(later(machine, op, run), after, labels)
    if not all(all_known(condition)):
        machine.schedule.finish([work])
    return ()


@runs("omp.taskwait")
def _taskwait(machine: Machine, op: Any, args: Values) -> Values:
    if has_clause(op, "nowait"):
        raise CannotRun("the interpreter does not know its nowait clause")
    if args:
        machine.schedule.finish(_dependences(machine, op, args)[0])
    else:
        machine.schedule.wait("omp", _current_task(machine))
    return ()


@runs("omp.barrier")
def _barrier(machine: Machine, op: Any, args: Values) -> Values:
    team = _innermost(machine, "omp.parallel")
    if team != "outermost":
        machine.schedule.join(team, "omp")
    while team == "outermost" and machine.schedule.labelled("omp"):
        machine.schedule.wait("omp")
    return ()


@runs("omp.parallel", "omp.taskgroup")
def _team(machine: Machine, op: Any, args: Values) -> Values:
    with machine.stack_scope(), machine.schedule.scope(name_of(op), joins=["omp"]):
        return run_body(machine, op)


@runs("omp.single", "omp.master")
def _one_thread(machine: Machine, op: Any, args: Values) -> Values:
    run_body(machine, op)
    return (
        _barrier(machine, op, ())
        if name_of(op) == "omp.single" and not has_clause(op, "nowait")
        else ()
    )
