"""
Turns tensors into buffers, and decides which operands can be written in place.

Start from a program in which every write goes to a new buffer, which is plainly right. Then let
writes share buffers one at a time, keeping one rule for each class of tensors that may share a
buffer: no in-place write of the class happens while one of its tensors is still to be read.

Read `one_shot_bufferize` (the pass) and `analysis` (a module, with `summary` for calls) first. One
function is decided by `graph` and `graph_builder` (the choices), `reads` with `timeline` and
`parts` (what is still to be read), and `decisions` (the rule). `conflicts` and `reports` say why a
copy was made. `plan` is the outcome, which `rewrite_module` and `rewrite_body` carry out with
`builder`, `joins`, `overlaps`, `signatures` and `targets`. `globals` handles tensors in globals.
`branches` finds the results of conditionals that need not share a class with what they yield.
`shared_outputs` and `whole_copies` find the parallel loops whose body needs a copy, and `settings`
holds the options. Last, `marks` takes off what LLVM is told and no longer holds, and `alignments`
gives the new buffers the alignment that their users state.

Two steps run before all that, to spare copies: `empty_tensors` changes where tensors are computed,
along the chains that `versions` finds, and `early_reads` reads an old element before the update.

`landings` refuses a required write that a copy would keep from the program's buffer, and
`early_copies` a copy of what asynchronous work is still writing. `refusals` finds out about any
refusal before other steps have changed the program.
"""

from xdsl_bufopt.passes.bufferize.analysis import TensorAnalysis
from xdsl_bufopt.passes.bufferize.early_reads import read_before_updates
from xdsl_bufopt.passes.bufferize.empty_tensors import eliminate_empty_tensors
from xdsl_bufopt.passes.bufferize.refusals import check_bufferizable, has_tensors
from xdsl_bufopt.passes.bufferize.rewrite_module import bufferize
from xdsl_bufopt.passes.bufferize.settings import Settings
from xdsl_bufopt.passes.bufferize.targets import Target

__all__ = [
    "Settings",
    "Target",
    "TensorAnalysis",
    "bufferize",
    "check_bufferizable",
    "eliminate_empty_tensors",
    "has_tensors",
    "read_before_updates",
]
