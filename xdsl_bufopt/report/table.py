"""The memory report for people."""

from collections.abc import Iterator, Sequence

from xdsl_bufopt.report.figures import Amount, Buffer, FunctionUsage, Peak, SpaceUsage, Tally

_MOST_LISTED = 8


def as_table(before: Sequence[FunctionUsage], after: Sequence[FunctionUsage] | None) -> str:
    stages = {"": before} if after is None else {"before": before, "after": after}
    functions: dict[tuple[str, int], dict[str, FunctionUsage]] = {}
    for stage, usages in stages.items():
        for usage in usages:
            # Modules without a name may hold functions of the same name.
            namesakes = 0
            while stage in functions.setdefault((usage.name, namesakes), {}):
                namesakes += 1
            functions[usage.name, namesakes][stage] = usage
    parts = [_function(name, list(stages), each) for (name, _), each in functions.items()]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts) or "no functions"


def printable(text: str) -> str:
    """Escapes what a terminal would obey and XML cannot hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def size_of(buffer: Buffer) -> str:
    return str(Amount.total([buffer.bytes]))


def _function(name: str, stages: list[str], usages: dict[str, FunctionUsage]) -> Iterator[str]:
    columns = [_cells(usages[stage]) if stage in usages else {} for stage in stages]
    rows = [(name, *stages), *_rows("  ", columns)]
    spaces = [
        {each.memory_space: _space_cells(usages[stage], each) for each in usages[stage].spaces}
        if stage in usages
        else {}
        for stage in stages
    ]
    names = dict.fromkeys(space for column in spaces for space in column)
    # The figures of the default space alone are those above.
    if any(names) or any(each.placed for usage in usages.values() for each in usage.spaces):
        for space in names:
            title = "default memory space" if space is None else f"memory space {space}"
            rows.append((f"  {title}", *[""] * len(stages)))
            rows += _rows("    ", [column.get(space, {}) for column in spaces])
    yield from _aligned(rows)
    for stage, usage in usages.items():
        when = f" {stage}" if stage else ""
        if usage.tensor_peak is not None:
            yield from _listing(f"at the peak of tensor values{when}", usage.tensor_peak)
        yield from _listing(f"at the heap peak{when}", usage.heap_peak)
        notes = usage.heap_peak.notes
        yield from (f"  note{when}: {note}" for note in notes[:_MOST_LISTED])
        if rest := notes[_MOST_LISTED:]:
            yield f"  note{when}: and {len(rest)} more"


def _rows(indent: str, columns: list[dict[str, str]]) -> list[tuple[str, ...]]:
    labels = dict.fromkeys(label for column in columns for label in column)
    return [(indent + label, *(column.get(label, "-") for column in columns)) for label in labels]


def _space_cells(usage: FunctionUsage, space: SpaceUsage) -> dict[str, str]:
    cells = _common_cells(space, is_partial=usage.tensor_peak is not None)
    if space.placed is not None:
        cells["first address"] = f"{space.placed.first_address:,}"
        cells["bytes used from there"] = str(space.placed.size)
    return cells


def _common_cells(usage: FunctionUsage | SpaceUsage, is_partial: bool) -> dict[str, str]:
    return {
        **_tally("allocations", "allocated bytes", usage.allocations, is_partial),
        **_tally("copies", "copied bytes", usage.copies, is_partial),
        "heap peak, bytes": str(usage.heap_peak.size),
        "heap lower bound, bytes": str(usage.lower_bound),
        "stack bytes": str(usage.stack),
        "global bytes": str(usage.globals),
    }


def _cells(usage: FunctionUsage) -> dict[str, str]:
    cells = _common_cells(usage, is_partial=usage.tensor_peak is not None)
    if usage.tensor_peak is not None:
        cells["peak of tensor values, bytes"] = str(usage.tensor_peak.size)
    for layout in usage.layouts:
        for arena in layout.arenas:
            cells[f"{arena.name} ({arena.kind}), bytes"] = f"{arena.bytes:,}"
            cells[f"{arena.name} lower bound, bytes"] = f"{arena.lower_bound:,}"
    return cells


def _tally(ops: str, size: str, tally: Tally, is_partial: bool) -> dict[str, str]:
    """While tensors are left, bufferization may add to the counts."""
    return {
        ops: str(Amount.of(tally.count, is_all=not is_partial)),
        f"{ops} in loops": str(Amount.of(tally.count_in_loops, is_all=not is_partial)),
        size: str(tally.size),
        f"{size} in loops": str(tally.size_in_loops),
    }


def _listing(title: str, peak: Peak) -> Iterator[str]:
    rows = [(f"    {each.name}", size_of(each)) for each in peak.buffers[:_MOST_LISTED]]
    if not rows:
        return
    types = [each.type for each in peak.buffers[:_MOST_LISTED]]
    if rest := peak.buffers[_MOST_LISTED:]:
        rows.append((f"    and {len(rest)} more", str(Amount.total(each.bytes for each in rest))))
    yield f"  {title}:"
    for line, type in zip(_aligned(rows), [*types, ""]):
        yield f"{line}  {type}".rstrip()


def _aligned(rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    for label, *cells in rows:
        padded = (cell.rjust(width) for cell, width in zip(cells, widths))
        yield "  ".join([label.ljust(first), *padded]).rstrip()
