target_sources(offramp-cc PRIVATE
  atomics.c calls.c divisions.c entry.c exports.c graph.c heuristics.c host_compile.c ir.c items.c
  kernels.c locals.c plan.c races.c regions.c simplify.c vector_math.c)
