# The AMDGPU simulator: bin/amdgpu-sim and the library that it preloads. Neither is installed.

pkg_check_modules(DRM_AMDGPU libdrm_amdgpu)
find_path(OFFRAMP_HSA_INCLUDE_DIR hsa/amd_hsa_queue.h)
if(NOT DRM_AMDGPU_FOUND OR NOT OFFRAMP_HSA_INCLUDE_DIR)
  message(STATUS "Leaving out the AMDGPU simulator: it needs the headers of ROCr and libdrm")
  return()
endif()

# The simulator stands in for hardware, which no sanitizer sees, and is preloaded into programs
# that were built with any sanitizer or with none. So it does without offramp_options.
add_library(amdgpu_sim_options INTERFACE)
target_include_directories(amdgpu_sim_options INTERFACE . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(amdgpu_sim_options INTERFACE
  _GNU_SOURCE OFFRAMP_VERSION="${PROJECT_VERSION}")
target_compile_options(amdgpu_sim_options INTERFACE
  -Wall -Wextra $<$<BOOL:${OFFRAMP_WERROR}>:-Werror>)

add_executable(amdgpu-sim-mnemonics isa/list_mnemonics.c)
set_target_properties(amdgpu-sim-mnemonics PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(amdgpu-sim-mnemonics PRIVATE amdgpu_sim_options offramp_llvm)
add_custom_command(OUTPUT mnemonics.c COMMAND amdgpu-sim-mnemonics > mnemonics.c
                   DEPENDS amdgpu-sim-mnemonics)

# <linux/kfd_ioctl.h> includes libdrm's headers under the name that they have in the kernel.
file(CREATE_LINK ${DRM_AMDGPU_INCLUDEDIR}/libdrm ${CMAKE_CURRENT_BINARY_DIR}/drm SYMBOLIC)
set(kernel_header_folders ${CMAKE_CURRENT_BINARY_DIR} ${DRM_AMDGPU_INCLUDE_DIRS})

file(GLOB sources CONFIGURE_DEPENDS driver/*.c gpu/*.c isa/*.c)
list(FILTER sources EXCLUDE REGEX "list_mnemonics\\.c$")
add_library(amdgpu_sim MODULE ${sources} report.c settings.c ${CMAKE_CURRENT_BINARY_DIR}/mnemonics.c
                              ${PROJECT_SOURCE_DIR}/src/base/range_map.c)
set_target_properties(amdgpu_sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(amdgpu_sim SYSTEM PRIVATE ${kernel_header_folders} ${OFFRAMP_HSA_INCLUDE_DIR})
# It runs only where it was built, and its loops over lanes want this machine's vectors.
target_compile_options(amdgpu_sim PRIVATE
  -O2 -march=native -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing
  -U_FORTIFY_SOURCE)
target_link_libraries(amdgpu_sim PRIVATE amdgpu_sim_options Threads::Threads ${CMAKE_DL_LIBS} m)

configure_file(lsmod path/lsmod COPYONLY)
file(RELATIVE_PATH folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_BINARY_DIR})
add_executable(amdgpu-sim main.c report.c settings.c)
target_compile_definitions(amdgpu-sim PRIVATE SIMULATOR_FOLDER="${folder}")
target_link_libraries(amdgpu-sim PRIVATE amdgpu_sim_options)
add_dependencies(amdgpu-sim amdgpu_sim)

if(NOT OFFRAMP_SANITIZE)
  add_subdirectory(clients)
endif()
