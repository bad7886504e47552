"""Programs that pass on a buffer which cannot be read whole, and read at most a part of it."""

from programs.borders import HEAD, Borders, memref
from programs.properties import Line
from programs.writer import FATAL

SIZE = 4
TYPE = memref(SIZE)


def _overhanging(w):
    """Only the first element is there."""
    short = memref(w.rng.randrange(1, SIZE))
    if w.chance(50):
        size = w.either("%c", SIZE, 1)
        given, short = w.let(f"memref.alloc({size}) : {memref('?')}"), memref("?")
    else:
        given = w.let(f"memref.alloc() : {short}")
    w.emit(f"linalg.fill ins(%x : i32) outs({given} : {short})")
    bounds = f"offset: [0], sizes: [{SIZE}], strides: [1]"
    return w.let(f"memref.reinterpret_cast {given} to {bounds} : {short} to {TYPE}")


def _expired(w):
    if w.chance(40):
        return w.let(f"func.call @local(%c, %m) : (i1, {TYPE}) -> {TYPE}")
    if w.chance(60):
        inner = f"%s = memref.alloca() : {TYPE}\n memref.alloca_scope.return %s : {TYPE}"
        return w.let(f"memref.alloca_scope -> {TYPE} {{ {inner} }}")
    table = f"memref<{TYPE}>"
    cell = w.let(f"memref.alloca() : {table}")
    with w.region("memref.alloca_scope"):
        w.emit(f"memref.store {w.let(f'memref.alloca() : {TYPE}')}, {cell}[] : {table}")
    return w.let(f"memref.load {cell}[] : {table}")


def unreadable_result_program(rng):
    """The buffer goes up through results, or down through arguments and then up again."""
    w = Borders(rng)
    make = rng.choice([_overhanging, _expired])
    head, passed = f"(%m: {TYPE}, %c: i1, %x: i32)", f"({TYPE}, i1, i32)"

    def call(name, buffer, result=TYPE):
        return w.let(f"func.call @{name}({buffer}, %c, %x) : {passed} -> {result}")

    def observed(buffer):
        is_readable = make is _overhanging
        return w.let(f"memref.load {buffer}[{w.constant(0)}] : {TYPE}") if is_readable else "%x"

    with w.function(f"private @local(%c: i1, %m: {TYPE}) -> {TYPE}"):
        local = w.let(f"memref.alloca() : {TYPE}")
        w.emit(f"return {w.let(f'arith.select %c, {local}, %m : {TYPE}')} : {TYPE}")
    with w.function(f"private @make{head} -> {TYPE}"):
        made = make(w)
        if w.chance(40):
            made = w.let(f"arith.select %c, %m, {made} : {TYPE}")
        w.emit(f"return {made} : {TYPE}")
    with w.function(f"{rng.choice(['', 'private '])}@same{head} -> {TYPE}"):
        w.emit(f"return %m : {TYPE}")
    with w.function(f"private @use{head} -> i32"):
        w.finish([observed(call("same", "%m"))])
    with w.function(f"@main(%m: {TYPE}, {HEAD}) -> i32"):
        buffer = call("make", "%m") if w.chance(60) else make(w)
        if w.chance(30):
            buffer = call("same", buffer)
        w.finish([call("use", buffer, "i32") if w.chance(50) else observed(buffer)])
    return w.module()


def _undefined(w, type):
    """No buffer at all, unless `%c` holds."""
    if w.chance(60):
        return w.let(f"arith.select %c, %m, {w.let(f'ub.poison : {type}')} : {type}")
    cell = w.let(f"memref.alloca() : memref<{type}>")
    with w.region("scf.if %c"):
        w.emit(f"memref.store %m, {cell}[] : memref<{type}>")
    return w.let(f"memref.load {cell}[] : memref<{type}>")


def _read_if(w, condition, buffer, type):
    read = f"%e = memref.load {buffer}[{w.constant(0)}] : {type}\n scf.yield %e : i32"
    return w.let(f"scf.if {condition} -> i32 {{ {read} }} else {{ scf.yield %x : i32 }}")


def absent_argument_program(rng):
    """Where `%c` fails, a buffer that is undefined or freed goes down and comes back unread."""
    w = Borders(rng)
    head, passed = f"(%m: {TYPE}, %c: i1, %x: i32)", f"({TYPE}, i1, i32)"

    def call(name, buffer, result=TYPE):
        return w.let(f"func.call @{name}({buffer}, %c, %x) : {passed} -> {result}")

    with w.function(f"{rng.choice(['', 'private '])}@same{head} -> {TYPE}"):
        w.emit(f"return %m : {TYPE}")
    with w.function(f"private @use{head} -> i32"):
        w.finish([_read_if(w, "%c", call("same", "%m"), TYPE)])
    with w.function(f"private @release{head} -> {TYPE}"):
        w.emit(f"scf.if %c {{}} else {{ memref.dealloc %m : {TYPE} }}")
        w.emit(f"return %m : {TYPE}")
    with w.function(f"@main(%m: {TYPE}, {HEAD}) -> i32"):
        if w.chance(50):
            buffer = _undefined(w, TYPE)
        else:
            buffer = w.let(f"memref.alloc() : {TYPE}")
            w.emit(f"memref.copy %m, {buffer} : {TYPE} to {TYPE}")
            if w.chance(50):
                buffer = call("release", buffer)
            else:
                w.emit(f"scf.if %c {{}} else {{ memref.dealloc {buffer} : {TYPE} }}")
        if w.chance(60):
            w.finish([call("use", buffer, "i32")])
        else:
            w.finish([_read_if(w, "%c", call("same", buffer), TYPE)])
    return w.module()


def absent_size_program(rng):
    """An assertion keeps a callee from asking for the size of an undefined buffer."""
    w, type = Borders(rng), memref("?")
    with w.function(f"private @like(%m: {type}, %c: i1, %x: i32) -> {type}"):
        w.emit('cf.assert %c, "guard"')
        size = w.let(f"memref.dim %m, {w.constant(0)} : {type}")
        buffer = w.let(f"memref.alloc({size}) : {type}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {type})")
        w.emit(f"return {buffer} : {type}")
    with w.function("@main(%b: i1, %d: i1, %x: i32) -> i32"):
        w.emit(f"%c = arith.cmpi ne, %x, {w.constant(FATAL, 'i32')} : i32")
        w.emit(f"%m = memref.alloc({w.either('%b', 2, 3)}) : {type}")
        given = _undefined(w, type)
        made = w.let(f"func.call @like({given}, %c, %x) : ({type}, i1, i32) -> {type}")
        w.finish([_read_if(w, "%d", made, type)])
    return w.module()


def absent_choice_program(rng):
    """What leaves a region is a new buffer where `%c` holds, and is otherwise undefined."""
    w = Borders(rng)
    through_call = w.chance(20)

    def new():
        buffer = w.let(f"memref.alloc() : {TYPE}")
        w.emit(f"linalg.fill ins(%x : i32) outs({buffer} : {TYPE})")
        return buffer

    def chosen(buffer, other):
        arms = f"{{ scf.yield {buffer} : {TYPE} }} else {{ scf.yield {other} : {TYPE} }}"
        if w.chance(60):
            return w.let(f"scf.if %c -> {TYPE} {arms}")
        if w.chance(50):
            return w.let(f"arith.select %c, {buffer}, {other} : {TYPE}")
        steps = f"{w.constant(0)} to {w.either('%c', 2, 0)} step {w.constant(1)}"
        body = f"{{ scf.yield {buffer} : {TYPE} }}"
        return w.let(f"scf.for %j = {steps} iter_args(%b = {other}) -> {TYPE} {body}")

    with w.function(f"private @pick(%c: i1, %a: {TYPE}, %m: {TYPE}) -> {TYPE}"):
        w.emit(f"return {chosen('%a', '%m')} : {TYPE}")
    with w.function(f"@main(%m: {TYPE}, %c: i1, %d: i1, %x: i32) -> i32"):
        absent, result = _undefined(w, TYPE), w.fresh()
        if is_loop := w.chance(50):
            steps = f"{w.constant(0)} to {w.either('%d', 3, 0)} step {w.constant(1)}"
            head, tail = f"scf.for %i = {steps} iter_args(%old = {absent}) -> {TYPE}", ""
        else:
            head, tail = f"scf.if %d -> {TYPE}", f" else {{ scf.yield {absent} : {TYPE} }}"
        with w.region(f"{result} = {head}", tail):
            value, made = "%old" if is_loop and w.chance(60) else absent, []
            for _ in range(rng.randrange(1, 3)):
                made.append(new())
                value = chosen(made[-1], value)
            if through_call:
                type = f"(i1, {TYPE}, {TYPE}) -> {TYPE}"
                value = w.let(f"func.call @pick(%c, {made[0]}, {value}) : {type}")
            for buffer in made:
                w.emit(f"memref.store %x, {buffer}[{w.constant(1)}] : {TYPE}")
            w.emit(f"scf.yield {value} : {TYPE}")
        w.finish([_read_if(w, "%c", result, TYPE)])
    return w.module()


def freed_start_program(rng):
    """A loop starts from a buffer that its maker may have freed, and reads only later ones."""
    w, type = Borders(rng), memref(rng.choice([SIZE, SIZE, SIZE, "?"]))

    def new(value):
        size = w.constant(SIZE) if "?" in type else ""
        buffer = w.let(f"memref.alloc({size}) : {type}")
        w.emit(f"linalg.fill ins({value} : i32) outs({buffer} : {type})")
        return buffer

    # Deallocation cannot take over the free of a recursion that other code may enter.
    with w.function(f"private @entry(%m: {type}, %c: i1)"):
        w.emit(f"func.call @release(%m, %c) : ({type}, i1) -> ()")
        w.emit("return")
    with w.function(f"private @release(%m: {type}, %c: i1)"):
        with w.region("scf.if %c", f" else {{ memref.dealloc %m : {type} }}"):
            w.emit(f"func.call @release(%m, {w.let('arith.constant false')}) : ({type}, i1) -> ()")
        w.emit("return")
    with w.function(f"private @make(%c: i1, %d: i1, %x: i32) -> {type}"):
        buffer, plain = new("%x"), w.chance(25)
        free = f"func.call @release({buffer}, %c) : ({type}, i1) -> ()"
        free = f"memref.dealloc {buffer} : {type}" if plain else free
        w.emit(f"scf.if %d {{ {free} }}" if w.chance(50) else free)
        w.emit(f"return {buffer} : {type}")
    with w.function("@main(%c: i1, %d: i1, %x: i32) -> i32"):
        first = w.let(f"func.call @make(%c, %d, %x) : (i1, i1, i32) -> {type}")
        if w.chance(30):
            with w.region(
                f"%first = scf.if %c -> {type}", f" else {{ scf.yield {first} : {type} }}"
            ):
                w.emit(f"scf.yield {new('%x')} : {type}")
            first = "%first"
        steps = f"{w.constant(0)} to {w.either('%d', 3, 2)} step {w.constant(1)}"
        carried = f"iter_args(%old = {first}, %sum = %x) -> ({type}, i32)"
        with w.region(f"%last, %total = scf.for %i = {steps} {carried}"):
            buffer, is_later = new("%sum"), w.let(f"arith.cmpi ne, %i, {w.constant(0)} : index")
            seen = _read_if(w, is_later, "%old", type)
            total = w.let(f"arith.addi %sum, {seen} : i32")
            w.emit(f"scf.yield {buffer}, {total} : {type}, i32")
        w.finish(["%total", w.let(f"memref.load %last[{w.constant(0)}] : {type}")])
    return w.module()


LINES = [
    Line(freed_start_program, "bufopt"),
    Line(absent_argument_program, "buffer-deallocation-pipeline"),
    Line(absent_argument_program, "buffer-results-to-out-params{modify-public-functions}"),
    Line(absent_size_program, "buffer-results-to-out-params{hoist-dynamic-allocs}"),
    Line(absent_choice_program, "buffer-deallocation-pipeline"),
    Line(absent_choice_program, "bufopt"),
    Line(unreadable_result_program, "buffer-deallocation-pipeline"),
    Line(unreadable_result_program, "buffer-results-to-out-params{hoist-static-allocs}"),
    Line(unreadable_result_program, "bufopt{out-params}"),
]
