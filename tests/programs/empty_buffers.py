"""Buffers without elements, of which MLIR's verifier allows no subview."""

from programs.properties import Line


def reallocation(sizes, is_static):
    """A chain of reallocations, each filled with a number that depends on what it has kept."""
    lines = ["%cell = memref.alloca() : memref<i32>", "memref.store %x, %cell[] : memref<i32>"]
    old = None
    for n, (size, static) in enumerate(zip(sizes, is_static)):
        type = f"memref<{size if static else '?'}xi32>"
        lines.append(f"%n{n} = arith.constant {size} : index")
        given = "" if static else f"%n{n}"
        if old is None:
            lines.append(f"%m{n} = memref.alloc({given}) : {type}")
        else:
            lines.append(
                f"%m{n} = memref.realloc %m{n - 1}{given and f'({given})'} : {old} to {type}"
            )
            if kept := min(size, sizes[n - 1]):
                lines += (
                    f"%at{n} = arith.constant {kept - 1} : index",
                    f"%kept{n} = memref.load %m{n}[%at{n}] : {type}",
                    f"memref.store %kept{n}, %cell[] : memref<i32>",
                )
        lines += (
            f"%seen{n} = memref.load %cell[] : memref<i32>",
            f"%next{n} = arith.addi %seen{n}, %x : i32",
            f"linalg.fill ins(%next{n} : i32) outs(%m{n} : {type})",
        )
        old = type
    last = len(sizes) - 1
    lines.append(f"return %m{last}, %next{last} : {old}, i32")
    return f"func.func @main(%x: i32) -> ({old}, i32) {{\n" + "\n".join(lines) + "\n}"


def empty_reallocation_program(rng):
    sizes = [rng.choice([0, 0, 1, 3]) for _ in range(rng.randrange(2, 5))]
    return reallocation(sizes, [rng.random() < 0.6 for _ in sizes])


LINES = [
    Line(empty_reallocation_program, passes, no_leaks=True)
    for passes in ("buffer-deallocation-pipeline", "bufopt")
]
