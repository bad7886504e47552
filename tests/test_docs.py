"""
Runs every example in the README and the manual, and holds the manual to the code.

| Block     | What must hold                                                                   |
| --------- | -------------------------------------------------------------------------------- |
| `sh`      | Each command succeeds                                                            |
| `console` | Each `$` command prints what follows it, and fails only if that is an error      |
| `python`  | It runs, after the page's earlier ones, and prints the `text` block that follows |
| `diff`    | The pipeline in its first line turns the old side into the new                   |

In shown output, a line of `...` stands for any lines.
"""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

import xdsl_bufopt
from scripts import option_tables
from xdsl_bufopt import interpreter
from xdsl_bufopt.cli.main import main
from xdsl_bufopt.reading import new_context, read_module, read_pipeline
from xdsl_bufopt.universe import PASSES

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMAND = r"(?:.*[|\\]\n)*.+\n"
MLIR_TOOLS = ("mlir-opt-22", "mlir-runner-22")
# These install packages, or run this very suite.
NOT_RUN = {"pip install .", "make demo", "make test", "make lint", "make fuzz", "make coverage"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, *kinds):
    return [(kind, text) for kind, text in BLOCK.findall(PAGES[page]) if kind in kinds]


def commands(page):
    """Each command, with its output if that is shown."""
    for kind, text in blocks(page, "sh", "console"):
        if kind == "sh":
            found = [(command, None) for command in re.findall(COMMAND, text)]
        else:
            assert text.startswith("$ ")
            found = re.findall(rf"\$ ({COMMAND})((?:(?!\$ ).*\n)*)", text)
        yield from ((re.sub(r" +# .*", "", command).strip(), shown) for command, shown in found)


def pages_with(*kinds):
    return [pytest.param(page, id=name_of(page)) for page in PAGES if blocks(page, *kinds)]


def shows(shown, printed):
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)
    return re.fullmatch(pattern, printed) is not None


def linked_text(page, link):
    """The page, or the one section of it, that a link leads to."""
    file, _, anchor = link.partition("#")
    text = PAGES[(page.parent / file).resolve() if file else page]
    if not anchor:
        return text
    sections = {
        re.sub(r"[^\w -]", "", section.partition("\n")[0]).lower().replace(" ", "-"): section
        for section in re.split(r"^##+ ", text, flags=re.MULTILINE)
    }
    return sections[anchor]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("page", "with_mlir"),
    [
        pytest.param(page, with_mlir, id=name_of(page) + "-mlir" * with_mlir)
        for page in PAGES
        for with_mlir in sorted(
            {"mlir-opt" in command for command, _ in commands(page) if command not in NOT_RUN}
        )
    ],
)
def test_commands(page, with_mlir, scratch):
    if with_mlir and not all(map(shutil.which, MLIR_TOOLS)):
        pytest.skip("MLIR 22 is not installed (Debian package mlir-22-tools)")
    for command, shown in commands(page):
        if command in NOT_RUN or ("mlir-opt" in command) != with_mlir:
            continue
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        transcript = f"$ {command}\n{result.stdout}"
        assert (result.returncode != 0) == (shown or "").startswith("error: "), transcript
        assert shown is None or shows(shown, result.stdout), transcript
    for picture in Path().glob("*.svg"):
        assert picture.read_bytes() == (DOCS / picture.name).read_bytes()


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page, scratch):
    names = {"__name__": __name__}
    found = blocks(page, "python", "text")
    for (kind, code), (next_kind, shown) in zip(found, [*found[1:], ("", "")]):
        if kind == "python":
            with redirect_stdout(StringIO()) as out:
                exec(compile(code, page.name, "exec"), names)
            assert shows(shown if next_kind == "text" else "", out.getvalue()), out.getvalue()


@pytest.mark.parametrize(
    "diff",
    [
        pytest.param(diff, id=re.search(r"-p '?([\w-]+)", diff)[1])
        for page in PAGES
        for _, diff in blocks(page, "diff")
    ],
)
def test_before_and_after(diff):
    command, *lines = diff.splitlines()
    *start, pipeline = shlex.split(command)
    assert start == ["#", "xdsl-opt", "-p"]
    ctx = new_context()
    module, after = (
        read_module(ctx, "\n".join(line[1:] for line in lines if line[0] != other_side), "example")
        for other_side in "+-"
    )
    for each in read_pipeline(pipeline):
        each.apply(ctx, module)
    assert str(module) == str(after)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_block_goes_unchecked(page):
    kinds = " ".join(kind or "?" for kind, _ in BLOCK.findall(PAGES[page]))
    assert set(kinds.replace("python text", "").split()) <= {"sh", "console", "python", "diff"}


def test_commands_that_are_not_run_are_shown_and_exist():
    assert NOT_RUN <= {command for page in PAGES for command, _ in commands(page)}
    makefile = (ROOT / "Makefile").read_text()
    named = re.findall(r"(?:^|`)make ([\w-]+)(?:`| +#|$)", "\n".join(PAGES.values()), re.MULTILINE)
    assert named and set(named) <= set(re.findall(r"^([\w-]+):", makefile, re.MULTILINE))


def test_the_demo_is_the_first_example():
    first = next(command for command, _ in commands(ROOT / "README.md") if command not in NOT_RUN)
    assert f"/bin/{first}\n" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)(.+?)\)", BLOCK.sub("", PAGES[page])):
        assert (page.parent / link).exists() or linked_text(page, link)


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {(DOCS / link).resolve() for link in re.findall(r"\]\(([^#)]+)", PAGES[index])}
    assert set(DOCS.rglob("*.md")) - listed == {index}


def test_the_option_tables_match_the_code():
    for page, text in option_tables.pages().items():
        assert PAGES[page] == text, "run `make option-tables`"


@pytest.mark.parametrize("name", PASSES)
def test_pass_has_an_example(name):
    index = DOCS / "reference/passes.md"
    pass_class = xdsl_bufopt.get_all_passes(shared_names=True)[name]()
    row = re.search(rf"\[`{name}`\]\((.+?)\) \| `{pass_class.__name__}`", PAGES[index])
    text = linked_text(index, row[1])
    assert "xdsl-opt -p " in text or "bufopt-opt " in text


@pytest.mark.parametrize("command", ["check", "report"])
def test_command_has_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"^  (-[\w-]+)", capsys.readouterr().out, re.MULTILINE)) - {"-h"}
    assert flags and flags <= set(re.findall(r"-[\w-]+", PAGES[DOCS / "reference/commands.md"]))


def test_public_names_are_documented():
    prose = BLOCK.sub("", "\n".join(PAGES.values()))
    named = set(re.findall(r"`(\w+)[`(]", prose))
    assert {*xdsl_bufopt.__all__, *interpreter.__all__} - named == set()


def test_shown_output_is_compared():
    assert shows("a\n...\nd\n", "a\nb\nc\nd\n")
    assert (
        not shows("a\n...\nd\n", "a\nb\n") and not shows("a\n", "a\nb\n") and not shows("", "a\n")
    )
