"""Views of a whole shared output, which a call copies for their layout and other ops update."""

from programs.properties import Line

_T, _ROW, _OPEN = "tensor<2x2xi32>", "tensor<1x2xi32>", "tensor<?x?xi32>"
_PLAIN = "{bufferization.buffer_layout = affine_map<(i, j) -> (i, j)>}"
_TURNED = "{bufferization.buffer_layout = strided<[1, 2]>}"
_ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries}"
VIEWS = {
    "cast": f"%w = tensor.cast %o : {_T} to {_OPEN}\n    %v = tensor.cast %w : {_OPEN} to {_T}",
    "slice": f"%v = tensor.extract_slice %o[0, 0] [2, 2] [1, 1] : {_T} to {_T}",
    "call": f"%v = func.call @same(%o) : ({_T}) -> {_T}",
    "select": f"%v = arith.select %c, %o, %o : {_T}",
    "choice": f"%v = arith.select %c, %o, %other : {_T}",
    "update": f"%v = func.call @set(%o, %x) : ({_T}, i32) -> {_T}",
}


def output_view(view, is_carried, read="%v", updated="%v", given=_PLAIN, wanted=_TURNED):
    """A loop that carries the view counts as reading all of it, so then there is one thread."""
    if is_carried:
        update = f"""%new = scf.for %j = %c0 to %c1 step %c1 iter_args(%a = %v) -> {_T} {{
      %filled = linalg.fill ins(%sum : i32) outs({updated} : {_T}) -> {_T}
      scf.yield %filled : {_T}
    }}"""
        place = f"[0, 0] [2, 2] [1, 1] : {_T}"
    else:
        update = f"""%own = tensor.extract_slice {updated}[%i, 0] [1, 2] [1, 1] : {_T} to {_ROW}
    %new = tensor.insert %sum into %own[%c0, %c0] : {_ROW}"""
        place = f"[%i, 0] [1, 2] [1, 1] : {_ROW}"
    threads = 1 if is_carried or view == "update" else 2
    return f"""
func.func private @same(%t: {_T}) -> {_T} {{
  return %t : {_T}
}}
func.func private @set(%t: {_T}, %x: i32) -> {_T} {{
  %c0 = arith.constant 0 : index
  %new = tensor.insert %x into %t[%c0, %c0] : {_T}
  return %new : {_T}
}}
func.func private @get(%t: {_T} {wanted}, %i: index) -> i32 {{
  %c0 = arith.constant 0 : index
  %e = tensor.extract %t[%i, %c0] : {_T}
  return %e : i32
}}
func.func @main(%d: {_T} {given}, %other: {_T} {_PLAIN}, %x: i32, %c: i1) -> {_T} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.forall (%i) in ({threads}) shared_outs(%o = %d) -> {_T} {{
    {VIEWS[view]}
    %e = func.call @get({read}, %i) : ({_T}, index) -> i32
    %sum = arith.addi %e, %x : i32
    {update}
    scf.forall.in_parallel {{
      tensor.parallel_insert_slice %new into %o{place} into {_T}
    }}
  }}
  return %r : {_T}
}}"""


def output_view_program(rng):
    view, is_carried = rng.choice(list(VIEWS)), rng.random() < 0.4
    read, updated = rng.choice(["%v", "%v", "%o"]), rng.choice(["%v", "%o"])
    return output_view(view, is_carried, read, updated, *rng.sample([_PLAIN, _TURNED], 2))


LINES = [
    Line(output_view_program, _ONE_SHOT),
    Line(output_view_program, f"one-shot-bufferize{{dialect-filter=scf,tensor}},{_ONE_SHOT}"),
    Line(output_view_program, "bufopt", no_leaks=True),
]
