"""Allocations whose sizes are extents of buffers, but whose product is valid only when guarded."""

from programs.properties import Line


def extent_product_program(rng):
    """The extents are huge unless `%p` holds, though the views that have them are of one cell."""
    view, cube = "memref<?xi32, strided<[0]>>", "memref<?x?x?xi32>"
    sizes = ", ".join(rng.choice(["%m", "%n"]) for _ in range(3))

    def filled(name, sizes):
        return f"""%{name} = memref.alloc({sizes}) : {cube}
        linalg.fill ins(%x : i32) outs(%{name} : {cube})"""

    def printed(name):
        return f"""%y = memref.load %{name}[%c0, %c0, %c0] : {cube}
        vector.print %y : i32"""

    guarded = rng.choice(
        [
            f"""%r = scf.if %p -> {cube} {{
              {filled("a", sizes)}
              scf.yield %a : {cube}
            }} else {{
              {filled("b", "%c1, %c1, %c1")}
              scf.yield %b : {cube}
            }}
            {printed("r")}""",
            f"""%trips = arith.select %p, %c2, %c0 : index
            scf.for %i = %c0 to %trips step %c1 {{
              {filled("a", sizes)}
              {printed("a")}
            }}""",
        ]
    )
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(3))
    layout = "offset: [0], sizes: [%extent], strides: [0]"
    return f"""
    func.func private @use(%p: i1, %x: i32, %u: {view}, %v: {view}) {{
      {constants}
      %m = memref.dim %u, %c0 : {view}
      %n = memref.dim %v, %c0 : {view}
      {guarded}
      func.return
    }}
    func.func @main(%p: i1, %x: i32, %cell: memref<1xi32>) {{
      %small = arith.constant {rng.randint(1, 3)} : index
      %large = arith.constant {rng.choice([3000, 100000])} : index
      %extent = arith.select %p, %small, %large : index
      %v = memref.reinterpret_cast %cell to {layout} : memref<1xi32> to {view}
      func.call @use(%p, %x, %v, %v) : (i1, i32, {view}, {view}) -> ()
      func.return
    }}"""


LINES = [
    Line(extent_product_program, "buffer-hoisting"),
    Line(extent_product_program, "buffer-loop-hoisting"),
    Line(extent_product_program, "bufopt", no_leaks=True),
]
