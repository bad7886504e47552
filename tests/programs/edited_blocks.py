"""Blocks whose first op a pass replaces before it asks what may stop the function."""

from programs.properties import Line

_PART, _WHOLE = "tensor<2xi32>", "tensor<4xi32>"


def _tensor_store(n, offset):
    return f"""%e{n} = tensor.empty() : {_PART}
      %f{n} = linalg.fill ins(%y{n} : i32) outs(%e{n} : {_PART}) -> {_PART}
      %t{n + 1} = tensor.insert_slice %f{n} into %t{n}[{offset}] [2] [1] : {_PART} into {_WHOLE}"""


def edited_block_program(rng):
    """Each block starts with a temporary, and only some of the stores could need a guard."""
    count = rng.randint(2, 4)
    blocks = []
    for n in range(count):
        onward = f"^b{n + 1}(%next{n} : i32)"
        # The way back is never taken, but no pass can tell.
        back = f"cf.cond_br %never, ^b{n}(%x : i32), {onward}"
        blocks.append(
            f"""^b{n}(%y{n}: i32):
      {_tensor_store(n, rng.choice(["0", "2", "%at"]))}
      %next{n} = arith.addi %y{n}, %x : i32
      {rng.choice([f"cf.br {onward}", back])}"""
        )
    body = "\n".join(blocks)
    return f"""
    func.func @main(%x: i32, %p: i1, %t0: {_WHOLE}) -> ({_WHOLE}, i32) {{
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %at = arith.select %p, %c1, %c2 : index
      %never = arith.cmpi ugt, %at, %c2 : index
      cf.br ^b0(%x : i32)
    {body}
    ^b{count}(%last: i32):
      return %t{count}, %last : {_WHOLE}, i32
    }}"""


LINES = [
    Line(edited_block_program, "eliminate-empty-tensors"),
    Line(edited_block_program, "bufopt", no_leaks=True),
]
