"""An existing output file stays whole whatever fails, and an unusable file gets one line."""

import errno
import os
import resource
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest
from folders import ROOT
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_bufopt.cli.main import main
from xdsl_bufopt.support.errors import OptionError

PROGRAM = (ROOT / "examples/update.mlir").read_text()
OLD = "// The old text.\n"
IN, OUT = Path("in.mlir"), Path("out.mlir")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IN.write_text(PROGRAM)
    OUT.write_text(OLD)


def opt(arguments, driver=xDSLOptMain):
    driver(args=["-p", "bufopt", *arguments.split()]).run()


def process(command, **options):
    program, *arguments = command.split()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([Path(sysconfig.get_path("scripts"), program), *arguments], **options)


def is_transformed(file):
    return "memref.store" in Path(file).read_text()


def is_untouched():
    return OUT.read_text() == OLD and sorted(Path().iterdir()) == [IN, OUT]


def test_a_file_is_rewritten_in_place():
    IN.chmod(0o640)
    assert process("xdsl-opt -p bufopt in.mlir -o in.mlir").returncode == 0
    assert is_transformed(IN) and IN.stat().st_mode & 0o777 == 0o640 and is_untouched()


def test_every_part_of_a_split_file_is_rewritten():
    IN.write_text(f"{PROGRAM}// -----\n{PROGRAM}")
    opt("in.mlir -o in.mlir --split-input-file")
    assert ["memref.store" in part for part in IN.read_text().split("// -----")] == [True, True]


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("old", [OLD, OLD * 1000])
def test_links_stay(link, old):
    OUT.write_text(old)
    link(OUT, "link.mlir")
    opt("in.mlir -o link.mlir")
    opt("in.mlir -o new.mlir")
    assert OUT.samefile("link.mlir") and OUT.read_text() == Path("new.mlir").read_text()
    assert Path("new.mlir").stat().st_mode == IN.stat().st_mode


def test_a_file_that_cannot_be_replaced_is_overwritten(monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EBUSY, "a mount point")

    monkeypatch.setattr(os, "replace", refuse)
    opt("in.mlir -o out.mlir")
    assert is_transformed(OUT) and sorted(Path().iterdir()) == [IN, OUT]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_refused():
    OUT.chmod(0o444)
    with pytest.raises(PermissionError):
        opt("in.mlir -o out.mlir")
    assert is_untouched()


def test_a_pipe_and_a_descriptor_are_written_directly():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe, OUT.open("r+") as held:
        opt("in.mlir -o pipe")
        opt(f"in.mlir -o /dev/fd/{held.fileno()}")
        assert "memref.store" in pipe.read() and "memref.store" in held.read()


class Closing(xDSLOptMain):
    def run(self):
        [(chunk, _)], extension = self.prepare_input()
        with chunk, self.prepare_output() as output:
            self.write(chunk, extension, output)

    def write(self, chunk, extension, output):
        output.write("// A heading.\n")
        self.apply_passes(module := self.parse_chunk(chunk, extension))
        output.write(self.output_resulting_program(module))


class NeverClosing(Closing):
    def run(self):
        [(chunk, _)], extension = self.prepare_input()
        with chunk:
            self.write(chunk, extension, self.prepare_output())


@pytest.mark.parametrize("driver", [Closing, NeverClosing])
def test_a_driver_with_its_own_run_rewrites_in_place(driver):
    opt("in.mlir -o in.mlir", driver)
    assert is_transformed(IN)


def test_a_driver_may_run_while_an_error_is_handled():
    try:
        raise KeyError
    except KeyError:
        opt("in.mlir -o out.mlir")
    assert is_transformed(OUT)


@pytest.mark.parametrize("driver", [xDSLOptMain, Closing])
@pytest.mark.parametrize("text", ["func.func @f(", "func.func @f() -> f32 { return }"])
def test_a_failure_leaves_the_output(driver, text):
    IN.write_text(text)
    for output in (OUT, "new.mlir"):
        with pytest.raises((ParseError, DiagnosticException)):
            opt(f"in.mlir -o {output}", driver)
    assert is_untouched()


@pytest.mark.parametrize("ending", ["", "raise KeyError"])
def test_an_output_that_is_open_at_exit_is_written_unless_the_driver_failed(ending):
    script = f"""
from xdsl.xdsl_opt_main import xDSLOptMain
output = xDSLOptMain(args=["-o", "out.mlir"]).prepare_output()
output.write("new")
{ending}
"""
    subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert OUT.read_text() == (OLD if ending else "new")


def test_a_failure_in_a_later_part_leaves_the_output():
    IN.write_text(text := f"{PROGRAM}// -----\nfunc.func @f(")
    with pytest.raises(ParseError):
        opt("in.mlir -o out.mlir --split-input-file")
    with pytest.raises(OptionError, match="cannot rewrite in.mlir in place"):
        opt("in.mlir -o in.mlir --split-input-file --parsing-diagnostics")
    assert is_untouched() and IN.read_text() == text


@pytest.mark.parametrize(
    ("command", "is_linked"),
    [("xdsl-opt in.mlir -o", False), ("xdsl-opt in.mlir -o", True)]
    + [("xdsl-bufopt report in.mlir --svg", False)],
)
def test_a_write_that_fails_half_way_leaves_the_output(command, is_linked, tmp_path_factory):
    if is_linked:
        os.link(OUT, tmp_path_factory.mktemp("links") / OUT)
    done = process(
        f"{command} out.mlir",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode and done.stderr == "error: cannot write out.mlir: File too large\n"
    assert is_untouched()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("command", "code"),
    [("xdsl-opt", 1), ("xdsl-bufopt report", 2), ("xdsl-bufopt check -p bufopt", 2)],
)
def test_a_full_disk_gets_one_line(command, code):
    with open("/dev/full", "w") as full:
        done = process(f"{command} in.mlir", stdout=full)
    message = "error: cannot write the output: No space left on device\n"
    assert (done.returncode, done.stderr) == (code, message)


@pytest.mark.parametrize(
    "data", [b"ML\xefR\x0dMLIR\0", PROGRAM.encode("utf-16"), PROGRAM.encode("utf-16-be")], ids=len
)
def test_both_commands_say_the_same_of_other_encodings(data, capsys):
    IN.write_bytes(data)
    message = "error: in.mlir is not MLIR text in UTF-8; bytecode and UTF-16 are not read\n"
    assert process("xdsl-opt in.mlir -o out.mlir").stderr == message and is_untouched()
    assert main(["check", "in.mlir", "-p", "bufopt"]) == 2 and capsys.readouterr().err == message


def test_a_limit_gets_no_traceback_without_our_passes():
    IN.write_text(f"#m = affine_map<(d0) -> ({' + '.join(['d0'] * 400)})>")
    errors = process("xdsl-opt in.mlir").stderr
    assert errors.startswith("error: in.mlir:1:") and "too long" in errors


def test_a_long_expression_in_deep_regions_is_printed_or_gets_one_line():
    apply = f"affine.apply affine_map<(d0) -> ({' + '.join(['d0'] * 250)})>(%i)"
    nest = "scf.if %c {" * 100 + apply + "}" * 100
    IN.write_text(f"func.func @f(%c: i1, %i: index) {{ {nest} return }}")
    done = process("xdsl-opt in.mlir")
    message = "error: an affine expression is too long for the depth of the regions around it\n"
    assert (done.returncode, done.stderr) in [(0, ""), (1, message)]


def test_the_picture_goes_to_standard_output(capsys):
    assert main(["report", "in.mlir", "--svg", "-"]) == 0
    assert ElementTree.fromstring(capsys.readouterr().out).tag.endswith("svg") and is_untouched()
    assert main(["report", "in.mlir", "--svg", "-", "--json"]) == 2
