"""Layouts, fixed addresses, alignment and bounded inputs."""

import numpy as np
import pytest
from programs.own_ops import context
from programs.properties import parse

from xdsl_bufopt import RunLimits, check_program
from xdsl_bufopt.check.faults import CannotRun
from xdsl_bufopt.check.run import run_function

M = "memref<2x4xi32>"
TILED = "affine_map<(i, j) -> (j floordiv 2 * 6 + i * 2 + j mod 2)>"
# Each with the position of every element, row by row.
LAYOUTS = {
    TILED: [0, 1, 6, 7, 2, 3, 8, 9],
    "affine_map<(i, j) -> (j floordiv 3, i, j mod 3)>": [0, 1, 2, 6, 3, 4, 5, 9],
    "affine_map<(i, j) -> (j, i)>": [0, 2, 4, 6, 1, 3, 5, 7],
    "#pad.banked<5>": [0, 5, 1, 6, 2, 7, 3, 8],
    "strided<[1, 2], offset: 3>": [3, 5, 7, 9, 4, 6, 8, 10],
}


def run(body, results="", others=""):
    text = f"""{others}
    func.func @f(%in: {M}, %out: {M}) -> ({results}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %tag = memref.alloca() : memref<i32>
      {body}
      {"" if results else "return"}
    }}"""
    return run_function(parse(text), "f", [np.arange(8).reshape(2, 4), np.zeros((2, 4), int)])


def faults(*parts, **options):
    kinds = {fault.kind.value for fault in run("\n".join(parts), **options).faults}
    return sorted(kinds - {"leak"})


def copy(source, target, source_type=M, target_type=M):
    return f"memref.copy {source}, {target} : {source_type} to {target_type}\n"


def dma(source, target, source_type=M, target_type=M):
    return (
        f"memref.dma_start {source}[%c0, %c0], {target}[%c0, %c0], %c8, %tag[]"
        f" : {source_type}, {target_type}, memref<i32>\n"
    )


WAIT = "memref.dma_wait %tag[], %c8 : memref<i32>\n"
MOVES = {
    "copy": copy,
    "dma": lambda *parts: dma(*parts) + WAIT,
    "linalg": lambda a, b, s, t: f"linalg.copy ins({a} : {s}) outs({b} : {t})\n",
    "own": lambda a, b, s, t: f'"pad.move"({b}, {a}) : ({t}, {s}) -> ()\n',
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
@pytest.mark.parametrize(("layout", "positions"), LAYOUTS.items())
def test_a_layout_puts_each_element_at_its_position(layout, positions, move):
    type = f"memref<2x4xi32, {layout}>"

    def laid_over(count):
        flat = f"memref<{count}xi32>"
        return run(
            f'%flat = "pad.alloc"() : () -> {flat}\n'
            f"%a = builtin.unrealized_conversion_cast %flat : {flat} to {type}\n"
            + move("%in", "%a", M, type)
            + move("%a", "%out", type, M)
            + f"return %flat : {flat}",
            flat,
        )

    fits = laid_over(max(positions) + 1)
    assert fits.results[0][positions].tolist() == [*range(8)] and fits.results[0].count() == 8
    assert fits.arguments[1].ravel().tolist() == [*range(8)]
    assert [fault.kind.value for fault in laid_over(max(positions)).faults] == ["out of bounds"]


def test_an_allocation_takes_what_its_layout_spans():
    result = run(
        f'%a = "pad.alloc"() : () -> memref<2x4xi32, {TILED}>\n'
        f'"pad.free"(%a) : (memref<2x4xi32, {TILED}>) -> ()'
    )
    assert result.counts.peak_bytes == 40 and not result.faults


def test_a_tiled_buffer_has_no_strides_to_give():
    with pytest.raises(CannotRun, match="needs strides"):
        run(
            f"%a = memref.alloc() : memref<2x4xi32, {TILED}>\n"
            f'%p:6 = "memref.extract_strided_metadata"(%a) : (memref<2x4xi32, {TILED}>)'
            " -> (memref<i32>, index, index, index, index, index)"
        )


def at(name, address, type=M):
    return f'{name} = "pad.alloc"() {{bufopt.offset = {address}}} : () -> {type}\n'


FILL_A, FILL_B, READ_A = copy("%in", "%a"), copy("%in", "%b"), copy("%a", "%out")
CALLEE = f"func.func private @g(%in: {M}) {{ {at('%b', '$')} {FILL_B} return }}"
SHARING = {
    "in sequence": FILL_A + FILL_B + READ_A,
    "read by DMA": FILL_A + dma("%a", "%out") + FILL_B + WAIT,
    "filled by DMA": dma("%in", "%a") + FILL_B + copy("%b", "%out") + WAIT,
    "read during DMA": FILL_B + dma("%in", "%a") + copy("%b", "%out") + WAIT,
    "across a call": FILL_A + f"func.call @g(%in) : ({M}) -> ()\n" + READ_A,
}


@pytest.mark.parametrize("body", SHARING.values(), ids=SHARING)
@pytest.mark.parametrize(("address", "found"), [(68, []), (72, ["overlap"]), (132, [])])
def test_buffers_that_are_needed_together_must_lie_apart(body, address, found):
    callee = CALLEE.replace("$", str(address))
    assert faults(at("%a", 100), at("%b", address), body, others=callee) == found


def test_addresses_are_shared_in_turn_and_between_spaces():
    assert not faults(at("%a", 0), at("%b", 0), FILL_A, READ_A, FILL_B, copy("%b", "%out"))
    for space, found in (("1", []), ("0 : i32", ["overlap"])):
        other = f"memref<2x4xi32, {space}>"
        fill = copy("%in", "%b", M, other)
        assert faults(at("%a", 0), at("%b", 0, other), FILL_A, fill, READ_A) == found


def test_parallel_iterations_cannot_share_an_address():
    loop = "scf.parallel (%i) = (%c0) to (%c8) step (%c1) {"
    assert faults(loop, at("%a", 0), FILL_A, "}") == ["race"]


@pytest.mark.parametrize(
    "use",
    [
        "%v = memref.assume_alignment %a, $ : memref<64xi8>",
        "%v = memref.load %a[%c0] {alignment = $} : memref<64xi8>",
        "%v = vector.load %a[%c0] {alignment = $} : memref<64xi8>, vector<4xi8>",
        "%v = arith.constant 1 : i8\n memref.store %v, %a[%c0] {alignment = $} : memref<64xi8>",
    ],
)
@pytest.mark.parametrize(
    ("source", "alignment"),
    [
        ("%a = memref.alloc() : memref<64xi8>", 16),
        ("%a = memref.alloc() {alignment = 64} : memref<64xi8>", 64),
        ("%a = memref.alloca() : memref<64xi8>", 1),
        (at("%a", 36, "memref<64xi8>"), 4),
        (
            "%arena = memref.alloc() : memref<72xi8>\n"
            "%a = memref.view %arena[%c8][] : memref<72xi8> to memref<64xi8>",
            8,
        ),
    ],
)
def test_a_buffer_has_only_the_alignment_that_it_is_sure_of(use, source, alignment):
    assert not faults(source, use.replace("$", str(alignment)))
    assert faults(source, use.replace("$", str(2 * alignment))) == ["misaligned"]


def bounded(room, most=40):
    return f"""
    func.func @f(%in: memref<?xi8> {{bufopt.max_shape = array<i64: {most}>}}, %to: memref<?xi8>) {{
      %c0 = arith.constant 0 : index
      %n = memref.dim %in, %c0 : memref<?xi8>
      %arena = memref.alloca() : memref<{room}xi8>
      %a = memref.view %arena[%c0][%n] : memref<{room}xi8> to memref<?xi8>
      memref.copy %in, %to : memref<?xi8> to memref<?xi8>
      return
    }}"""


@pytest.mark.parametrize("most", [2, 40])
def test_inputs_reach_their_bound_and_never_pass_it(most):
    assert check_program(bounded(99, most), bounded(most, most))
    assert check_program(bounded(99, most), bounded(most - 1, most)).status == "different"


def test_a_bound_that_is_too_large_to_try_gets_a_note():
    text = bounded(99, 5000)
    result = check_program(text, text, limits=RunLimits(memory_bytes=1000))
    assert result and "bufopt.max_shape is left out" in str(result)


def test_dropped_results_are_found_in_the_arguments_that_they_update():
    def caches(kind, results, body):
        arguments = ", ".join(f"%c{n}: {kind}<2xi32>" for n in range(3))
        return f"""func.func @f({arguments}, %x: i32) -> ({results}) {{ {body} }}"""

    def fill(kind, n):
        return f"linalg.fill ins(%x : i32) outs(%c{n} : {kind}<2xi32>)"

    types = "tensor<2xi32>, tensor<2xi32>"
    fills = "".join(f"%r{n} = {fill('tensor', n)} -> tensor<2xi32>\n" for n in (0, 2))
    before = caches("tensor", types, f"{fills} return %r0, %r2 : {types}")
    right, wrong = (
        caches("memref", "", f"{fill('memref', 0)}\n {fill('memref', n)}\n return") for n in (2, 1)
    )
    assert check_program(before, right, ctx=context())
    assert not check_program(before, wrong, ctx=context())
