import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, settings
from xdsl.context import Context
from xdsl.parser import Parser

from xdsl_bufopt import register

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def parse():
    """`parse(text, allow_unregistered=False)` gives the verified module."""

    def parse_module(text, *, allow_unregistered=False):
        ctx = register(Context(allow_unregistered=allow_unregistered))
        module = Parser(ctx, text).parse_module()
        module.verify()
        return module

    return parse_module


@pytest.fixture(scope="session")
def mlir_opt():
    """`mlir_opt(text, *flags)` gives MLIR's output, and fails the test if MLIR refuses."""
    program = shutil.which("mlir-opt-22")
    if program is None:
        pytest.skip("mlir-opt-22 is not installed (Debian package mlir-22-tools)")

    def run(text, *flags):
        result = subprocess.run([program, *flags], input=text, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
