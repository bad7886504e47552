"""
A function that returns its argument is called while work may be writing a part of that buffer.

The start, the call and the wait may each lie in another function.
"""

from programs.properties import Line

BUFFER, TAG = "memref<4xf32>", "memref<1xi32>"
PARAMETERS = f"%a: {BUFFER}, %b: {BUFFER}, %tag: {TAG}, %c: i1, %x: f32"
_RELAYED = f"%a: {BUFFER}, %b: {BUFFER}, %c: i1, %x: f32"
CONSTANTS = [f"%c{n} = arith.constant {n} : index" for n in range(3)]
TRANSFER = (
    f"memref.dma_start %a[%c0], %b[%c2], %c2, %tag[%c0] : {BUFFER}, {BUFFER}, {TAG}",
    f"memref.dma_wait %tag[%c0], %c2 : {TAG}",
)
TASK = (
    f"""%token = "async.execute"() <{{operandSegmentSizes = array<i32: 0, 0>}}> ({{
        memref.store %x, %b[%c2] : {BUFFER}
        "async.yield"() : () -> ()
    }}) : () -> !async.token""",
    '"async.await"(%token) : (!async.token) -> ()',
)
CALLED = (
    f'%token = "async.call"(%b, %x) <{{callee = @work}}> : ({BUFFER}, f32) -> !async.token',
    TASK[1],
)
WORK = f""""async.func"() <{{
    sym_name = "work", sym_visibility = "private", function_type = ({BUFFER}, f32) -> !async.token
}}> ({{
^entry(%b: {BUFFER}, %x: f32):
    %c2 = arith.constant 2 : index
    memref.store %x, %b[%c2] : {BUFFER}
    "async.return"() : () -> ()
}}) : () -> ()"""


def _function(head, lines):
    return "\n".join([f"func.func {head} {{", *CONSTANTS, *lines, "func.return", "}"])


def beside_work_program(rng):
    visibility = rng.choice(["", "", "private "])
    functions = [
        f"func.func {visibility}@same(%m: {BUFFER}) -> {BUFFER} {{ func.return %m : {BUFFER} }}"
    ]

    def outlined(lines):
        name = f"@helper{len(functions)}"
        functions.append(_function(f"private {name}({PARAMETERS})", lines))
        return [
            f"func.call {name}(%a, %b, %tag, %c, %x) : ({BUFFER}, {BUFFER}, {TAG}, i1, f32) -> ()"
        ]

    def guarded(lines):
        return ["scf.if %c {", *lines, "}"]

    def repeated(lines):
        counter = f"%i{rng.getrandbits(32)}"
        return [f"scf.for {counter} = %c0 to %c2 step %c1 {{", *lines, "}"]

    def wrapped(lines, wrappers):
        for wrap in rng.choices(wrappers, k=rng.randint(0, 2)):
            lines = wrap(lines)
        return lines

    peek = [f"%same = func.call @same(%b) : ({BUFFER}) -> {BUFFER}"]
    if rng.random() < 0.8:
        peek += [f"%seen = memref.load %same[%c{rng.randint(0, 1)}] : {BUFFER}"]
        peek += ["vector.print %seen : f32"]
    work = rng.choice([TRANSFER, TRANSFER, TASK, CALLED])
    if work is CALLED:
        functions.append(WORK)
    start, wait = ([line] for line in work)
    if work is TRANSFER:
        start, wait = (wrapped(end, [outlined, list]) for end in (start, wait))
    steps = [start, wait]
    steps.insert(rng.choice([0, 1, 1, 1, 2]), wrapped(peek, [outlined, guarded, repeated]))
    made = [
        *(f"{name} = memref.alloc() : {BUFFER}" for name in ("%a", "%b")),
        f"%tag = memref.alloc() : {TAG}",
        *(f"linalg.fill ins(%x : f32) outs({name} : {BUFFER})" for name in ("%a", "%b")),
    ]
    middle = wrapped([line for step in steps for line in step], [outlined, repeated])
    last = [f"%last = memref.load %b[%c2] : {BUFFER}", "vector.print %last : f32"]
    main = _function("@main(%c: i1, %d: i1, %x: f32)", [*made, *middle, *last])
    return "\n".join([*functions, main])


def _routine(name, lines):
    types = f"({BUFFER}, {BUFFER}, i1, f32)"
    return "\n".join(
        [
            f'''"async.func"() <{{sym_name = "{name}", sym_visibility = "private",''',
            f"function_type = {types} -> !async.token}}> ({{",
            f"^entry({_RELAYED}):",
            *CONSTANTS,
            *lines,
            '"async.return"() : () -> ()',
            "}) : () -> ()",
        ]
    )


def left_work_program(rng):
    """The work of a function that is entered without a plain call outlasts that function."""
    types, given = f"({BUFFER}, {BUFFER}, i1, f32)", "(%a, %b, %c, %x)"
    functions = [
        f'memref.global "private" @tag : {TAG} = dense<0>',
        f"func.func @same(%m: {BUFFER}) -> {BUFFER} {{ func.return %m : {BUFFER} }}",
        WORK,
    ]

    def entered(lines, ways):
        name, way = f"step{len(functions)}", rng.choice(ways)
        if way == "async":
            functions.append(_routine(name, lines))
            call = f'%done = "async.call"{given} <{{callee = @{name}}}> : {types} -> !async.token'
            return [call, '"async.await"(%done) : (!async.token) -> ()']
        functions.append(_function(f"private @{name}({_RELAYED})", lines))
        if way == "plain":
            return [f"func.call @{name}{given} : {types} -> ()"]
        value = f"%f = func.constant @{name} : {types} -> ()"
        return [value, f"func.call_indirect %f{given} : {types} -> ()"]

    tag = f"%tag = memref.get_global @tag : {TAG}"
    work, is_left = rng.choice([TRANSFER, TASK, CALLED]), rng.random() < 0.8
    lines = [tag, *work[: 2 - is_left]]
    for _ in range(rng.randint(1, 3)):
        lines = entered(lines, ["async", "async", "indirect", "plain"])
    match rng.randrange(3):
        case 0:
            lines += entered([f"%same = func.call @same(%b) : ({BUFFER}) -> {BUFFER}"], ["plain"])
        case 1:
            lines += [
                tag,
                f"%new = memref.alloc() : {BUFFER}",
                f"linalg.fill ins(%x : f32) outs(%new : {BUFFER})",
                TRANSFER[0].replace("%a", "%new").replace("%b", "%out"),
                *[TRANSFER[1]] * (1 + (is_left and work is TRANSFER)),
            ]
    head = f"func.func @main({_RELAYED}, %out: {BUFFER}) -> {BUFFER} {{"
    return "\n".join([*functions, head, *CONSTANTS, *lines, f"func.return %b : {BUFFER}", "}"])


LINES = [
    Line(left_work_program, "buffer-deallocation-pipeline"),
    Line(left_work_program, "bufopt{out-params}"),
    Line(beside_work_program, "buffer-deallocation-pipeline"),
    Line(beside_work_program, "buffer-results-to-out-params{modify-public-functions}"),
    Line(beside_work_program, "bufopt"),
]
