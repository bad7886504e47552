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

    def store_in_box(self, buffer):
        box = self.let(f"memref.alloca() : memref<{TYPE}>")
        self.emit(f"memref.store {buffer}, {box}[] : memref<{TYPE}>")
        return box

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


def freed_by_caller_program(rng):
    """A function without frees makes a buffer on each of two paths, and its caller frees it."""
    w = _Consumer(rng)
    with w.function(f"private @make(%c: i1, %x: i32) -> {TYPE}"):
        for head in (f"%r = scf.if %c -> {TYPE}", "else"):
            with w.region(head):
                w.emit(f"scf.yield {w.new('%x')} : {TYPE}")
        w.emit(f"return %r : {TYPE}")
    with w.function("@main(%c: i1, %x: i32) -> i32"):
        made = w.let(f"func.call @make(%c, %x) : (i1, i32) -> {TYPE}")
        total = w.mix("%x", made)
        w.emit(f"memref.dealloc {made} : {TYPE}")
        w.finish([total])
    return w.module()


def open_choice_program(rng):
    """A callee frees a choice that could be a buffer which is not the module's to free."""
    w, other = _Consumer(rng), rng.choice(["argument", "stored", "loaded", "manual"])
    with w.function(f"private @release(%c: i1, %first: i1, %a: {TYPE}, %b: {TYPE})"):
        chosen = w.let(f"arith.select %first, %a, %b : {TYPE}")
        with w.region("scf.if %c", f" else {{ memref.dealloc {chosen} : {TYPE} }}"):
            w.emit(f"memref.dealloc %a : {TYPE}")
        w.emit("return")
    with w.function(f"@main(%c: i1, %m: {TYPE}, %x: i32) -> i32"):
        own, second = w.new("%x"), "%m" if other == "argument" else w.new("%x")
        if other == "stored":
            w.store_in_box(w.let(f"memref.assume_alignment {own}, 4 : {TYPE}"))
        elif other == "loaded":
            own = w.let(f"memref.load {w.store_in_box(own)}[] : memref<{TYPE}>")
        total, always = w.mix("%x", own), w.let("arith.cmpi eq, %x, %x : i32")
        operands = f"%c, {always}, {own}, {second}"
        w.emit(f"func.call @release({operands}) : (i1, i1, {TYPE}, {TYPE}) -> ()")
        if other == "manual":
            w.emit(f"func.call @free_by_hand({second}) : ({TYPE}) -> ()")
        elif other != "argument":
            w.emit(f"memref.dealloc {second} : {TYPE}")
        w.finish([total])
    if other == "manual":
        with w.function(f"private @free_by_hand(%b: {TYPE})"):
            w.emit(f"memref.dealloc %b {{bufferization.manual_deallocation}} : {TYPE}")
            w.emit("return")
    return w.module()


def choosing_helper_program(rng):
    """A loop calls a helper, which frees its temporary as a choice that could be an argument."""
    w = _Consumer(rng)
    with w.function(f"private @helper(%c: i1, %first: i1, %m: {TYPE}, %x: i32) -> i32"):
        with w.region("%r = scf.if %c -> i32", " else { scf.yield %x : i32 }"):
            total = w.mix("%x", own := w.new("%x"))
            chosen = w.let(f"arith.select %first, {own}, %m : {TYPE}")
            w.emit(f"memref.dealloc {chosen} : {TYPE}")
            w.emit(f"scf.yield {total} : i32")
        w.finish(["%r"])
    with w.function(f"@main(%c: i1, %m: {TYPE}, %x: i32) -> i32"):
        always = w.let("arith.cmpi eq, %x, %x : i32")
        steps = f"{w.constant(0)} to {w.constant(rng.randint(2, 3))} step {w.constant(1)}"
        with w.region(f"%r = scf.for %i = {steps} iter_args(%sum = %x) -> i32"):
            operands = f"(%c, {always}, %m, %sum) : (i1, i1, {TYPE}, i32)"
            total = w.let(f"func.call @helper{operands} -> i32")
            w.emit(f"scf.yield {total} : i32")
        w.finish(["%r"])
    return w.module()


LINES = [
    Line(choosing_helper_program, "bufopt", no_leaks=True),
    Line(freed_by_caller_program, "buffer-hoisting", no_leaks=True),
    Line(open_choice_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(half_freed_program, "buffer-hoisting"),
    Line(consuming_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(consuming_program, "bufopt", no_leaks=True),
]
