"""`xdsl-opt`, which also prints what parsing and the passes cost, as JSON on standard error."""

import json
import resource
import sys
import time
from typing import IO

from xdsl.dialects.builtin import ModuleOp
from xdsl.xdsl_opt_main import xDSLOptMain

from benchmarks.launch import peak_bytes
from benchmarks.passes import OUR_PASSES


def _peak() -> int:
    return peak_bytes(resource.getrusage(resource.RUSAGE_SELF))


class TimedOpt(xDSLOptMain):
    def __init__(self) -> None:
        super().__init__()
        self.figures: dict[str, float] = {}

    def register_all_passes(self) -> None:
        super().register_all_passes()
        self.available_passes |= OUR_PASSES

    def parse_chunk(
        self, chunk: IO[bytes], file_extension: str, start_offset: int = 0
    ) -> ModuleOp | None:
        # Importing a dialect on first sight would count as parsing, and flatter the passes.
        for name in "arith bufferization cf func linalg math memref scf tensor".split():
            self.ctx.get_optional_dialect(name) or self.ctx.load_registered_dialect(name)
        peak, start = _peak(), time.process_time()
        module = super().parse_chunk(chunk, file_extension, start_offset)
        self.figures["parse_seconds"] = time.process_time() - start
        self.figures["parse_bytes"] = _peak() - peak
        return module

    def apply_passes(self, prog: ModuleOp) -> None:
        self.figures["ops"] = sum(1 for _ in prog.walk())
        prog.verify()
        peak, start = _peak(), time.process_time()
        for each in self.pipeline.passes:
            each.apply(self.ctx, prog)
        self.figures["pass_seconds"] = time.process_time() - start
        self.figures["pass_bytes"] = _peak() - peak


if __name__ == "__main__":
    tool = TimedOpt()
    tool.run()
    print(json.dumps(tool.figures), file=sys.stderr)
