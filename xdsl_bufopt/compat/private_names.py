"""
The private names of xDSL that the package relies on. A test keeps the list complete.

They are checked before anything is patched, because a patch that merely calls a renamed method
would apply, and then fail in the middle of a file.
"""

PRIVATE_NAMES = {
    "Parser": (
        "_TensorLiteralElement",
        "_current_token",
        "_get_op_by_name",
        "_parse_bool_int_or_float",
        "_parse_builtin_densearray_attr",
        "_parse_dense_literal_type",
        "_parse_dialect_resource_handle",
        "_parse_extended_type_or_attribute",
        "_parse_location",
        "_parse_optional_builtin_parametrized_attr",
        "_parse_tensor_literal",
        "_parse_tensor_literal_element",
        "_parser_state",
        "_raw_scan_balanced",
        "_resume_from",
    ),
    "AffineParser": ("_create_binop_expr", "_parse_affine_expr"),
    "MLIRLexer": ("_unescaped_characters_regex", "_whitespace_regex"),
    "Printer": ("_populate_block_name", "_ssa_values"),
    "DenseIntOrFPElementsAttr": ("_print_dense_list",),
    "OpTraits": ("_traits",),
    "RegionBlocks": ("_region",),
    "Dialect": ("_interfaces",),
    "OpAsmDialectInterface": ("_blob_storage",),
    "Context": (
        "_loaded_attrs",
        "_loaded_dialects",
        "_loaded_ops",
        "_loaded_types",
        "_registered_dialects",
    ),
}


def check_private_names() -> None:
    # Imported here, so that a failure counts as one of the check.
    from xdsl.context import Context
    from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
    from xdsl.dialects.builtin import Builtin, DenseIntOrFPElementsAttr
    from xdsl.ir import OpTraits, Region
    from xdsl.parser import Parser
    from xdsl.parser.affine_parser import AffineParser
    from xdsl.printer import Printer
    from xdsl.utils.mlir_lexer import MLIRLexer

    # Fields exist only on instances.
    instances = (Parser(Context(), ""), Printer(), Builtin, Context(), OpAsmDialectInterface())
    instances += (OpTraits(tuple), Region().blocks)
    owners = {type(instance).__name__: instance for instance in instances}
    owners |= {cls.__name__: cls for cls in (AffineParser, MLIRLexer, DenseIntOrFPElementsAttr)}
    for owner, names in PRIVATE_NAMES.items():
        for name in names:
            if not hasattr(owners[owner], name):
                raise AttributeError(f"{owner} has no {name}")
