target_sources(offramp-cc PRIVATE
  host.c ir.c pipeline.c
  prepare/call_graph.c prepare/exits.c prepare/inlining.c prepare/kernels.c prepare/locals.c
  prepare/simplify.c prepare/support.c prepare/symbols.c
  analysis/analysis.c analysis/cfg.c analysis/loops.c analysis/post_dominators.c analysis/print.c
  analysis/races.c analysis/recomputing.c analysis/strides.c analysis/uniformity.c
  plan/guards.c plan/interleaving.c plan/loop_cuts.c plan/plan.c plan/prefetch.c plan/regions.c
  emit/atomics.c emit/debug_records.c emit/description.c emit/divisions.c emit/entry.c emit/frame.c
  emit/item_body.c emit/item_loops.c emit/lanes.c
  emit/outlined.c emit/runs.c emit/values.c emit/vector_math.c)
target_sources(offramp-cc PRIVATE
  check/accesses.c check/builtins.c check/entries.c check/imports.c check/returns.c)
