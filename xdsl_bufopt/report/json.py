"""The memory report for scripts."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from xdsl_bufopt.report.figures import FunctionUsage


def as_json(before: Sequence[FunctionUsage], after: Sequence[FunctionUsage] | None) -> str:
    stages = {
        "before": [asdict(function) for function in before],
        "after": None if after is None else [asdict(function) for function in after],
    }
    return json.dumps(stages, indent=2)
