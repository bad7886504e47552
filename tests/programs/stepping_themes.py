"""Small alphabets for loops that replace their tensors, and for reads that follow an update."""

from programs.letters import CALL, FOR_ONE, FOR_TWO, INSERT, READ, REVERSE, TENSOR, WHILE, Family
from programs.words import Letter

STEP = Letter("step", "T", "T", "%e = tensor.empty() : $T\n" + REVERSE.text.replace("%b", "%e"))
_BUFOPT = (("bufopt",),)

STEPPING_THEMES = {
    "steps": Family("T", 4, (TENSOR, STEP, READ, FOR_ONE, WHILE), _BUFOPT),
    "step-pairs": Family("T", 4, (TENSOR, STEP, FOR_TWO), _BUFOPT),
    "step-helpers": Family("T", 4, (TENSOR, STEP, CALL, FOR_ONE), _BUFOPT),
    "late-reads": Family("T", 4, (TENSOR, STEP, INSERT, READ), _BUFOPT),
}
