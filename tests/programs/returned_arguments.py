"""Calls of a declaration whose result is the argument that is marked `llvm.returned`."""

from programs.properties import Line

_M, _T = "memref<4xi32>", "tensor<4xi32>"

_BUFFERS = [
    f"%new = memref.alloc() : {_M}",
    f"%new = memref.cast %given : {_M} to {_M}",
    f"""%bytes = memref.alloc() : memref<32xi8>
        %c16 = arith.constant 16 : index
        %new = memref.view %bytes[%c16][] : memref<32xi8> to {_M}""",
    f"""%large = memref.alloc() : memref<8xi32>
        %new = memref.subview %large[0] [4] [1] : memref<8xi32> to {_M}""",
]
_TENSORS = [
    f"%new = tensor.splat %x : {_T}",
    f"%new = arith.constant dense<[1, 2, 3, 4]> : {_T}",
    f"%new = tensor.insert %x into %given[%c0] : {_T}",
    f"%new = tensor.extract_slice %wide[1] [4] [2] : tensor<9xi32> to {_T}",
]


def returned_argument_program(rng, on_tensors=False):
    """The result leaves the region of the call, and is read after another buffer is made."""
    type, load = (_T, "tensor.extract") if on_tensors else (_M, "memref.load")
    make = rng.choice(_TENSORS if on_tensors else _BUFFERS)
    if not on_tensors:
        make += f"\n        linalg.fill ins(%x : i32) outs(%new : {_M})"
    access = rng.choice(["", ', bufferization.access = "read"'])
    call = f"""{make}
        %same = func.call @same(%given, %new) : ({type}, {type}) -> {type}"""
    flow = rng.choice(
        [
            f"""%r = scf.if %c -> {type} {{
        {call}
        scf.yield %same : {type}
      }} else {{
        scf.yield %given : {type}
      }}""",
            f"""%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%old = %given) -> {type} {{
        {call}
        %next = arith.select %c, %same, %old : {type}
        scf.yield %next : {type}
      }}""",
            f"{call}\n      %r = arith.select %c, %same, %given : {type}",
        ]
    )
    return f"""
    func.func private @same({type}, {type} {{llvm.returned{access}}}) -> {type}
    func.func @main(%given: {type}, %wide: {"tensor<9xi32>" if on_tensors else "i32"}, %c: i1,
        %x: i32) -> ({type}, i32) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      {flow}
      %other = memref.alloc() : {_M}
      linalg.fill ins(%x : i32) outs(%other : {_M})
      %a = {load} %r[%c1] : {type}
      %b = memref.load %other[%c1] : {_M}
      %sum = arith.addi %a, %b : i32
      return {rng.choice(["%r", "%given"])}, %sum : {type}, i32
    }}"""


LINES = [
    Line(returned_argument_program, "buffer-deallocation-pipeline"),
    Line(returned_argument_program, "bufopt,plan-static-memory"),
    Line(returned_argument_program, "bufopt", no_leaks=True, options={"on_tensors": True}),
]
