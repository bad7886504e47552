"""Holds a pipeline to a hand-written program."""

from programs.buffers import STATIC
from programs.properties import Line, hold, parse, transform

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 4))


def keeps_meaning(pipeline, text):
    """
    Fails unless the checker agrees, and gives the output. In the text, `BUF` is a buffer of four
    integers, and `CONSTANTS` defines `%c0`, `%c1`, `%c2` and `%c4`.
    """
    line, text = Line(None, pipeline), text.replace("CONSTANTS", CONSTANTS).replace("BUF", STATIC)
    hold(line, text)
    transform(line, module := parse(text))
    return str(module)
