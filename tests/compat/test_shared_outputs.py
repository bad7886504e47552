"""An iteration of `scf.forall` inserts only into a shared output, as MLIR requires."""

import pytest
from programs.properties import parse
from xdsl.utils.exceptions import VerifyException


def inserting_into(destination):
    return f"""
    func.func @main(%t: tensor<2xi32>, %part: tensor<1xi32>) -> tensor<2xi32> {{
      %r = scf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<2xi32> {{
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %part into {destination}[%i] [1] [1]
            : tensor<1xi32> into tensor<2xi32>
        }}
      }}
      return %r : tensor<2xi32>
    }}"""


def test_only_a_shared_output_is_a_destination():
    parse(inserting_into("%o"))
    with pytest.raises(VerifyException, match="only insert into a shared output"):
        parse(inserting_into("%t"))
