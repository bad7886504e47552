"""Takes one part of the input from text to text."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer
from xdsl.utils.exceptions import DiagnosticException, ParseError

from xdsl_bufopt.cli.opt.catalogue import Step, check_names, make_step
from xdsl_bufopt.cli.opt.diagnostics import Diagnostic, diagnose
from xdsl_bufopt.cli.opt.flags import CommandLine
from xdsl_bufopt.cli.opt.nesting import run_step
from xdsl_bufopt.cli.opt.pipeline import MODULE, Request, read_pipeline
from xdsl_bufopt.cli.opt.source import LocatingParser, Part, parsed
from xdsl_bufopt.compat.core.verbatim import VerbatimParser
from xdsl_bufopt.passes.verify_dominance import VerifyDominancePass
from xdsl_bufopt.reading import new_context


class Failed(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


class Compiler:
    def __init__(self, line: CommandLine) -> None:
        self.line = line
        check_names((name for name, _ in line.passes), as_flags=True)
        requests = [Request(*flag) for flag in line.passes]
        requests += read_pipeline(line.values.get("pass-pipeline", ""))
        check_names(request.name for request in requests)
        check_names(line.listed("mlir-print-ir-before") + line.listed("mlir-print-ir-after"))
        self.steps = [make_step(request) for request in requests]
        if line.has("dump-pass-pipeline"):
            print(f"{MODULE}({','.join(map(str, requests))})", file=sys.stderr)

    def compile(self, part: Part) -> str:
        """Raises `Failed`."""
        with ExitStack() as resources:
            with _located(part):
                ctx, module = self._read(part, resources)
                _verify(module)
            return self._compiled(part, ctx, module)

    def _compiled(self, part: Part, ctx: Context, module: ModuleOp) -> str:
        for step in self.steps:
            name = step.request.name
            self._dump(ctx, module, step, "before")
            with _located(part, "" if step.is_ours else f"{name} failed: "):
                run_step(ctx, module, step)
            if self.line.has("verify-each") or step is self.steps[-1]:
                with _located(part, f"the output of {name} is not valid: "):
                    _verify(module)
            self._dump(ctx, module, step, "after")
        with _located(part, "cannot print the module: "):
            text = self._printed(ctx, module)
        if self.line.has("verify-roundtrip"):
            with _located(part, "the output cannot be read back: "):
                with parsed(VerbatimParser(ctx, text, "<output>")) as again:
                    again.verify()
        return text

    def _read(self, part: Part, resources: ExitStack) -> tuple[Context, ModuleOp]:
        allowed = self.line.has("allow-unregistered-dialect")
        if allowed and all(step.is_ours for step in self.steps):
            # The caller's `riscv` or `accfg` may not be this xDSL's. mlir-opt would not look inside
            # them, and our passes need not. Only their custom syntax calls for their definitions.
            ctx = new_context(allow_unregistered=True, without_xdsls_own=True)
            with suppress(ParseError):
                return ctx, resources.enter_context(parsed(LocatingParser(ctx, part)))
        ctx = new_context(allow_unregistered=allowed)
        return ctx, resources.enter_context(parsed(LocatingParser(ctx, part)))

    def _printed(self, ctx: Context, module: ModuleOp) -> str:
        printer = Printer(
            text := StringIO(),
            print_generic_format=self.line.has("mlir-print-op-generic"),
            print_debuginfo=self.line.has("mlir-print-debuginfo"),
        )
        printer.print_op(module)
        printer.print_metadata(ctx.loaded_dialects)
        return text.getvalue().rstrip("\n") + "\n\n"

    def _dump(self, ctx: Context, module: ModuleOp, step: Step, when: str) -> None:
        flag, name = f"mlir-print-ir-{when}", step.request.name
        if self.line.has(f"{flag}-all") or name in self.line.listed(flag):
            title = f"IR Dump {when.title()} {type(step.module_pass).__name__} ({name})"
            sys.stderr.write(f"// -----// {title} //----- //\n{self._printed(ctx, module)}")


def _verify(module: ModuleOp) -> None:
    module.verify()
    VerifyDominancePass().run(module)


@contextmanager
def _located(part: Part, context: str = "") -> Iterator[None]:
    try:
        yield
    except (ParseError, DiagnosticException, ValueError) as error:
        raise Failed(diagnose(error, part, context)) from None
    except Exception as error:
        # xDSL's passes and verifiers also refuse by `assert` and `NotImplementedError`.
        raise Failed(diagnose(error, part, f"{context}{type(error).__name__}: ")) from None
