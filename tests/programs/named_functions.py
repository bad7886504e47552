"""Functions that are named from another module, inside an attribute, or beside a callee."""

from programs.offloaded_calls import BUFFER, CALLEES
from programs.properties import Line

_PARAMETERS = f"(%p: i1, %m: {BUFFER}, %x: i32) -> {BUFFER}"
_TYPE = f"(i1, {BUFFER}, i32) -> {BUFFER}"
_HOLDERS = [
    "[{}]",
    "{{entry = {}}}",
    "#unknown.target<4, {}>",
    "#unknown<target {}>",
    "#own.entry<{}>",
    "#own.entries<4, {}>",
]


def _function(head, body):
    return f"func.func {head}{_PARAMETERS} {{\n{body.format(B=BUFFER)}\n}}"


def _on_a_copy(call, then=""):
    """A body that shows both what the callee returns and whether it has written the original."""
    return f"""%a = memref.alloc() : {{B}}
        memref.copy %m, %a : {{B}} to {{B}}
        %r = {call.replace("{", "{{").replace("}", "}}")} : {_TYPE}
        {then}
        %sum = memref.alloc() : {{B}}
        linalg.add ins(%r, %m : {{B}}, {{B}}) outs(%sum : {{B}})
        func.return %sum : {{B}}"""


def _launch(rng, name):
    kernel = rng.choice(["{}", *_HOLDERS]).format(name)
    return f'"unknown.launch"(%p, %a, %x) {{kernel = {kernel}}}'


def named_function_program(rng):
    """Each module has an `@f` of its own."""
    outer, inner = rng.sample(list(CALLEES.values()), 2)
    members = [
        _function("nested @f", inner),
        _function("nested @g", _on_a_copy("func.call @f(%p, %a, %x)")),
    ]
    if rng.random() < 0.5:
        module = "\n".join(["module @inner {", *members, "}"])
    else:
        end = '"unknown.end"() : () -> ()\n}) {sym_name = "inner"} : () -> ()'
        module = "\n".join(['"unknown.module"() ({', *members, end])
    call = _launch(rng, rng.choice(["@f", "@inner::@f", "@inner::@g", "@inner::@g"]))
    return "\n".join([_function("private @f", outer), module, _function("@main", _on_a_copy(call))])


def fallback_program(rng):
    """A user's call may run another function instead, which need not treat its buffers alike."""
    body, other = rng.choices(list(CALLEES.values()), k=2)
    scratch = """%t = memref.alloc() : {B}
        linalg.add ins(%m, %m : {B}, {B}) outs(%t : {B})
        linalg.sub ins(%t, %m : {B}, {B}) outs(%m : {B})
        """
    then = rng.choice(["", "linalg.fill ins(%x : i32) outs(%a : {B})"])
    fallback = rng.choice(["@f", "@g", "@g", "@inner::@f"])
    for _ in range(rng.randrange(3)):
        fallback = rng.choice(_HOLDERS).format(fallback)
    inner = _function("nested @f", other)
    call = f'"own.guarded_call"(%p, %a, %x) <{{callee = @f, fallback = {fallback}}}>'
    return "\n".join(
        [
            _function(f"{rng.choice(['private', 'public'])} @f", scratch * rng.randrange(2) + body),
            _function(
                f"{rng.choice(['private', 'public'])} @g", scratch * rng.randrange(2) + other
            ),
            f"module @inner {{\n{inner}\n}}",
            _function("@main", _on_a_copy(call, then)),
        ]
    )


def forwarded_fallback_program(rng):
    """A wrapper returns what either of two functions gives, which need not be the same argument."""
    parameters, type = "(%p: i1, %x: i32, %y: i32) -> i32", "(i1, i32, i32) -> i32"
    operands = rng.choice(["(%p, %x, %y)", "(%p, %y, %x)"])

    def function(head, computed, returned="%r"):
        return f"func.func {head}{parameters} {{\n%r = {computed}\nfunc.return {returned} : i32\n}}"

    call = f'"own.guarded_call"{operands} <{{callee = @f, fallback = @g}}> : {type}'
    sum = "arith.addi %x, %y : i32"
    return "\n".join(
        [
            *(function(f"private @{name}", sum, rng.choice(["%x", "%y", "%r"])) for name in "fg"),
            function("private @wrapper", call),
            function("@main", f"func.call @wrapper(%p, %x, %y) : {type}"),
        ]
    )


def tensor_fallback_program(rng):
    """The two functions of a user's call need not treat their tensors alike."""
    type = "tensor<4xi32>"
    bodies = [
        f"func.return %a : {type}",
        f"func.return %b : {type}",
        f"%r = arith.addi %a, %b : {type}\nfunc.return %r : {type}",
        f"%r = arith.muli %b, %a : {type}\nfunc.return %r : {type}",
        f"%r = linalg.fill ins(%x : i32) outs(%a : {type}) -> {type}\nfunc.return %r : {type}",
    ]
    head = f"(%p: i1, %x: i32, %a: {type}, %b: {type}) -> {type}"
    call = '"own.guarded_call"(%p, %x, %a, %b) <{callee = @f, fallback = @g}>'
    return f"""
    func.func private @f{head} {{ {rng.choice(bodies)} }}
    func.func private @g{head} {{ {rng.choice(bodies)} }}
    func.func @main(%p: i1, %x: i32, %b: {type}) -> ({type}, {type}) {{
      %square = arith.muli %x, %x : i32
      %a = tensor.splat %square : {type}
      %r = {call} : (i1, i32, {type}, {type}) -> {type}
      %s = arith.muli %r, %a : {type}
      func.return %s, %r : {type}, {type}
    }}"""


def tensor_launch_program(rng):
    """An unknown op gives tensors to a function that it names, or names one and gives it none."""
    type = "tensor<4xi32>"
    launch = f'"unknown.launch"(%t) {{kernel = {rng.choice(["@f", "#unknown.target<@f>"])}}}'
    taken = rng.choice(["__constant_4xi32", "main_arena", "other"])
    return f"""
    "unknown.symbol"() {{sym_name = "{taken}", entry = @main}} : () -> ()
    func.func private @f(%t: {type}) -> {type} {{
      %k = arith.constant dense<[1, 2, 3, {rng.randrange(9)}]> : {type}
      %r = arith.addi %t, %k : {type}
      func.return %r : {type}
    }}
    func.func @main(%t: {type}) -> i32 {{
      %at = arith.constant 3 : index
      %r = {rng.choice([launch, launch, "func.call @f(%t)"])} : ({type}) -> {type}
      %s = arith.muli %r, %r : {type}
      %y = tensor.extract %s[%at] : {type}
      func.return %y : i32
    }}"""


_PARTLY = "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops}"
_ARENA = "plan-static-memory{arena=argument}"
LINES = [
    Line(named_function_program, "bufopt{out-params}"),
    Line(named_function_program, _ARENA, excuse="Use arena=heap"),
    Line(fallback_program, "bufopt"),
    Line(fallback_program, "buffer-deallocation-pipeline"),
    Line(fallback_program, _ARENA, excuse="Use arena=heap"),
    Line(forwarded_fallback_program, "drop-equivalent-buffer-results"),
    Line(tensor_fallback_program, "bufopt", excuse="that the callee does not"),
    Line(tensor_launch_program, _PARTLY),
]
