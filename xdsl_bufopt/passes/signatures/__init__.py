"""
Changes what functions return, together with all their calls.

A function changes only if every use of it is a known call, and no caller can tell.
`out_param_plan` decides for `out_params`. It asks `unfreeable` who may free a result, and
`addresses` who relies on where it lies. `drop_equivalent_results` stands alone.
"""

from xdsl_bufopt.passes.signatures.drop_equivalent_results import (
    drop_equivalent_results as drop_results,
)
from xdsl_bufopt.passes.signatures.out_params import results_to_out_params

__all__ = ["drop_results", "results_to_out_params"]
