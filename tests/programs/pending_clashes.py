"""
Finds the accesses that race with asynchronous work, also where they change no value.

The checker runs work inside its wait, so it takes no offence at a copy between the start and the
wait that reads the cells which the work writes.
"""

from contextlib import contextmanager
from unittest.mock import patch

from xdsl_bufopt.check.faults import describe
from xdsl_bufopt.check.memory import Memory
from xdsl_bufopt.check.races import Access
from xdsl_bufopt.check.work import Schedule


class _Watch:
    """Of one run. Work is compared with the code that starts it, and not with other work."""

    def __init__(self):
        self.accesses = []
        self.windows = []
        """For each work that is running, how many accesses came before its start."""


@contextmanager
def pending_clashes():
    """Gives a table that gets a sentence for each module which has such a race when it is run."""
    found, watches = {}, {}
    plain_start, plain_touch = Schedule.start, Memory.touch

    def start(schedule, action, *rest, **named):
        watch = watches.setdefault(schedule._memory, _Watch())
        since = watch.windows[-1] if watch.windows else len(watch.accesses)

        def watched():
            watch.windows.append(since)
            results = action()
            watch.windows.pop()
            return results

        return plain_start(schedule, watched, *rest, **named)

    def touch(memory, buffer, access):
        has_cells, watch = plain_touch(memory, buffer, access), watches.get(memory)
        if not has_cells or watch is None or memory.op is None:
            return has_cells
        if not watch.windows:
            watch.accesses.append((memory.op, buffer, access))
            return True
        for op, other, earlier in watch.accesses[watch.windows[-1] :]:
            if (earlier is not access or access is Access.WRITE) and buffer.overlaps(other):
                found.setdefault(
                    op.get_toplevel_object(),
                    f"{describe(op)} {earlier.value} a cell that pending work {access.value}",
                )
        return True

    with patch.object(Schedule, "start", start), patch.object(Memory, "touch", touch):
        yield found
