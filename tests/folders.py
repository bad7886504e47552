"""Where the tests find the project's files."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
FILECHECK = ROOT / "tests" / "filecheck"
