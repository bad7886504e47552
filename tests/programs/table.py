"""The pipelines, and the programs that each is held to."""

from importlib import import_module

from programs import buffer_program, tensor_program
from programs.alignments import aligned_result_program, escaped_alignment_program
from programs.borders import (
    broadcast_program,
    creeping_program,
    far_buffer_program,
    freed_tensor_program,
    given_buffer_program,
    guarded_destination_program,
    guarded_size_program,
    nested_index_program,
    recast_program,
    reshaped_offset_program,
    shared_output_program,
    shifting_program,
    stacked_tiles_program,
    viewed_destination_program,
    window_program,
)
from programs.call_borders import (
    early_tile_program,
    freed_part_program,
    guarded_cast_program,
    kept_tensor_program,
    late_read_program,
    pending_result_program,
    read_before_free_program,
    renamed_pending_program,
    retained_result_program,
    untouched_result_program,
)
from programs.hazards import hazard_program
from programs.lowerable import lowerable_buffer_program, lowerable_tensor_program
from programs.odd_frees import asserted_free_program, unreached_free_program
from programs.pipelined import pipelined_program
from programs.properties import Line
from programs.scratchpads import scratchpad_program
from programs.tiles import tile_program
from programs.views import view_program

MOTION = "control-flow-sink,buffer-hoisting,buffer-loop-hoisting"
IDENTITY = "function-boundary-type-conversion=identity-layout-map"
OUT_PARAMS = "buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs}"
FREE = "buffer-deallocation-pipeline"
LENDING = f"{FREE}{{private-function-dynamic-ownership}}"
DYNAMIC = "function-boundary-type-conversion=fully-dynamic-layout-map"
UNKNOWN = {"unknown": True}
UNANALYSED = "no-analysis-func-filter=main allow-return-allocs-from-loops"
SPACES = "use-encoding-for-memory-space"
OWNERSHIP = "ownership-based-buffer-deallocation{private-function-dynamic-ownership explain}"
LOWER = "bufferization-lower-deallocations,convert-bufferization-to-memref"
PUBLIC = (
    "drop-equivalent-buffer-results{modify-public-functions},"
    "buffer-results-to-out-params{modify-public-functions add-result-attr explain}"
)
AMBIGUOUS = "the signatures do not"
FIXED_TYPE = "lower func.return in @main: operand"
LOOPS = "convert-linalg-to-loops,convert-memref-copy-to-loops,scf-forall-to-for,scf-parallel-to-for"
USE_HEAP = "Use arena=heap"
STACK = (
    "promote-buffers-to-stack{max-alloc-size-in-bytes=16 max-rank-of-allocated-memref=2 explain}"
)
EXPLAINED = ",".join(
    f"{name}{{explain}}" for name in [*MOTION.split(","), "optimize-allocation-liveness"]
)


def one_shot(options):
    return f"one-shot-bufferize{{bufferize-function-boundaries {options}}}"


# A new pass adds a line, which may take about 3 s.
TABLE = [
    Line(buffer_program, "buffer-hoisting"),
    Line(buffer_program, "buffer-loop-hoisting"),
    Line(buffer_program, "control-flow-sink"),
    Line(buffer_program, "execute-region-forwarding-eliminator,lower-execute-region"),
    Line(buffer_program, MOTION, no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, "optimize-allocation-liveness", no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, "promote-buffers-to-stack"),
    Line(buffer_program, f"drop-equivalent-buffer-results,{OUT_PARAMS}"),
    Line(buffer_program, OUT_PARAMS, no_leaks=True, options={"frees": "all"}),
    Line(buffer_program, f"{FREE},{FREE}", True, {"frees": "none", "escapes": False}),
    Line(buffer_program, FREE, True, {"frees": "some", "escapes": False}),
    Line(buffer_program, LENDING, True, {"frees": "all", "escapes": False}),
    Line(buffer_program, f"{FREE},{LENDING}"),
    Line(buffer_program, "bufopt", True, {"frees": "none", "escapes": False}),
    Line(buffer_program, "bufopt,bufopt"),
    Line(tensor_program, "bufopt,bufopt", no_leaks=True),
    Line(tensor_program, "control-flow-sink"),
    Line(tensor_program, "execute-region-forwarding-eliminator,lower-execute-region"),
    Line(tensor_program, one_shot("analysis-heuristic=bottom-up")),
    Line(tensor_program, one_shot(f"analysis-heuristic=top-down {IDENTITY}")),
    Line(tensor_program, one_shot(f"analysis-heuristic=bottom-up-from-terminators {DYNAMIC}")),
    Line(tensor_program, one_shot("analysis-heuristic=fuzzer analysis-fuzzer-seed=7")),
    Line(tensor_program, one_shot("copy-before-write")),
    Line(tensor_program, f"eliminate-empty-tensors,{one_shot(IDENTITY)}"),
    Line(tensor_program, "one-shot-bufferize"),
    Line(tensor_program, "one-shot-bufferize{unknown-type-conversion=identity-layout-map}"),
    Line(tensor_program, f"{one_shot('dialect-filter=tensor,linalg')},{one_shot('')}"),
    Line(buffer_program, "plan-static-memory{arena=argument}", excuse=USE_HEAP),
    Line(pipelined_program, "bufopt,plan-static-memory"),
    Line(buffer_program, "plan-static-memory", options={"frees": "all"}),
    Line(tensor_program, "bufopt,plan-static-memory", no_leaks=True),
    Line(tensor_program, "bufopt{explain out-params promote-to-stack}", twins=True),
    Line(tensor_program, "bufopt{allow-unknown-ops explain}", options=UNKNOWN),
    Line(buffer_program, "bufopt{explain out-params promote-to-stack max-alloc-size-in-bytes=16}"),
    Line(buffer_program, "bufopt{explain}", twins=True),
    Line(tensor_program, one_shot("allow-unknown-ops explain buffer-alignment=0"), options=UNKNOWN),
    Line(tensor_program, one_shot("test-analysis-only print-conflicts explain")),
    Line(tensor_program, f"{one_shot(UNANALYSED)},{OWNERSHIP},{LOWER}", no_leaks=True),
    Line(tensor_program, f"{one_shot(SPACES)},{PUBLIC},{FREE}{{explain}}", excuse=AMBIGUOUS),
    Line(tensor_program, one_shot("must-infer-memory-space"), excuse="cannot infer the memory"),
    Line(tensor_program, "bufopt{drop-equivalent-results}", True, excuse=AMBIGUOUS),
    Line(tensor_program, "bufopt{drop-equivalent-results out-params}", True, excuse=AMBIGUOUS),
    Line(buffer_program, "bufopt{drop-equivalent-results}", excuse=AMBIGUOUS),
    Line(tensor_program, "bufopt{default-memory-space=1}", no_leaks=True),
    Line(tensor_program, one_shot("default-memory-space=L1")),
    Line(tensor_program, "bufopt-with-hooks", no_leaks=True),
    Line(buffer_program, "canonicalize-execute-region"),
    Line(buffer_program, "plan-static-memory{capacity=48 explain}", excuse="capacity"),
    Line(buffer_program, LOWER, options={"frees": "all"}),
    Line(buffer_program, EXPLAINED),
    Line(buffer_program, f"{PUBLIC},{FREE}{{explain}}", excuse=AMBIGUOUS),
    Line(buffer_program, f"{STACK},{OWNERSHIP}"),
    Line(buffer_program, f"{LOWER},verify-dominance"),
    Line(
        buffer_program,
        "plan-static-memory{arena=global alignment=16 effort=thorough explain}",
        excuse=USE_HEAP,
    ),
    Line(buffer_program, "plan-static-memory{memory-space=1 explain}"),
    Line(buffer_program, "plan-static-memory{arena=none base=4096}", excuse=USE_HEAP),
    Line(buffer_program, "plan-static-memory{plan-all}", excuse="has no place"),
    Line(given_buffer_program, "bufopt"),
    Line(freed_tensor_program, "bufopt", no_leaks=True),
    Line(freed_tensor_program, f"eliminate-empty-tensors,{one_shot(IDENTITY)}", no_leaks=True),
    Line(shared_output_program, "bufopt", no_leaks=True),
    Line(shared_output_program, one_shot("")),
    Line(shifting_program, "bufopt", no_leaks=True),
    Line(shifting_program, one_shot("")),
    Line(broadcast_program, "bufopt"),
    Line(window_program, "bufopt"),
    Line(early_tile_program, "eliminate-empty-tensors"),
    Line(early_tile_program, "bufopt"),
    Line(stacked_tiles_program, "eliminate-empty-tensors"),
    Line(creeping_program, one_shot("allow-return-allocs-from-loops")),
    Line(freed_part_program, one_shot("")),
    Line(viewed_destination_program, "bufopt"),
    Line(guarded_destination_program, "bufopt"),
    Line(recast_program, "eliminate-empty-tensors"),
    Line(reshaped_offset_program, "eliminate-empty-tensors"),
    Line(reshaped_offset_program, "bufopt"),
    Line(aligned_result_program, "buffer-results-to-out-params"),
    Line(aligned_result_program, "buffer-deallocation-pipeline"),
    Line(unreached_free_program, "optimize-allocation-liveness"),
    Line(unreached_free_program, "buffer-loop-hoisting"),
    Line(unreached_free_program, "bufopt,plan-static-memory"),
    Line(asserted_free_program, "optimize-allocation-liveness"),
    Line(asserted_free_program, "bufopt,plan-static-memory"),
    Line(nested_index_program, "bufopt"),
    Line(far_buffer_program, "bufopt", no_leaks=True),
    Line(far_buffer_program, "bufopt", no_leaks=True, options={"reverses": True}),
    Line(guarded_size_program, OUT_PARAMS),
    Line(late_read_program, f"control-flow-sink,{one_shot('')}"),
    Line(read_before_free_program, f"control-flow-sink,{one_shot('')}", no_leaks=True),
    Line(guarded_cast_program, OUT_PARAMS),
    Line(guarded_cast_program, "drop-equivalent-buffer-results"),
    Line(retained_result_program, OUT_PARAMS),
    Line(retained_result_program, FREE),
    Line(kept_tensor_program, "plan-static-memory,bufopt"),
    Line(escaped_alignment_program, "plan-static-memory{arena=none}"),
    Line(untouched_result_program, OUT_PARAMS),
    Line(untouched_result_program, FREE),
    Line(pending_result_program, FREE),
    Line(pending_result_program, "bufopt{out-params}"),
    Line(renamed_pending_program, FREE),
    Line(renamed_pending_program, "bufopt{out-params}"),
    Line(tile_program, "bufopt", no_leaks=True),
    Line(tile_program, "bufopt,plan-static-memory", no_leaks=True),
    Line(hazard_program, FREE, options={"about": "frees"}),
    Line(hazard_program, "buffer-hoisting,buffer-loop-hoisting", options={"about": "moves"}),
    Line(hazard_program, "plan-static-memory", options={"about": "arenas"}),
    Line(hazard_program, FREE, options={"about": "folded_tag"}),
    Line(hazard_program, OUT_PARAMS, options={"about": "results"}),
    Line(scratchpad_program, "plan-static-memory{plan-all}"),
    Line(scratchpad_program, "plan-static-memory{arena=global alignment=8 plan-all}"),
    Line(scratchpad_program, "plan-static-memory{arena=argument plan-all}"),
    Line(scratchpad_program, "plan-static-memory{arena=none base=4099 plan-all explain}"),
    Line(
        scratchpad_program,
        "plan-static-memory{arena=none memory-space=1 base=100 alignment=32 capacity=400}",
        excuse="the capacity is 400",
    ),
    Line(scratchpad_program, "bufopt,plan-static-memory{plan-all}", True, {"frees": False}),
    Line(scratchpad_program, "bufopt,plan-static-memory{arena=none plan-all}", no_leaks=True),
    Line(buffer_program, f"{LOOPS},fold-memref-alias-ops,fold-index-arithmetic"),
    Line(tensor_program, f"bufopt,{LOOPS},fold-memref-alias-ops,fold-index-arithmetic", True),
    Line(lowerable_buffer_program, "lower-affine"),
    Line(view_program, "convert-linalg-to-loops,lower-affine,flatten-memref-views", no_leaks=True),
    Line(view_program, "lower-buffers", no_leaks=True),
    Line(lowerable_buffer_program, "lower-buffers", excuse=FIXED_TYPE),
    Line(
        lowerable_buffer_program, "bufopt,lower-buffers", True, {"frees": "none"}, excuse=FIXED_TYPE
    ),
    Line(lowerable_tensor_program, "bufopt,lower-buffers", True, excuse=FIXED_TYPE),
    Line(
        lowerable_tensor_program,
        "bufopt{out-params},plan-static-memory,lower-buffers",
        True,
        {"planned": True},
        excuse=FIXED_TYPE,
    ),
]
# These files list their own lines.
_FILES = """
    aligned_tensors
    beside_work
    cast_kernels
    cleanups
    consumed_arguments
    converting_fills
    crowds
    destination_scenes
    destinations
    early_allocations
    edited_blocks
    empty_buffers
    exposed_constants
    extent_products
    fixed_types
    folded_reductions
    guarded_moves
    joined_outputs
    landings
    lasting_reads
    layers
    lent_views
    loop_symbols
    lowering_edges
    manual_growth
    named_functions
    near_helpers
    near_steps
    near_updates
    nested_work
    odd_folds
    odd_regions
    odd_results
    offloaded_calls
    optional_layers
    orders
    output_views
    pass_orders
    placed_first
    pools
    rare_lowerings
    returned_arguments
    returned_tensors
    stepping
    stepping_buffers
    tiled_stencils
    tiled_stores
    transposes
    undefined_sources
    unit_slices
    unreadable_results
    unseen_work
    untaken_stores
    wrapping_sizes
    written_round_trips
"""
TABLE += [line for name in _FILES.split() for line in import_module(f"programs.{name}").LINES]
