"""Programs whose functions return a buffer that is not as simple to copy or free as it looks."""

from programs.borders import HEAD, Borders, memref, tensor
from programs.properties import Line


def _filled(w, type, attributes=""):
    buffer = w.let(f"memref.alloc() {attributes} : {type}")
    w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
    return buffer


def _call(w, name, type, condition="%c"):
    return w.let(f"func.call @{name}({condition}, %x) : (i1, i32) -> {type}")


def _ring(w, type, make):
    """Functions that pass on what `make` returns in the last of them, which may call the first."""
    length = w.rng.randrange(2, 5)
    for n in w.shuffled(range(length)):
        with w.function(f"private @f{n}(%c: i1, %x: i32) -> {type}"):
            if n < length - 1:
                w.emit(f"return {_call(w, f'f{n + 1}', type)} : {type}")
                continue
            if w.chance(80):
                with w.region("scf.if %c"):
                    _call(w, "f0", type, w.constant(0, "i1"))
            w.emit(f"return {make()} : {type}")


def _main(w, size):
    type = memref(size)
    with w.function(f"@main({HEAD}) -> i32"):
        w.finish([w.let(f"memref.load {_call(w, 'f0', type)}[{w.cell(size)}] : {type}")])


def aligned_ring_program(rng):
    """A function relies on the alignment of a buffer that its recursive callers return."""
    w, size, alignment = Borders(rng), rng.randrange(1, 4), rng.choice([128, 256])
    type = memref(size)

    def make():
        buffer = _filled(w, type, f"{{alignment = {alignment} : i64}}")
        aligned = w.let(f"memref.assume_alignment {buffer}, {alignment} : {type}")
        w.emit(f"memref.store {w.constant(w.literal(), 'i32')}, {aligned}[{w.cell(size)}] : {type}")
        return buffer

    _ring(w, type, make)
    _main(w, size)
    return w.module()


def own_allocation_ring_program(rng):
    """Recursive functions pass on a buffer that only a user's op may free."""
    w, size = Borders(rng), rng.randrange(1, 4)
    type = memref(size)

    def make():
        buffer = w.let(f'"own.alloc"() : () -> {type}')
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        return buffer

    _ring(w, type, make)
    _main(w, size)
    return w.module()


def tensor_backed_result_program(rng):
    """A result is the buffer of a tensor, which is made of new buffers."""
    w, size = Borders(rng), rng.randrange(1, 4)
    type, value = memref(size), tensor(size)

    def chosen(first, second, type):
        arms = f"{{ scf.yield {first} : {type} }} else {{ scf.yield {second} : {type} }}"
        return w.let(f"scf.if %c -> {type} {arms}")

    def shown(source):
        return w.let(f"bufferization.to_buffer {source} read_only : {value} to {type}")

    def make():
        both = [w.to_tensor(_filled(w, type), type, size, "restrict") for _ in range(2)]
        return shown(chosen(*both, value)) if w.chance(50) else chosen(*map(shown, both), type)

    _ring(w, type, make)
    _main(w, size)
    return w.module()


def tensor_beside_result_program(rng):
    """A new buffer is returned, and so is a tensor that stands for it."""
    w, size = Borders(rng), rng.randrange(1, 4)
    type, value = memref(size), tensor(size)
    with w.function(f"@main({HEAD}) -> ({type}, {value})"):
        buffer = _filled(w, type)
        w.emit(f"return {buffer}, {w.to_tensor(buffer, type, size, 'restrict')} : {type}, {value}")
    return w.module()


def freed_in_cycle_program(rng):
    """A call in a cycle of branches gets a buffer that a block further down may have freed."""
    w, type = Borders(rng), memref(rng.randrange(1, 4))
    with w.function(f"private @same(%m: {type}) -> {type}"):
        w.emit(f"return %m : {type}")
    with w.function(f"@main({HEAD}) -> i32"):
        no, yes = w.constant(0, "i1"), w.constant(1, "i1")
        w.emit("cf.cond_br %c, ^make, ^again" if w.chance(70) else "cf.br ^make")
        w.block("^make")
        buffer = w.let(f"memref.alloc() : {type}")
        w.emit(f"cf.br ^call({yes} : i1)")
        w.block("^call(%is_first: i1)")
        w.let(f"func.call @same({buffer}) : ({type}) -> {type}")
        w.emit("cf.cond_br %is_first, ^free, ^again")
        w.block("^free")
        w.emit(f"memref.dealloc {buffer} : {type}")
        w.emit(f"cf.br ^call({no} : i1)" if w.chance(70) else "cf.br ^again")
        w.block("^again")
        w.emit(f"cf.cond_br {no}, ^make, ^end")
        w.block("^end")
        w.finish([])
    return w.module()


_COPYING = "buffer-results-to-out-params"
_HOISTING = f"{_COPYING}{{hoist-static-allocs}}"

LINES = [
    Line(aligned_ring_program, _HOISTING),
    Line(own_allocation_ring_program, _COPYING),
    Line(tensor_backed_result_program, _COPYING),
    Line(
        tensor_beside_result_program,
        f"{_COPYING}{{modify-public-functions}},one-shot-bufferize{{bufferize-function-boundaries}}",
    ),
    Line(freed_in_cycle_program, _COPYING),
]
