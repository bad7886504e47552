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


LINES = [
    Line(optional_layer_program, "bufopt", no_leaks=True),
    Line(optional_layer_program, "one-shot-bufferize{bufferize-function-boundaries}"),
]
