"""Kernels on buffers whose sizes a cast has hidden, in all, some or none of the operands."""

from programs.properties import Line

_SIZES = {"i": 2, "j": 3}
_KERNELS = [
    ("linalg.transpose {} permutation = [1, 0]", ["ij", "ji"]),
    ("linalg.broadcast {} dimensions = [1]", ["i", "ij"]),
    ("linalg.reduce {{ arith.addi }} {} dimensions = [0]", ["ij", "j"]),
    ("linalg.map {{ arith.muli }} {}", ["ij", "ij", "ij"]),
    ("linalg.add {}", ["ij", "ij", "ij"]),
    ("linalg.copy {}", ["ij", "ij"]),
    ("linalg.matvec {}", ["ij", "j", "i"]),
]
"""Each with the loops that index its operands."""


def _memref(loops, hidden=()):
    sizes = "".join("?x" if loop in hidden else f"{_SIZES[loop]}x" for loop in loops)
    return f"memref<{sizes}i32>"


def cast_kernel_program(rng):
    parameters, lines = [], []

    def operand(loops, hidden):
        """The last cast forgets sizes, and can be dropped unless it also claims a layout."""
        n, type = len(parameters), _memref(loops, hidden)
        source = _memref(loops, [loop for loop in hidden if rng.random() < 0.3])
        parameters.append(f"%m{n}: {_memref(loops)}")
        if rng.random() < 0.3:
            strides = ", ".join("?" * len(loops))
            source = f"{source[:-1]}, strided<[{strides}], offset: ?>>"
        lines.append(f"%s{n} = memref.cast %m{n} : {_memref(loops)} to {source}")
        # The choice keeps the two casts from being joined.
        lines.append(f"%t{n} = memref.cast %m{n} : {_memref(loops)} to {source}")
        lines.append(f"%u{n} = arith.select %c, %s{n}, %t{n} : {source}")
        lines.append(f"%v{n} = memref.cast %u{n} : {source} to {type}")
        return f"%v{n}", type

    for text, indexed in rng.sample(_KERNELS, 3):
        hidden = [loop for loop in _SIZES if rng.random() < 0.7]
        *inputs, output = (operand(loops, hidden) for loops in indexed)
        values, types = (", ".join(column) for column in zip(*inputs))
        lines.append(text.format(f"ins({values} : {types}) outs({' : '.join(output)})"))
    body = "\n  ".join([*lines, "func.return"])
    return f"func.func @main(%c: i1, {', '.join(parameters)}) {{\n  {body}\n}}\n"


LINES = [Line(cast_kernel_program, "bufopt-canonicalize")]
