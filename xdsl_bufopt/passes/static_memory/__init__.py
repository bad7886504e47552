"""
Gives temporaries fixed places in one arena for each memory space.

Two buffers overlap only if their `Liveness` intervals do not. `plan_static_memory` is the pass.
`arenas` finds the buffers, their sizes and their intervals, and `memory_plan` has them packed or
refuses. `addresses` puts the arenas of all functions into one memory, and `unplaced` tells what
the plan does not cover. `views` rewrites.
"""
