"""The lowerings of `bufferization.dealloc` and `bufferization.clone`, run in the interpreter."""

import random
import subprocess

import pytest
from programs import buffer_program
from programs.properties import TRIALS, Line, hold
from xdsl.context import Context

from xdsl_bufopt import BufoptError, ConvertBufferizationToMemrefPass, check_program
from xdsl_bufopt.passes.deallocate import lower_deallocations

CONVERT = "convert-bufferization-to-memref"
CELL = "memref<i32>"


def aliasing_program(rng):
    """Frees a random choice of buffers that may be one another, then what is left of them."""
    lines = ["%yes = arith.constant true", "%no = arith.constant false"]
    fresh = [f"%new{n}" for n in range(3)]
    lines += [f"{name} = memref.alloc() : {CELL}" for name in fresh]
    values = list(fresh)
    for n in range(3):
        first, second = rng.sample(values, 2)
        lines.append(
            f"%pick{n} = arith.select {rng.choice(['%p', '%q'])}, {first}, {second} : {CELL}"
        )
        values.append(f"%pick{n}")

    def typed(names):
        return f"({', '.join(names)} : {', '.join([CELL] * len(names))})"

    # Every buffer is owned under some name, so the two ops together free each exactly once.
    owned = [(name, "%yes") for name in fresh]
    owned += [(rng.choice(values), rng.choice(["%p", "%q", "%no"])) for _ in range(3)]
    rng.shuffle(owned)
    buffers, conditions = zip(*owned)
    kept = rng.choices(values, k=2)
    lines += [
        f"%a, %b = bufferization.dealloc {typed(buffers)} if ({', '.join(conditions)}) "
        f"retain {typed(kept)}",
        *(f"memref.store %x, {name}[] : {CELL}" for name in kept),
        f"bufferization.dealloc {typed(kept)} if (%a, %b)",
        "return %a, %b : i1, i1",
    ]
    return "func.func @main(%p: i1, %q: i1, %x: i32) -> (i1, i1) {\n" + "\n".join(lines) + "\n}"


@pytest.fixture(params=["pairs", "table"])
def strategy(request, monkeypatch):
    most = 10**6 if request.param == "pairs" else -1
    monkeypatch.setattr(lower_deallocations, "MOST_COMPARISONS", most)


def test_each_buffer_is_freed_once(strategy):
    line = Line(aliasing_program, "bufferization-lower-deallocations", no_leaks=True)
    for seed in range(20):
        hold(line, line.seeded(seed))


def test_what_mlir_emits(strategy, mlir_opt):
    lowered = 0
    for seed in range(20):
        text = buffer_program(random.Random(seed), frees="none", escapes=False)
        command = ["mlir-opt-22", "--ownership-based-buffer-deallocation"]
        freed = subprocess.run(command, input=text, capture_output=True, text=True).stdout
        # MLIR refuses loops of branches, and may return a buffer that the caller cannot free.
        if "bufferization.dealloc" not in freed:
            continue
        if check_program(freed, freed, trials=TRIALS, no_leaks=True).status == "same":
            hold(Line(buffer_program, CONVERT, no_leaks=True), freed)
            lowered += 1
    assert lowered >= 3


def clone_of(source, view, type):
    return f"""
    func.func @main(%m: {source}) -> {type} {{
      %view = {view} : {source} to {type}
      %copy = bufferization.clone %view : {type} to {type}
      return %copy : {type}
    }}"""


@pytest.mark.parametrize(
    "source, view, type",
    [
        ("memref<f32>", "memref.cast %m", "memref<*xf32>"),
        ("memref<?x3xf32>", "memref.cast %m", "memref<*xf32>"),
        ("memref<2x3xf32>", "memref.cast %m", "memref<?x?xf32, strided<[?, ?], offset: ?>>"),
        ("memref<2x3xf32>", "memref.cast %m", "memref<?x?xf32, strided<[3, 1]>>"),
        ("memref<9xf32>", "memref.subview %m[1] [3] [2]", "memref<3xf32, strided<[2], offset: 1>>"),
        (
            "memref<2x3xf32>",
            "memref.transpose %m (i, j) -> (j, i)",
            "memref<3x2xf32, strided<[1, 3]>>",
        ),
    ],
)
def test_clones_of_any_layout(source, view, type):
    result = check_program(clone_of(source, view, type), pipeline=CONVERT, no_leaks=True)
    assert result.status == "same", result


def test_a_layout_that_cannot_be_made_is_refused(parse):
    type = "memref<4xf32, affine_map<(i)[s] -> (i floordiv 2 + s)>>"
    module = parse(f"""
    func.func @f(%m: {type}, %plain: {CELL}) {{
      %fine = bufferization.clone %plain : {CELL} to {CELL}
      %copy = bufferization.clone %m : {type} to {type}
      return
    }}""")
    before = str(module)
    with pytest.raises(BufoptError, match="cannot lower the clone %copy in @f"):
        ConvertBufferizationToMemrefPass().apply(Context(), module)
    assert str(module) == before
