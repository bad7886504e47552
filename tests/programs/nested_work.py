"""Programs that are mostly asynchronous work, so that one transfer is pending around another."""

from programs.buffer_ops import _BufferOps
from programs.buffers import STATIC
from programs.control_flow import DIGEST
from programs.properties import Line
from programs.writer import Value


class _MostlyWork(_BufferOps):
    def __init__(self, rng, frees):
        super().__init__(rng, rng.randint(2, 5), frees, escapes=False)
        self._nested = {self.pipelined: 5, self.work: 2, self.scf_for: 1, self.scf_if: 1}

    def statements(self, scope, most):
        if self.fuel > 0 and scope.depth < 3:
            self.fuel -= 1
            self.weighted(self._nested)(scope)
        super().statements(scope, most // 2)


def nested_work_program(rng, frees):
    return _MostlyWork(rng, frees).main([Value(STATIC, "%in0")], [DIGEST])


LINES = [
    Line(nested_work_program, "buffer-deallocation-pipeline", True, {"frees": "some"}),
    Line(nested_work_program, "bufopt,plan-static-memory", True, {"frees": "none"}),
]
