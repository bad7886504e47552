"""Runs the example in the manual."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "own-ops.md"


def test_the_example_prints_what_the_page_shows(capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    names = {"__name__": __name__}
    exec(blocks["python"], names)
    names["module"].verify()
    assert capsys.readouterr().out.strip() == blocks["mlir"].strip()
