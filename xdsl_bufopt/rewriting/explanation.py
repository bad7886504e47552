"""What `explain=true` prints."""

import sys

from xdsl.ir import Operation, SSAValue

from xdsl_bufopt.analysis.names import Names, Reason


class Explanation:
    """Prints a line to standard error for each decision about one function, if enabled."""

    def __init__(self, root: Operation, enabled: bool) -> None:
        self.enabled = enabled
        self.names = Names(root)
        if enabled:
            self.names.freeze()

    def tell(self, subject: SSAValue, verdict: str, reason: Reason) -> None:
        if self.enabled:
            text = reason if isinstance(reason, str) else reason(self.names)
            print(f"{self.names.located(subject)} {verdict}: {text}", file=sys.stderr)
