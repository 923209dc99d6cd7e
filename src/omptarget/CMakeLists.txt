find_library(OFFRAMP_LIBOMP omp PATHS ${OFFRAMP_LLVM_LIB_DIR} NO_DEFAULT_PATH)
find_file(OFFRAMP_OMP_HEADER omp.h PATHS ${OFFRAMP_LLVM_LIB_DIR}/clang/22/include NO_DEFAULT_PATH)
if(NOT OFFRAMP_LIBOMP OR NOT OFFRAMP_OMP_HEADER)
  message(STATUS "Leaving out the OpenMP library: LLVM's libomp or omp.h is missing. "
                 "Set OFFRAMP_LIBOMP and OFFRAMP_OMP_HEADER.")
  return()
endif()
# Copies, since their own folder also holds clang's versions of the C headers.
configure_file(${OFFRAMP_OMP_HEADER} include/omp.h COPYONLY)
cmake_path(REPLACE_FILENAME OFFRAMP_OMP_HEADER omp-tools.h OUTPUT_VARIABLE tools_header)
configure_file(${tools_header} include/omp-tools.h COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(offramp_omptarget SHARED ${sources})
add_library(Offramp::omptarget ALIAS offramp_omptarget)
target_include_directories(offramp_omptarget SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(offramp_omptarget
  PRIVATE offramp offramp_formats offramp_jit PkgConfig::FFI ${OFFRAMP_LIBOMP})
# Mappings outlive the library that made them, and libomp keeps pointers to our functions.
target_link_options(offramp_omptarget PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
# A name of its own, so that a program without a run path cannot get LLVM's library in its place.
set_target_properties(offramp_omptarget PROPERTIES
  OUTPUT_NAME offramp-omptarget EXPORT_NAME omptarget SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  INSTALL_RPATH "$ORIGIN;${OFFRAMP_LLVM_LIB_DIR}")
install(TARGETS offramp_omptarget EXPORT OfframpTargets)
foreach(name libomptarget.so libomptarget.so.22.1 libomptarget.so.23.1 libofframp-omptarget.so.0)
  file(CREATE_LINK ../libofframp-omptarget.so.0 ${OFFRAMP_DROP_IN_DIR}/${name} SYMBOLIC)
  install(FILES ${OFFRAMP_DROP_IN_DIR}/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/offramp)
endforeach()
