# Code that runs in kernels. offramp-cc compiles it with the user's sources, so it is only copied:
# to share/offramp, in the build tree and in an installation, where resource() finds it.
#   include  <gpuintrin.h>, for every target
#   libc     the C library for GPUs, and its headers
#   host     what the host's kernels link, and their headers
#   ir       what LLVM IR links, in place of <gpuintrin.h>
#   cuda     the headers of CUDA sources, and what some of those link
# The folder openmp, OpenMP's device runtime, is compiled by rules of its own.
function(offramp_device_file file folder)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/offramp/${folder}/${name} COPYONLY)
  cmake_path(SET share NORMALIZE ${CMAKE_INSTALL_BINDIR}/../share)
  install(FILES ${file} DESTINATION ${share}/offramp/${folder})
endfunction()

file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS include/* libc/* host/*
     ir/* cuda/include/* turns/*)
list(FILTER files EXCLUDE REGEX "/\\.")
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  offramp_device_file(${file} ${folder})
endforeach()

include(cuda/stand_ins.cmake)

# The structs that kernels share with the runtime.
offramp_device_file(../formats/gpu_heap.h libc)
offramp_device_file(../formats/gpu_print_buffer.h libc)
offramp_device_file(../formats/host_image.h host/formats)
