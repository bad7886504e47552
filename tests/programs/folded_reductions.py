"""Reductions whose first input folds into a source of another rank."""

from programs.borders import Borders, tensor
from programs.properties import Line
from programs.writer import commas


def folded_reduction_program(rng):
    """`linalg.reduce` takes the number of its loops from that input."""
    w, rows, columns = Borders(rng), rng.randrange(2, 4), rng.randrange(2, 4)
    row, plane = tensor(rows), tensor(f"{rows}x{columns}")
    cube, turned = tensor(f"{columns}x{rows}x2"), tensor(f"2x{rows}x{columns}")
    count = rng.randrange(1, 3)
    results = commas([row] * count)

    def sliced():
        into = w.let(f"tensor.empty() : {turned}")
        operands = f"ins(%cube : {cube}) outs({into} : {turned})"
        whole = w.let(f"linalg.transpose {operands} permutation = [2, 1, 0]")
        bounds = f"[{rng.randrange(2)}, 0, 0] [1, {rows}, {columns}] [1, 1, 1]"
        return w.let(f"tensor.extract_slice {whole}{bounds} : {turned} to {plane}")

    def broadcast():
        into = w.let(f"tensor.empty() : {plane}")
        return w.let(f"linalg.broadcast ins(%row : {row}) outs({into} : {plane}) dimensions = [1]")

    with w.function(
        f"@main(%cube: {cube}, %plane: {plane}, %row: {row}, %x: i32, %y: i32) -> ({results})"
    ):
        inputs = [rng.choice([sliced, broadcast])(), "%plane"][:count]
        totals = [w.computed(rows) for _ in inputs]
        ins, outs = f"{commas(inputs)} : {commas([plane] * count)}", f"{commas(totals)} : {results}"
        arguments = commas(f"%{name}{n}: i32" for name in "ab" for n in range(count))
        with w.region(
            f"%r:{count} = linalg.reduce ins({ins}) outs({outs}) dimensions = [1] ({arguments})"
        ):
            sums = [w.let(f"arith.addi %a{n}, %b{n} : i32") for n in range(count)]
            w.emit(f"linalg.yield {commas(sums)} : {commas(['i32'] * count)}")
        w.emit(f"return {commas(f'%r#{n}' for n in range(count))} : {results}")
    return w.module()


LINES = [Line(folded_reduction_program, "bufopt{minimize-peak}", no_leaks=True)]
