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
from xdsl_bufopt import interpreter
from xdsl_bufopt.cli.main import main
from xdsl_bufopt.reading import new_context, read_module, read_pipeline
from xdsl_bufopt.rewriting.options import option_types
from xdsl_bufopt.universe import PASSES

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMAND = r"(?:.*[|\\]\n)*.+\n"
MLIR_TOOLS = ("mlir-opt-22", "mlir-runner-22")
# These install packages, or run this very suite.
NOT_RUN = {"pip install .", "make demo", "make test", "make lint", "make fuzz", "make coverage"}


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
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, *kinds)]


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
        pytest.param(page, with_mlir, id=page.name + "-mlir" * with_mlir)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)(.+?)\)", BLOCK.sub("", PAGES[page])):
        assert (page.parent / link).exists() or linked_text(page, link)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.+?)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert {ROOT / link for link in listed} == set(DOCS.glob("*.md"))


@pytest.mark.parametrize("name", PASSES)
def test_pass_has_its_options_and_an_example(name):
    index, pass_class = DOCS / "passes.md", xdsl_bufopt.get_all_passes(shared_names=True)[name]()
    row = re.search(rf"\[`{name}`\]\((.+?)\) \| `{pass_class.__name__}`", PAGES[index])
    text = linked_text(index, row[1])
    options = [option.replace("_", "-") for option in option_types(pass_class)]
    assert [option for option in options if f"`{option}`" not in text] == []
    assert "xdsl-opt -p " in text


@pytest.mark.parametrize("command", ["check", "report"])
def test_command_has_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"^  (-[\w-]+)", capsys.readouterr().out, re.MULTILINE)) - {"-h"}
    assert flags and flags <= set(re.findall(r"-[\w-]+", PAGES[DOCS / f"{command}.md"]))


def test_public_names_are_documented():
    prose = BLOCK.sub("", "\n".join(PAGES.values()))
    named = set(re.findall(r"`(\w+)[`(]", prose))
    assert {*xdsl_bufopt.__all__, *interpreter.__all__} - named == set()


def test_shown_output_is_compared():
    assert shows("a\n...\nd\n", "a\nb\nc\nd\n")
    assert (
        not shows("a\n...\nd\n", "a\nb\n") and not shows("a\n", "a\nb\n") and not shows("", "a\n")
    )
