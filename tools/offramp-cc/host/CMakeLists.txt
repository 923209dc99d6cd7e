target_sources(offramp-cc PRIVATE
  host.c ir.c optimize.c pipeline.c
  prepare/broadcasts.c
  prepare/call_graph.c prepare/exits.c prepare/inlining.c prepare/kernels.c prepare/locals.c
  prepare/simplify.c prepare/support.c prepare/symbols.c prepare/unrolling.c
  analysis/analysis.c analysis/cfg.c analysis/divergence.c analysis/loops.c analysis/nodes.c
  analysis/post_dominators.c analysis/print.c analysis/races.c analysis/ranges.c
  analysis/recomputing.c analysis/shape_rules.c analysis/shapes.c analysis/uniformity.c
  analysis/waits.c
  plan/buffers.c plan/calls.c plan/explain.c plan/fission.c plan/methods.c plan/plan.c
  plan/prefetch.c plan/regions.c plan/runs.c plan/serial.c plan/size_cuts.c plan/vector_print.c
  plan/versions.c plan/widths.c
  emit/atomics.c emit/buffers.c emit/debug_records.c emit/description.c emit/divisions.c
  emit/entry.c emit/exchange.c emit/frame.c emit/item_body.c emit/item_loops.c emit/outlined.c
  emit/parts.c emit/region_functions.c emit/values.c emit/vector_math.c
  emit/vector/atomics.c emit/vector/build.c emit/vector/control.c emit/vector/instructions.c
  emit/vector/lane_loops.c emit/vector/linear.c emit/vector/masks.c emit/vector/memory.c
  emit/vector/operations.c emit/vector/records.c emit/vector/values.c emit/vector/warps.c)
target_sources(offramp-cc PRIVATE
  check/accesses.c check/builtins.c check/entries.c check/imports.c check/returns.c)
