"""
The table of every patch to xDSL.

`tests/compat/test_patches.py` fails when plain xDSL no longer needs a patch, and when the package
changes a class that the patch's row does not name. Apart from these patches, only the `TRAITS`
tables of `dialects/` change xDSL's classes, and only their traits.
"""

from typing import NamedTuple


class Patch(NamedTuple):
    path: str
    """The function that applies it, as `module:function` within this package."""

    classes: str
    """The names of the classes that it changes. They may hold `*`."""

    @property
    def name(self) -> str:
        return self.path.partition(":")[2]


CORE = "core"
"""Applied at the start."""
UNSIGNED_LOOPS = "unsigned loops"
"""Applied when the first such loop appears. Every other group is applied with its dialect."""

PATCHES = {
    CORE: (
        Patch("core.source_text:encoding", "Parser"),
        Patch("core.source_text:comment_ends", "MLIRLexer"),
        Patch("core.source_text:unclosed_strings", "MLIRLexer"),
        Patch("core.source_text:escaped_text", "BaseParser"),
        Patch("core.floats:hexadecimal_elements", "AttrParser _TensorLiteralElement"),
        Patch("core.floats:hexadecimal_arrays", "AttrParser"),
        Patch(
            "core.floats:nan_payloads",
            "BFloat16Type Float16Type Float32Type FloatData ReducedPrecisionFloatType",
        ),
        Patch("core.floats:wide_floats", "Printer"),
        Patch("core.elements:exact_splats", "DenseIntOrFPElementsAttr"),
        Patch("core.elements:packed_integers", "AttrParser DenseIntOrFPElementsAttr"),
        Patch("core.splats:large_splats", "AttrParser BytesAttr DenseIntOrFPElementsAttr"),
        Patch("core.elements:sparse_elements", "AttrParser DenseIntOrFPElementsAttr"),
        Patch("core.locations:location_forms", "AttrParser"),
        Patch("core.locations:later_aliases", "AttrParser"),
        Patch("core.locations:argument_locations", "Parser"),
        Patch("core.semi_affine:symbolic_factors", "AffineParser"),
        Patch("core.semi_affine:long_expressions", "AffineParser"),
        Patch("core.names:distinct_names", "Printer"),
        Patch("core.names:numbered_blocks", "Block"),
        Patch("core.modules:module_visibility", "ModuleOp"),
        Patch("core.modules:resource_names", "AttrParser"),
        Patch("core.modules:empty_input", "Parser"),
        Patch("core.modules:located_errors", "Parser"),
        Patch("core.generic_form:generic_form", "Parser Printer"),
        Patch("core.symbols:indexed_symbols", "SymbolTable"),
        Patch("core.symbols:outer_symbols", "SymbolTable"),
        Patch("core.blocks:counted_blocks", "Region RegionBlocks"),
        Patch("core.offers:shared_names", "Context"),
        Patch("core.driver:whole_output", "xDSLOptMain"),
        Patch("core.driver:bytecode_files", "xDSLOptMain"),
    ),
    "affine": (
        Patch("affine.indexing:map_attributes", "ApplyOp MinOp"),
        Patch("affine.memory:subscripts", "LoadOp StoreOp VectorLoadOp VectorStoreOp"),
        Patch("affine.regions:affine_if", "IfOp"),
        Patch("affine.regions:affine_parallel", "ParallelOp"),
    ),
    "arith": (
        Patch("arith.arithmetic:unranked_arithmetic", "*Op"),
        Patch("arith.arithmetic:exact_flags", "DivSIOp DivUIOp ShRSIOp ShRUIOp"),
        Patch(
            "arith.casts:shaped_casts",
            "ExtFOp ExtSIOp ExtUIOp FPToSIOp FPToUIOp IndexCastOp SIToFPOp TruncFOp TruncIOp "
            "UIToFPOp",
        ),
        Patch("arith.casts:cast_flags", "ExtFOp TruncFOp TruncIOp"),
        Patch("arith.comparisons:shaped_comparisons", "CmpfOp CmpiOp"),
        Patch("arith.comparisons:shaped_conditions", "SelectOp"),
    ),
    "bufferization": (
        Patch("bufferization.syntax:tensor_memory_space", "AllocTensorOp"),
        Patch(
            "bufferization.syntax:conversion_types",
            "CloneOp MaterializeInDestinationOp ToBufferOp ToTensorOp",
        ),
        Patch("bufferization.syntax:to_buffer_attributes", "ToBufferOp"),
    ),
    "cf": (
        Patch("cf:branch_weights", "ConditionalBranchOp"),
        Patch("cf:signed_integer_switch", "SwitchOp"),
    ),
    "func": (
        Patch("func.signatures:function_attributes", "FuncOp"),
        Patch("func.signatures:call_attributes", "CallOp"),
    ),
    "gpu": (Patch("gpu:implied_segments", "DeallocOp MemcpyOp"),),
    "linalg": (
        Patch("linalg.generic:generic_results", "GenericOp"),
        Patch("linalg.named:named_ops", "*Op NamedOperation"),
        Patch("linalg.shaped:transpose_and_broadcast", "BroadcastOp TransposeOp"),
        Patch("linalg.shaped:several_reductions", "ReduceOp"),
    ),
    "math": (Patch("math:unranked_math", "*Op"),),
    "memref": (
        Patch("memref.dma:dma_operands", "DmaStartOp DmaWaitOp"),
        Patch(
            "memref.syntax:custom_forms",
            "CastOp CopyOp ExtractAlignedPointerAsIndexOp MemorySpaceCastOp RankOp",
        ),
        Patch("memref.syntax:dim_attributes", "DimOp"),
        Patch("memref.syntax:alloc_attributes", "AllocOp"),
        Patch("memref.syntax:atomic_rmw_form", "AtomicRMWOp"),
        Patch("memref.syntax:global_form", "GlobalOp"),
        Patch("memref.verifiers:access_alignment", "LoadOp StoreOp"),
        Patch(
            "memref.verifiers:unranked_buffers",
            "CopyOp ExtractAlignedPointerAsIndexOp MemorySpaceCastOp RankOp ReinterpretCastOp",
        ),
        Patch("memref.verifiers:reinterpreted_sizes", "ReinterpretCastOp"),
        Patch("memref.verifiers:view_layouts", "ViewOp"),
    ),
    "ml_program": (
        Patch("ml_program:global_attributes", "GlobalOp"),
        Patch("ml_program:constant_load_symbol", "GlobalLoadConstantOp"),
    ),
    "scf": (
        Patch("scf.unsigned:unsigned_property", "ForOp"),
        Patch("scf.syntax:if_form", "IfOp"),
        Patch("scf.syntax:index_switch_form", "IndexSwitchOp"),
        Patch("scf.syntax:for_form", "ForOp"),
        Patch("scf.syntax:while_form", "WhileOp"),
        Patch("scf.syntax:parallel_form", "ParallelOp"),
        Patch("scf.execute_region:execute_region_form", "ExecuteRegionOp"),
        Patch("scf.execute_region:region_equivalence", "YieldOp"),
        Patch("scf.hoisting:unregistered_ops_stay", "ForOpHasCanonicalizationPatternsTrait"),
    ),
    UNSIGNED_LOOPS: (
        Patch(
            "scf.unsigned:signed_patterns",
            "ConvertForLoopToCallGraphPass FlattenNestedLoopsPattern ForLowering LoopHoistMemRef "
            "ScfForLoopRangeFolding ScfForLowering SimplifyTrivialLoops UnrollLoopPattern",
        ),
    ),
    "tensor": (
        Patch("tensor:tensor_attributes", "EmptyOp ReshapeOp YieldOp"),
        Patch("tensor.verifiers:unranked_reshape", "ReshapeOp"),
        Patch("tensor.verifiers:rank_zero_expansion", "ExpandShapeOp"),
        Patch("tensor.verifiers:static_padded_sizes", "PadOp"),
    ),
    "vector": (
        Patch("vector.masking:rank_zero_masks", "CreateMaskOp"),
        Patch("vector.memory:loads_and_stores", "LoadOp MaskedLoadOp MaskedStoreOp StoreOp"),
        Patch("vector.printing:printed_text", "PrintOp"),
        Patch("vector.reductions:combining_kinds", "CombiningKindAttr"),
        Patch("vector.shapes:one_element_extracts", "ExtractOp"),
        Patch("vector.transfers:transfer_masks", "VectorTransferOperation"),
        Patch("vector.transfers:transfer_elements", "VectorTransferOperation"),
        Patch("vector.transfers:transfer_attributes", "TransferReadOp TransferWriteOp"),
    ),
}
