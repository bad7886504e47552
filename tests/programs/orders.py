"""Graphs of ops that are listed in a careless order, with the things that must pin an order."""

from programs import buffer_program, tensor_program
from programs.hazards import hazard_program
from programs.letters import INSERT, READ, TENSOR, Family
from programs.pipelined import pipelined_program
from programs.properties import Line
from programs.themes import MIRROR, SUM

ORDER, MINIMIZE = "order-for-peak", "bufopt{minimize-peak}"
_SIZES = (2, 4, 16, 64)
_MAPS = {
    "outer": "[affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>]",
    "zip": "[affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>]",
}


def _mix(source, source_type, out, type):
    """Every element of the output depends on every element of the source, and on their order."""
    return f"""linalg.generic {{indexing_maps = {_MAPS["outer"]},
      iterator_types = ["parallel", "reduction"]}}
      ins({source} : {source_type}) outs({out} : {type}) {{
    ^bb0(%x: i32, %y: i32):
      %m = arith.muli %y, %three : i32
      %s = arith.addi %m, %x : i32
      linalg.yield %s : i32
    }}"""


def _zip(first, second, out, type):
    return f"""linalg.generic {{indexing_maps = {_MAPS["zip"]}, iterator_types = ["parallel"]}}
      ins({first}, {second} : {type}, {type}) outs({out} : {type}) {{
    ^bb0(%x: i32, %y: i32, %z: i32):
      %s = arith.subi %x, %y : i32
      linalg.yield %s : i32
    }}"""


_CONSTANTS = [
    "%c0 = arith.constant 0 : index",
    "%c1 = arith.constant 1 : index",
    "%c2 = arith.constant 2 : index",
    "%three = arith.constant 3 : i32",
]


def tensor_graph_program(rng, sizes=_SIZES, dynamic=True, guards=True, in_loop=False):
    """Shared empties and fills, views, updates in place and elementwise ops, in one block."""

    def type(size):
        return f"tensor<{size}xi32>"

    extents = [*sizes, "?"] if dynamic and rng.random() < 0.3 else list(sizes)
    lines = [*_CONSTANTS, "%n = arith.select %p, %c1, %c2 : index"]
    for k, size in enumerate(extents):
        lines.append(f"%e{k} = tensor.empty({'%n' * (size == '?')}) : {type(size)}")
        lines.append(
            f"%f{k} = linalg.fill ins(%v : i32) outs(%e{k} : {type(size)}) -> {type(size)}"
        )
    values, unused, scalar = {"%a": 4, "%b": 4}, {}, "%v"
    for step in range(rng.randint(4, 14)):
        source = rng.choice(list(unused if unused and rng.random() < 0.5 else values))
        name, size, kind = f"%t{step}", values[source], rng.randrange(12)
        own = type(size)
        if kind == 0:
            lines.append(f"{name} = tensor.insert {scalar} into {source}[%c0] : {own}")
        elif kind == 1:
            lines.append(f"{name} = tensor.extract {source}[%c0] : {own}")
            scalar = name
            continue
        elif kind == 2 and size != "?":
            size = 2
            lines.append(f"{name} = tensor.extract_slice {source}[0] [2] [1] : {own} to {type(2)}")
        elif kind in (3, 4):
            other = rng.choice([value for value in values if values[value] == size])
            out = rng.choice([f"%e{extents.index(size)}", other])
            lines.append(f"{name} = {_zip(source, other, out, own)} -> {own}")
            unused.pop(other, None)
        elif kind == 5 and guards:
            lines.append('cf.assert %q, "guard"')
            continue
        else:
            size = rng.choice(extents)
            out = f"%f{extents.index(size)}"
            lines.append(f"{name} = {_mix(source, own, out, type(size))} -> {type(size)}")
        unused.pop(source, None)
        values[name] = unused[name] = size
    results = {scalar: "i32"}
    for name, size in unused.items():
        if size != "?" and rng.random() < 0.2:
            results[name] = type(size)
        else:
            lines.append(f"{name}r = {_mix(name, type(size), '%f0', type(2))} -> {type(2)}")
            results[f"{name}r"] = type(2)
    if in_loop:
        lines, results = _repeated(lines, results), {"%total": "i32"}
    types = ", ".join(results.values())
    return "\n".join([
        "func.func @main(%p: i1, %q: i1, %v: i32, %a: tensor<4xi32>, %b: tensor<4xi32>)",
        f"-> ({types}) {{", *lines, f"return {', '.join(results)} : {types}\n}}",
    ])  # fmt: skip


def _repeated(lines, results):
    """The lines in a loop that adds up an element of each tensor among the results."""
    count, total = len(_CONSTANTS), "%sum"
    body = lines[count:]
    for name, type in list(results.items())[1:]:
        body.append(f"{name}x = tensor.extract {name}[%c0] : {type}")
        body.append(f"{name}s = arith.addi {total}, {name}x : i32")
        total = f"{name}s"
    head = "%total = scf.for %i = %c0 to %c2 step %c1 iter_args(%sum = %v) -> i32 {"
    return [*lines[:count], head, *body, f"scf.yield {total} : i32\n}}"]


def buffer_graph_program(rng):
    """Buffers that are also reached through views, choices, memory, calls, loops and frees."""

    def type(size):
        return f"memref<{size}xi32>"

    lines, values, scalar = list(_CONSTANTS), {"%a": 4, "%b": 4}, "%v"
    unshared = []
    for step in range(rng.randint(5, 16)):
        source = rng.choice(list(values))
        name, size, kind = f"%t{step}", values[source], rng.randrange(20)
        own = type(size)
        other = rng.choice([value for value in values if values[value] == size])
        if kind == 0:
            lines.append(f"memref.store {scalar}, {source}[%c0] : {own}")
        elif kind == 1:
            lines.append(f"{name} = memref.load {source}[%c0] : {own}")
            scalar = name
        elif kind == 2:
            lines.append(_zip(source, other, other, own))
        elif kind == 3:
            lines.append('cf.assert %q, "guard"')
        elif kind == 4:
            lines.append(
                f"scf.for %i = %c0 to %c2 step %c1 {{\n{_zip(other, source, source, own)}}}"
            )
        elif kind == 5 and source in unshared:
            lines.append(f"memref.dealloc {source} : {own}")
            del values[source]
        elif kind in (6, 7, 8, 9):
            box = f"memref<{own}>"
            lines.append({
                6: f"{name} = memref.cast {source} : {own} to {own}",
                7: f"{name} = arith.select %p, {source}, {other} : {own}",
                8: f"{name} = func.call @same{size}({source}) : ({own}) -> {own}",
                9: f"{name}b = memref.alloca() : {box}\nmemref.store {source}, {name}b[] : {box}\n"
                f"{name} = memref.load {name}b[] : {box}",
            }[kind])  # fmt: skip
            values[name] = size
            unshared = [value for value in unshared if value not in (source, other)]
        else:
            values[name] = rng.choice(_SIZES[:3])
            new = type(values[name])
            lines.append(f"{name} = memref.alloc() : {new}")
            lines.append(f"linalg.fill ins({scalar} : i32) outs({name} : {new})")
            lines.append(_mix(source, own, name, new))
            unshared.append(name)
    total = scalar
    for name in rng.sample(list(values), len(values)):
        lines.append(f"{name}l = memref.load {name}[%c0] : {type(values[name])}")
        lines.append(f"{name}s = arith.subi {name}l, {total} : i32")
        total = f"{name}s"
    helpers = [
        f"func.func private @same{n}(%m: {type(n)}) -> {type(n)} {{ return %m : {type(n)} }}"
        for n in _SIZES[:3]
    ]
    return "\n".join([
        "func.func @main(%p: i1, %q: i1, %v: i32, %a: memref<4xi32>, %b: memref<4xi32>) -> i32 {",
        *lines, f"return {total} : i32\n}}", *helpers,
    ])  # fmt: skip


_SMALL = {"sizes": _SIZES[:3]}
LINES = [
    Line(tensor_graph_program, MINIMIZE, True, _SMALL),
    Line(tensor_graph_program, "bufopt{minimize-peak out-params explain}", True, _SMALL),
    Line(tensor_graph_program, MINIMIZE, True, {**_SMALL, "in_loop": True}),
    Line(tensor_program, MINIMIZE, no_leaks=True),
    Line(buffer_graph_program, f"{ORDER}{{explain}}"),
    Line(buffer_program, ORDER),
    Line(buffer_program, ORDER, no_leaks=True, options={"frees": "all"}),
    Line(pipelined_program, ORDER),
    Line(hazard_program, ORDER, options={"about": "moves"}),
]
ORDER_THEMES = {"orders": Family("T", 4, (TENSOR, SUM, MIRROR, INSERT, READ), ((MINIMIZE,),))}
