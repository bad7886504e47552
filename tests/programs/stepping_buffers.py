"""Time steps, scratch buffers, helpers and donated arguments, on buffers that have other names."""

from programs.properties import Line
from programs.stepping import stepping_program
from programs.writer import FATAL, Writer, assigned, commas

_DONATED = "{bufferization.writable = true}"


class BufferSteps(Writer):
    """All buffers have one type and at least two cells. `digest` mixes in whatever is read."""

    def __init__(self, rng):
        super().__init__(rng)
        self.is_dynamic = self.chance(35)
        self.type = "memref<?xi32>" if self.is_dynamic else "memref<2xi32>"
        self.digest = "%x"

    def condition(self):
        return self.rng.choice(["%a", "%b"])

    def new(self, seen):
        """A buffer that is computed from others, after its first cell has been written."""
        size, alignment = "", 128 * self.chance(12)
        if self.is_dynamic and seen and self.chance(65):
            like = self.pick(seen)
            size = self.let(f"memref.dim {like}, {self.constant(0)} : {self.type}")
        elif self.is_dynamic:
            size = "%n" if self.chance(75) else self.constant(self.rng.randint(2, 4))
        stated = f" {{alignment = {alignment}}}" * bool(alignment)
        buffer = self.let(f"memref.alloc({size}){stated} : {self.type}")
        self.emit(f"linalg.fill ins({self.digest} : i32) outs({buffer} : {self.type})")
        if seen and self.chance(80):
            self.read(self.pick(seen))
        self.write(buffer, alignment)
        return buffer

    def pick(self, seen):
        return self.rng.choice(seen[-3:] if self.chance(75) else seen)

    def read(self, buffer):
        self.mix(self, self.let(f"memref.load {buffer}[{self.constant(0)}] : {self.type}"))
        if self.is_dynamic and self.chance(30):
            size = self.let(f"memref.dim {buffer}, {self.constant(0)} : {self.type}")
            self.mix(self, self.let(f"arith.index_cast {size} : index to i32"))

    def write(self, buffer, alignment=0):
        self.mix(self, self.constant(self.literal(), "i32"))
        stated = ""
        if alignment and self.chance(50):
            buffer = self.let(f"memref.assume_alignment {buffer}, {alignment} : {self.type}")
        elif alignment:
            stated = f" {{alignment = {alignment}}}"
        self.emit(f"memref.store {self.digest}, {buffer}[{self.constant(0)}]{stated} : {self.type}")

    def alias(self, seen):
        first, type = self.pick(seen), self.type
        if self.chance(50):
            return self.let(f"memref.cast {first} : {type} to {type}")
        return self.let(f"arith.select {self.condition()}, {first}, {self.pick(seen)} : {type}")

    def statements(self, seen, depth, most=3):
        seen = [*seen]
        for _ in range(self.rng.randint(1, most)):
            flat = {"new": 5, "read": 2, "write": 1, "alias": 1, "freed": 1, "assert": 1}
            nested = {"loop": 4, "if": 2, "call": 3, "donate": 1} if depth < 3 else {}
            match self.weighted(flat | nested) if seen else "new":
                case "new":
                    seen.append(self.new(seen))
                case "read":
                    self.read(self.pick(seen))
                case "write":
                    self.write(self.pick(seen))
                case "alias":
                    seen.append(self.alias(seen))
                case "freed":
                    self.read(buffer := self.new(seen))
                    self.emit(f"memref.dealloc {buffer} : {self.type}")
                case "assert":
                    holds = self.let(f"arith.cmpi ne, %x, {self.constant(FATAL, 'i32')} : i32")
                    self.emit(f'cf.assert {holds}, "guard"')
                case "loop":
                    seen += self.loop(seen, depth + 1)
                case "if":
                    seen += self.choice(seen, depth + 1)
                case "call":
                    seen += self.call(seen, depth + 1)
                case "donate":
                    self.donate(seen, depth + 1)
        return seen

    def results(self, name, count):
        self.digest = f"{name}#{count}"
        return [f"{name}#{n}" for n in range(count)]

    def types(self, count):
        return commas([*[self.type] * count, "i32"])

    def choice(self, seen, depth):
        name, digest, count = self.fresh(), self.digest, self.rng.randrange(2)
        first = f"{name}:{count + 1} = scf.if {self.condition()} -> ({self.types(count)})"
        for head in (first, "else"):
            with self.region(head):
                self.digest = digest
                inner = self.statements(seen, depth, 2)
                given = [self.pick(inner) for _ in range(count)]
                self.emit(f"scf.yield {commas([*given, self.digest])} : {self.types(count)}")
        return self.results(name, count)

    def call(self, seen, depth):
        helper, digest, count = self.fresh("@helper"), self.digest, self.rng.randrange(3)
        head = f"%m: {self.type}, %a: i1, %b: i1, %x: i32, %n: index"
        with self.function(f"private {helper}({head}) -> ({self.types(count)})"):
            self.digest = "%x"
            inner = self.statements(["%m"], depth)
            given = [self.pick(inner) for _ in range(count)]
            self.emit(f"return {commas([*given, self.digest])} : {self.types(count)}")
        name, passed = self.fresh(), f"{self.pick(seen)}, %a, %b, {digest}, %n"
        signature = f"({self.type}, i1, i1, i32, index) -> ({self.types(count)})"
        self.emit(f"{name}:{count + 1} = func.call {helper}({passed}) : {signature}")
        return self.results(name, count)

    def donate(self, seen, depth):
        """Calls a function whose temporaries fit into its argument, and may read that again."""
        helper, digest, tensor = self.fresh("@helper"), self.digest, "tensor<4xi32>"
        head = f"%t: {tensor} {_DONATED}, %a: i1, %b: i1, %x: i32, %n: index"
        with self.function(f"private {helper}({head}) -> i32"):
            self.digest = "%x"
            inner = self.statements([], depth) if self.chance(40) else []
            self.extract("%t")
            self.read(self.pick(self.statements(inner, depth)))
            self.emit(f"return {self.digest} : i32")
        passed = self.let(f"tensor.splat {digest} : {tensor}")
        signature = f"({tensor}, i1, i1, i32, index) -> i32"
        self.digest = self.let(f"func.call {helper}({passed}, %a, %b, {digest}, %n) : {signature}")
        if self.chance(30):
            self.extract(passed)

    def extract(self, tensor):
        self.mix(self, self.let(f"tensor.extract {tensor}[{self.constant(0)}] : tensor<4xi32>"))

    def step(self, seen, arguments, depth):
        """The next value of each lane."""
        *olds, self.digest = arguments
        inner, given = [*seen, *olds], []
        for n in range(len(olds)):
            if self.chance(35):
                inner = self.statements(inner, depth, 2)
            way = self.weighted({"new": 6, "shift": 2, "any": 1})
            if way == "new":
                inner.append(self.new([*olds[n : n + 1]] if self.chance(70) else inner))
            given.append({"new": inner[-1], "shift": olds[n - 1], "any": self.pick(inner)}[way])
        if not olds or self.chance(30):
            self.statements(inner, depth, 2)
        return [*given, self.digest]

    def loop(self, seen, depth):
        rng, name, zero, one = self.rng, self.fresh(), self.constant(0), self.constant(1)
        count = rng.choice([0, 1, 1, 1, 2, 2, 3])
        firsts = [self.new(seen) if self.chance(45) else self.pick(seen) for _ in range(count)]
        trips = self.either(self.condition(), rng.randrange(2), rng.randint(2, 3), self.early)
        types, counter = self.types(count), self.fresh()
        arguments = [self.fresh() for _ in range(count + 1)]
        carried = assigned(arguments, [*firsts, self.digest])
        if self.chance(55):
            head = f"scf.for {counter} = {zero} to {trips} step {one}"
            head = f"affine.for {counter} = 0 to {trips}" if self.chance(30) else head
            with self.region(f"{name}:{count + 1} = {head} iter_args({carried}) -> ({types})"):
                given = self.step(seen, arguments, depth)
                self.emit(f"{head.split('.')[0]}.yield {commas(given)} : {types}")
            return self.results(name, count)

        def passed(values, works):
            if works:
                return self.step(seen, values, depth)
            *buffers, self.digest = values
            if buffers and self.chance(40):
                self.statements([*seen, *buffers], depth, 1)
            return [*(self.shuffled(buffers) if self.chance(30) else buffers), self.digest]

        works = rng.choice([(True, False), (False, True), (False, True), (True, True)])
        head = f"scf.while ({carried}, {counter} = {zero}) : ({types}, index) -> ({types}, index)"
        with self.region(f"{name}:{count + 2} = {head}"):
            given = passed(arguments, works[0])
            more = self.let(f"arith.cmpi ult, {counter}, {trips} : index")
            self.emit(f"scf.condition({more}) {commas(given)}, {counter} : {types}, index")
        arguments, counter = [self.fresh() for _ in arguments], self.fresh()
        with self.region("do"):
            typed = commas(f"{a}: {t}" for a, t in zip(arguments, types.split(", ")))
            self.lines.append(f"^bb0({typed}, {counter}: index):")
            given = passed(arguments, works[1])
            following = self.let(f"arith.addi {counter}, {one} : index")
            self.emit(f"scf.yield {commas(given)}, {following} : {types}, index")
        return self.results(name, count)


def buffer_steps_program(rng):
    steps = BufferSteps(rng)
    type, donates = steps.type, steps.chance(35)
    head = "%a: i1, %b: i1, %x: i32" + f", %in: tensor<4xi32> {_DONATED}" * donates
    with steps.function(f"@main({head}) -> ({type}, i32)"):
        steps.emit(f"%n = arith.select %a, {steps.constant(2)}, {steps.constant(3)} : index")
        seen = [steps.new([])]
        if donates:
            steps.extract("%in")
        seen = steps.statements([*seen, *steps.loop(seen, 1)], 1, 2)
        for buffer in seen:
            if steps.chance(40):
                steps.read(buffer)
        steps.emit(f"return {steps.pick(seen)}, {steps.digest} : {type}, i32")
    return steps.module()


def undefined_buffer_program(rng):
    """A buffer is poison, or read from an empty table, on the runs that do not use it."""
    w, type = Writer(rng), "memref<?xi32>"

    def doubled(old):
        size = w.let(f"memref.dim {old}, {w.constant(0)} : {type}")
        new = w.let(f"memref.alloc({size}) : {type}")
        w.emit(f"linalg.add ins({old}, {old} : {type}, {type}) outs({new} : {type})")
        return new

    def loop(buffer):
        zero, one = w.constant(0), w.constant(1)
        head = f"scf.for %i = {zero} to {w.either('%a', 2, 0)} step {one}"
        way = rng.choice(["helper", "carried", "outer"])
        if way == "helper":
            with w.function(f"private @helper(%m: {type})"):
                w.emit(f"memref.copy {doubled('%m')}, %m : {type} to {type}")
                w.emit("return")
            with w.region(head):
                w.emit(f"func.call @helper({buffer}) : ({type}) -> ()")
            return
        first = buffer if way == "carried" else "%m"
        with w.region(f"%last = {head} iter_args(%old = {first}) -> {type}"):
            new = doubled("%old" if way == "carried" else buffer)
            w.emit(f"linalg.add ins(%old, {new} : {type}, {type}) outs(%m : {type})")
            w.emit(f"scf.yield {new} : {type}")

    with w.function(f"@main(%a: i1, %b: i1, %m: {type})"):
        if w.chance(50):
            buffer = w.let(f"arith.select %a, %m, {w.let(f'ub.poison : {type}')} : {type}")
        else:
            table = w.let(f"memref.alloca() : memref<{type}>")
            with w.region("scf.if %a"):
                w.emit(f"memref.store %m, {table}[] : memref<{type}>")
            buffer = w.let(f"memref.load {table}[] : memref<{type}>")
        if w.chance(50):
            with w.function(f"private @run(%a: i1, %m: {type}, %given: {type})"):
                loop("%given")
                w.emit("return")
            w.emit(f"func.call @run(%a, %m, {buffer}) : (i1, {type}, {type}) -> ()")
        else:
            loop(buffer)
        w.emit("return")
    return w.module()


def lasting_tensor_program(rng):
    """A new tensor leaves the function, the loop body or the stack scope that makes it."""
    w, type = Writer(rng), "tensor<?xi32>"

    def longer(old, depth):
        name, way = w.fresh(), rng.choice(["call", "loop", "scope", "pad"]) if depth < 2 else "pad"
        if way == "call":
            helper, visibility = w.fresh("@helper"), "private " * w.chance(70)
            with w.function(f"{visibility}{helper}(%t: {type}, %a: i1, %x: i32) -> {type}"):
                new = longer("%t", depth + 1)
                new = w.let(f"arith.select %a, {new}, %t : {type}") if w.chance(30) else new
                w.emit(f"return {new} : {type}")
            w.emit(f"{name} = func.call {helper}({old}, %a, %x) : ({type}, i1, i32) -> {type}")
        elif way == "loop":
            head = f"scf.for {w.fresh()} = {w.constant(0)} to {w.constant(2)} step {w.constant(1)}"
            with w.region(f"{name} = {head} iter_args({(carried := w.fresh())} = {old}) -> {type}"):
                w.emit(f"scf.yield {longer(carried, depth + 1)} : {type}")
        elif way == "scope":
            with w.region(f"{name} = memref.alloca_scope -> ({type})"):
                w.emit(f"memref.alloca_scope.return {longer(old, depth + 1)} : {type}")
        else:
            with w.region(f"{name} = tensor.pad {old} low[1] high[0]", f" : {type} to {type}"):
                w.lines.append(f"^bb0({w.fresh()}: index):")
                w.emit("tensor.yield %x : i32")
        if w.chance(40):
            value = w.constant(w.literal(), "i32")
            return w.let(f"tensor.insert {value} into {name}[{w.constant(0)}] : {type}")
        return name

    with w.function(f"@main(%a: i1, %b: i1, %x: i32, %in: {type}) -> {type}"):
        w.emit(f"return {longer('%in', 0)} : {type}")
    return w.module()


LINES = [
    Line(undefined_buffer_program, "bufopt", no_leaks=True),
    Line(lasting_tensor_program, "bufopt-on-stack", no_leaks=True),
    Line(stepping_program, "bufopt-on-stack", no_leaks=True),
    Line(buffer_steps_program, "bufopt", no_leaks=True),
    Line(buffer_steps_program, "bufopt{out-params drop-equivalent-results}", no_leaks=True),
    Line(buffer_steps_program, "bufopt{promote-to-stack minimize-peak}", no_leaks=True),
    Line(buffer_steps_program, "bufopt,plan-static-memory", no_leaks=True),
    Line(buffer_steps_program, "bufopt-with-hooks", no_leaks=True),
]
