"""Keeps Python's garbage collector from searching the whole IR again and again during a pass."""

import gc
from collections.abc import Generator
from contextlib import contextmanager

_FEWEST_NEW_OBJECTS = 20_000
_NEVER = 2**31 - 1


@contextmanager
def young_collections_only() -> Generator[None]:
    """A full collection visits every op, and finds little while the analyses are in use."""
    young, middle, old = before = gc.get_threshold()
    # Either the collector is off, or another pass is running and will restore the thresholds.
    if not young or old == _NEVER:
        yield
        return
    gc.set_threshold(max(young, _FEWEST_NEW_OBJECTS), middle, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*before)
