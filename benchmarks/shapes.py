"""
Programs that grow along one axis: ops, blocks, functions, loop depth or the size of an alias set.

Most can be written on tensors or on memrefs, so that every pass meets every axis.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks import networks

Lines = Iterator[str]


@dataclass(frozen=True)
class Kind:
    """How to make, change and read a value of one shaped type."""

    dialect: str

    def __str__(self) -> str:
        return f"{self.dialect}<16xf32>"

    def new(self, name: str) -> str:
        if self.dialect == "tensor":
            return f"{name}_e = tensor.empty() : {self}\n{self.update(name, f'{name}_e')}"
        return f"{name} = memref.alloc() : {self}\nmemref.store %s, {name}[%at] : {self}"

    def update(self, name: str, old: str) -> str:
        if self.dialect == "tensor":
            return f"{name} = tensor.insert %s into {old}[%at] : {self}"
        view = f"{name} = memref.cast {old} : {self} to {self}"
        return f"{view}\nmemref.store %s, {name}[%at] : {self}"

    def observe(self, name: str) -> str:
        read = "tensor.extract" if self.dialect == "tensor" else "memref.load"
        keep = f"memref.store {name}_r, %log[%at] : memref<16xf32>"
        return f"{name}_r = {read} {name}[%at] : {self}\n{keep}"

    def times(self, count: int) -> str:
        return ", ".join([str(self)] * count)


TENSOR, MEMREF = Kind("tensor"), Kind("memref")
_SCALARS = "%p, %at, %end, %s, %log"
_SCALAR_TYPES = "i1, index, index, f32, memref<16xf32>"
_PARAMETERS = "%p: i1, %at: index, %end: index, %s: f32, %log: memref<16xf32>"


def _function(kind: Kind, name: str = "main", results: int = 0) -> str:
    visibility = "" if name == "main" else "private "
    return (
        f"func.func {visibility}@{name}({_PARAMETERS}, %v0: {kind}) -> ({kind.times(results)}) {{"
    )


def _return(kind: Kind, *names: str) -> str:
    return f"return {', '.join(names)} : {kind.times(len(names))}\n}}" if names else "return\n}"


def _call(kind: Kind, name: str, callee: str, argument: str, results: int = 1) -> str:
    type = f"({_SCALAR_TYPES}, {kind}) -> ({kind.times(results)})"
    return f"{name} = func.call @{callee}({_SCALARS}, {argument}) : {type}"


def _loop(kind: Kind, name: str, counter: str, carried: dict[str, str]) -> str:
    pairs = ", ".join(f"{inner} = {outer}" for inner, outer in carried.items())
    bounds = f"{counter} = %at to %end step %end"
    return f"{name} = scf.for {bounds} iter_args({pairs}) -> ({kind.times(len(carried))}) {{"


def _either(kind: Kind, name: str, compute: str, computed: str, otherwise: str) -> str:
    return (
        f"{name} = scf.if %p -> ({kind}) {{\n{compute}\nscf.yield {computed} : {kind}\n"
        f"}} else {{\nscf.yield {otherwise} : {kind}\n}}"
    )


def _main(kind: Kind, body: Iterable[str], *results: str) -> Lines:
    yield _function(kind, results=len(results))
    yield from body
    yield _return(kind, *results)


# Ops


def temporaries(kind: Kind, n: int) -> Lines:
    """Buffers that are used one after another."""
    return _main(kind, (f"{kind.new(f'%t{k}')}\n{kind.observe(f'%t{k}')}" for k in range(n)))


def all_live(kind: Kind, n: int) -> Lines:
    """Buffers that are all live at once."""
    names = [f"%t{k}" for k in range(n)]
    return _main(kind, [*map(kind.new, names), *map(kind.observe, names)])


def live_across_ifs(kind: Kind, n: int) -> Lines:
    """Buffers that are all live at once, each read under a condition of its own."""
    names = [f"%t{k}" for k in range(n)]
    reads = (f"scf.if %p {{\n{kind.observe(name)}\n}}" for name in names)
    return _main(kind, [*map(kind.new, names), *reads])


def loop_temporaries(kind: Kind, n: int) -> Lines:
    """Temporaries in the body of one loop."""
    body = (f"{kind.new(f'%t{k}')}\n{kind.observe(f'%t{k}')}" for k in range(n))
    return _main(kind, ["scf.for %i = %at to %end step %end {", *body, "}"])


def conditional_buffers(kind: Kind, n: int) -> Lines:
    """Conditions that each yield a new buffer or the argument."""
    choices = (_either(kind, f"%r{k}", kind.new("%t"), "%t", "%v0") for k in range(n))
    return _main(kind, (f"{choice}\n{kind.observe(f'%r{k}')}" for k, choice in enumerate(choices)))


def many_results(kind: Kind, n: int) -> Lines:
    """A call that returns many new buffers, which its caller returns too."""
    names = [f"%t{k}" for k in range(n)]
    yield _function(kind, "make", n)
    yield from map(kind.new, names)
    yield _return(kind, *names)
    yield from _main(kind, [_call(kind, f"%r:{n}", "make", "%v0", n)], *_results("%r", n))


def _results(name: str, count: int) -> list[str]:
    return [f"{name}#{k}" for k in range(count)]


def _carrying(kind: Kind, n: int, step: Callable[[int], str]) -> Lines:
    yield _function(kind)
    yield from (kind.new(f"%t{k}") for k in range(n))
    yield _loop(kind, f"%r:{n}", "%i", {f"%c{k}": f"%t{k}" for k in range(n)})
    yield from map(step, range(n))
    yield f"scf.yield {', '.join(f'%u{k}' for k in range(n))} : {kind.times(n)}\n}}"
    for k in range(n):
        yield f"{kind.update(f'%w{k}', f'%r#{k}')}\n{kind.observe(f'%w{k}')}"
    yield _return(kind)


def carried_values(kind: Kind, n: int) -> Lines:
    """One loop that carries and updates many values."""
    return _carrying(kind, n, lambda k: kind.update(f"%u{k}", f"%c{k}"))


def rotated_values(kind: Kind, n: int) -> Lines:
    """One loop that hands each of many values on to the next position."""
    return _carrying(kind, n, lambda k: kind.update(f"%u{k}", f"%c{(k + 1) % n}"))


# Size of an alias set


def update_chain(kind: Kind, n: int) -> Lines:
    """Updates of one buffer, each of the result of the last."""
    updates = (kind.update(f"%t{k + 1}", f"%t{k}") for k in range(n))
    return _main(kind, [kind.new("%t0"), *updates], f"%t{n}")


def update_fan(kind: Kind, n: int) -> Lines:
    """Updates that all start from the same value."""
    updates = (f"{kind.update(f'%u{k}', '%t')}\n{kind.observe(f'%u{k}')}" for k in range(n))
    return _main(kind, [kind.new("%t"), *updates])


def select_chain(kind: Kind, n: int) -> Lines:
    """Selects between a new buffer and the last choice."""
    select = "{new}\n%v{next} = arith.select %p, %t{k}, %v{k} : {kind}"
    body = (select.format(new=kind.new(f"%t{k}"), k=k, next=k + 1, kind=kind) for k in range(n))
    return _main(kind, body, f"%v{n}")


def if_chain(kind: Kind, n: int) -> Lines:
    """Conditions that each yield a new buffer or the last choice."""
    steps = (
        _either(kind, f"%v{k + 1}", f"{kind.observe(f'%v{k}')}\n{kind.new('%t')}", "%t", f"%v{k}")
        for k in range(n)
    )
    return _main(kind, steps, f"%v{n}")


# Blocks


def branch_chain(kind: Kind, n: int) -> Lines:
    """Branches that each pass on a new buffer or the last choice."""
    yield _function(kind)
    for k in range(n):
        yield f"cf.cond_br %p, ^renew{k}, ^next{k}(%v{k} : {kind})"
        yield f"^renew{k}:\n{kind.new(f'%t{k}')}\ncf.br ^next{k}(%t{k} : {kind})"
        yield f"^next{k}(%v{k + 1}: {kind}):\n{kind.observe(f'%v{k + 1}')}"
    yield _return(kind)


def live_across_blocks(kind: Kind, n: int) -> Lines:
    """Buffers that are all live at once, each read in a block that may be skipped."""
    yield _function(kind)
    yield from (kind.new(f"%t{k}") for k in range(n))
    for k in range(n):
        yield f"cf.cond_br %p, ^read{k}, ^next{k}"
        yield f"^read{k}:\n{kind.observe(f'%t{k}')}\ncf.br ^next{k}\n^next{k}:"
    yield _return(kind)


def branch_loops(kind: Kind, n: int) -> Lines:
    """Loops of branches, one after another, that each replace a buffer."""
    yield _function(kind)
    yield f"cf.br ^loop0(%v0 : {kind})"
    for k in range(n):
        yield f"^loop{k}(%c{k}: {kind}):\n{kind.observe(f'%c{k}')}\n{kind.new(f'%t{k}')}"
        yield f"cf.cond_br %p, ^loop{k}(%t{k} : {kind}), ^loop{k + 1}(%t{k} : {kind})"
    yield f"^loop{n}(%last: {kind}):\n{kind.observe('%last')}\n{_return(kind)}"


# Functions


def call_chain(kind: Kind, n: int) -> Lines:
    """Functions that each update what the next one returns."""
    yield from _main(kind, [_call(kind, "%r", "f0", "%v0")], "%r")
    for k in range(n):
        source = _call(kind, "%r", f"f{k + 1}", "%v0") if k + 1 < n else kind.new("%r")
        yield f"{_function(kind, f'f{k}', 1)}\n{source}\n{kind.update('%u', '%r')}"
        yield _return(kind, "%u")


def call_fan(kind: Kind, n: int) -> Lines:
    """One function that passes a buffer through many others."""
    calls = (_call(kind, f"%t{k + 1}", f"f{k}", f"%t{k}") for k in range(n))
    yield from _main(kind, [kind.new("%t0"), *calls], f"%t{n}")
    for k in range(n):
        yield f"{_function(kind, f'f{k}', 1)}\n{kind.update('%u', '%v0')}\n{_return(kind, '%u')}"


def shared_callee(kind: Kind, n: int) -> Lines:
    """Many calls of one function that returns a new buffer."""
    calls = (_call(kind, f"%v{k + 1}", "f", f"%v{k}") for k in range(n))
    yield from _main(kind, calls, f"%v{n}")
    yield f"{_function(kind, 'f', 1)}\n{kind.observe('%v0')}\n{kind.new('%t')}"
    yield _return(kind, "%t")


def recursion_ring(kind: Kind, n: int) -> Lines:
    """Functions that call each other in a circle. Only one of them writes."""
    yield from _main(kind, [kind.new("%t"), _call(kind, "%r", "f0", "%t")], "%r")
    for k in range(n):
        yield _function(kind, f"f{k}", 1)
        yield _either(kind, "%r", _call(kind, "%c", f"f{(k + 1) % n}", "%v0"), "%c", "%v0")
        yield _return(kind, "%r") if k else f"{kind.update('%u', '%r')}\n{_return(kind, '%u')}"


def recursion_star(kind: Kind, n: int) -> Lines:
    """One function that calls many, each of which may call it back."""
    calls = (_call(kind, f"%v{k + 1}", f"f{k}", f"%v{k}") for k in range(n))
    yield from _main(kind, calls, f"%v{n}")
    for k in range(n):
        yield _function(kind, f"f{k}", 1)
        yield _either(kind, "%r", _call(kind, "%c", "main", "%v0"), "%c", "%v0")
        yield f"{kind.update('%u', '%r')}\n{_return(kind, '%u')}"


def public_fan(kind: Kind, n: int) -> Lines:
    """The same as `call_fan`, with callees that must keep their contract."""
    return (line.replace("private ", "") for line in call_fan(kind, n))


# Loop depth


def loop_nest(kind: Kind, n: int) -> Lines:
    """Nested loops that carry one buffer, with a temporary at each depth."""
    yield f"{_function(kind, results=1)}\n{kind.new('%c0')}"
    for k in range(n):
        yield _loop(kind, f"%r{k}", f"%i{k}", {f"%c{k + 1}": f"%c{k}"})
        yield f"{kind.new(f'%t{k}')}\n{kind.observe(f'%t{k}')}"
    yield kind.update(f"%r{n}", f"%c{n}")
    yield from (f"scf.yield %r{k} : {kind}\n}}" for k in range(n, 0, -1))
    yield _return(kind, "%r0")


def replacing_nest(kind: Kind, n: int) -> Lines:
    """Nested loops that each replace the buffer that they carry."""
    yield _function(kind, results=1)
    for k in range(n):
        yield f"{kind.observe(f'%v{k}')}\n{kind.new(f'%t{k}')}"
        yield _loop(kind, f"%r{k}", f"%i{k}", {f"%v{k + 1}": f"%t{k}"})
    yield kind.new(f"%r{n}")
    yield from (f"scf.yield %r{k} : {kind}\n}}" for k in range(n, 0, -1))
    yield _return(kind, "%r0")


# Work for the passes that the shapes above leave idle


def guarded_values(kind: Kind, n: int) -> Lines:
    """Scalars that are each used under a condition of its own."""
    use = "%x{k} = arith.mulf %s, %s : f32\nscf.if %p {{\nmemref.store %x{k}, %log[%at] : {log}\n}}"
    return _main(kind, (use.format(k=k, log=MEMREF) for k in range(n)))


def forwarding_regions(kind: Kind, n: int) -> Lines:
    """`scf.execute_region`s that each yield a value from outside."""
    region = "%v{next} = scf.execute_region -> {kind} {{\n{use}\nscf.yield %v{k} : {kind}\n}}"
    body = (region.format(k=k, next=k + 1, kind=kind, use=kind.observe(f"%v{k}")) for k in range(n))
    return _main(kind, body, f"%v{n}")


def clones(kind: Kind, n: int) -> Lines:
    """Clones, each of the last, and conditional frees of them."""
    for_each = "%v{next} = bufferization.clone %v{k} : {kind} to {kind}"
    free = "%k{k} = bufferization.dealloc (%v{k} : {kind}) if (%p) retain (%v{next} : {kind})"
    body = [for_each.format(k=k, next=k + 1, kind=kind) for k in range(n)]
    body += [free.format(k=k, next=k + 1, kind=kind) for k in range(1, n)]
    return _main(kind, body, f"%v{n}")


def late_frees(kind: Kind, n: int) -> Lines:
    """Buffers that are used one after another, and freed at the end."""
    uses = [f"{kind.new(f'%t{k}')}\n{kind.observe(f'%t{k}')}" for k in range(n)]
    return _main(kind, [*uses, *(f"memref.dealloc %t{k} : {kind}" for k in range(n))])


def _text(shape: Callable[[Kind, int], Lines], kind: Kind, n: int) -> str:
    return "\n".join([*shape(kind, n), ""])


def row_kernels(size: int) -> str:
    """Each kind of loop, and a copy, on views of rows."""
    row = "memref<4xf32, strided<[1], offset: ?>>"
    units = (
        f"""  %at{n} = affine.apply affine_map<()[s0] -> ((s0 + {n}) mod 8)>()[%first]
  %row{n} = memref.subview %m[%at{n}, 0] [1, 4] [1, 1] : memref<8x4xf32> to {row}
  linalg.fill ins(%x : f32) outs(%row{n} : {row})
  scf.forall (%i) in (4) {{
    memref.store %x, %row{n}[%i] : {row}
  }}
  scf.parallel (%i) = (%c1) to (%c4) step (%c1) {{
    %next = arith.subi %i, %c1 : index
    memref.store %x, %row{n}[%next] : {row}
  }}
  memref.copy %row{n}, %out : {row} to memref<4xf32>
"""
        for n in range(size)
    )
    return f"""func.func @f(%m: memref<8x4xf32>, %out: memref<4xf32>, %first: index, %x: f32) {{
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
{"".join(units)}  return
}}
"""


_ON_BOTH = (
    *(temporaries, all_live, live_across_ifs, loop_temporaries, conditional_buffers),
    *(many_results, carried_values, rotated_values),
    *(update_chain, update_fan, select_chain, if_chain),
    *(branch_chain, live_across_blocks, branch_loops),
    *(call_chain, call_fan, shared_callee, recursion_ring, recursion_star, public_fan),
    *(loop_nest, replacing_nest, forwarding_regions),
)
_NETWORKS = (
    networks.mlp,
    networks.convnet,
    networks.densenet,
    networks.transformer,
    networks.tiled_loops,
)

GENERATORS: dict[str, Callable[[int], str]] = {
    "row_kernels/memref": row_kernels,
    **{network.__name__: network for network in _NETWORKS},
    **{f"{shape.__name__}/tensor": partial(_text, shape, TENSOR) for shape in _ON_BOTH},
    **{
        f"{shape.__name__}/memref": partial(_text, shape, MEMREF)
        for shape in (*_ON_BOTH, guarded_values, clones, late_frees)
    },
}
"""Each gives the text of a program of the size that it is asked for."""
