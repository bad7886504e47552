"""The programs of the lit tests keep their meaning under each option, and MLIR reads the output."""

from functools import cache

import pytest
from folders import FILECHECK

from xdsl_bufopt import check_program
from xdsl_bufopt.reading import new_context, read_pipeline

LIT_TESTS = FILECHECK / "passes"
FAMILIES = ["tensor", "vector", "bufferization", "calls", "copies", "control-flow"]
FILES = [LIT_TESTS / "bufferize" / f"{family}.mlir" for family in FAMILIES]
FILES.append(LIT_TESTS / "bufferize" / "eliminate-empty-tensors.mlir")


def whole(options=""):
    return f"one-shot-bufferize{{bufferize-function-boundaries {options}}}"


AT_ONCE = {
    "default": whole(),
    "identity": whole(
        "function-boundary-type-conversion=identity-layout-map analysis-heuristic=top-down"
    ),
    "copying": whole(
        "function-boundary-type-conversion=fully-dynamic-layout-map copy-before-write"
    ),
    "no-empty": f"eliminate-empty-tensors,{whole()}",
}
IN_STEPS = {
    "bodies-first": f"one-shot-bufferize,{whole()}",
    "tensor-first": f"{whole('dialect-filter=tensor,func')},{whole()}",
    "tensor-last": f"{whole('dialect-filter=scf,linalg,vector,bufferization')},{whole()}",
}
# An argument that has stayed a tensor is no destination for `materialize_in_destination`.
CASES = [
    pytest.param(path, pipeline, id=f"{path.stem}-{name}")
    for path in FILES
    for name, pipeline in (AT_ONCE | ({} if path.stem == "bufferization" else IN_STEPS)).items()
]


@pytest.mark.parametrize(("path", "pipeline"), CASES)
def test_meaning_is_kept(path, pipeline, parse, request):
    before, after = path.read_text(), transformed(parse, path, pipeline)
    assert "tensor<" not in "".join(line for line in after.splitlines() if "global" not in line)
    if "vector.mask" in before:
        # The interpreter takes masks as operands only.
        mlir_opt = request.getfixturevalue("mlir_opt")
        before, after = (mlir_opt(text, "--lower-vector-mask") for text in (before, after))
    result = check_program(before, after, trials=4)
    assert result.status == "same", str(result)


@pytest.mark.parametrize(("path", "pipeline"), CASES)
def test_mlir_accepts_the_output(path, pipeline, parse, mlir_opt):
    assert "memref<" in mlir_opt(transformed(parse, path, pipeline))


@cache
def transformed(parse, path, pipeline):
    module, ctx = parse(path.read_text()), new_context()
    for step in read_pipeline(pipeline):
        step.apply(ctx, module)
    return str(module)
