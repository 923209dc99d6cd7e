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
          -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.c -o ${fill_ptx}
  DEPENDS kernels/kernels.c kernels/fill.h kernels/transfer.h
          ${PROJECT_SOURCE_DIR}/src/base/macros.h
  VERBATIM)

# Compiling the PTX costs a process 145 ms where the driver has not cached the result, so common
# GPUs get machine code too if the toolkit's programs are here.
set(fill_image ${fill_ptx})
find_program(OFFRAMP_PTXAS ptxas HINTS ${OFFRAMP_CUDA_INCLUDE_DIR}/../bin NO_DEFAULT_PATH)
find_program(OFFRAMP_FATBINARY fatbinary HINTS ${OFFRAMP_CUDA_INCLUDE_DIR}/../bin NO_DEFAULT_PATH)
if(OFFRAMP_PTXAS AND OFFRAMP_FATBINARY)
  set(fill_image ${CMAKE_CURRENT_BINARY_DIR}/fill.fatbin)
  set(commands)
  set(entries --image3=kind=ptx,sm=50,file=fill.ptx)
  foreach(sm 75 80 90 100 120)
    list(APPEND commands COMMAND ${OFFRAMP_PTXAS} -arch=sm_${sm} fill.ptx -o fill.${sm}.cubin)
    list(APPEND entries --image3=kind=elf,sm=${sm},file=fill.${sm}.cubin)
  endforeach()
  add_custom_command(OUTPUT ${fill_image} ${commands}
    COMMAND ${OFFRAMP_FATBINARY} --create=${fill_image} --compress=false ${entries}
    DEPENDS ${fill_ptx}
    VERBATIM)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(offramp_cuda OBJECT ${sources} ${fill_image})
set_source_files_properties(fill.c PROPERTIES
  OBJECT_DEPENDS ${fill_image} COMPILE_DEFINITIONS FILL_IMAGE="${fill_image}")
add_dependencies(offramp_cuda offramp_api)
target_include_directories(offramp_cuda PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(offramp_cuda PRIVATE offramp_tables offramp_cuda_headers ${CMAKE_DL_LIBS})
target_link_libraries(offramp PRIVATE offramp_cuda)
target_compile_definitions(offramp PRIVATE OFFRAMP_HAS_CUDA)
