"""The entry point. It has the process to itself, and a test suite starts one for each file."""

import dataclasses
import gc
import sys
from functools import cache, partial
from typing import Any


def start() -> int:
    # Loading makes many objects and no garbage, so collecting as often as usual only costs time.
    gc.set_threshold(200_000, 20)
    _compile_each_method_once()
    # Noting where each op stands takes a frame at each level of nesting.
    sys.setrecursionlimit(sys.getrecursionlimit() * 5 // 4)

    from xdsl_bufopt.cli.opt.main import main
    from xdsl_bufopt.compat import guard

    guard.leave_out("core.driver")
    try:
        return main()
    finally:
        # Python would otherwise search everything for garbage as it ends.
        gc.freeze()


def _compile_each_method_once() -> None:
    """xDSL defines hundreds of dataclasses, and Python compiles the same few methods for each."""
    compiled = cache(partial(compile, filename="<string>", mode="exec", dont_inherit=True))

    def run(source: Any, *scopes: Any) -> None:
        exec(compiled(source) if isinstance(source, str) else source, *scopes)

    dataclasses.exec = run  # pyright: ignore[reportAttributeAccessIssue]
