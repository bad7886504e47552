"""What a branch makes from nothing does not share a buffer with what another branch yields."""

import pytest
from programs.optional_layers import optional_layer

from xdsl_bufopt import check_program
from xdsl_bufopt.reading import new_context, read_module, read_pipeline


def test_the_tiles_are_computed_in_place():
    ctx, text = new_context(), optional_layer()
    module = read_module(ctx, text, "layer")
    read_pipeline("bufopt")[0].apply(ctx, module)
    assert "memref.copy" not in str(module)
    assert check_program(text, module, no_leaks=True).status == "same"


@pytest.mark.parametrize(
    "choices",
    [
        {"second": "%tiled"},
        {"start": "%either", "read": "%outer"},
        {"start": "%outer", "read": "%outer"},
        {"first": "%either", "read": "%outer"},
        {"first": "%sum", "read": "%outer"},
    ],
)
def test_a_buffer_that_others_see_is_not_given_up(choices):
    pipeline = "one-shot-bufferize{bufferize-function-boundaries}"
    assert check_program(optional_layer(**choices), pipeline=pipeline).status == "same"
