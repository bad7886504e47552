"""Slices that leave out some of their dimensions of size 1, and keep others."""

from programs.properties import Line


def _tensor(shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}i32>"


def unit_slice(sizes, steps, kept, whole=(2, 2, 2, 2), is_dynamic=False, update="in place"):
    """The slice is read, and written back if `update` is "in place" or "from empty"."""
    static, part = _tensor(whole), _tensor(sizes[dim] for dim in kept)
    source = _tensor("?" * len(whole)) if is_dynamic else static
    where = f"{[0] * len(whole)} {list(sizes)} {list(steps)}"
    out = "%s" if update == "in place" else "%empty"
    insert = f"%new = tensor.insert_slice %sum into %w{where} : {part} into {source}"
    value, type = ("%new", source) if update else ("%sum", part)
    return f"""
    func.func @main(%t: {static}, %u: {part}) -> {type} {{
      %w = tensor.cast %t : {static} to {source}
      %s = tensor.extract_slice %w{where} : {source} to {part}
      %empty = tensor.empty() : {part}
      %sum = linalg.add ins(%s, %u : {part}, {part}) outs({out} : {part}) -> {part}
      {insert if update else ""}
      return {value} : {type}
    }}"""


def unit_slice_program(rng):
    sizes = [rng.choice([1, 1, 2]) for _ in range(4)]
    steps = [rng.choice([1, 1, 2, 4]) if size == 1 else 1 for size in sizes]
    kept = [dim for dim, size in enumerate(sizes) if size != 1 or rng.random() < 0.5]
    whole = [rng.choice([size, 2]) for size in sizes]
    update = rng.choice([None, "in place", "from empty"])
    return unit_slice(sizes, steps, kept, whole, rng.random() < 0.3, update)


LINES = [Line(unit_slice_program, "bufopt", no_leaks=True)]
