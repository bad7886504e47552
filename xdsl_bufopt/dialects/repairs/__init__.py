"""
Repairs to xDSL's lexer, parser, printer and builtin attributes, which belong to no dialect.

Each is a function that can be deleted on its own. A test says when xDSL no longer needs it.
"""

from functools import cache

from xdsl_bufopt.dialects.repairs import (
    elements,
    floats,
    locations,
    modules,
    names,
    semi_affine,
    source_text,
)

REPAIRS = (
    source_text.encoding,
    source_text.comment_ends,
    source_text.unclosed_strings,
    source_text.escaped_text,
    floats.hexadecimal_elements,
    floats.hexadecimal_arrays,
    floats.nan_payloads,
    floats.wide_floats,
    elements.exact_splats,
    elements.packed_integers,
    elements.sparse_elements,
    locations.location_forms,
    locations.later_aliases,
    locations.argument_locations,
    semi_affine.symbolic_factors,
    names.distinct_names,
    names.numbered_blocks,
    modules.module_visibility,
    modules.resource_names,
    modules.empty_input,
    modules.located_errors,
)


@cache
def install() -> None:
    for repair in REPAIRS:
        repair()
