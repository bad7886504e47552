"""Conditionals with one branch that computes tiles from a tensor which the other passes on."""

from programs.properties import Line

_T, _TILE = "tensor<4xi32>", "tensor<2xi32>"


def optional_layer(start="%empty", first="%tiled", second="%y", read="%y"):
    """The first result is then overwritten, and `read` and the second result are read later."""
    return f"""
    func.func @main(%x: {_T}, %y: {_T}, %c: i1, %v: i32) -> (i32, i32, i32, i32) {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %none = tensor.empty() : {_T}
      %outer = linalg.mul ins(%x, %y : {_T}, {_T}) outs(%none : {_T}) -> {_T}
      %r, %s = scf.if %c -> ({_T}, {_T}) {{
        %empty = tensor.empty() : {_T}
        %sum = linalg.add ins(%outer, %y : {_T}, {_T}) outs(%empty : {_T}) -> {_T}
        %either = scf.if %c -> {_T} {{ scf.yield %outer : {_T} }} else {{ scf.yield %y : {_T} }}
        %tiled = scf.for %i = %c0 to %c4 step %c2 iter_args(%out = {start}) -> {_T} {{
          %j = arith.subi %c2, %i : index
          %in = tensor.extract_slice %x[%j] [2] [1] : {_T} to {_TILE}
          %place = tensor.extract_slice %out[%i] [2] [1] : {_T} to {_TILE}
          %tile = linalg.add ins(%in, %in : {_TILE}, {_TILE}) outs(%place : {_TILE}) -> {_TILE}
          %next = tensor.insert_slice %tile into %out[%i] [2] [1] : {_TILE} into {_T}
          scf.yield %next : {_T}
        }}
        scf.yield {first}, {second} : {_T}, {_T}
      }} else {{
        scf.yield %x, %y : {_T}, {_T}
      }}
      %new = tensor.insert %v into %r[%c0] : {_T}
      %a = tensor.extract %new[%c0] : {_T}
      %b = tensor.extract %new[%c2] : {_T}
      %d = tensor.extract %s[%c0] : {_T}
      %e = tensor.extract {read}[%c0] : {_T}
      return %a, %b, %d, %e : i32, i32, i32, i32
    }}"""


def optional_layer_program(rng):
    inside = ["%tiled", "%tiled", "%tiled", "%sum", "%either"]
    return optional_layer(
        rng.choice(["%empty", "%empty", "%sum", "%either", "%none", "%outer", "%x"]),
        rng.choice(inside),
        rng.choice([*inside, "%y", "%y", "%y", "%outer"]),
        rng.choice(["%y", "%y", "%outer", "%x"]),
    )


_MADE = {
    "own": f"%y = linalg.add ins(%x, %x : {_T}, {_T}) outs(%empty : {_T}) -> {_T}",
    "donor": f"%y = linalg.add ins(%outer, %outer : {_T}, {_T}) outs(%empty : {_T}) -> {_T}",
    "early": f"%y = linalg.add ins(%x, %x : {_T}, {_T}) outs(%early : {_T}) -> {_T}",
    "returned": f"%y = func.call @same(%outer) : ({_T}) -> {_T}",
    "chosen": f"""%y = scf.if %c -> {_T} {{ scf.yield %outer : {_T} }}
        else {{ scf.yield %x : {_T} }}""",
}
_KEPT = {
    "no": "",
    "read": f"%m = bufferization.to_buffer %y read_only : {_T} to memref<4xi32>",
    "written": f"""%m = bufferization.to_buffer %y : {_T} to memref<4xi32>
        memref.store %v, %m[%c2] : memref<4xi32>""",
}


def given_up(form="if", made="own", kept="no", later="fill"):
    """`%y` leaves its block as `%r`. Then `%r` and what may share its buffer are overwritten."""
    make = f"""%empty = tensor.empty() : {_T}
        {_MADE[made]}
        {_KEPT[kept]}"""
    buffer = "%own" if kept == "no" else "%m"
    types = f"{_T}, memref<4xi32>"
    flow = {
        "if": f"""%r, %seen = scf.if %c -> ({types}) {{
        {make}
        scf.yield %y, {buffer} : {types}
      }} else {{
        scf.yield %x, %own : {types}
      }}""",
        "region": f"""%r, %seen = scf.execute_region -> ({types}) {{
        {make}
        scf.yield %y, {buffer} : {types}
      }}""",
        "branch": f"""{make}
      cf.cond_br %c, ^next(%y, {buffer} : {types}), ^other
    ^other:
      cf.br ^next(%x, %own : {types})
    ^next(%r: {_T}, %seen: memref<4xi32>):""",
    }[form]
    other = "%y" if form == "branch" else "%early" if made == "early" else "%outer"
    last = {
        "fill": f"linalg.fill ins(%w : i32) outs({other} : {_T}) -> {_T}",
        "read": f"tensor.cast {'%outer' if other == '%early' else other} : {_T} to {_T}",
    }[later]
    return f"""
    func.func private @same(%t: {_T}) -> {_T} {{
      return %t : {_T}
    }}
    func.func @main(%x: {_T}, %own: memref<4xi32>, %c: i1, %v: i32, %w: i32)
        -> (i32, i32, i32, i32) {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %none = tensor.empty() : {_T}
      %early = tensor.empty() : {_T}
      %outer = linalg.mul ins(%x, %x : {_T}, {_T}) outs(%none : {_T}) -> {_T}
      {flow}
      %new = tensor.insert %v into %r[%c0] : {_T}
      %last = {last}
      %a = tensor.extract %new[%c0] : {_T}
      %b = tensor.extract %new[%c2] : {_T}
      %d = tensor.extract %last[%c0] : {_T}
      %e = memref.load %seen[%c0] : memref<4xi32>
      return %a, %b, %d, %e : i32, i32, i32, i32
    }}"""


def given_up_program(rng):
    form, made = rng.choice(["if", "if", "region", "branch"]), rng.choice(["own", *_MADE])
    return given_up(form, made, rng.choice(["no", *_KEPT]), rng.choice(["fill", "read"]))


LINES = [
    Line(given_up_program, "bufopt", no_leaks=True),
    Line(given_up_program, "one-shot-bufferize{bufferize-function-boundaries}"),
    Line(optional_layer_program, "bufopt", no_leaks=True),
    Line(optional_layer_program, "one-shot-bufferize{bufferize-function-boundaries}"),
]
