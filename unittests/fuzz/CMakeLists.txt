# With -DOFFRAMP_SANITIZE=fuzzer-no-link,... these are libFuzzer programs (see scripts/fuzz).
# Otherwise they replay the seeds, and whatever a fuzzer has found and findings/NAME keeps.

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
offramp_add_kernels(offramp_fuzz_kernels SOURCES ../conformance/kernels/basic.c OUTPUT kernels.bin
                    ARCHS x86-64-v3 sm_75 gfx90a)
add_custom_command(OUTPUT ${seeds}/selector/terms
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-seeds ${OFFRAMP_LLVM_BIN_DIR}
          ${CMAKE_CURRENT_BINARY_DIR}/kernels.bin ${seeds}
  DEPENDS make-seeds offramp_fuzz_kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.bin
  VERBATIM)
add_custom_target(offramp_fuzzers ALL DEPENDS ${seeds}/selector/terms)

function(offramp_add_fuzzer name)
  add_executable(fuzz-${name} ${name}.c)
  add_dependencies(offramp_fuzzers fuzz-${name})
  target_link_libraries(fuzz-${name} PRIVATE offramp_tables ${ARGN})
  if(OFFRAMP_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_sources(fuzz-${name} PRIVATE replay.c)
  file(GLOB findings CONFIGURE_DEPENDS findings/${name}/*)
  add_test(NAME fuzz-${name} COMMAND sh -c [[seeds=$1; shift; exec "$@" "$seeds"/*]] sh
                                     ${seeds}/${name} $<TARGET_FILE:fuzz-${name}> ${findings})
  set_tests_properties(fuzz-${name} PROPERTIES LABELS sanitize)
endfunction()

offramp_add_fuzzer(selector)
if(TARGET offramp_amdgpu_metadata)
  offramp_add_fuzzer(amdgpu_metadata offramp_amdgpu_metadata)
endif()

# The plugins' parsers are not exported, so this one has the runtime's objects linked in.
get_target_property(runtime_libraries offramp LINK_LIBRARIES)
offramp_add_fuzzer(kernel_file ${runtime_libraries})
target_sources(fuzz-kernel_file PRIVATE $<TARGET_OBJECTS:offramp>)
target_include_directories(fuzz-kernel_file PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_compile_definitions(fuzz-kernel_file PRIVATE $<TARGET_PROPERTY:offramp,COMPILE_DEFINITIONS>)
