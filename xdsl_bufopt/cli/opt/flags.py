"""Reads a command line by LLVM's rules, which `argparse` does not follow."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl_bufopt.support.errors import OptionError

MARKER = "// -----"
TRUTH = {
    **dict.fromkeys(("", "true", "True", "TRUE", "1"), True),
    **dict.fromkeys(("false", "False", "FALSE", "0"), False),
}

SWITCHES = {
    "allow-unregistered-dialect": "Keep the ops, types and attributes of unknown dialects",
    "verify-each": "Verify after each pass (the default), and not only after the last",
    "verify-roundtrip": "Check that the output can be read back",
    "mlir-print-op-generic": "Print ops in generic form",
    "mlir-print-debuginfo": "Print locations",
    "mlir-print-local-scope": "Print no aliases, which is always so",
    "mlir-disable-threading": "Use one thread, which is always so",
    "mlir-print-ir-before-all": "Print the module to standard error before each pass",
    "mlir-print-ir-after-all": "Print the module to standard error after each pass",
    "dump-pass-pipeline": "Print the pipeline to standard error",
    "list-passes": "List the passes",
    "show-dialects": "List the dialects",
    "version": "Print the version",
    "help": "Print this text",
}
VALUED = {
    "o": ("FILE", "Write to this file, and only if all went well"),
    "pass-pipeline": ("TEXT", "Run a pipeline, such as builtin.module(func.func(cse))"),
    "split-input-file": ("MARKER", f"Treat each part between `{MARKER}` lines alone"),
    "output-split-marker": ("MARKER", "Put this line between the parts of the output"),
    "verify-diagnostics": ("LEVEL", "Hold the errors against the `expected-error` comments"),
    "mlir-print-ir-before": ("PASSES", "Print the module to standard error before these passes"),
    "mlir-print-ir-after": ("PASSES", "Print the module to standard error after these passes"),
}
_IMPLIED = {"split-input-file": MARKER, "output-split-marker": MARKER, "verify-diagnostics": "all"}
_MAY_BE_EMPTY = ("pass-pipeline", "output-split-marker")
_ALIASES = {"h": "help", "p": "pass-pipeline"}
_LISTS = ("mlir-print-ir-before", "mlir-print-ir-after")


@dataclass
class CommandLine:
    input: str = "-"
    switches: dict[str, bool] = field(default_factory=lambda: {"verify-each": True})
    values: dict[str, str] = field(default_factory=dict)
    passes: list[tuple[str, str]] = field(default_factory=list)
    """Every other flag, in order, with the text of its options."""

    def has(self, switch: str) -> bool:
        return self.switches.get(switch, False)

    def listed(self, flag: str) -> list[str]:
        return [item for item in self.values.get(flag, "").split(",") if item]


def read_command_line(arguments: Sequence[str]) -> CommandLine:
    line = CommandLine()
    inputs: list[str] = []
    words = _expanded(arguments)
    for word in words:
        if word == "--":
            inputs += words
        elif word == "-" or not word.startswith("-"):
            inputs.append(word)
        else:
            _read_flag(line, word, words)
    if len(inputs) > 1:
        raise OptionError(f"only one input is read, but there are {', '.join(map(repr, inputs))}")
    if line.passes and "pass-pipeline" in line.values:
        raise OptionError(f"--pass-pipeline cannot be used with '--{line.passes[0][0]}'")
    if (level := line.values.get("verify-diagnostics", "all")) not in ("all", "only-expected"):
        raise OptionError(f"--verify-diagnostics takes all or only-expected, not '{level}'")
    line.input = inputs[0] if inputs else "-"
    return line


def _read_flag(line: CommandLine, word: str, rest: Iterator[str]) -> None:
    name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
    name = _ALIASES.get(name, name)
    if name in SWITCHES:
        if text not in TRUTH:
            raise OptionError(f"--{name} takes true or false, not '{text}'")
        line.switches[name] = TRUTH[text]
    elif name in VALUED:
        value = (text or _IMPLIED.get(name, "")) if equals or name in _IMPLIED else next(rest, "")
        if equals and not text and name in _MAY_BE_EMPTY:
            value = ""
        elif not value:
            raise OptionError(f"{word} needs a value")
        if name in _LISTS:
            value = ",".join([*line.listed(name), value])
        elif name in line.values and (name == "pass-pipeline" or line.values[name] != value):
            raise OptionError(f"{word.partition('=')[0]} is given twice")
        line.values[name] = value
    else:
        line.passes.append((name, text))


def _expanded(arguments: Sequence[str], within: tuple[str, ...] = ()) -> Iterator[str]:
    """`@FILE` stands for the words in that file, which may name further files."""
    for word in arguments:
        if not word.startswith("@"):
            yield word
            continue
        try:
            with open(word[1:], encoding="utf-8-sig") as file:
                words = shlex.split(file.read())
        except (OSError, ValueError) as error:
            raise OptionError(f"cannot read the flags in {word[1:]}: {error}") from None
        if word in within:
            raise OptionError(f"the flags in {word[1:]} include themselves")
        yield from _expanded(words, (*within, word))


def help_text() -> str:
    rows = [("--PASS[=OPTIONS]", "Run a pass. Passes run in the order given")]
    for name, (value, meaning) in VALUED.items():
        shown = f"--{name}[={value}]" if name in _IMPLIED else f"--{name}={value}"
        rows.append((f"-o {value}" if name == "o" else shown, meaning))
    rows += [(f"--{name}", meaning) for name, meaning in SWITCHES.items()]
    return (
        "usage: bufopt-opt [FLAGS] [FILE]\n\n"
        "Runs the passes of xdsl-bufopt and xDSL from mlir-opt's command line. It reads standard\n"
        "input if there is no FILE. A flag may have one dash or two.\n\n"
    ) + "".join(f"  {flag:<32}{meaning}\n" for flag, meaning in rows)
