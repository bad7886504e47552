"""A slice that stands in for an empty tensor is not copied when it cannot be written in place."""

import pytest
from programs.tiled_stencils import tiled_stencil

from xdsl_bufopt import check_program
from xdsl_bufopt.reading import new_context, read_module, read_pipeline


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("start, tiles, copied_in", [("%empty", 3, False), ("%old", 2, True)])
def test_only_old_contents_are_copied_before_the_loop(parallel, start, tiles, copied_in):
    ctx, text = new_context(), tiled_stencil(parallel, start, tiles=tiles)
    module = read_module(ctx, text, "stencil")
    read_pipeline("bufopt")[0].apply(ctx, module)
    before_loop = str(module).split("scf.for")[0]
    assert ("memref.copy" in before_loop) == copied_in
    assert check_program(text, module, no_leaks=True).status == "same"
