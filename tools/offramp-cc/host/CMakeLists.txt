target_sources(offramp-cc PRIVATE
  atomics.c calls.c divisions.c entry.c exports.c graph.c heuristics.c host_compile.c ir.c items.c
  kernels.c locals.c plan.c races.c regions.c simplify.c vector_math.c)
offramp_cc_resources(host/include include/cmath include/math.h include/offramp_math.h)
offramp_cc_resources(host/support
  support/item_state.h support/support.c
  ${PROJECT_SOURCE_DIR}/src/formats/host_image.h)
