if(NOT OFFRAMP_BENCH OR NOT TARGET offramp_omptarget)
  return()
endif()

offramp_add_kernels(offramp_bench_kernels SOURCES kernels.c EMBED offramp_bench_kernels
                    ARCHS x86-64-v2 x86-64-v3 x86-64-v4 sm_75)

add_executable(offramp-bench
  common.c compare.c launches.c main.c nvcc_rows.c process_rows.c report.c
  scaling_rows.c cpu/checked_rows.c cpu/rows.c cpu/runners.c cpu/workloads.c)
target_compile_definitions(offramp-bench PRIVATE
  OFFRAMP_LLVM_LIB_DIR="${OFFRAMP_LLVM_LIB_DIR}" OFFRAMP_LIB_DIR="${OFFRAMP_BUILD_LIBDIR}")
target_link_libraries(offramp-bench PRIVATE
  offramp offramp_bench_kernels offramp_formats m ${CMAKE_DL_LIBS})
if(TARGET offramp_cuda_headers)
  target_sources(offramp-bench PRIVATE
    cuda_driver.c cuda_launch_rows.c cuda_memory_rows.c cuda_program_rows.c cuda_queue_rows.c
    cuda_rows.c cuda_start_rows.c cuda_trial.c)
  target_link_libraries(offramp-bench PRIVATE offramp_cuda_headers)
else()
  target_sources(offramp-bench PRIVATE no_cuda_rows.c)
endif()
install(TARGETS offramp-bench)

# The programs that it runs with our libraries and with LLVM's.
set(helpers ${PROJECT_BINARY_DIR}/libexec/offramp)
add_executable(offramp-bench-start start.c)
add_dependencies(offramp-bench-start offramp_api)
target_include_directories(offramp-bench-start PRIVATE ${OFFRAMP_INCLUDE_DIR})
target_link_libraries(offramp-bench-start PRIVATE offramp_options ${CMAKE_DL_LIBS})
set_target_properties(offramp-bench-start PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${helpers})
# Linked against ours, a program could not load LLVM's library. Linked against that, it loads either.
find_library(OFFRAMP_BENCH_OMPTARGET omptarget PATHS ${OFFRAMP_LLVM_LIB_DIR} NO_DEFAULT_PATH)
set(omptarget_dir $<IF:$<BOOL:${OFFRAMP_BENCH_OMPTARGET}>,${OFFRAMP_LLVM_LIB_DIR},${OFFRAMP_DROP_IN_DIR}>)
add_custom_command(OUTPUT ${helpers}/offramp-bench-openmp
  COMMAND ${OFFRAMP_LLVM_BIN_DIR}/clang -O2 -Wall -Wextra -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu
          -L ${omptarget_dir} ${CMAKE_CURRENT_SOURCE_DIR}/openmp/rows.c -o ${helpers}/offramp-bench-openmp
  DEPENDS openmp/rows.c offramp_omptarget
  VERBATIM)
add_custom_target(offramp_bench_openmp DEPENDS ${helpers}/offramp-bench-openmp)
add_dependencies(offramp-bench offramp-bench-start offramp_bench_openmp offramp_omptarget)
install(PROGRAMS ${helpers}/offramp-bench-start ${helpers}/offramp-bench-openmp
        DESTINATION libexec/offramp)

# The CPU rows run each side in a process of its own, and compile their kernels as they go.
foreach(runtime offramp opencl)
  set(runner offramp-bench-${runtime})
  add_executable(${runner} cpu/${runtime}_runner.c cpu/runner.c cpu/workloads.c)
  target_link_libraries(${runner} PRIVATE offramp_options m ${CMAKE_DL_LIBS})
  set_target_properties(${runner} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${helpers})
  add_dependencies(offramp-bench ${runner})
  install(TARGETS ${runner} DESTINATION libexec/offramp)
endforeach()
target_link_libraries(offramp-bench-offramp PRIVATE offramp)
offramp_installed_path($ORIGIN libexec/offramp ${CMAKE_INSTALL_LIBDIR} to_libraries)
set_target_properties(offramp-bench-offramp PROPERTIES INSTALL_RPATH ${to_libraries})
file(MAKE_DIRECTORY ${helpers})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cpu/kernels ${helpers}/offramp-bench-kernels SYMBOLIC)
install(DIRECTORY cpu/kernels/ DESTINATION libexec/offramp/offramp-bench-kernels)

# One text, built by both compilers with their default options. Without nvcc the rows are skipped.
set(OFFRAMP_BENCH_CUDA_ARCH sm_90 CACHE STRING "The GPU that the rows against nvcc are built for")
find_program(OFFRAMP_NVCC nvcc HINTS ${OFFRAMP_CUDA_INCLUDE_DIR}/../bin)
if(OFFRAMP_NVCC)
  set(built ${helpers}/offramp-bench-nvcc)
  add_custom_command(OUTPUT ${built}.fatbin
    COMMAND ${OFFRAMP_NVCC} -arch=${OFFRAMP_BENCH_CUDA_ARCH} -fatbin -x cu
            ${CMAKE_CURRENT_SOURCE_DIR}/nvcc_kernels.c -o ${built}.fatbin
    DEPENDS nvcc_kernels.c
    VERBATIM)
  add_custom_target(offramp_bench_nvcc_theirs DEPENDS ${built}.fatbin)
  offramp_add_kernels(offramp_bench_nvcc_ours SOURCES nvcc_kernels.c
                      ARCHS ${OFFRAMP_BENCH_CUDA_ARCH} OUTPUT ${built}.bin)
  add_dependencies(offramp-bench offramp_bench_nvcc_ours offramp_bench_nvcc_theirs)
  install(FILES ${built}.bin ${built}.fatbin DESTINATION libexec/offramp)

  file(REAL_PATH ${OFFRAMP_NVCC} nvcc)
  cmake_path(SET toolkit NORMALIZE ${nvcc}/../..)
  set(gpu_rows ${helpers}/offramp-bench-openmp-gpu)
  set(triad ${helpers}/offramp-bench-triad)
  # The benchmark says where the libraries are, so the program keeps no path of the build tree.
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/no_run_path.cmake "file(RPATH_REMOVE FILE [[${gpu_rows}]])")
  add_custom_command(OUTPUT ${gpu_rows} ${triad}
    COMMAND ${OFFRAMP_LLVM_BIN_DIR}/clang --config=${PROJECT_BINARY_DIR}/share/offramp/openmp.cfg
            -O2 -Wall -Wextra -fopenmp --offload-arch=${OFFRAMP_BENCH_CUDA_ARCH}
            --cuda-path=${toolkit} ${CMAKE_CURRENT_SOURCE_DIR}/openmp/rows.c -o ${gpu_rows}
    COMMAND ${CMAKE_COMMAND} -P no_run_path.cmake
    COMMAND ${OFFRAMP_NVCC} -O2 -arch=${OFFRAMP_BENCH_CUDA_ARCH}
            ${CMAKE_CURRENT_SOURCE_DIR}/openmp/triad.cu -o ${triad}
    DEPENDS openmp/rows.c openmp/triad.cu offramp_omptarget
    VERBATIM)
  add_custom_target(offramp_bench_openmp_gpu DEPENDS ${gpu_rows} ${triad})
  add_dependencies(offramp-bench offramp_bench_openmp_gpu)
  install(PROGRAMS ${gpu_rows} ${triad} DESTINATION libexec/offramp)
endif()
