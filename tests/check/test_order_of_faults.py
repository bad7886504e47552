"""A new version may not fault before an assertion, or between the waits for two transfers."""

import pytest

from xdsl_bufopt import check_program

GUARD = 'cf.assert %p, "no size"'
ALLOCATE = "%scratch = memref.alloca(%size) : memref<?xi32>"
WAIT = "memref.dma_wait %tag[%c0], %c1 : memref<1xi32>"
FREE = "memref.dealloc %second : memref<1xi32>"


def sized(*lines):
    return f"""func.func @f(%p: i1) {{
      %good = arith.constant 1 : index
      %bad = arith.constant -1 : index
      %size = arith.select %p, %good, %bad : index
      {" ".join(lines)}
      return
    }}"""


@pytest.mark.parametrize(
    ("lines", "reason"), [([ALLOCATE, GUARD], "negative size"), ([], "runs to its end")]
)
def test_a_failed_assertion_must_still_be_reached(lines, reason):
    result = check_program(sized(GUARD, ALLOCATE), sized(*lines))
    assert result.status == "different" and reason in result.functions[0].reason


def test_what_follows_a_failed_assertion_does_not_count():
    assert check_program(sized(GUARD, ALLOCATE), sized(GUARD))


def transfers(*lines):
    kinds = ", ".join(["memref<1xi32>"] * 3)
    return f"""func.func @f(%first: memref<1xi32>, %out: memref<1xi32>, %tag: memref<1xi32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %second = memref.alloc() : memref<1xi32>
      memref.dma_start %first[%c0], %out[%c0], %c1, %tag[%c0] : {kinds}
      memref.dma_start %first[%c0], %second[%c0], %c1, %tag[%c0] : {kinds}
      {" ".join(lines)}
      return
    }}"""


def test_a_wait_ends_only_the_oldest_transfer():
    result = check_program(transfers(WAIT, WAIT, FREE), transfers(WAIT, FREE, WAIT))
    assert result.status == "different" and "use after free" in result.functions[0].reason


KEPT = 'cf.assert %keeps, "freed"\n'
STORE = "memref.store %x, %m[] : memref<i32>\n"


def guarded_write(body):
    return f"""
    func.func @f(%keeps: i1, %x: i32) {{
      %m = memref.alloc() : memref<i32>
      scf.if %keeps {{}} else {{ memref.dealloc %m : memref<i32> }}
      {body}
      return
    }}"""


def test_a_write_that_passes_its_guard_is_a_difference():
    result = check_program(guarded_write(KEPT + STORE), guarded_write(STORE + KEPT))
    assert result.status == "different" and "use after free" in str(result)


def test_a_fault_that_the_original_has_too_is_none():
    assert check_program(guarded_write(STORE + KEPT), guarded_write(STORE + KEPT)).status == "same"
