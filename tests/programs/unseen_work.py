"""Work that is started where the function that holds its buffers does not plainly see it."""

from programs.properties import Line

B, TAG = "memref<4xi32>", "memref<1xi32>"
_CONSTANTS = [f"%c{n} = arith.constant {n} : index" for n in range(5)]


def _filled(name, value="%x"):
    return f"{name} = memref.alloc() : {B}\nlinalg.fill ins({value} : i32) outs({name} : {B})"


def _function(head, *lines):
    return "\n".join([f"func.func {head} {{", *_CONSTANTS, *lines, "}"])


def shared_queue_program(rng):
    """Earlier entries of a queue take the first waits, so a later copy needs more than one."""

    def push(source, target):
        return f'"own.push"(%c0, {source}, {target}) : (index, {B}, {B}) -> ()'

    pop, signal = (f'"own.{name}"(%c0) : (index) -> ()' for name in ("pop", "signal"))
    entry, count = rng.choice([signal, push("%in", "%side")]), 1
    callee = _function(f"private @enqueue(%in: {B}, %side: {B})", entry, "return")
    match rng.randrange(5):
        case 0:
            entry = f"func.call @enqueue(%in, %side) : ({B}, {B}) -> ()"
        case 1:
            entry, count = f"scf.for %i = %c0 to %c2 step %c1 {{\n{entry}\n}}", 2
        case 2:
            entry = f"scf.parallel (%i) = (%c0) to (%c1) step (%c1) {{\n{entry}\n}}"
        case 3:
            entry, count = f"{entry}\n{pop}", 0
    main = _function(
        f"@main(%x: i32, %y: i32, %in: {B}, %side: {B}, %out: {B}) -> i32",
        entry,
        _filled("%m"),
        push("%m", "%out"),
        pop,
        _filled("%n", "%y"),
        f"%r = memref.load %n[%c1] : {B}",
        *[pop] * count,
        "return %r : i32",
    )
    return f"{callee}\n{main}"


def crowded_queue_program(rng):
    """
    An earlier entry takes the first wait, although its queue's number may be out of scope by then.
    The later entry is a copy, or stands for a fetch that it follows.
    """
    pop, signal = (f'"own.{name}"(%c0) : (index) -> ()' for name in ("pop", "signal"))
    computed = f"%q = arith.subi %c1, %c1 : index\n{signal.replace('%c0', '%q')}"
    functions, entry = [], rng.choice([signal, computed, ""])
    match rng.randrange(5):
        case 0:
            entry = f"%yes = arith.constant true\nscf.if %yes {{\n{entry}\n}}"
        case 1:
            entry = f"scf.for %i = %c0 to %c1 step %c1 {{\n{entry}\n}}"
        case 2:
            entry = f"scf.parallel (%i) = (%c0) to (%c1) step (%c1) {{\n{entry}\n}}"
        case 3:
            functions, entry = _chain(rng, [entry])
    starts = [
        f'"own.push"(%c0, %m, %out) : (index, {B}, {B}) -> ()',
        f"""%token = "own.fetch"(%m, %out) : ({B}, {B}) -> i32
        "own.signal_after"(%c0, %token) : (index, i32) -> ()""",
    ]
    main = _function(
        f"@main(%x: i32, %y: i32, %in: {B}, %side: {B}, %out: {B}) -> i32",
        entry,
        _filled("%m"),
        rng.choice(starts),
        pop,
        _filled("%n", "%y"),
        f"%r = memref.load %n[%c1] : {B}",
        rng.choice([pop, '"own.drain"() : () -> ()']),
        "return %r : i32",
    )
    return "\n".join([*functions, main])


def linked_queues_program(rng):
    """An entry keeps its place in a queue, although a wait on another queue ends its work."""
    pop, other_pop = (f'"own.pop"(%c{n}) : (index) -> ()' for n in range(2))
    entries = [
        '"own.signal_both"(%c0, %c1) : (index, index) -> ()',
        f'"own.signal_both"(%c0, %c0) : (index, index) -> ()\n{pop}',
        """"own.signal"(%c0) : (index) -> ()
        "own.signal_behind"(%c1, %c0) : (index, index) -> ()""",
    ]
    is_ended = rng.random() < 0.6
    functions, entry = [], f"{rng.choice(entries)}\n{other_pop * is_ended}"
    match rng.randrange(4):
        case 0:
            entry = f"scf.for %i = %c0 to %c1 step %c1 {{\n{entry}\n}}"
        case 1:
            functions, entry = _chain(rng, [entry])
    main = _function(
        f"@main(%x: i32, %y: i32, %in: {B}, %side: {B}, %out: {B}) -> i32",
        entry,
        _filled("%m"),
        f'"own.push"(%c0, %m, %out) : (index, {B}, {B}) -> ()',
        pop,
        other_pop * (not is_ended),
        _filled("%n", "%y"),
        f"%r = memref.load %n[%c1] : {B}",
        rng.choice([pop, '"own.drain"() : () -> ()']),
        "return %r : i32",
    )
    return "\n".join([*functions, main])


def _entry(rng, name):
    type = f"({B}, {B}) -> ()"
    return rng.choice(
        [
            f"func.call @{name}(%in, %side) : {type}",
            f"%f = func.constant @{name} : {type}\nfunc.call_indirect %f(%in, %side) : {type}",
            f'"unknown.launch"(%in, %side) {{kernel = @{name}}} : {type}',
        ]
    )


def _chain(rng, body):
    """Functions of which each enters the one before, and the op that enters the last."""
    functions = []
    for name in ["first", "second", "third"][: rng.randint(1, 3)]:
        functions.append(_function(f"private @{name}(%in: {B}, %side: {B})", *body, "return"))
        body = [_entry(rng, name)]
    return functions, body[0]


def relayed_work_program(rng):
    """A returned argument is still being filled by work that starts several functions away."""
    copy = f"memref.copy %in, %side : {B} to {B}"
    starts = [f'"own.task"() ({{\n{copy}\n"toy.end"() : () -> ()\n}}) : () -> ()']
    functions, entry = _chain(rng, [rng.choice([*starts, _entry(rng, "receive")])])
    if rng.random() < 0.4:
        # Whichever of the two is analysed first has a recursive call to go by.
        type, head = f"({B}, {B}, i1) -> {B}", f"(%in: {B}, %side: {B}, %p: i1) -> {B}"
        inner = f"""scf.if %p {{
          %no = arith.constant false
          %again = func.call @outer(%in, %side, %no) : {type}
        }} else {{
          {entry}
        }}"""
        outer = f"%r = func.call @inner(%in, %side, %p) : {type}"
        cycle = [
            _function(f"private @inner{head}", inner, f"return %in : {B}"),
            _function(f"@outer{head}", outer, f"return %side : {B}"),
        ]
        functions += rng.sample(cycle, 2)
        entry = f"%p = arith.constant true\n%r = func.call @outer(%in, %side, %p) : {type}"
    access = '{bufopt.keeps, bufferization.access = "write"}'
    main = _function(f"@main(%in: {B}, %side: {B}) -> {B}", entry, f"return %side : {B}")
    return "\n".join([f"func.func private @receive({B}, {B} {access})", *functions, main])


def hidden_queue_program(rng):
    """A function that is entered without a call leaves an entry that takes the caller's wait."""
    if rng.random() < 0.5:
        start = f'"own.push"(%c0, {{}}, {{}}) : (index, {B}, {B}) -> ()'
        wait, prelude = '"own.pop"(%c0) : (index) -> ()', ""
    else:
        start = f"memref.dma_start {{}}[%c0], {{}}[%c0], %c4, %tag[%c0] : {B}, {B}, {TAG}"
        wait = f"memref.dma_wait %tag[%c0], %c4 : {TAG}"
        prelude = f"%tag = memref.get_global @tag : {TAG}"
    is_left = rng.random() < 0.8
    body = [prelude, start.format("%in", "%side"), wait * (not is_left)]
    functions, entry = _chain(rng, body)
    main = _function(
        f"@main(%x: i32, %y: i32, %in: {B}, %side: {B}, %out: {B}) -> i32",
        entry,
        prelude,
        _filled("%m"),
        start.format("%m", "%out"),
        wait,
        _filled("%n", "%y"),
        f"%r = memref.load %n[%c1] : {B}",
        wait * is_left,
        "return %r : i32",
    )
    return "\n".join([f'memref.global "private" @tag : {TAG} = dense<0>', *functions, main])


def spawned_call_program(rng):
    """A user's call returns at once, while its callee works with a temporary."""
    worker = _function(
        f"private @worker(%in: {B}, %out: {B})",
        f"%t = memref.alloc() : {B}",
        f"linalg.add ins(%in, %in : {B}, {B}) outs(%t : {B})",
        f"linalg.mul ins(%t, %in : {B}, {B}) outs(%out : {B})",
        "return",
    )
    is_joined = rng.random() < 0.7
    main = _function(
        f"@main(%x: i32, %y: i32, %in: {B}, %out: {B}) -> (i32, {B})",
        _filled("%m"),
        f'"own.spawn"({rng.choice(["%m", "%in"])}, %out) <{{callee = @worker}}> : ({B}, {B}) -> ()',
        _filled("%n", "%y"),
        '"own.join"() : () -> ()' * is_joined,
        f"%r = memref.load %n[%c1] : {B}",
        f"return %r, %out : i32, {B}",
    )
    return f"{worker}\n{main}"


def hidden_transfer_program(rng):
    """A returned argument is being filled through a function value, a table or an address."""
    types, table = f"({B}, {B}, {TAG}) -> ()", f"memref<1x{B}>"

    def transfer(target):
        return f"memref.dma_start %in[%c0], {target}[%c0], %c4, %tag[%c0] : {B}, {B}, {TAG}"

    parameters = f"(%in: {B}, %m: {B}, %tag: {TAG})"
    functions = [
        _function(f"private @start{parameters}", transfer("%m"), "return"),
        'func.func private @receive(index {bufopt.keeps, bufferization.access = "write"})',
        _function("private @post(%at: index)", "func.call @receive(%at) : (index) -> ()", "return"),
    ]
    starts = [
        f"%f = func.constant @start : {types}\nfunc.call_indirect %f(%in, %m, %tag) : {types}",
        f'"unknown.launch"(%in, %m, %tag) {{kernel = @start}} : {types}',
        f"""%table = memref.alloca() : {table}
        memref.store %m, %table[%c0] : {table}
        %again = memref.load %table[%c0] : {table}
        {transfer("%again")}""",
        f"""%at = memref.extract_aligned_pointer_as_index %m : {B} -> index
        func.call @{rng.choice(["post", "receive"])}(%at) : (index) -> ()""",
    ]
    main = _function(f"@main{parameters} -> {B}", rng.choice(starts), f"return %m : {B}")
    return "\n".join([*functions, main])


def global_work_program(rng):
    """Work that fetches a global itself may still be writing it when it is returned."""
    fetch = f"memref.get_global @g : {B}"
    write = f"%g = {fetch}\nlinalg.fill ins(%x : i32) outs(%g : {B})"
    inner = rng.choice([write, "func.call @write(%x) : (i32) -> ()"])
    start = rng.choice(
        [
            f'"own.task"() ({{\n{inner}\n"toy.end"() : () -> ()\n}}) : () -> ()',
            '"own.spawn"(%x) <{callee = @write}> : (i32) -> ()',
        ]
    )
    join = '"own.join"() : () -> ()' * (rng.random() < 0.3)
    return "\n".join(
        [
            f'memref.global "private" @g : {B} = dense<1>',
            _function("private @write(%x: i32)", write, "return"),
            _function(f"@main(%x: i32) -> {B}", start, join, f"%r = {fetch}", f"return %r : {B}"),
        ]
    )


def received_tensor_program(rng):
    """A library fills a tensor in the background, and a loop that copies it may hold the wait."""
    tensor, flush = "tensor<4xi32>", "func.call @flush() : () -> ()"
    marks = '{bufopt.keeps, llvm.returned, bufferization.access = "write"}'
    wait = rng.choice([flush, "func.call @finish() : () -> ()"])
    maybe = f"scf.if %p {{\n{flush}\n}}\n"

    def received(name):
        return f"""{name}_room = tensor.empty() : {tensor}
        {name} = func.call @receive({name}_room) : ({tensor}) -> {tensor}"""

    update = f"""
    {maybe * rng.randrange(4)}
    {wait * (rng.random() < 0.4)}
    %last = scf.for %i = %c0 to %c2 step %c1 iter_args(%own = %tile) -> ({tensor}) {{
      {wait}
      %updated = tensor.insert %x into %own[%i] : {tensor}
      scf.yield %updated : {tensor}
    }}
    %a = tensor.extract %last[%c3] : {tensor}
    %b = tensor.extract %tile[%c1] : {tensor}
    %y = arith.addi %a, %b : i32"""
    lines = [received("%tile"), update]
    if rng.random() < 0.6:
        lines = [
            f"%first = arith.constant dense<1> : {tensor}",
            f"""%open, %sum = scf.for %j = %c0 to %c2 step %c1
                iter_args(%tile = %first, %s = %x) -> ({tensor}, i32) {{""",
            update,
            received("%next"),
            f"scf.yield %next, %y : {tensor}, i32\n}}",
            "%y = arith.addi %sum, %x : i32",
        ]
    return "\n".join(
        [
            f"func.func private @receive({tensor} {marks}) -> {tensor}",
            "func.func private @flush() attributes {bufopt.waits}",
            _function("private @finish()", flush, "return"),
            _function("@main(%p: i1, %x: i32) -> i32", *lines, "return %y : i32"),
        ]
    )


LINES = [
    Line(received_tensor_program, "bufopt", excuse="would be copied before the wait"),
    Line(global_work_program, "buffer-deallocation-pipeline"),
    Line(shared_queue_program, "bufopt"),
    Line(shared_queue_program, "plan-static-memory"),
    Line(crowded_queue_program, "bufopt"),
    Line(crowded_queue_program, "plan-static-memory"),
    Line(linked_queues_program, "bufopt"),
    Line(linked_queues_program, "plan-static-memory"),
    Line(relayed_work_program, "buffer-deallocation-pipeline"),
    Line(relayed_work_program, "buffer-results-to-out-params{modify-public-functions}"),
    Line(hidden_queue_program, "bufopt"),
    Line(hidden_queue_program, "plan-static-memory"),
    Line(spawned_call_program, "bufopt{out-params}"),
    *(
        Line(spawned_call_program, f"plan-static-memory{{arena={kind}}}", excuse="Use arena=heap")
        for kind in ("argument", "none")
    ),
    Line(hidden_transfer_program, "buffer-deallocation-pipeline"),
    Line(hidden_transfer_program, "bufopt{out-params}"),
]
