"""A buffer that may come back from a declaration or an unknown op, which the checker cannot run."""

import pytest
from programs.properties import context, parse, pipeline

T, M = "tensor<2xi32>", "memref<2xi32>"
WHOLE = "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops}"
READ = 'bufferization.access = "read"'
CALLEES = f"""
func.func private @view({T} {{{READ}}}) -> {M}
func.func private @send({T} {{{READ}, bufopt.keeps}})
func.func private @look({T} {{{READ}}})
func.func private @show(%t: {T}, %table: memref<{M}>) {{
  %m = bufferization.to_buffer %t read_only : {T} to {M}
  memref.store %m, %table[] : memref<{M}>
  return
}}"""
SHOW = f"({T}, memref<{M}>) -> ()"


@pytest.mark.parametrize("passes", [WHOLE, "one-shot-bufferize{allow-unknown-ops}"])
@pytest.mark.parametrize(
    ("use", "copies"),
    [
        (f"%m = func.call @view(%a) : ({T}) -> {M}", 1),
        (f"func.call @send(%a) : ({T}) -> ()", 1),
        (f"func.call @show(%a, %table) : {SHOW}", 1),
        (f"%f = func.constant @show : {SHOW}\nfunc.call_indirect %f(%a, %table) : {SHOW}", 1),
        (f"%m = builtin.unrealized_conversion_cast %a : {T} to {M}", 1),
        (f"func.call @look(%a) : ({T}) -> ()", 0),
        (f"%n = builtin.unrealized_conversion_cast %a : {T} to i64", 0),
    ],
)
def test_an_update_is_copied_only_if_the_buffer_may_still_be_read(passes, use, copies):
    module = parse(f"""{CALLEES}
    func.func @f(%x: i32, %y: i32, %i: index, %table: memref<{M}>) -> {T} {{
      %a = tensor.from_elements %x, %x : {T}
      {use}
      %b = tensor.insert %y into %a[%i] : {T}
      return %b : {T}
    }}""")
    for step in pipeline(passes).passes:
        step.apply(context(), module)
    assert str(module).partition("@f(")[2].count("memref.copy") == copies
