"""Asks MLIR whether an output is valid, since its verifier knows rules that xDSL's does not."""

import io
import shutil
import subprocess

from xdsl.printer import Printer

MLIR_OPT = shutil.which("mlir-opt-22")


def objection(text):
    """Why MLIR refuses the program, or `None`."""
    command = [MLIR_OPT, "--allow-unregistered-dialect", "--mlir-disable-threading"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    if result.returncode == 0:
        return None
    return result.stderr.split("error: ", 1)[-1] or f"it ends with status {result.returncode}"


def generic(module):
    Printer(stream := io.StringIO(), print_generic_format=True).print_op(module)
    return stream.getvalue()


def hold_to_mlir(text, before, after):
    """Fails if MLIR accepts the input and refuses the output."""
    if (why := objection(output := str(after))) is None:
        return
    if objection(text) is not None:
        # MLIR reads the tests' own ops only in the generic form.
        if objection(generic(before)) is not None:
            return
        if (why := objection(output := generic(after))) is None:
            return
    headline, _, rest = why.partition("\n")
    raise AssertionError(f"MLIR refuses the output: {headline}\nThe output was:\n{output}\n{rest}")
