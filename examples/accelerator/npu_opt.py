"""The compiler's driver: `xdsl-opt` with a list of dialects and passes of its own."""

import sys
from argparse import ArgumentParser

import xdsl.dialects
from npu import NPU
from offload import OffloadPass
from simulator import Simulator
from xdsl.dialects.builtin import ModuleOp
from xdsl.xdsl_opt_main import xDSLOptMain

import xdsl_bufopt

PIPELINE = (
    "bufopt{{out-params}},npu-offload,buffer-deallocation-pipeline,"
    "plan-static-memory{{memory-space=spm arena=none base=4096 alignment=64"
    " capacity={capacity} plan-all}}"
)


class NpuOpt(xDSLOptMain):
    def register_all_dialects(self) -> None:
        dialects = xdsl.dialects.get_all_dialects() | xdsl_bufopt.get_all_dialects()
        for name, factory in dialects.items():
            self.ctx.register_dialect(name, factory)
        self.ctx.load_dialect(NPU)

    def register_all_passes(self) -> None:
        for name, factory in xdsl_bufopt.get_all_passes().items():
            self.register_pass(name, factory)
        self.register_pass(OffloadPass.name, lambda: OffloadPass)

    def register_all_arguments(self, arg_parser: ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        add = arg_parser.add_argument
        add("--scratchpad", type=int, default=2048, help="its bytes, for the default pipeline")
        add("--check", action="store_true", help="run the program before and after, and compare")

    def setup_pipeline(self) -> None:
        self.args.passes = self.args.passes or PIPELINE.format(capacity=self.args.scratchpad)
        super().setup_pipeline()

    def apply_passes(self, prog: ModuleOp) -> None:
        original = prog.clone()
        super().apply_passes(prog)
        if self.args.check:
            result = xdsl_bufopt.check_program(
                original, prog, ctx=self.ctx, functions=[Simulator()], no_leaks=True
            )
            print(result, file=sys.stderr)
            if not result:
                sys.exit(1)


if __name__ == "__main__":
    NpuOpt().run()
