"""Writes the page of supported ops to the given path. Run it with `make ops-page`."""

import sys
from pathlib import Path
from textwrap import fill

from xdsl.dialects import get_all_dialects

from xdsl_bufopt import dialects

HEADER = """\
# Supported ops

The ops that `xdsl-opt` knows with this package installed. Those in **bold** are missing from plain
xDSL. Any other op of these dialects needs the generic form and `--allow-unregistered-dialect`.
xDSL's other dialects keep their ops and syntax, and the
[contract](contract.md#xdsls-other-dialects) says what the passes make of them. See also
[Syntax](syntax.md).

`make ops-page` generates this page from the code.
"""


def section(dialect: str) -> str:
    known = () if dialect in dialects.NEW_NAMES else get_all_dialects()[dialect]().operations
    plain = {op.name for op in known}
    entries = []
    for name in sorted({op.name for op in dialects.load(dialect).operations}):
        entry = f"`{name.removeprefix(f'{dialect}.')}`"
        entries.append(entry if name in plain else f"**{entry}**")
    return f"## {dialect}\n\n{fill(', '.join(entries), 100)}\n"


def page() -> str:
    return "\n".join([HEADER, *map(section, dialects.NAMES)])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8")
