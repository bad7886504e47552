"""The usual programs, without the ops that `lower-buffers` is documented to refuse."""

import random
import re
from dataclasses import replace
from itertools import product

from programs.buffer_ops import buffer_program
from programs.control_flow import DIGEST
from programs.rare_tensor_ops import ROW, _RareOps
from programs.tensors import tensor
from programs.writer import commas

NOT_LOWERED = re.compile(
    r"vector|\b(async|gpu|acc|omp|toy|own|unknown|ub|llvm)\.|dma_|atomic|alloca_scope"
    r"|func\.constant|scf\.for unsigned|remf|erfc|clampf|isnormal"
    # A layout in the type of a public or an external function.
    r"|@main\(.*(strided|affine_map)|func\.func private .*(strided|affine_map).*[^{\n]\n"
)


class _Scalars(_RareOps):
    def library_argument(self, scope):
        """Any other tensor may become a view, which an external function cannot be given."""
        return self._from_elements(scope, ROW)

    def observe(self, scope, value):
        self.used.add(value.name)
        for position in product(*map(range, value.shape)):
            indices = commas(map(self.constant, position))
            self.mix(scope, self.let(f"tensor.extract {value}[{indices}] : {value.type}"))


def _first_lowerable(draw):
    """Hypothesis shrinks every choice to zero, so each attempt has a generator of its own."""

    def generator(rng, **options):
        source = random.Random(rng.getrandbits(32))
        while NOT_LOWERED.search(text := draw(source, **options)):
            pass
        return text

    generator.__name__ = draw.__name__
    return generator


@_first_lowerable
def lowerable_tensor_program(rng, planned=False):
    """A `planned` buffer is a view of an arena, which an external function cannot be given."""
    while True:
        program = _Scalars(rng, rng.randint(3, 12), False)
        given = [replace(tensor(program.shape), name=f"%in{n}") for n in range(rng.randint(0, 2))]
        outputs = [program.slot(None) for _ in range(rng.randint(1, 3))]
        text = program.main(given, [DIGEST, *outputs])
        if not (planned and "@library" in text):
            return text


@_first_lowerable
def lowerable_buffer_program(rng, frees=None):
    return buffer_program(rng, frees=frees, escapes=False)
