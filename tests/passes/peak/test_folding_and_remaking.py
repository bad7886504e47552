"""Transposes, broadcasts and fills: the same results, in no more memory and with no more copies."""

import random
import re
from collections import Counter

import pytest
from programs import odd_folds
from programs.properties import hold
from programs.transposes import transpose_program

from xdsl_bufopt import BufoptPass, check_program, report_memory
from xdsl_bufopt.passes.peak.folding import FoldTransposesAndBroadcastsPass
from xdsl_bufopt.passes.peak.remaking import RemakeFillsAndBroadcastsPass
from xdsl_bufopt.reading import new_context, read_module


def transformed(text, *passes):
    ctx = new_context(allow_unregistered=True)
    module = read_module(ctx, text, "test")
    for each in passes:
        each.apply(ctx, module)
    module.verify()
    return module


def both(explain=False):
    return RemakeFillsAndBroadcastsPass(explain), FoldTransposesAndBroadcastsPass(explain)


def programs(count):
    return [transpose_program(random.Random(seed)) for seed in range(count)]


# In the last four, a reader would have put its result into the buffer that goes.
@pytest.mark.parametrize("seed", [*range(12), 210, 311, 374, 379])
def test_nothing_gets_dearer(seed):
    text = transpose_program(random.Random(seed))
    before, after = transformed(text, BufoptPass()), transformed(text, *both(), BufoptPass())
    assert check_program(transformed(text), after, trials=2, no_leaks=True).status == "same"
    (old,), (new,) = report_memory(before), report_memory(after)
    assert new.copies.count <= old.copies.count
    if None not in (old.heap_peak.size.bytes, new.heap_peak.size.bytes):
        assert new.heap_peak.size.bytes <= old.heap_peak.size.bytes


def test_the_programs_reach_the_rules_and_their_limits(capsys):
    for text in programs(60):
        transformed(text, *both(explain=True))
    verdicts = ["takes no buffer", "is made again", "is made once", "may change", "overwritten"]
    found = Counter(re.findall("|".join([*verdicts, "extent of a loop"]), capsys.readouterr().err))
    assert len(found) == 6 and found["takes no buffer"] > 60


def test_mlir_accepts_the_maps(mlir_opt):
    texts = [str(transformed(text, *both())) for text in programs(60)]
    assert mlir_opt("\n// -----\n".join(texts), "--split-input-file").count("@main") == len(texts)


@pytest.mark.parametrize("line", odd_folds.LINES, ids=str)
def test_what_is_valid_only_as_it_stands(line):
    for seed in range(12):
        hold(line, line.seeded(seed))


@pytest.mark.parametrize("make", [odd_folds.hidden_size_program, odd_folds.cancelled_loop_program])
def test_mlir_accepts_the_sizes_that_a_fold_reveals(make, mlir_opt):
    given = [make(random.Random(seed)) for seed in range(40)]
    folded = [str(transformed(text, *both())) for text in given]
    assert any(new != str(transformed(old)) for old, new in zip(given, folded))
    for texts in given, folded:
        assert mlir_opt("\n// -----\n".join(texts), "--split-input-file").count("@main") == 40


T = "tensor<2x2xi32>"
M = "memref<2x2xi32>"
READ = f"%r = linalg.add ins(%t, %b : {T}, {T}) outs(%b : {T}) -> {T}"
LATER = f"""%r = "some.later"() ({{
  {READ.replace("%r", "%q")}
  "some.end"(%q) : ({T}) -> ()
}}) : () -> {T}"""


def around(before="", between="", reader=READ, source="%a"):
    return f"""
    func.func private @other({T})
    func.func @main(%a: {T}, %b: {T}, %m: {M}, %c: i1) -> {T} {{
      %e = tensor.empty() : {T}
      {before}
      %t = linalg.transpose ins({source} : {T}) outs(%e : {T}) permutation = [1, 0]
      {between}
      {reader}
      return %r : {T}
    }}"""


def test_a_plain_transpose_goes(capsys):
    assert "linalg.transpose" not in str(transformed(around(), *both(explain=True)))
    assert capsys.readouterr().err == (
        "%t in @main takes no buffer: %a is read in its place, which saves 16 bytes\n"
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (around(between=f"func.call @other(%a) : ({T}) -> ()"), "may be overwritten"),
        (around(between=f"bufferization.dealloc_tensor %a : {T}"), "may change"),
        (around(f"%p = bufferization.to_buffer %a : {T} to {M}"), "may change"),
        (around(f'"some.keep"(%a) : ({T}) -> ()'), "may change"),
        (around(f"%s = bufferization.to_tensor %m restrict : {M} to {T}", source="%s"), "change"),
        (
            around(
                f"%s = arith.select %c, %a, %b : {T}",
                f"func.call @other(%a) : ({T}) -> ()",
                source="%s",
            ),
            "may be overwritten",
        ),
        (
            around(reader=LATER),
            "at any later time",
        ),
        (around(reader=f"%r = arith.select %c, %t, %b : {T}"), "needs it in a buffer"),
    ],
    ids=["call", "free", "exposed", "unknown op", "buffer", "alias", "unknown region", "select"],
)
def test_what_keeps_its_buffer(text, reason, capsys):
    assert str(transformed(text, *both(explain=True))) == str(transformed(text))
    assert reason in capsys.readouterr().err
