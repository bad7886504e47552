"""Calls inside unregistered ops, whose callees are defined further out."""

from programs.properties import Line

BUFFER = "memref<4xi32>"
_NO_OPERANDS = "<{operandSegmentSizes = array<i32: 0, 0>}>"
CALLEES = {
    "same": "func.return %m : {B}",
    "written": "linalg.fill ins(%x : i32) outs(%m : {B})\nfunc.return %m : {B}",
    "fresh": """%new = memref.alloc() : {B}
        linalg.add ins(%m, %m : {B}, {B}) outs(%new : {B})
        func.return %new : {B}""",
    "either": """%new = memref.alloc() : {B}
        linalg.fill ins(%x : i32) outs(%new : {B})
        %one = arith.select %p, %m, %new : {B}
        func.return %one : {B}""",
}


def _offloaded(rng, n, body):
    """The op that holds the body, and its wait."""
    if rng.random() < 0.3:
        return f'"unknown.repeat"() ({{\n{body}\n"unknown.end"() : () -> ()\n}}) : () -> ()', ""
    start = f"""%token{n} = "async.execute"() {_NO_OPERANDS} ({{
        {body}
        "async.yield"() : () -> ()
    }}) : () -> !async.token"""
    return start, f'"async.await"(%token{n}) : (!async.token) -> ()'


def offloaded_call_program(rng):
    signature = f"(%m: {BUFFER}, %x: i32, %p: i1) -> {BUFFER}"
    lines = [
        f"func.func private @{name}{signature} {{\n{body.format(B=BUFFER)}\n}}"
        for name, body in CALLEES.items()
    ]
    lines.append(f"func.func @main(%p: i1, %q: i1, %x: i32, %b0: {BUFFER}) -> {BUFFER} {{")
    lines += [f"%c{n} = arith.constant {n} : index" for n in range(3)]
    count = rng.randint(1, 3)
    for n in range(1, count + 1):
        lines += [f"%{name}{n} = memref.alloc() : {BUFFER}" for name in "ab"]
        lines.append(f"memref.copy %b{n - 1}, %a{n} : {BUFFER} to {BUFFER}")
        callee, flag = rng.choice(list(CALLEES)), rng.choice("pq")
        body = f"""%r = func.call @{callee}(%a{n}, %x, %{flag}) : ({BUFFER}, i32, i1) -> {BUFFER}
            memref.copy %r, %b{n} : {BUFFER} to {BUFFER}"""
        if rng.random() < 0.4:
            body = f"scf.for %i = %c0 to %c2 step %c1 {{\n{body}\n}}"
        start, wait = _offloaded(rng, n, body)
        meanwhile = f"linalg.fill ins(%x : i32) outs(%b{n - 1} : {BUFFER})" * rng.randrange(2)
        lines += [start, meanwhile, wait]
    return "\n".join([*lines, f"func.return %b{count} : {BUFFER}", "}"])


LINES = [
    Line(offloaded_call_program, "bufopt"),
    Line(offloaded_call_program, "bufopt{out-params promote-to-stack},plan-static-memory"),
]
