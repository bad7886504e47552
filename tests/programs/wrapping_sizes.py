"""Programs whose sizes come from products that wrap, in ways that the contract allows."""

from programs.borders import Borders
from programs.properties import Line

_HEAD, _DYNAMIC = "@main(%c: i1, %d: i1, %x: i32) -> i32", "memref<?xi32>"


def _apply(w, op, left, right):
    right = w.constant(right) if isinstance(right, int) else right
    return w.let(f"arith.{op} {left}, {right} : index")


def _hidden(w, number):
    """An index whose value the analysis does not know."""
    cell = w.early("memref.alloca() : memref<index>")
    w.emit(f"memref.store {w.constant(number)}, {cell}[] : memref<index>")
    return w.let(f"memref.load {cell}[] : memref<index>")


def _use_temporary(w, size):
    buffer = w.let(f"memref.alloc({size}) : {_DYNAMIC}")
    w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {_DYNAMIC})")
    last = w.let(f"memref.load {buffer}[{_apply(w, 'subi', size, 1)}] : {_DYNAMIC}")
    w.emit(f"memref.store {last}, {w.early('memref.alloca() : memref<i32>')}[] : memref<i32>")


def vanishing_product_program(rng):
    """A negative product wraps to zero, or to a negative number that is nearer to zero."""
    w, shift = Borders(rng), rng.randrange(2, 5)
    with w.function(_HEAD):
        huge = _hidden(w, -(1 << 64 - shift) - rng.randrange(2))
        negative = _apply(w, "minsi", huge, -rng.randrange(2, 5))
        product = _apply(w, "muli", negative, 1 << shift)
        _use_temporary(w, _apply(w, "addi", product, rng.randrange(17, 99)))
        w.emit("func.return %x : i32")
    return w.module()


def looped_product_program(rng):
    """A loop of branches scales what it carries. The size is taken after it, or in its tail."""
    w, in_tail = Borders(rng), rng.randrange(2)

    def product():
        return _apply(w, "muli", _apply(w, "minsi", "%hash", 1), rng.choice([3, 5, 7]))

    def use(value):
        _use_temporary(w, _apply(w, "minsi", _apply(w, "maxsi", value, 1), rng.randrange(9, 40)))

    with w.function(_HEAD):
        start = _hidden(w, -(1 << 63) // 3 - rng.randrange(1, 99))
        w.emit(f"cf.br ^head({w.constant(0)}, {start} : index, index)")
        w.block("^head(%i: index, %hash: index)")
        scaled = None if in_tail else product()
        more = w.let(f"arith.cmpi slt, %i, {w.constant(2)} : index")
        again = f"^head({_apply(w, 'addi', '%i', 1)}, %hash : index, index)"
        if in_tail:
            # The flag is in memory, so that the inner loop carries no integer itself.
            flag = f"{w.early('memref.alloca() : memref<i1>')}[] : memref<i1>"
            w.emit(f"memref.store {more}, {flag}")
            w.emit(f"cf.cond_br {more}, ^inner, ^done")
            w.block("^inner")
            w.emit(f"cf.cond_br {w.let(f'memref.load {flag}')}, ^tail, {again}")
            w.block("^tail")
            use(product())
            w.emit(f"memref.store {w.constant(0, 'i1')}, {flag}")
            w.emit("cf.br ^inner")
        else:
            w.emit(f"cf.cond_br {more}, {again}, ^done")
        w.block("^done")
        if scaled:
            use(scaled)
        w.emit("func.return %x : i32")
    return w.module()


LINES = [
    Line(vanishing_product_program, "plan-static-memory"),
    Line(looped_product_program, "plan-static-memory"),
]
