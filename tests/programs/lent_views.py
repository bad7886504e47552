"""Programs in which what a callee does to a buffer decides how its caller may free or copy it."""

from programs.borders import Borders, memref
from programs.properties import Line

TYPE, BYTES = memref(4), "memref<32xi8>"


def _filled(w, buffer=None):
    buffer = buffer or w.let(f"memref.alloc() : {TYPE}")
    w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {TYPE})")
    return buffer


def lent_view_program(rng):
    """A view that a callee makes, and whose address may differ, leaves its buffer's region."""
    w = Borders(rng)

    def view(buffer):
        shift = w.constant(rng.choice([0, 8, 16]))
        return w.let(f"memref.view {buffer}[{shift}][] : {BYTES} to {TYPE}")

    with w.function(f"{rng.choice(['', 'private '])}@view(%b: {BYTES}) -> {TYPE}"):
        w.emit(f"return {view('%b')} : {TYPE}")
    with w.function(f"private @relay(%b: {BYTES}) -> {TYPE}"):
        w.emit(f"return {w.let(f'func.call @view(%b) : ({BYTES}) -> {TYPE}')} : {TYPE}")
    with w.function(f"private @both() -> ({BYTES}, {TYPE})"):
        whole = w.let(f"memref.alloc() : {BYTES}")
        w.emit(f"return {whole}, {view(whole)} : {BYTES}, {TYPE}")
    with w.function(f"@main(%m: {TYPE}, %c: i1, %x: i32) -> i32"):
        if w.chance(50):
            steps = f"{w.constant(0)} to {w.either('%c', 2, 0)} step {w.constant(1)}"
            head, tail = f"scf.for %i = {steps} iter_args(%old = %m) -> {TYPE}", ""
        else:
            head, tail = f"scf.if %c -> {TYPE}", f" else {{ scf.yield %m : {TYPE} }}"
        with w.region(f"%left = {head}", tail):
            if w.chance(30):
                w.emit(f"%whole, %part = func.call @both() : () -> ({BYTES}, {TYPE})")
            else:
                w.emit(f"%whole = memref.alloc() : {BYTES}")
                callee = rng.choice(["view", "relay"])
                w.emit(f"%part = func.call @{callee}(%whole) : ({BYTES}) -> {TYPE}")
            w.emit(f"scf.yield {_filled(w, '%part')} : {TYPE}")
        w.finish([w.let(f"memref.load %left[{w.constant(0)}] : {TYPE}")])
    return w.module()


def open_stride_program(rng):
    """A caller collapses a result whose type leaves a stride open, and rules out a plain copy."""
    w = Borders(rng)
    offset, step = rng.randrange(3), rng.randrange(1, 3)
    row = f"memref<6xi32, strided<[{step}], offset: {offset}>>"
    grid = f"memref<2x3xi32, strided<[{3 * step}, {step}], offset: {offset}>>"
    strides = rng.choice([f"?, {step}", f"{3 * step}, ?", "?, ?"])
    given = f"memref<2x?xi32, strided<[{strides}], offset: {offset}>>"
    loose = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
    flat = "memref<?xi32, strided<[?], offset: ?>>"
    with w.function(f"private @same(%m: {given}) -> {given}"):
        w.emit(f"return %m : {given}")
    with w.function(f"@main(%m: {memref(16)}, %x: i32) -> i32"):
        value = w.let(f"memref.subview %m[{offset}][6][{step}] : {memref(16)} to {row}")
        value = w.let(
            f"memref.expand_shape {value} [[0, 1]] output_shape [2, 3] : {row} into {grid}"
        )
        value = w.let(f"memref.cast {value} : {grid} to {given}")
        value = w.let(f"func.call @same({value}) : ({given}) -> {given}")
        value = w.let(f"memref.cast {value} : {given} to {loose}")
        value = w.let(f"memref.collapse_shape {value} [[0, 1]] : {loose} into {flat}")
        w.finish([w.let(f"memref.load {value}[{w.constant(rng.randrange(6))}] : {flat}")])
    return w.module()


def guarded_release_program(rng):
    """Under a condition, a callee frees a choice between a new buffer and an argument."""
    w = Borders(rng)
    parameters = rng.sample([("%d", "i1"), ("%m", TYPE)], 2)
    head = ", ".join(f"{name}: {type}" for name, type in parameters)
    passed = ", ".join(name for name, _ in parameters).replace("%m", "%chosen")
    release = f"func.call @release({passed}) : ({', '.join(t for _, t in parameters)}) -> ()"
    with w.function(f"private @release({head})"):
        w.emit(f"scf.if %d {{ memref.dealloc %m : {TYPE} }}\n return")
    with w.function(f"private @choose(%m: {TYPE}, %c: i1, %d: i1, %x: i32)"):
        new = _filled(w)
        w.emit(f"%chosen = arith.select %c, {new}, %m : {TYPE}")
        w.emit(f"%other = arith.select %c, %m, {new} : {TYPE}")
        w.emit(f"scf.if %d {{ {release} }}")
        w.emit(f"scf.if %d {{ {release.replace('%chosen', '%other')} }}\n return")
    with w.function("@main(%c: i1, %x: i32) -> i32"):
        w.emit("%d = arith.constant true")
        # An allocation that is marked so is not freed unless the program does it.
        w.emit(f"%m = memref.alloc() {{bufferization.manual_deallocation}} : {TYPE}")
        w.emit(f"func.call @choose(%m, %c, %d, %x) : ({TYPE}, i1, i1, i32) -> ()")
        w.finish(["%x"])
    return w.module()


def recursive_growth_program(rng):
    """An argument goes round a recursion, at whose end it is reallocated."""
    w, count, wide = Borders(rng), rng.randrange(1, 4), memref(8)

    def call(n, buffer, again):
        return w.let(f"func.call @step{n}({buffer}, {again}, %x) : ({TYPE}, i1, i32) -> i32")

    for n in rng.sample(range(count), count):
        with w.function(f"private @step{n}(%m: {TYPE}, %c: i1, %x: i32) -> i32"):
            again = w.let("arith.constant false") if n == count - 1 else "%c"
            given = "%m"
            if w.chance(30):
                w.emit(f"%wide = memref.realloc %m : {TYPE} to {TYPE}")
                given = "%wide"
            grown = (
                f"%grown = memref.realloc {given} : {TYPE} to {wide}\n"
                f"%first = memref.load %grown[{w.constant(0)}] : {wide}\n"
                f"memref.dealloc %grown : {wide}\n scf.yield %first : i32"
            )
            with w.region("%read = scf.if %c -> i32", f" else {{ {grown} }}"):
                w.emit(f"scf.yield {call((n + 1) % count, given, again)} : i32")
            w.finish(["%read"])
    with w.function("@main(%c: i1, %x: i32) -> i32"):
        w.finish([call(0, _filled(w), "%c")])
    return w.module()


def absent_free_program(rng):
    """Where its condition fails, an operand of `bufferization.dealloc` is no buffer at all."""
    w = Borders(rng)
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        w.emit(f"%none = ub.poison : {TYPE}")
        kept, operands = _filled(w), []
        for _ in range(rng.choice([1, 2, 3, 12])):
            flag, name = rng.choice(["%c", "%d"]), w.fresh()
            tail = f" else {{ scf.yield %none : {TYPE} }}"
            with w.region(f"{name} = scf.if {flag} -> {TYPE}", tail):
                w.emit(f"scf.yield {kept if w.chance(30) else _filled(w)} : {TYPE}")
            operands.append((name, flag))
        names, flags = (", ".join(column) for column in zip(*operands))
        freed = f"({names} : {', '.join([TYPE] * len(operands))}) if ({flags})"
        owned = w.let(f"bufferization.dealloc {freed} retain ({kept} : {TYPE})")
        read = w.let(f"memref.load {kept}[{w.constant(0)}] : {TYPE}")
        w.emit(f"memref.dealloc {kept} : {TYPE}")
        w.finish([w.let(f"arith.addi {read}, {w.let(f'arith.extui {owned} : i1 to i32')} : i32")])
    return w.module()


def retained_view_program(rng):
    """`bufferization.dealloc` retains a choice that may be a shifted view of what it frees."""
    w = Borders(rng)
    with w.function(f"@main(%m: {TYPE}, %c: i1, %d: i1, %x: i32) -> i32"):
        w.emit(f"%yes = arith.constant true\n %whole = memref.alloc() : {BYTES}")
        shift = w.constant(rng.choice([0, 8, 16]))
        value = _filled(w, w.let(f"memref.view %whole[{shift}][] : {BYTES} to {TYPE}"))
        for _ in range(rng.randrange(1, 4)):
            first, second = rng.sample([value, "%m"], 2)
            flag, yielded = rng.choice(["%c", "%d"]), f"{{ scf.yield {first} : {TYPE} }}"
            steps = f"{w.constant(0)} to {w.either(flag, 2, 0)} step {w.constant(1)}"
            choices = [
                f"arith.select {flag}, {first}, {second} : {TYPE}",
                f"scf.if {flag} -> {TYPE} {yielded} else {{ scf.yield {second} : {TYPE} }}",
                f"scf.for %i = {steps} iter_args(%b = {second}) -> {TYPE} {yielded}",
            ]
            value = w.let(rng.choice(choices))
        freed = f"(%whole : {BYTES}) if (%yes)"
        owned = w.let(f"bufferization.dealloc {freed} retain ({value} : {TYPE})")
        read = w.let(f"memref.load {value}[{w.constant(0)}] : {TYPE}")
        w.emit(f"scf.if {owned} {{ memref.dealloc %whole : {BYTES} }}")
        w.finish([read])
    return w.module()


def foreign_view_program(rng):
    """`bufferization.dealloc` retains a view that comes from a callee, a caller or memory."""
    w, cell = Borders(rng), f"memref<{TYPE}>"
    type = rng.choice([BYTES, "memref<?xi8>"])

    def view(buffer):
        shift = w.constant(rng.choice([0, 8, 16]))
        return w.let(f"memref.view {buffer}[{shift}][] : {type} to {TYPE}")

    def allocate():
        return w.let(f"memref.alloc({'' if type == BYTES else w.constant(32)}) : {type}")

    def release(whole, kept):
        freed = [whole, *(allocate() for _ in range(rng.choice([0, 1, 12])))]
        rng.shuffle(freed)
        flags = ", ".join([w.let("arith.constant true")] * len(freed))
        if w.chance(30):
            freed.append(w.let(f"ub.poison : {type}"))
            flags += f", {w.let('arith.cmpi ne, %x, %x : i32')}"
        types = [type] * len(freed)
        if w.chance(40):
            freed, types = [*freed, kept], [*types, TYPE]
            flags += f", {w.let('arith.cmpi ne, %x, %x : i32')}"
        operands = f"({', '.join(freed)} : {', '.join(types)}) if ({flags})"
        owned = w.let(f"bufferization.dealloc {operands} retain ({kept} : {TYPE})")
        read = w.let(f"memref.load {kept}[{w.constant(0)}] : {TYPE}")
        w.emit(f"scf.if {owned} {{ memref.dealloc {whole} : {type} }}")
        return w.let(f"arith.addi {read}, {w.let(f'arith.extui {owned} : i1 to i32')} : i32")

    with w.function(f"private @view(%b: {type}) -> {TYPE}"):
        w.emit(f"return {view('%b')} : {TYPE}")
    with w.function(f"private @release(%b: {type}, %v: {TYPE}, %x: i32) -> i32"):
        w.finish([release("%b", "%v")])
    with w.function(f"@main(%m: {TYPE}, %c: i1, %x: i32) -> i32"):
        whole, way = allocate(), rng.choice(["callee", "caller", "memory"])
        if way == "callee":
            value = w.let(f"func.call @view({whole}) : ({type}) -> {TYPE}")
        else:
            value = view(whole)
        if way == "memory":
            w.emit(f"%cell = memref.alloca() : {cell}\n memref.store {value}, %cell[] : {cell}")
            value = w.let(f"memref.load %cell[] : {cell}")
        _filled(w, value)
        if w.chance(50):
            value = w.let(f"arith.select %c, {value}, %m : {TYPE}")
        call = f"func.call @release({whole}, {value}, %x) : ({type}, {TYPE}, i32) -> i32"
        w.finish([w.let(call) if way == "caller" else release(whole, value)])
    return w.module()


def listed_view_program(rng):
    """`bufferization.dealloc` lists a view from elsewhere, and lists or retains its bytes."""
    w, cell = Borders(rng), f"memref<{TYPE}>"
    type = rng.choice([BYTES, "memref<?xi8>"])
    head = f"{type}, {TYPE}, i1"

    def view(buffer):
        shift = w.constant(rng.choice([0, 8, 16]))
        return w.let(f"memref.view {buffer}[{shift}][] : {type} to {TYPE}")

    def allocate():
        return w.let(f"memref.alloc({'' if type == BYTES else w.constant(32)}) : {type}")

    def release(whole, part):
        yes, is_retained = w.let("arith.constant true"), w.chance(50)
        listed = [(allocate(), type, yes) for _ in range(rng.choice([0, 1, 12]))]
        listed += [(part, TYPE, "%c"), *([] if is_retained else [(whole, type, yes)])]
        rng.shuffle(listed)
        names, types, flags = (", ".join(column) for column in zip(*listed))
        op = f"bufferization.dealloc ({names} : {types}) if ({flags})"
        if not is_retained:
            w.emit(op)
            return yes
        owned = w.let(f"{op} retain ({whole} : {type})")
        w.emit(f"memref.dealloc {whole} : {type}")
        return owned

    with w.function(f"private @view(%b: {type}) -> {TYPE}"):
        w.emit(f"return {view('%b')} : {TYPE}")
    with w.function(f"private @release(%b: {type}, %v: {TYPE}, %c: i1) -> i1"):
        w.emit(f"return {release('%b', '%v')} : i1")
    with w.function("@main(%c: i1) -> i1"):
        whole, way = allocate(), rng.choice(["callee", "caller", "memory"])
        if way == "callee":
            value = w.let(f"func.call @view({whole}) : ({type}) -> {TYPE}")
        else:
            value = view(whole)
        if way == "memory":
            w.emit(f"%cell = memref.alloca() : {cell}\n memref.store {value}, %cell[] : {cell}")
            value = w.let(f"memref.load %cell[] : {cell}")
        call = f"func.call @release({whole}, {value}, %c) : ({head}) -> i1"
        w.emit(f"return {w.let(call) if way == 'caller' else release(whole, value)} : i1")
    return w.module()


def unviewed_bytes_program(rng):
    """A callee frees bytes unless it must retain them, and the module's only view is of others."""
    w = Borders(rng)
    with w.function(f"private @release(%b: {BYTES}, %kept: {BYTES}) -> i8"):
        w.emit("%yes = arith.constant true")
        both = f"(%b, %kept : {BYTES}, {BYTES}) if (%yes, %yes)"
        operands = both if w.chance(50) else f"(%b : {BYTES}) if (%yes)"
        w.let(f"bufferization.dealloc {operands} retain (%kept : {BYTES})")
        w.emit(f"%read = memref.load %kept[{w.constant(0)}] : {BYTES}")
        w.emit(f"memref.dealloc %kept : {BYTES}\n return %read : i8")
    with w.function("@main(%x: i8) -> i8"):
        first = f"[{w.constant(0)}] : {BYTES}"
        w.emit(f"%other = memref.alloc() : {BYTES}\n %whole = memref.alloc() : {BYTES}")
        w.emit(f"%view = memref.view %other[{w.constant(0)}][] : {BYTES} to {BYTES}")
        w.emit(f"memref.store %x, %view{first}\n %y = memref.load %view{first}")
        w.emit(f"memref.dealloc %other : {BYTES}")
        kept = "%whole" if w.chance(50) else w.let(f"memref.alloc() : {BYTES}")
        w.emit(f"memref.store %y, {kept}{first}")
        w.emit(f"%read = func.call @release(%whole, {kept}) : ({BYTES}, {BYTES}) -> i8")
        w.emit("return %read : i8")
    return w.module()


def listed_cast_program(rng):
    """A cast of the memory space is listed, which lies in no other buffer and needs no search."""
    w, far = Borders(rng), "memref<32xi8, 1>"
    with w.function(f"private @release(%b: {BYTES}, %cast: {far}, %c: i1)"):
        flags = f"{w.let('arith.constant true')}, {w.let('arith.cmpi ne, %c, %c : i1')}"
        w.emit(f"bufferization.dealloc (%b, %cast : {BYTES}, {far}) if ({flags})\n return")
    with w.function("@main(%c: i1)"):
        whole = w.let(f"memref.alloc() : {BYTES}")
        cast = w.let(f"memref.memory_space_cast {whole} : {BYTES} to {far}")
        w.emit(f"func.call @release({whole}, {cast}, %c) : ({BYTES}, {far}, i1) -> ()\n return")
    return w.module()


def stored_growth_program(rng):
    """A buffer that is kept in memory grows there, in `@main` or in a callee."""
    w, type = Borders(rng), memref("?")
    cell = f"memref<{type}>"

    def grow():
        old = w.let(f"memref.load %cell[] : {cell}")
        new = w.let(f"memref.realloc {old}({w.constant(rng.randrange(1, 9))}) : {type} to {type}")
        w.emit(f"memref.store {new}, %cell[] : {cell}")

    with w.function(f"private @grow(%cell: {cell})"):
        grow()
        w.emit("return")
    with w.function("@main(%x: i32) -> i32"):
        w.emit(f"%cell = memref.alloca() : {cell}\n %m = memref.alloc({w.constant(2)}) : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs(%m : {type})\n memref.store %m, %cell[] : {cell}")
        for _ in range(rng.randrange(1, 4)):
            if w.chance(50):
                grow()
            else:
                w.emit(f"func.call @grow(%cell) : ({cell}) -> ()")
        last = w.let(f"memref.load %cell[] : {cell}")
        read = w.let(f"memref.load {last}[{w.constant(0)}] : {type}")
        w.emit(f"memref.dealloc {last} : {type}")
        w.finish([read])
    return w.module()


LINES = [
    Line(listed_view_program, "bufferization-lower-deallocations", no_leaks=True),
    Line(listed_view_program, "bufopt,convert-bufferization-to-memref", no_leaks=True),
    Line(foreign_view_program, "bufferization-lower-deallocations", no_leaks=True),
    Line(foreign_view_program, "bufopt,convert-bufferization-to-memref", no_leaks=True),
    Line(unviewed_bytes_program, "lower-buffers", no_leaks=True),
    Line(unviewed_bytes_program, "convert-bufferization-to-memref,lower-buffers", no_leaks=True),
    Line(listed_cast_program, "bufferization-lower-deallocations,lower-buffers", no_leaks=True),
    Line(stored_growth_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(retained_view_program, "bufferization-lower-deallocations", no_leaks=True),
    Line(lent_view_program, "buffer-deallocation-pipeline"),
    Line(lent_view_program, "bufopt"),
    Line(open_stride_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(guarded_release_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(recursive_growth_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(absent_free_program, "bufferization-lower-deallocations", no_leaks=True),
]
