"""The public names of the checking interpreter. Importing it loads NumPy and every dialect."""

from xdsl_bufopt.check.buffers import Buffer
from xdsl_bufopt.check.faults import CannotRun, Counts, Fault, FaultKind, Trap
from xdsl_bufopt.check.functions import CheckedFunctions
from xdsl_bufopt.check.interpreter import machine_of
from xdsl_bufopt.check.run import Run, run_function
from xdsl_bufopt.check.values import Dense

__all__ = [
    "Buffer",
    "CannotRun",
    "CheckedFunctions",
    "Counts",
    "Dense",
    "Fault",
    "FaultKind",
    "Run",
    "Trap",
    "machine_of",
    "run_function",
]
