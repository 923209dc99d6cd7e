if(NOT TARGET offramp_omptarget)
  return()
endif()

# Only clang offloads, whichever compiler builds the rest.
set(OFFRAMP_OPENMP_TARGETS "-fopenmp-targets=x86_64-pc-linux-gnu" CACHE STRING
    "The clang options that choose the OpenMP example's devices, such as --offload-arch=sm_90")

set(program ${CMAKE_CURRENT_BINARY_DIR}/jacobi)
add_custom_command(OUTPUT ${program}
  COMMAND ${OFFRAMP_LLVM_BIN_DIR}/clang -O2 -g -Wall -Wextra -fopenmp ${OFFRAMP_OPENMP_TARGETS}
          ${CMAKE_CURRENT_SOURCE_DIR}/jacobi.c -o ${program}
          -L${OFFRAMP_DROP_IN_DIR} -Wl,-rpath,${OFFRAMP_DROP_IN_DIR}
  DEPENDS jacobi.c offramp_omptarget
  VERBATIM)
add_custom_target(example_jacobi ALL DEPENDS ${program})
