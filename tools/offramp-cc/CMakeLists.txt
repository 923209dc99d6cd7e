add_executable(offramp-cc
  main.c options.c
  common/inputs.c common/kernel_file.c common/lists.c common/messages.c common/module.c
  common/system.c common/text.c
  frontend/arguments.c frontend/debug_types.c frontend/frontend.c frontend/ir_input.c
  frontend/launch_header.c frontend/local_pointers.c frontend/local_values.c
  frontend/parameter_types.c frontend/rules.c frontend/template_kernels.c frontend/tokens.c
  frontend/loop_exits.c frontend/memory_use.c frontend/read_only.c
  frontend/cuda/arithmetic.c frontend/cuda/host_code.c frontend/cuda/lockstep.c
  frontend/cuda/outline.c frontend/cuda/portable.c frontend/cuda/respell.c
  frontend/cuda/source.c frontend/cuda/symbols.c
  gpu/amd.c gpu/amd_branches.c gpu/amd_exit.c gpu/amd_stack.c gpu/checks.c gpu/clang.c gpu/gpu.c
  gpu/libc.c gpu/link.c gpu/math_calls.c gpu/narrow_stores.c gpu/nvidia.c gpu/unused_votes.c
  warps/busy_waits.c warps/copy.c warps/frame.c warps/parting.c warps/pauses.c warps/turns.c
  warps/values.c warps/warps.c)
add_executable(Offramp::offramp-cc ALIAS offramp-cc)
find_library(OFFRAMP_LIBLLVM NAMES LLVM-22 LLVM HINTS ${OFFRAMP_LLVM_LIB_DIR} REQUIRED)
target_include_directories(offramp-cc PRIVATE .)
target_include_directories(offramp-cc SYSTEM PRIVATE ${OFFRAMP_LLVM_INCLUDE_DIR})
target_compile_definitions(offramp-cc PRIVATE
  OFFRAMP_LLVM_BIN_DIR="${OFFRAMP_LLVM_BIN_DIR}" OFFRAMP_LLVM_VERSION="${OFFRAMP_LLVM_VERSION}")
target_link_libraries(offramp-cc PRIVATE offramp_options offramp_formats ${OFFRAMP_LIBLLVM} stdc++)
install(TARGETS offramp-cc EXPORT OfframpTargets)

add_subdirectory(host)
add_subdirectory(openmp)

include(${PROJECT_SOURCE_DIR}/cmake/OfframpKernels.cmake)
