"""The figures and the picture of each memory space."""

import json
import re
from xml.etree import ElementTree

from xdsl.context import Context

from xdsl_bufopt import PlanStaticMemoryPass, report_memory
from xdsl_bufopt.report.json import as_json
from xdsl_bufopt.report.picture import as_svg
from xdsl_bufopt.report.table import as_table

SVG = "{http://www.w3.org/2000/svg}"
KERNEL = """
func.func private @inner() {
  %deep = memref.alloc() {bufopt.offset = 4224} : memref<8xi8, "L1">
  memref.dealloc %deep : memref<8xi8, "L1">
  return
}
func.func @kernel(%in: memref<64xi8>, %n: index, %x: i8) {
  %far = memref.alloc() : memref<100xi8>
  memref.dealloc %far : memref<100xi8>
  %c32 = arith.constant 32 : index
  %short = arith.minsi %n, %c32 : index
  %tile = memref.alloc() {bufopt.offset = 4096} : memref<64xi8, "L1">
  %rest = memref.alloc(%short) {bufopt.offset = 4160} : memref<?xi8, "L1">
  memref.copy %in, %tile : memref<64xi8> to memref<64xi8, "L1">
  memref.store %x, %rest[%n] : memref<?xi8, "L1">
  func.call @inner() : () -> ()
  memref.dealloc %tile : memref<64xi8, "L1">
  memref.dealloc %rest : memref<?xi8, "L1">
  return
}
"""


def test_each_space_has_its_own_figures(parse):
    inner, kernel = usages = report_memory(parse(KERNEL))
    default, near = kernel.spaces
    assert [space.memory_space for space in inner.spaces] == ['"L1"']
    assert (default.memory_space, default.heap_peak.size.bytes, default.placed) == (None, 100, None)
    assert [buffer.name for buffer in default.heap_peak.buffers] == ["%far"]
    assert (near.heap_peak.size.at_least, kernel.heap_peak.size.at_least) == (72, 100)
    assert [(s.allocations.count, s.copies.count) for s in kernel.spaces] == [(1, 0), (2, 1)]
    placed = json.loads(as_json(usages, None))["before"][1]["spaces"][1]["placed"]
    assert placed == {"first_address": 4096, "size": {"bytes": 136, "at_least": 136}}
    rows = [" ".join(line.split()) for line in as_table([kernel], None).splitlines()]
    assert rows.index("default memory space") < rows.index('memory space "L1"')
    assert {"first address 4,096", "bytes used from there 136"} <= set(rows)


def test_the_picture_shows_the_recorded_places(parse):
    svg = ElementTree.fromstring(as_svg(report_memory(parse(KERNEL))[1:]))
    panels = {panel.findtext(f"{SVG}text"): panel for panel in svg.findall(f"{SVG}g")}
    assert set(panels) == {'@kernel, memory space "L1"', "@kernel, default memory space"}
    tile, rest = panels['@kernel, memory space "L1"'].findall(f"{SVG}g")
    assert "32 bytes at offset 4,160" in rest.findtext(f"{SVG}title")
    rects = [box.find(f"{SVG}rect") for box in (tile, rest)]
    assert [(r.get("y"), r.get("height")) for r in rects] == [("184.0", "200.0"), ("84.0", "100.0")]


def test_the_report_agrees_with_the_planner(parse):
    gaps = 'memref<?xi8, strided<[2]>, "L1">'
    text = re.sub(r" \{bufopt.offset = \d+\}", "", KERNEL).replace('memref<?xi8, "L1">', gaps)
    again = 'memref.store %x, %tile[%n] : memref<64xi8, "L1">'
    module = parse(text.replace("func.call @inner() : () -> ()", again))
    PlanStaticMemoryPass(arena="none", memory_space="L1", base=512, alignment=1).apply(
        Context(), module
    )
    placed = report_memory(module)[1].spaces[1].placed
    assert (placed.first_address, placed.size.bytes) == (512, 64 + 63)


ARENA = """
func.func @f(%n: index, %x: i8) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %short = arith.minsi %n, %c16 : index
  %arena = memref.alloc() : memref<48xi8>
  %flat = memref.view %arena[%c0][] : memref<48xi8> to memref<7xi8>
  %gaps = memref.reinterpret_cast %flat to offset: [0], sizes: [4], strides: [2]
    : memref<7xi8> to memref<4xi8, strided<[2]>>
  memref.store %x, %gaps[%n] : memref<4xi8, strided<[2]>>
  %plain = memref.view %arena[%c0][] : memref<48xi8> to memref<10xi8>
  %tiled = builtin.unrealized_conversion_cast %plain
    : memref<10xi8> to memref<4xi8, affine_map<(i) -> (i floordiv 2 * 8 + i mod 2)>>
  memref.store %x, %tiled[%n] : memref<4xi8, affine_map<(i) -> (i floordiv 2 * 8 + i mod 2)>>
  %bounded = memref.view %arena[%c0][%short] : memref<48xi8> to memref<?xi8>
  memref.store %x, %bounded[%n] : memref<?xi8>
  %any = memref.view %arena[%c16][%n] : memref<48xi8> to memref<?xi8>
  memref.store %x, %any[%n] : memref<?xi8>
  memref.dealloc %arena : memref<48xi8>
  return
}
"""


def test_an_arena_with_layouts_and_dynamic_sizes(parse):
    (usage,) = report_memory(parse(ARENA))
    (layout,) = usage.layouts
    assert [(box.buffer.name, box.offset, box.buffer.bytes) for box in layout.boxes] == [
        ("%gaps", 0, 7),
        ("%tiled", 0, 10),
        ("%bounded", 0, 16),
        ("%any", 16, None),
    ]
    assert (layout.arenas[0].lower_bound, usage.lower_bound.bytes) == (16, None)
    assert "Grey" in as_svg([usage])
