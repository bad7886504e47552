"""Asks MLIR whether an output is valid, since its verifier knows rules that xDSL's does not."""

import io
import shutil
import subprocess

from xdsl.dialects.builtin import UnregisteredOp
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


def _has_global_in_foreign_region(module):
    """MLIR takes an op that it does not know for a symbol table, and looks no further."""
    for op in module.walk():
        if op.name == "memref.get_global":
            while (op := op.parent_op()) is not None:
                if op.dialect_name() in ("toy", "own", "twin") or isinstance(op, UnregisteredOp):
                    return True
    return False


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
    if "does not reference a valid global" in headline and _has_global_in_foreign_region(after):
        return
    raise AssertionError(f"MLIR refuses the output: {headline}\nThe output was:\n{output}\n{rest}")
