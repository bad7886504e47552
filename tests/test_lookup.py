"""Remembered answers about traits follow the op."""

from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def

from xdsl_bufopt.interfaces.allocation import Allocation, Deallocation
from xdsl_bufopt.interfaces.lookup import has, trait_of


def test_a_trait_that_is_added_later_is_found():
    @irdl_op_definition
    class LateOp(IRDLOperation):
        name = "test.late"
        traits = traits_def()

    op = LateOp.create()
    # Each new set of traits may get the address of an earlier one.
    for trait in (Allocation(on_stack=True), Deallocation()):
        assert not has(op, type(trait)) and trait_of(op, type(trait)) is None
        LateOp.traits.add_trait(trait)
        assert has(op, type(trait)) and trait_of(op, type(trait)) is trait
