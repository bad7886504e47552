"""Stencils that are computed tile by tile in an empty tensor, and then stored over their input."""

from programs.properties import Line

_WHOLE, _INNER, _TILE = "tensor<8xi32>", "tensor<6xi32>", "tensor<2xi32>"
# An update beside the stencil, whose new buffer does need the old contents.
_COPIED = f"""%x = tensor.extract %new[%c0] : {_WHOLE}
      %changed = tensor.insert %x into %new[%c1] : {_WHOLE}
      %both = linalg.add ins(%new, %changed : {_WHOLE}, {_WHOLE})
        outs(%u : {_WHOLE}) -> {_WHOLE}"""


def tiled_stencil(parallel, start, source="%t", tiles=3, after=""):
    """The tiles go to `start`, which is `%empty` or `%old`. Fewer than three leave a part of it."""
    tile = f"""
        %at = affine.apply affine_map<(d) -> (d * 2)>(%i)
        %next = affine.apply affine_map<(d) -> (d * 2 + 2)>(%i)
        %left = tensor.extract_slice {source}[%at] [2] [1] : {_WHOLE} to {_TILE}
        %right = tensor.extract_slice {source}[%next] [2] [1] : {_WHOLE} to {_TILE}
        %place = tensor.extract_slice %out[%at] [2] [1] : {_INNER} to {_TILE}
        %sum = linalg.add ins(%left, %right : {_TILE}, {_TILE}) outs(%place : {_TILE}) -> {_TILE}"""
    insert = f"insert_slice %sum into %out[%at] [2] [1] : {_TILE} into {_INNER}"
    if parallel:
        loop = f"""scf.forall (%i) in ({tiles}) shared_outs(%out = {start}) -> {_INNER} {{{tile}
        scf.forall.in_parallel {{ tensor.parallel_{insert} }}"""
    else:
        loop = f"""scf.for %i = %c0 to %n step %c1 iter_args(%out = {start}) -> {_INNER} {{{tile}
        %filled = tensor.{insert}
        scf.yield %filled : {_INNER}"""
    return f"""
    func.func @main(%t: {_WHOLE}, %u: {_WHOLE}) -> {_WHOLE} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant {tiles} : index
      %empty = tensor.empty() : {_INNER}
      %old = tensor.extract_slice %t[1] [6] [1] : {_WHOLE} to {_INNER}
      %inner = {loop}
      }}
      %new = tensor.insert_slice %inner into %t[1] [6] [1] : {_INNER} into {_WHOLE}
      {after}
      return {"%both" if after else "%new"} : {_WHOLE}
    }}"""


def tiled_stencil_program(rng):
    start, tiles = rng.choice([("%empty", 3), ("%old", 2)])
    parallel, source = rng.random() < 0.5, rng.choice(["%t", "%t", "%u"])
    return tiled_stencil(parallel, start, source, tiles, rng.choice(["", _COPIED]))


LINES = [Line(tiled_stencil_program, "bufopt", no_leaks=True)]
