"""What ordering does to the real peak and the real copies."""

import random

import pytest
from programs.orders import buffer_graph_program, tensor_graph_program
from programs.properties import context, parse

from xdsl_bufopt import BufoptPass, OrderForPeakPass, report_memory
from xdsl_bufopt.passes import bufopt


def figures(module, **options):
    BufoptPass(minimize_peak=True, **options).apply(context(), module)
    (usage,) = report_memory(module)
    return usage.heap_peak.size.bytes, usage.copies.count


@pytest.mark.parametrize("out_params", [False, True])
def test_the_peak_often_falls_and_never_rises(monkeypatch, out_params):
    texts = [tensor_graph_program(random.Random(seed), dynamic=False) for seed in range(40)]
    modules = list(map(parse, texts))
    ordered = [figures(module.clone(), out_params=out_params) for module in modules]
    monkeypatch.setattr(bufopt, "order_for_peak", lambda *_: None)
    given = [figures(module, out_params=out_params) for module in modules]
    for text, (peak, copies), (old_peak, old_copies) in zip(texts, ordered, given):
        assert peak <= old_peak and copies == old_copies, text
    assert sum(new < old for new, old in zip(ordered, given)) >= 10


def test_the_programs_on_buffers_reach_the_pass():
    changed = 0
    for seed in range(30):
        before = str(module := parse(buffer_graph_program(random.Random(seed))))
        OrderForPeakPass().apply(context(), module)
        changed += str(module) != before
    assert changed >= 8


def test_a_stack_allocation_passes_no_unknown_op():
    module = parse("""
    func.func @f(%v: f32, %i: index) -> (f32, f32) {
      %s = memref.alloca() : memref<4xf32>
      "test.op"() : () -> ()
      %a = memref.alloc() : memref<64xf32>
      linalg.fill ins(%v : f32) outs(%a : memref<64xf32>)
      %b = memref.alloc() : memref<64xf32>
      linalg.fill ins(%v : f32) outs(%b : memref<64xf32>)
      %x = memref.load %a[%i] : memref<64xf32>
      %y = memref.load %b[%i] : memref<64xf32>
      memref.store %x, %s[%i] : memref<4xf32>
      func.return %x, %y : f32, f32
    }""")
    OrderForPeakPass().apply(context(), module)
    text = str(module)
    assert text.index("%s =") < text.index("test.op") < text.index("%x =") < text.index("%b =")


def test_a_loop_is_no_worse_once_its_buffers_are_hoisted():
    lowered = 0
    for seed in range(100, 130):
        text = tensor_graph_program(random.Random(seed), dynamic=False, in_loop=True)
        plain = (module := parse(text)).clone()
        BufoptPass().apply(context(), plain)
        peak, given = figures(module)[0], report_memory(plain)[0].heap_peak.size.bytes
        assert peak <= given, text
        lowered += peak < given
    assert lowered >= 8
