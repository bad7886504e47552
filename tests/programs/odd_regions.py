"""Region ops that look like a condition or like straight code, and are neither."""

from programs.notes import STATIC, Notes
from programs.properties import Line

_TAGS = "memref<1xi32>"


def single_trip_program(rng):
    """A loop that runs once has a flag for its only operand, and that flag decides on a wait."""
    w = Notes(rng)
    with w.define("@main"):
        zero, one, flag = w.constant(0), w.constant(1), w.flag()
        tag, sent, target = w.let(f"memref.alloca() : {_TAGS}"), w.new(), w.new()
        wait = f"memref.dma_wait {tag}[{zero}], {one} : {_TAGS}"
        carried = rng.choice([flag, flag, w.flag()])
        head = f"affine.for %once = 0 to 1 iter_args(%flag = {carried}) -> i1"
        with w.region(f"%last = {head}"):
            with w.region("affine.for %i = 0 to 1"):
                w.emit(
                    f"memref.dma_start {sent}[{zero}], {target}[{zero}], {one}, {tag}[{zero}]"
                    f" : {STATIC}, {STATIC}, {_TAGS}"
                )
                with w.region(f"scf.if {flag}"):
                    w.emit(wait)
            w.emit("affine.yield %flag : i1")
        w.read(w.new())
        is_late = w.let(f"arith.xori {flag}, {w.constant(1, 'i1')} : i1")
        with w.region(f"scf.if {is_late}"):
            w.emit(wait)
        w.read(target)
    return w.module()


LINES = [
    Line(single_trip_program, "bufopt"),
    Line(single_trip_program, "plan-static-memory"),
]
