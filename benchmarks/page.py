"""Writes tables into a Markdown page, each between `<!-- NAME -->` and `<!-- /NAME -->`."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.tools import ROOT

PAGE = ROOT / "docs" / "reference" / "benchmarks.md"
README = ROOT / "README.md"
Row = Sequence[str]


def table(header: Row, rows: Iterable[Row], text_columns: int) -> str:
    """The columns after the text columns are aligned right. Short rows are padded."""
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    padded = ([*row, *[""] * (len(header) - len(row))] for row in (header, rule, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def rewrite(page: str, sections: Mapping[str, str]) -> str:
    for name, content in sections.items():
        before, opening, rest = page.partition(f"<!-- {name} -->\n")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise ValueError(f"the page has no markers for '{name}'")
        page = f"{before}{opening}\n{content}\n\n{closing}{after}"
    return page


def publish(sections: Mapping[str, str]) -> None:
    """The headline goes to the README, and the rest to the page of benchmarks."""
    for name, content in sections.items():
        page = README if name == "headline" else PAGE
        page.write_text(rewrite(page.read_text(encoding="utf-8"), {name: content}), "utf-8")
        print(f"Wrote the table '{name}' in {page.name}", flush=True)
