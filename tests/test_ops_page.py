from pathlib import Path
from runpy import run_path

ROOT = Path(__file__).parent.parent


def test_the_page_of_ops_matches_the_code():
    page = run_path(str(ROOT / "scripts/ops_page.py"))["page"]()
    written = (ROOT / "docs/reference/ops.md").read_text(encoding="utf-8")
    assert written == page, "run `make ops-page`"
