find_path(OFFRAMP_HSA_INCLUDE_DIR hsa/hsa_ext_amd.h PATHS /opt/rocm/include)
if(NOT OFFRAMP_HSA_INCLUDE_DIR OR NOT TARGET offramp_amdgpu_metadata)
  message(STATUS "Leaving out the AMDGPU backend: it needs the HSA headers and msgpack-c "
                 "(libhsa-runtime-dev, libmsgpack-dev)")
  return()
endif()

# The copy and fill kernels. A generic target serves GPUs of its family that are newer than LLVM.
set(archs
  gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx942 gfx950
  gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036
  gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx11-generic
  gfx1200 gfx1201 gfx12-generic)
set(OFFRAMP_AMDGPU_ARCHS "${archs}" CACHE STRING "The AMD GPUs that the runtime can drive")
set(triple amdgcn-amd-amdhsa)
set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels/transfer)
set(objects)
set(images)
foreach(arch IN LISTS OFFRAMP_AMDGPU_ARCHS)
  # Older releases of ROCr do not load version 6, which generic targets need.
  if(arch MATCHES generic)
    set(version 6)
  else()
    set(version 5)
  endif()
  add_custom_command(OUTPUT ${arch}.hsaco
    COMMAND ${OFFRAMP_LLVM_BIN_DIR}/clang --target=${triple} -mcpu=${arch} -O2 -Wall -Wextra
            -mcode-object-version=${version} -ffreestanding -nogpulib -nostdlib
            -I${PROJECT_SOURCE_DIR}/src -Wl,--discard-all ${kernels}.c -o ${arch}.hsaco
    DEPENDS ${kernels}.c ${kernels}.h ${PROJECT_SOURCE_DIR}/src/base/macros.h
    COMMENT "Compiling the copy and fill kernels for ${arch}" VERBATIM)
  list(APPEND objects ${arch}.hsaco)
  list(APPEND images --image=file=${arch}.hsaco,triple=${triple},arch=${arch})
endforeach()
set(own_kernels ${CMAKE_CURRENT_BINARY_DIR}/amdgpu_own_kernels.bin)
add_custom_command(OUTPUT ${own_kernels}
  COMMAND ${OFFRAMP_LLVM_BIN_DIR}/llvm-offload-binary ${images} -o ${own_kernels}
  DEPENDS ${objects} VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(offramp_amdgpu OBJECT ${sources} ${own_kernels})
target_include_directories(offramp_amdgpu PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_include_directories(offramp_amdgpu SYSTEM PRIVATE ${OFFRAMP_HSA_INCLUDE_DIR})
target_link_libraries(offramp_amdgpu PRIVATE offramp_formats)
# The assembler includes the file, which link-time optimisation would not find.
set_source_files_properties(own_kernels.c PROPERTIES OBJECT_DEPENDS ${own_kernels}
  COMPILE_OPTIONS -fno-lto INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

target_link_libraries(offramp PRIVATE offramp_amdgpu offramp_amdgpu_metadata ${CMAKE_DL_LIBS})
target_compile_definitions(offramp PRIVATE OFFRAMP_HAS_AMDGPU)
