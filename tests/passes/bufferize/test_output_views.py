"""Only the op that may copy all of a shared output gets the copy from before the loop."""

import pytest
from programs.output_views import output_view

from xdsl_bufopt import check_program


@pytest.mark.parametrize("view", ["cast", "slice", "call", "select"])
@pytest.mark.parametrize("is_carried, updated", [(False, "%v"), (True, "%o")])
def test_other_uses_of_a_view_keep_the_output(view, is_carried, updated):
    text = output_view(view, is_carried, updated=updated)
    pipeline = "one-shot-bufferize{bufferize-function-boundaries}"
    assert check_program(text, pipeline=pipeline).status == "same"
