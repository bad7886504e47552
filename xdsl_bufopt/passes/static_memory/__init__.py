"""
Gives temporaries fixed places in one arena for each memory space.

Two buffers overlap only if their `Liveness` intervals do not. `arenas` finds the buffers and their
intervals, `memory_plan` has them packed or refuses, and `plan_static_memory` rewrites.
"""
