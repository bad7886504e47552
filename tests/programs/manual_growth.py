"""Programs that manage a buffer themselves, and have a callee reallocate it."""

from programs.properties import Line

_MANUAL = "{bufferization.manual_deallocation}"
_TYPE = "memref<?xi32>"


def manual_growth_program(rng):
    """The first allocation is marked only if the reallocation is, since nothing else frees it."""
    first, growth = rng.choice([(_MANUAL, _MANUAL), (_MANUAL, _MANUAL), ("", _MANUAL), ("", "")])
    grow = f"%new = memref.realloc %m(%n) {growth} : {_TYPE} to {_TYPE}"
    if growth and rng.random() < 0.5:
        grow = f"""%new = scf.if %c -> {_TYPE} {{
    {grow.replace("%new", "%moved")}
    scf.yield %moved : {_TYPE}
  }} else {{
    scf.yield %m : {_TYPE}
  }}"""
    rounds = rng.randrange(1, 3)
    calls = "\n  ".join(
        f"%a{n + 1} = func.call @grow(%a{n}, %more, %c) : ({_TYPE}, index, i1) -> {_TYPE}"
        for n in range(rounds)
    )
    return f"""
func.func private @grow(%m: {_TYPE}, %n: index, %c: i1) -> {_TYPE} {{
  {grow}
  return %new : {_TYPE}
}}
func.func @main(%c: i1, %x: i32) -> i32 {{
  %c0 = arith.constant 0 : index
  %size = arith.constant 2 : index
  %more = arith.constant {rng.randrange(1, 5)} : index
  %a0 = memref.alloc(%size) {first} : {_TYPE}
  linalg.fill ins(%x : i32) outs(%a0 : {_TYPE})
  {calls}
  %v = memref.load %a{rounds}[%c0] : {_TYPE}
  memref.dealloc %a{rounds} {growth} : {_TYPE}
  return %v : i32
}}"""


def grown_or_replaced_program(rng):
    """A callee reallocates its argument on one path, and frees it on the other."""
    call = f"func.call @{{}}({{}}, %n, %c) : ({_TYPE}, index, i1) -> {_TYPE}".format
    grow = f"memref.realloc %m(%n) : {_TYPE} to {_TYPE}"
    head = f"(%m: {_TYPE}, %n: index, %c: i1) -> {_TYPE}"
    arms = [
        f"""%grown = {rng.choice([grow, call("grow", "%m")])}
    scf.yield %grown : {_TYPE}""",
        f"""%c0 = arith.constant 0 : index
    %fresh = memref.alloc(%n) : {_TYPE}
    %first = memref.load %m[%c0] : {_TYPE}
    memref.store %first, %fresh[%c0] : {_TYPE}
    memref.dealloc %m : {_TYPE}
    scf.yield %fresh : {_TYPE}""",
    ]
    rng.shuffle(arms)
    rounds = rng.randrange(1, 3)
    calls = "\n  ".join(f"%a{n + 1} = {call('renew', f'%a{n}')}" for n in range(rounds))
    return f"""
func.func private @grow{head} {{
  %new = {grow}
  return %new : {_TYPE}
}}
func.func private @renew{head} {{
  %new = scf.if %c -> {_TYPE} {{
    {arms[0]}
  }} else {{
    {arms[1]}
  }}
  return %new : {_TYPE}
}}
func.func @main(%c: i1, %x: i32) -> i32 {{
  %c0 = arith.constant 0 : index
  %n = arith.constant {rng.randrange(1, 5)} : index
  %a0 = memref.alloc(%n) : {_TYPE}
  linalg.fill ins(%x : i32) outs(%a0 : {_TYPE})
  {calls}
  %v = memref.load %a{rounds}[%c0] : {_TYPE}
  memref.dealloc %a{rounds} : {_TYPE}
  return %v : i32
}}"""


LINES = [
    Line(grown_or_replaced_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(grown_or_replaced_program, "bufopt", no_leaks=True),
    Line(manual_growth_program, "buffer-deallocation-pipeline", no_leaks=True),
    Line(manual_growth_program, "bufopt", no_leaks=True),
]
