# Only the toolkit's headers are needed: the driver is opened at run time.
find_path(OFFRAMP_CUDA_INCLUDE_DIR cudaTypedefs.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES include DOC "The folder with cuda.h")
set(version 0)
if(EXISTS ${OFFRAMP_CUDA_INCLUDE_DIR}/cuda.h)
  file(STRINGS ${OFFRAMP_CUDA_INCLUDE_DIR}/cuda.h version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(version LESS 12080)
  message(STATUS "Leaving out the CUDA backend: no cuda.h of CUDA 12.8 or later was found. "
                 "Set OFFRAMP_CUDA_INCLUDE_DIR to its folder.")
  return()
endif()

add_library(offramp_cuda_headers INTERFACE)
target_include_directories(offramp_cuda_headers SYSTEM INTERFACE ${OFFRAMP_CUDA_INCLUDE_DIR})

# The oldest target that CUDA 12 runs, so that any driver can compile it for any GPU.
set(fill_ptx ${CMAKE_CURRENT_BINARY_DIR}/fill.ptx)
add_custom_command(OUTPUT ${fill_ptx}
  COMMAND ${OFFRAMP_LLVM_BIN_DIR}/clang --target=nvptx64-nvidia-cuda -march=sm_50
          --cuda-feature=+ptx70 -O2 -ffreestanding -nogpulib -Wall -Wextra -S
          ${CMAKE_CURRENT_SOURCE_DIR}/kernels/fill.c -o ${fill_ptx}
  DEPENDS kernels/fill.c kernels/fill.h
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(offramp_cuda OBJECT ${sources} ${fill_ptx})
set_source_files_properties(fill.c PROPERTIES
  OBJECT_DEPENDS ${fill_ptx} COMPILE_DEFINITIONS FILL_PTX="${fill_ptx}")
add_dependencies(offramp_cuda offramp_api)
target_include_directories(offramp_cuda PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(offramp_cuda PRIVATE offramp_tables offramp_cuda_headers ${CMAKE_DL_LIBS})
target_link_libraries(offramp PRIVATE offramp_cuda)
target_compile_definitions(offramp PRIVATE OFFRAMP_HAS_CUDA)
