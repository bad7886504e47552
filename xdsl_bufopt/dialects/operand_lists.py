"""Changes the length of an op's operand lists in place."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Operation

from xdsl_bufopt.interfaces.slices import integers


def resize_segments(op: Operation, growth: Mapping[int, int]) -> None:
    """Records that the list which holds each of these operands grows, or shrinks, by so many."""
    for table in (op.properties, op.attributes):
        if not isinstance(segments := table.get("operandSegmentSizes"), DenseArrayBase):
            continue
        table["operandSegmentSizes"] = _resized(segments, growth.items())
        # `cf.switch` divides its last list among the cases.
        if isinstance(cases := table.get("case_operand_segments"), DenseArrayBase):
            start = sum(integers(segments)[:-1])
            inner = [(index - start, n) for index, n in growth.items() if index >= start]
            table["case_operand_segments"] = _resized(cases, inner)


def _resized(segments: DenseArrayBase, growth: Iterable[tuple[int, int]]) -> DenseArrayBase:
    sizes = list(integers(segments))
    ends = list(accumulate(sizes))
    for index, change in growth:
        sizes[bisect_right(ends, index)] += change
    return DenseArrayBase.from_list(i32, sizes)
