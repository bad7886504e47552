"""
Removes a copy by keeping a temporary in the memory at the copy's other end.

A temporary that is copied to a destination is computed there, and one that is filled by a copy and
then only read is read at the source. Either is right if, while the temporary lives there, no other
op can tell. `interference` checks that: `touches` lists what touches each memory, and `parts`
tells its parts apart.

Read `coalescing` first, which decides. `temporaries` says what can move and moves it, `schedule`
makes a destination available early, `callees` carries one into a function, and `budget` holds the
peak. `push` runs all that over a module.
"""

from xdsl_bufopt.passes.destinations.push import push_destinations

__all__ = ["push_destinations"]
