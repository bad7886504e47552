"""What `xdsl-opt` says of a file or a pipeline that it cannot read."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

XDSL_OPT = Path(sysconfig.get_path("scripts"), "xdsl-opt")
FILES = {
    "empty.mlir": "",
    "empty.txt": "",
    "cut.mlir": "func.func @f(%x: f3",
    "invalid.mlir": "func.func @f() -> f32 { return }",
}


def failure(folder, pipeline, file):
    if file in FILES:
        (folder / file).write_text(FILES[file])
    command = [XDSL_OPT, "-p", pipeline, file]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


@pytest.mark.parametrize(
    ("pipeline", "file", "message"),
    [
        ("cse,bufotp{explain}", "empty.mlir", "no pass 'bufotp'; did you mean 'bufopt'?"),
        ("bufopt,xyz", "empty.mlir", "['xyz']"),
        ("bufopt{explain", "empty.mlir", "end of arguments"),
        ("bufopt", "missing.mlir", "cannot open missing.mlir"),
        ("bufopt", "empty.txt", "file extension 'txt'"),
        ("bufopt", "cut.mlir", "cut.mlir:1:"),
        ("bufopt", "invalid.mlir", "func.return"),
    ],
)
def test_bad_input_to_our_passes_gets_one_message(tmp_path, pipeline, file, message):
    stderr = failure(tmp_path, pipeline, file)
    assert stderr.startswith("error: ") and message in stderr and "Traceback" not in stderr


@pytest.mark.parametrize(("pipeline", "file"), [("cse", "cut.mlir"), ("xyz", "empty.mlir")])
def test_other_commands_fail_as_without_the_plugin(tmp_path, pipeline, file):
    assert failure(tmp_path, pipeline, file).startswith("Traceback")
