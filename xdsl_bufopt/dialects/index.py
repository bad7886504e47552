"""xDSL's own traits say all that there is to say about the ops of `index`."""

from xdsl_bufopt.dialects.common.table import TraitTable

TRAITS: TraitTable = {}
