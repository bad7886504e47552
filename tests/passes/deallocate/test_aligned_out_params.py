"""A result is computed in the buffer of an outside caller only if any alignment will do."""

import pytest
from programs.properties import Line, parse, transform

TYPE = "memref<16xi32>"


@pytest.mark.parametrize("is_forwarded", [False, True])
@pytest.mark.parametrize("stated", ["", "{alignment = 64 : i64}"])
def test_an_aligned_store_keeps_its_buffer(stated, is_forwarded):
    forwarder = f"""
    func.func @main(%x: i32, %i: index) -> {TYPE} {{
      %m = func.call @make(%x, %i) : (i32, index) -> {TYPE}
      return %m : {TYPE}
    }}"""
    module = parse(f"""
    func.func {"private" * is_forwarded} @make(%x: i32, %i: index) -> {TYPE} {{
      %m = memref.alloc() {{alignment = 64 : i64}} : {TYPE}
      memref.store %x, %m[%i] {stated} : {TYPE}
      return %m : {TYPE}
    }}
    {forwarder * is_forwarded}""")
    transform(Line(None, "bufopt{out-params}"), module)
    assert "func.return %" not in str(module)
    assert str(module).count("memref.alloc") == str(module).count("memref.copy") == bool(stated)
