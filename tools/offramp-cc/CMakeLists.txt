add_executable(offramp-cc
  aligned_typedefs.c arguments.c frontend.c kernel_file.c local_pointers.c local_values.c main.c
  messages.c options.c rules.c system.c template_kernels.c text.c tokens.c
  gpu/amd.c gpu/amd_branches.c gpu/amd_exit.c gpu/amd_stack.c gpu/checks.c gpu/gpu.c gpu/link.c
  gpu/math_calls.c gpu/narrow_stores.c gpu/nvidia.c)
add_executable(Offramp::offramp-cc ALIAS offramp-cc)
find_library(OFFRAMP_LIBLLVM NAMES LLVM-22 LLVM HINTS ${OFFRAMP_LLVM_LIB_DIR} REQUIRED)
target_include_directories(offramp-cc PRIVATE .)
target_include_directories(offramp-cc SYSTEM PRIVATE ${OFFRAMP_LLVM_INCLUDE_DIR})
target_compile_definitions(offramp-cc PRIVATE
  OFFRAMP_LLVM_BIN_DIR="${OFFRAMP_LLVM_BIN_DIR}" OFFRAMP_LLVM_VERSION="${OFFRAMP_LLVM_VERSION}")
target_link_libraries(offramp-cc PRIVATE offramp_options offramp_formats ${OFFRAMP_LIBLLVM} stdc++)
install(TARGETS offramp-cc EXPORT OfframpTargets)

# Puts files of the current folder where the compiler's resource("DESTINATION/NAME") finds them, in
# the build tree and in an installation.
function(offramp_cc_resources destination)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    configure_file(${file} ${PROJECT_BINARY_DIR}/share/offramp/${destination}/${name} COPYONLY)
  endforeach()
  cmake_path(SET share NORMALIZE ${CMAKE_INSTALL_BINDIR}/../share)
  install(FILES ${ARGN} DESTINATION ${share}/offramp/${destination})
endfunction()

file(GLOB common_headers CONFIGURE_DEPENDS include/*)
file(GLOB headers LIST_DIRECTORIES false CONFIGURE_DEPENDS gpu/include/*)
file(GLOB library CONFIGURE_DEPENDS gpu/library/*)
offramp_cc_resources(include ${common_headers})
offramp_cc_resources(gpu/include ${headers})
offramp_cc_resources(gpu/include/bits gpu/include/bits/atomic_wait.h)
offramp_cc_resources(gpu/library ${library} ${PROJECT_SOURCE_DIR}/src/formats/gpu_print_buffer.h)

add_subdirectory(host)

include(${PROJECT_SOURCE_DIR}/cmake/OfframpKernels.cmake)
