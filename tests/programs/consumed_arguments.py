"""Programs whose functions free some of the buffers that they make or get, on some paths."""

from programs.borders import Borders, memref
from programs.properties import Line

TYPE = memref(4)
SIGNATURE = f"(i1, index, i32, {TYPE}, {TYPE}) -> (i32, {TYPE})"


class _Consumer(Borders):
    def new(self, value):
        buffer = self.let(f"memref.alloc() : {TYPE}")
        self.emit(f"linalg.fill ins({value} : i32) outs({buffer} : {TYPE})")
        return buffer

    def mix(self, total, buffer):
        loaded = self.let(f"memref.load {buffer}[{self.cell(4)}] : {TYPE}")
        return self.let(f"arith.addi {total}, {loaded} : i32")

    def choice(self, buffers):
        first, second = self.rng.sample(buffers, 2)
        return self.let(f"arith.select %c, {first}, {second} : {TYPE}")

    def consume(self, total, buffers):
        """Frees some of them. Gives the total, and those that are surely left."""
        form = self.rng.choice(["plain", "guarded", "select", "listed", "carried", "moved"])
        *used, left = self.rng.sample(buffers, 3)
        free = f"memref.dealloc {{}} : {TYPE}".format
        if form == "plain":
            self.emit(free(used[0]))
        elif form == "guarded":
            self.emit(f"scf.if %c {{ {free(used[0])} }}")
        elif form == "select":
            self.emit(free(self.choice(used)))
        elif form == "moved":
            self.emit(free(used[0]))
            left = self.let(f"memref.realloc {left} : {TYPE} to {TYPE}")
        elif form == "listed":
            kept, true = self.choice(used), self.constant(1, "i1")
            listed = f"({used[0]}, {used[1]} : {TYPE}, {TYPE}) if ({true}, %c)"
            flag = self.let(f"bufferization.dealloc {listed} retain ({kept} : {TYPE})")
            total = self.mix(total, kept)
            self.emit(f"bufferization.dealloc ({kept} : {TYPE}) if ({flag})")
        else:
            steps = f"{self.constant(0)} to %depth step {self.constant(1)}"
            with self.region(f"%last = scf.for %i = {steps} iter_args(%old = {used[0]}) -> {TYPE}"):
                fresh = self.new(self.mix(total, "%old"))
                self.emit(free("%old"))
                self.emit(f"scf.yield {fresh} : {TYPE}")
            total = self.mix(total, "%last")
        return total, left


def consuming_program(rng):
    """The frees may get an argument or a new buffer, in one function or round a recursion."""
    w, count, recurs = _Consumer(rng), rng.randint(1, 2), rng.random() < 0.7
    head = f"(%c: i1, %depth: index, %x: i32, %a: {TYPE}, %b: {TYPE}) -> (i32, {TYPE})"
    for n in range(count):
        with w.function(f"private @step{n}{head}"):
            total = w.mix(w.mix("%x", "%a"), "%b")
            total, left = w.consume(total, ["%a", "%b", w.new(total)])
            first, second = rng.sample([left, w.new(total), w.new("%x")], 2)
            if n == count - 1 and not recurs:
                w.emit(f"return {total}, {first} : i32, {TYPE}")
                continue
            deeper = w.let(f"arith.cmpi slt, %depth, {w.constant(2)} : index")
            last = f" else {{ scf.yield {total}, {first} : i32, {TYPE} }}"
            with w.region(f"%r:2 = scf.if {deeper} -> (i32, {TYPE})", last):
                depth = w.let(f"arith.addi %depth, {w.constant(1)} : index")
                operands = f"%c, {depth}, {total}, {first}, {second}"
                w.emit(f"%s:2 = func.call @step{(n + 1) % count}({operands}) : {SIGNATURE}")
                w.emit(f"scf.yield %s#0, %s#1 : i32, {TYPE}")
            w.emit(f"return %r#0, %r#1 : i32, {TYPE}")
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        operands = f"%c, {w.either('%d', 0, 2)}, %x, {w.new('%x')}, {w.new('%x')}"
        w.emit(f"%r:2 = func.call @step0({operands}) : {SIGNATURE}")
        total = w.mix("%r#0", "%r#1")
        if w.chance(40):
            w.emit(f"memref.dealloc %r#1 : {TYPE}")
        w.finish([total])
    return w.module()


def half_freed_program(rng):
    """A function frees one buffer, and leaks another on a path that is never taken."""
    w = _Consumer(rng)
    with w.function(f"@main(%m: {TYPE}, %x: i32) -> i32"):
        freed, never = w.new("%x"), w.let("arith.cmpi ne, %x, %x : i32")
        with w.region(f"%r = scf.if {never} -> {TYPE}", f" else {{ scf.yield %m : {TYPE} }}"):
            w.emit(f"scf.yield {w.new('%x')} : {TYPE}")
        total = w.mix(w.mix("%x", "%r"), freed)
        w.emit(f"memref.dealloc {freed} : {TYPE}")
        w.finish([total])
    return w.module()


LINES = [
    Line(half_freed_program, "buffer-hoisting"),
    Line(consuming_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(consuming_program, "bufopt", no_leaks=True),
]
