"""The memory report as a picture: op order across, offsets up, a box for each buffer."""

from collections.abc import Sequence
from itertools import count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from xdsl_bufopt.report.figures import Box, FunctionUsage, Layout
from xdsl_bufopt.report.table import printable, size_of

_WIDTH, _LEFT, _PLOT_WIDTH = 960, 76, 860
_HEADER, _PLOT_HEIGHT, _FOOTER, _ROW = 84, 300, 56, 18
_LABEL_SIZE, _LABEL_ADVANCE = 10, 6.1
_INK, _FAINT, _GRID, _BOUND = "#1f2328", "#59636e", "#e4e8ec", "#c62828"
_PLANNED = ("#a6cee3", "#b8e0d2", "#c5c9f2", "#8fbfe8")
_PROPOSED = ("#fdd9a0", "#f9c6a5", "#f3e5a1", "#f2c4c4")
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def as_svg(functions: Sequence[FunctionUsage]) -> str:
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg")
    _add(svg, "title", "Buffers by op order and offset")
    # A background of its own keeps it readable on a page of any colour.
    _add(svg, "rect", width="100%", height="100%", rx=6, fill="#ffffff")
    height = 0
    for function in functions:
        tensors = [] if function.tensors is None else [function.tensors]
        for layout in (*function.layouts, *tensors):
            group = _add(svg, "g", transform=f"translate(0 {height})")
            height += _Panel(group, function, layout).draw()
    if not height:
        height = 48
        _add(svg, "text", "No function has a buffer on the heap or in an arena.", x=20, y=28)
    svg.attrib |= {
        "width": str(_WIDTH),
        "height": str(height),
        "viewBox": f"0 0 {_WIDTH} {height}",
        "font-family": "sans-serif",
        "font-size": "12",
        "fill": _INK,
    }
    indent(svg, " ")
    return tostring(svg, encoding="unicode") + "\n"


class _Panel:
    def __init__(self, group: Element, function: FunctionUsage, layout: Layout) -> None:
        self.group, self.function, self.layout = group, function, layout
        ends = [(box.offset or 0) + (box.buffer.bytes or 0) for box in layout.boxes]
        self.arena_bytes = sum(arena.bytes for arena in layout.arenas)
        self.origin = 0 if layout.placed is None else layout.placed.first_address
        self.top = max(1, self.arena_bytes, layout.lower_bound.at_least, max(ends) - self.origin)
        self.unsized = [box for box in layout.boxes if box.buffer.bytes is None]
        self.floor = _HEADER + (_PLOT_HEIGHT if len(self.unsized) < len(layout.boxes) else 0)

    def draw(self) -> int:
        """Returns the height."""
        self._heading()
        if self.floor > _HEADER:
            self._offset_axis()
        for n, box in enumerate(self.layout.boxes):
            if box.offset is not None and box.buffer.bytes is not None:
                offset = box.offset - self.origin
                top, bottom = self._y(offset + box.buffer.bytes), self._y(offset)
                colours = _PLANNED if box.in_arena else _PROPOSED
                self._box(box, top, bottom - top, fill=colours[n % len(colours)])
        for n, box in enumerate(self.unsized):
            self._box(box, self.floor + 6 + n * _ROW, _ROW - 4, fill=_GRID, stroke_dasharray="3 2")
        if self.floor > _HEADER:
            self._bound()
        bottom = self.floor + (len(self.unsized) * _ROW + 8 if self.unsized else 0)
        self._op_axis(bottom)
        return bottom + _FOOTER

    def _x(self, position: int) -> float:
        return _LEFT + position / self.function.op_count * _PLOT_WIDTH

    def _y(self, offset: int) -> float:
        return self.floor - offset / self.top * _PLOT_HEIGHT

    def _text(self, text: str, x: float, y: float, **style: object) -> None:
        _add(self.group, "text", text, x=x, y=y, **style)

    def _line(self, x1: float, y1: float, x2: float, y2: float, **style: object) -> None:
        _add(self.group, "line", x1=x1, y1=y1, x2=x2, y2=y2, **style)

    def _heading(self) -> None:
        layout, title = self.layout, self.function.name
        if layout.memory_space is not None:
            title += f", memory space {layout.memory_space}"
        elif len(self.function.layouts) > 1 and layout is not self.function.tensors:
            title += ", default memory space"
        if layout is self.function.tensors:
            title += ", tensor values"
            legend = ["Not bufferized: each value is drawn where the packer would put it."]
        elif layout.placed is not None:
            size, first = layout.placed.size, layout.placed.first_address
            legend = [f"Blue and green: real places, in {size} bytes from address {first:,}."]
            if layout.arenas:
                legend.append("Arenas are stacked above.")
            if any(not box.in_arena for box in layout.boxes):
                legend.append("Orange: other allocations, packed above.")
        elif not layout.arenas:
            legend = ["Not planned: the offsets are those that the packer would give."]
        else:
            legend = [f"Blue and green: real offsets in an arena of {self.arena_bytes:,} bytes."]
            if len(layout.arenas) > 1:
                legend = [f"Blue and green: real offsets in {len(layout.arenas)} stacked arenas."]
            if any(not box.in_arena for box in layout.boxes):
                legend.append("Orange: other allocations, packed above.")
        if self.unsized:
            legend.append("Grey: size unknown.")
        self._text(title, _LEFT, 28, font_size=15, font_weight="bold")
        self._text(" ".join(legend), _LEFT, 48, fill=_FAINT)

    def _offset_axis(self) -> None:
        power = min((self.top.bit_length() - 2) // 10, len(_UNITS) - 1) if self.top > 1 else 0
        unit = 1024**power
        for tick in _ticks(self.top // unit, 8):
            y = self._y(tick * unit)
            self._line(_LEFT - 4, y, _LEFT + _PLOT_WIDTH, y, stroke=_GRID)
            self._text(f"{tick:,}", _LEFT - 8, y + 4, text_anchor="end")
        self._line(_LEFT, _HEADER, _LEFT, self.floor, stroke=_FAINT)
        turn = f"translate(22 {self.floor - _PLOT_HEIGHT // 2}) rotate(-90)"
        start = f" from {self.origin:,}" if self.origin else ""
        self._text(f"offset{start} ({_UNITS[power]})", 0, 0, text_anchor="middle", transform=turn)

    def _op_axis(self, y: int) -> None:
        self._line(_LEFT, y, _LEFT + _PLOT_WIDTH, y, stroke=_FAINT)
        for tick in _ticks(self.function.op_count, 12):
            self._line(self._x(tick), y, self._x(tick), y + 4, stroke=_FAINT)
            self._text(f"{tick:,}", self._x(tick), y + 18, text_anchor="middle")
        self._text("op order (ops)", _LEFT + _PLOT_WIDTH // 2, y + 38, text_anchor="middle")

    def _bound(self) -> None:
        bound, style = self.layout.lower_bound, {"stroke": _BOUND, "stroke_dasharray": "6 3"}
        y = self._y(bound.at_least)
        self._line(_LEFT, y, _LEFT + _PLOT_WIDTH, y, stroke_width=1.5, **style)
        self._line(_LEFT, 64, _LEFT + 24, 64, stroke_width=1.5, **style)
        self._text(f"lower bound: {bound} bytes needed at once", _LEFT + 32, 68, fill=_BOUND)

    def _box(self, box: Box, y: float, height: float, **style: object) -> None:
        buffer, x = box.buffer, self._x(box.start)
        width, group = self._x(box.stop) - x, _add(self.group, "g")
        where = "size unknown"
        if box.offset is not None:
            where = f"{size_of(buffer)} bytes at offset {box.offset:,}"
        ops = f"ops {box.start} to {box.stop - 1}"
        _add(group, "title", f"{buffer.name} : {buffer.type}, {where}, {ops}")
        style |= {"stroke": _FAINT, "stroke_width": 0.5}
        _add(group, "rect", x=x, y=y, width=width, height=max(height, 0.5), **style)
        length = len(buffer.name) * _LABEL_ADVANCE + 4
        across = length <= width and height >= _LABEL_SIZE + 1
        if across or length <= height and width >= _LABEL_SIZE + 1:
            centre = f"translate({x + width / 2:.1f} {y + height / 2:.1f})"
            font = {"font_family": "monospace", "font_size": _LABEL_SIZE, "text_anchor": "middle"}
            turn = centre if across else f"{centre} rotate(-90)"
            _add(group, "text", buffer.name, y=3.5, transform=turn, **font)


def _ticks(last: int, most: int) -> range:
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return range(0, last + 1, next(step for step in steps if last <= step * most))


def _add(parent: Element, tag: str, text: str | None = None, /, **attributes: object) -> Element:
    spelled = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    element = SubElement(parent, tag, spelled)
    element.text = None if text is None else printable(text)
    return element
