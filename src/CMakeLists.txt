add_subdirectory(base)
add_subdirectory(device)
add_subdirectory(formats)
add_subdirectory(jit)

# The core and the plugins add their own sources.
set(entry_points ${OFFRAMP_GENERATED_DIR}/api_entry_points.c)
set_source_files_properties(${entry_points} PROPERTIES GENERATED TRUE)
add_library(offramp SHARED ${entry_points})
add_library(Offramp::offramp ALIAS offramp)
add_dependencies(offramp offramp_api)
target_include_directories(offramp
  PRIVATE ${PROJECT_SOURCE_DIR}/plugins
  PUBLIC $<BUILD_INTERFACE:${OFFRAMP_INCLUDE_DIR}> $<BUILD_INTERFACE:${OFFRAMP_INCLUDE_DIR}/offload>)
target_link_libraries(offramp PRIVATE offramp_jit offramp_signatures offramp_tables)
# Its threads may outlive a dlclose, and errors stay valid for ever, so it is never unloaded.
target_link_options(offramp PRIVATE
  LINKER:--version-script=${OFFRAMP_GENERATED_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(offramp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "")
# gcc clears a command record with `rep stos`, which was a tenth of a launch's time in our code.
target_compile_options(offramp PRIVATE
  $<$<C_COMPILER_ID:GNU>:-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign>)
add_subdirectory(core)
install(TARGETS offramp EXPORT OfframpTargets
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/offramp
                             ${CMAKE_INSTALL_INCLUDEDIR}/offramp/offload)

# The folder that switches a program built for LLVM's liboffload to Offramp. It is relative, so it
# serves the build tree and the installation alike.
file(MAKE_DIRECTORY ${OFFRAMP_DROP_IN_DIR})
foreach(name libLLVMOffload.so libLLVMOffload.so.22.1 libofframp.so.0)
  file(CREATE_LINK ../libofframp.so.0 ${OFFRAMP_DROP_IN_DIR}/${name} SYMBOLIC)
  install(FILES ${OFFRAMP_DROP_IN_DIR}/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/offramp
          COMPONENT runtime)
endforeach()

add_subdirectory(omptarget)
if(TARGET offramp_omptarget)
  add_subdirectory(device/openmp)
  # clang adds -lomptarget to the link by itself, which must find ours too.
  target_link_directories(offramp_omptarget INTERFACE
    $<BUILD_INTERFACE:${OFFRAMP_DROP_IN_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}/offramp>)
  # CMake drops its own run path when it installs a program, and keeps this one.
  target_link_options(offramp_omptarget INTERFACE
    "$<INSTALL_INTERFACE:LINKER:-rpath,$<TARGET_FILE_DIR:Offramp::omptarget>>")
endif()
