target_sources(offramp-cc PRIVATE
  atomics.c calls.c cuts.c entry.c exports.c graph.c host_compile.c ir.c items.c locals.c plan.c
  regions.c retarget.c simplify.c vector_math.c)
target_link_libraries(offramp-cc PRIVATE offramp_support)
offramp_cc_resources(host/include
  include/cmath include/gpuintrin.h include/math.h include/offramp_math.h include/spirvintrin.h)
offramp_cc_resources(host/support
  support/item_state.h support/sample.c support/support.c
  ${PROJECT_SOURCE_DIR}/src/support/host_image.h)
