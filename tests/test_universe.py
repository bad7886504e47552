"""The plug-in as `xdsl-opt` sees it, alone and beside other plug-ins."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

XDSL_OPT = Path(sysconfig.get_path("scripts"), "xdsl-opt")

PLUGIN = """
{preamble}
from xdsl.passes import ModulePass
from xdsl.universe import Universe

class Theirs(ModulePass):
    name = {name!r}

    def apply(self, ctx, op):
        {body}

UNIVERSE = Universe(all_passes={{Theirs.name: lambda: Theirs}})
"""
REFUSE = "from xdsl_bufopt import BufoptError; raise BufoptError('%a escapes')"


def install(folder, plugin, name, preamble="", body="print(self.name, 'is theirs')"):
    (folder / f"{plugin}.py").write_text(PLUGIN.format(preamble=preamble, name=name, body=body))
    info = folder / f"{plugin}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {plugin}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[xdsl.universe]\n{plugin} = {plugin}:UNIVERSE\n")


def run(folder, *command):
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path}
    return subprocess.run(command, input="module {}", env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    "preamble",
    [
        "",
        "import xdsl_bufopt.universe",
        "from xdsl_bufopt.universe import UNIVERSE as ours; assert ours.all_passes",
    ],
)
def test_plugins_before_and_after_us_keep_their_names(tmp_path, preamble):
    install(tmp_path, "aaa", "buffer-hoisting", preamble)
    install(tmp_path, "zzz", "control-flow-sink", preamble)
    result = run(tmp_path, XDSL_OPT, "-p", "buffer-hoisting,control-flow-sink,verify-dominance")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("buffer-hoisting is theirs\ncontrol-flow-sink is theirs\n")


def test_xdsl_keeps_its_names(tmp_path):
    script = """
from xdsl.universe import XDSL_UNIVERSE, Universe
XDSL_UNIVERSE.all_passes["buffer-hoisting"] = "theirs"
passes = Universe.get_multiverse().all_passes
print(passes["buffer-hoisting"], "control-flow-sink" in passes)
"""
    assert run(tmp_path, sys.executable, "-c", script).stdout == "theirs True\n"


def test_start_up_loads_no_pass_and_no_dialect(tmp_path):
    script = """
import sys
from xdsl.xdsl_opt_main import xDSLOptMain
xDSLOptMain(args=[])
print(*sorted(name for name in sys.modules if name.startswith("xdsl_bufopt.")))
"""
    loaded = run(tmp_path, sys.executable, "-c", script).stdout.split()
    expected = r"compat(\.(core.*|extension|guard|journal|patches|private_names))?|universe"
    expected += r"|dialects(\.common(\.table)?)?|support(\.errors|\.error_lines)?"
    assert (
        loaded and [n for n in loaded if not re.fullmatch(rf"xdsl_bufopt\.({expected})", n)] == []
    )


def test_a_refusal_is_one_line(tmp_path):
    install(tmp_path, "refuser", "refuse", body=REFUSE)
    result = run(tmp_path, XDSL_OPT, "-p", "refuse")
    assert (result.returncode, result.stderr) == (1, "error: %a escapes\n")
    result = run(tmp_path, XDSL_OPT, "-p", "refuse", "--verify-diagnostics")
    assert (result.returncode, result.stdout) == (0, "%a escapes\n")


def test_a_mistyped_option_is_one_line(tmp_path):
    result = run(tmp_path, XDSL_OPT, "-p", "verify-dominance{no-such}")
    assert result.returncode == 1
    assert result.stderr == "error: verify-dominance has no option 'no-such'; it takes none\n"


def test_other_errors_keep_their_traceback(tmp_path):
    install(tmp_path, "crasher", "crash", body="raise KeyError")
    assert "Traceback" in run(tmp_path, XDSL_OPT, "-p", "crash").stderr


def test_other_programs_keep_their_traceback(tmp_path):
    result = run(tmp_path, sys.executable, "-c", f"import xdsl_bufopt.universe; {REFUSE}")
    assert "Traceback" in result.stderr and "BufoptError: %a escapes" in result.stderr


def test_another_index_dialect_keeps_its_name(tmp_path):
    install(tmp_path, "zzz", "theirs")
    with (tmp_path / "zzz.py").open("a") as plugin:
        plugin.write("UNIVERSE.all_dialects = {'index': 'theirs'}\n")
    script = (
        "from xdsl.universe import Universe as U; print(U.get_multiverse().all_dialects['index'])"
    )
    assert run(tmp_path, sys.executable, "-c", script).stdout == "theirs\n"
