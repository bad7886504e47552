"""Reads the input, compiles each part of it, and writes the output."""

import os
import sys
from collections.abc import Sequence

from xdsl_bufopt.cli.opt.flags import MARKER, CommandLine, help_text, read_command_line
from xdsl_bufopt.compat import guard
from xdsl_bufopt.support.error_lines import drop_standard_output
from xdsl_bufopt.support.errors import BufoptError
from xdsl_bufopt.support.files import is_stream, read_text, write_whole


def main(argv: Sequence[str] | None = None) -> int:
    try:
        line = read_command_line(sys.argv[1:] if argv is None else argv)
        if (answer := _answer(line)) is not None:
            _write("-", answer)
            return 0
        return _compile(line)
    except BufoptError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        drop_standard_output()
        return 141


def _answer(line: CommandLine) -> str | None:
    """The text for a flag that asks a question. Each imports only what it needs."""
    if line.has("help"):
        return help_text()
    if line.has("version"):
        from importlib.metadata import version

        return f"bufopt-opt {version('xdsl-bufopt')}, on xDSL {version('xdsl')}\n"
    if line.has("list-passes"):
        from xdsl_bufopt.cli.opt.catalogue import all_passes

        return "".join(f"--{name}\n" for name in sorted(all_passes()))
    if line.has("show-dialects"):
        from xdsl_bufopt.reading import multiverse

        return f"Available Dialects: {','.join(sorted(multiverse().all_dialects))}\n"
    return None


def _compile(line: CommandLine) -> int:
    guard.install()
    from xdsl_bufopt.cli.opt.compiler import Compiler, Failed
    from xdsl_bufopt.cli.opt.source import split

    compiler = Compiler(line)
    output, level = line.values.get("o", "-"), line.values.get("verify-diagnostics")
    name = "<stdin>" if line.input == "-" else line.input
    parts = split(read_text(line.input), name, line.values.get("split-input-file"))
    texts: list[str] = []
    has_failed = False
    for part in parts:
        try:
            text, errors = compiler.compile(part), []
        except Failed as failure:
            text, errors = "", [failure.diagnostic]
        part.places.clear()
        texts.append(text)
        if level is not None:
            from xdsl_bufopt.cli.opt.expectations import mismatches

            errors = mismatches(part, errors, only_expected=level == "only-expected")
        sys.stderr.writelines(error.shown(part) for error in errors)
        has_failed |= bool(errors)
    if output != "-" and not is_stream(output):
        if has_failed:
            return 1
        if not all(texts) and _is_input(output, line.input):
            raise BufoptError(f"the parts that fail are left out, so {output} is not rewritten")
    _write(output, f"{line.values.get('output-split-marker', MARKER)}\n".join(texts))
    return int(has_failed)


def _is_input(path: str, input: str) -> bool:
    return os.path.exists(path) and os.path.samefile(path, 0 if input == "-" else input)


def _write(path: str, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    try:
        if path == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
        else:
            write_whole(path, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        if path == "-":
            drop_standard_output()
        raise BufoptError(
            f"cannot write {error.filename or 'the output'}: {error.strerror}"
        ) from None
