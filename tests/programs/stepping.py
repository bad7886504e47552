"""Time steps, scratch buffers, helpers, donated arguments, strips and late reads, on tensors."""

from programs.properties import Line
from programs.writer import FATAL, Writer, assigned, commas

_MAP = "affine_map<(d0) -> (d0)>"


class Steps(Writer):
    """All tensors of one program have one type. `digest` mixes in whatever is read."""

    def __init__(self, rng):
        super().__init__(rng)
        self.is_dynamic = self.chance(30)
        self.type = "tensor<?xi32>" if self.is_dynamic else "tensor<4xi32>"
        self.digest = "%x"

    def size(self, tensor):
        return self.let(f"tensor.dim {tensor}, {self.constant(0)} : {self.type}")

    def empty(self, like, outer=None):
        size = self.size(outer if outer and self.chance(50) else like) if self.is_dynamic else ""
        return self.let(f"tensor.empty({size}) : {self.type}")

    def reversed(self, old, other, into):
        """Cannot work in place on `old`."""
        name, last = (
            self.fresh(),
            self.let(f"arith.subi {self.size(old)}, {self.constant(1)} : index"),
        )
        head = (
            f'{name} = linalg.generic {{indexing_maps = [{_MAP}], iterator_types = ["parallel"]}}'
            f" outs({into} : {self.type})"
        )
        with self.region(head, f" -> {self.type}"):
            self.lines.append(f"^bb0({self.fresh()}: i32):")
            here = self.let("linalg.index 0 : index")
            there = self.let(f"arith.subi {last}, {here} : index")
            left = self.let(f"tensor.extract {old}[{there}] : {self.type}")
            right = self.let(f"tensor.extract {other}[{here}] : {self.type}")
            scaled = self.let(f"arith.muli {left}, {self.constant(self.literal(), 'i32')} : i32")
            self.emit(f"linalg.yield {self.let(f'arith.addi {scaled}, {right} : i32')} : i32")
        return name

    def place(self, tensor):
        seed = self.let(f"arith.index_castui {self.rng.choice([self.digest, '%x'])} : i32 to index")
        return self.let(f"arith.remui {seed}, {self.size(tensor)} : index")

    def read(self, tensor):
        at = self.constant(0) if self.chance(40) else self.place(tensor)
        self.mix(self, self.let(f"tensor.extract {tensor}[{at}] : {self.type}"))

    def helper(self, depth=0):
        name, type, digest = self.fresh("@helper"), self.type, self.digest
        visibility = "" if self.chance(10) else "private "
        mark = " {bufferization.writable = true}" * self.chance(30)
        inner = self.helper(depth + 1) if depth < 2 and self.chance(25) else None
        with self.function(f"{visibility}{name}(%t: {type}{mark}, %x: i32, %c: i1) -> {type}"):
            self.digest, value = "%x", "%t"
            if self.chance(20):
                self.scratch("%c", value)
            for _ in range(self.rng.randint(1, 3)):
                value = self.reversed(value, self.rng.choice([value, "%t"]), self.empty("%t"))
            if inner:
                value = self.call(inner, value, "%c")
            if self.chance(10):
                value = self.let(f"arith.select %c, {value}, %t : {type}")
            elif self.chance(50):
                value = self.let(
                    f"tensor.insert {self.digest} into {value}[{self.constant(0)}] : {type}"
                )
            self.emit(f"return {value} : {type}")
        self.digest = digest
        return name

    def call(self, helper, tensor, condition):
        signature = f"({self.type}, i32, i1) -> {self.type}"
        return self.let(f"func.call {helper}({tensor}, {self.digest}, {condition}) : {signature}")

    def scratch(self, condition, tensor):
        result, digest = self.fresh(), self.digest
        for head in (f"{result} = scf.if {condition} -> i32", "else"):
            with self.region(head):
                self.digest, value = digest, tensor
                for _ in range(self.rng.randrange(3)):
                    self.read(value := self.reversed(value, tensor, self.empty(tensor)))
                self.emit(f"scf.yield {self.digest} : i32")
        self.digest = result

    def step(self, olds, outer, depth):
        """The next value of each carried tensor."""
        rng, news = self.rng, []
        for old in olds:
            way = self.weighted({"new": 8, "call": 3, "shift": 3, "swap": 2, "loop": 2, "odd": 1})
            source = rng.choice([old, *olds, *news])
            if way == "call":
                new = self.call(self.helper(), source, "%a")
            elif way == "shift" and len(olds) > 1:
                new = olds[len(news) - 1]
            elif way == "swap":
                new = self.reversed(source, source, rng.choice(olds))
            elif way == "loop" and depth < 2:
                new = self.loop([old], outer, depth + 1)[0]
            elif way == "odd":
                new = self.let(
                    f"arith.select %b, {source}, {rng.choice([outer, *news])} : {self.type}"
                )
            else:
                for _ in range(rng.choice([1, 1, 2])):
                    source = self.reversed(
                        source,
                        rng.choice([source, old, outer, *olds] if self.chance(40) else [source]),
                        self.empty(old, outer),
                    )
                new = source
            news.append(new)
            if self.chance(20):
                self.read(rng.choice([*olds, *news]))
            if self.chance(15):
                self.scratch(rng.choice(["%a", "%b"]), rng.choice([*olds, *news]))
        return news

    def loop(self, firsts, outer, depth=0):
        rng, name, zero, one = self.rng, self.fresh(), self.constant(0), self.constant(1)
        trips = self.either(
            rng.choice(["%a", "%b"]), rng.randrange(2), rng.randint(2, 4), self.early
        )
        trips = self.constant(3) if self.chance(25) else trips
        types = commas([*[self.type] * len(firsts), "i32"])
        form = rng.choice(["for", "for", "affine", "while", "do"])

        def work(arguments):
            *olds, self.digest = arguments
            return [*self.step(olds, outer, depth), self.digest]

        arguments, counter = [self.fresh() for _ in range(len(firsts) + 1)], self.fresh()
        carried = assigned(arguments, [*firsts, self.digest])
        if form in ("for", "affine"):
            head = f"scf.for {counter} = {zero} to {trips} step {one}"
            head = f"affine.for {counter} = 0 to {trips}" if form == "affine" else head
            with self.region(f"{name}:{len(arguments)} = {head} iter_args({carried}) -> ({types})"):
                self.emit(f"{head.split('.')[0]}.yield {commas(work(arguments))} : {types}")
        else:
            head = (
                f"scf.while ({carried}, {counter} = {zero}) : ({types}, index) -> ({types}, index)"
            )
            with self.region(f"{name}:{len(arguments) + 1} = {head}"):
                if form == "while" and self.chance(30):
                    self.digest = arguments[-1]
                    self.read(arguments[0])
                    arguments[-1] = self.digest
                values = work(arguments) if form == "do" else arguments
                more = self.let(f"arith.cmpi ult, {counter}, {trips} : index")
                self.emit(f"scf.condition({more}) {commas(values)}, {counter} : {types}, index")
            arguments, counter = [self.fresh() for _ in arguments], self.fresh()
            with self.region("do"):
                typed = commas(f"{a}: {t}" for a, t in zip(arguments, types.split(", ")))
                self.lines.append(f"^bb0({typed}, {counter}: index):")
                values = arguments if form == "do" else work(arguments)
                following = self.let(f"arith.addi {counter}, {one} : index")
                self.emit(f"scf.yield {commas(values)}, {following} : {types}, index")
        self.digest = f"{name}#{len(firsts)}"
        return [f"{name}#{n}" for n in range(len(firsts))]

    def late_read(self, old):
        at = self.place(old)
        new = self.let(f"tensor.insert {self.digest} into {old}[{at}] : {self.type}")
        if self.chance(25):
            is_fine = self.let(f"arith.cmpi ne, %x, {self.constant(FATAL, 'i32')} : i32")
            at = self.let(f"arith.select {is_fine}, {at}, {self.constant(99)} : index")
            self.emit(f'cf.assert {is_fine}, "guard"')
        if self.chance(25):
            self.read(new)
            at = self.place(new)
        self.mix(self, self.let(f"tensor.extract {old}[{at}] : {self.type}"))
        return new

    def strip(self, like):
        """Writes a tensor and a slice of it, in either order."""
        sheet = self.empty(like)
        sheet = self.reversed(like, like, sheet) if self.chance(50) else sheet
        edge = self.let(f"tensor.extract_slice {sheet}[0] [1] [1] : {self.type} to tensor<1xi32>")
        written = {}
        for tensor, type in self.shuffled([(sheet, self.type), (edge, "tensor<1xi32>")]):
            value = self.constant(self.literal(), "i32")
            written[tensor] = self.let(
                f"linalg.fill ins({value} : i32) outs({tensor} : {type}) -> {type}"
            )
        self.mix(
            self, self.let(f"tensor.extract {written[edge]}[{self.constant(0)}] : tensor<1xi32>")
        )
        return written[sheet]


def stepping_program(rng, size=None):
    steps = Steps(rng)
    type, mark = steps.type, rng.choice(["", "true", "true", "false"])
    mark = mark and f" {{bufferization.writable = {mark}}}"
    with steps.function(f"@main(%a: i1, %b: i1, %x: i32, %in: {type}{mark}) -> ({type}, i32)"):
        values = ["%in"]

        def first():
            old = rng.choice(values[-2:])
            return steps.reversed(old, old, steps.empty(old)) if steps.chance(65) else old

        for _ in range(rng.randint(1, 2)):
            way = steps.weighted({"loop": 6, "read": 2, "strip": 1, "call": 1})
            if way == "loop":
                firsts = [first() for _ in range(rng.choice([1, 1, 2, 3]))]
                values += steps.loop(
                    firsts, rng.choice(["%in", *firsts] if steps.chance(20) else ["%in"])
                )
            elif way == "call":
                values.append(steps.call(steps.helper(), first(), "%b"))
            else:
                values.append((steps.late_read if way == "read" else steps.strip)(first()))
        for value in values:
            if steps.chance(40):
                steps.read(value)
        steps.emit(f"return {rng.choice(values[-2:])}, {steps.digest} : {type}, i32")
    return steps.module()


LINES = [
    Line(stepping_program, "bufopt{explain}", no_leaks=True),
    Line(stepping_program, "bufopt{out-params promote-to-stack},bufopt"),
    Line(stepping_program, "bufopt-with-hooks", no_leaks=True),
]
