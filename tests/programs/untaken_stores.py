"""A `materialize_in_destination` that never runs, and would be undefined if it did."""

from programs.borders import HEAD, Borders, tensor
from programs.lasting_reads import WHOLE, reads
from programs.properties import Line

STORE = "bufferization.materialize_in_destination"


def never(w):
    return w.let("arith.cmpi ne, %x, %x : i32")


def misfit_store_program(rng):
    """A cast hides that the source has another size than the destination."""
    w, size, whole = Borders(rng), rng.randrange(2, 5), rng.randrange(2, 5)
    type, open = tensor(whole), tensor("?")
    with w.function(f"@main(%d: {type}, {HEAD}) -> i32"):
        with w.region(f"scf.if {never(w)}"):
            source = w.let(f"tensor.cast {w.computed(size)} : {tensor(size)} to {open}")
            w.let(f"{STORE} {source} in %d : ({open}, {type}) -> {type}")
        w.finish([])
    return w.module()


def repeating_destination_program(rng):
    """The destination is a slice whose stride may be zero, and another write goes into it."""
    w, size = Borders(rng), rng.randrange(2, 4)
    type, whole = tensor(size), tensor(4)
    with w.function(f"@main(%d: {whole}, {HEAD}) -> i32"):
        stride = w.let("arith.index_castui %c : i1 to index")
        part = w.let(f"tensor.extract_slice %d[0] [{size}] [{stride}] : {whole} to {type}")
        w.emit(f"%r = scf.if {never(w)} -> {type} {{")
        source = w.let(f"tensor.splat %x : {type}")
        stored = w.let(f"{STORE} {source} in {part} : ({type}, {type}) -> {type}")
        w.emit(f"scf.yield {stored} : {type}")
        w.emit("} else {")
        updated = w.let(f"tensor.insert %y into {part}[{stride}] : {type}")
        w.emit(f"scf.yield {updated} : {type}")
        w.emit("}")
        w.finish(reads(w, "%r", size))
    return w.module()


LINES = [
    Line(misfit_store_program, "eliminate-empty-tensors"),
    Line(repeating_destination_program, WHOLE),
    Line(repeating_destination_program, "bufopt"),
]
