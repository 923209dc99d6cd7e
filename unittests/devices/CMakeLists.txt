# The runtime's own objects, with a list of plugins that has GPUs on any machine.
add_executable(offramp-devices-test main.c mock_gpus.c host_test.c selector_test.c
  "$<FILTER:$<TARGET_OBJECTS:offramp>,EXCLUDE,/plugins\\.c\\.o$>")
target_include_directories(offramp-devices-test PRIVATE ${PROJECT_SOURCE_DIR}/plugins ..)
target_link_libraries(offramp-devices-test PRIVATE
  offramp_tables PkgConfig::CMOCKA PkgConfig::FFI PkgConfig::HWLOC ${CMAKE_DL_LIBS} m)
target_link_options(offramp-devices-test PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray)
add_test(NAME devices COMMAND offramp-devices-test)
set_tests_properties(devices PROPERTIES LABELS sanitize)

add_library(offramp_cpu_probe MODULE cpu_probe.c)
target_compile_definitions(offramp_cpu_probe PRIVATE _GNU_SOURCE)
set_target_properties(offramp_cpu_probe PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(offramp-devices-test offramp offramp_cpu_probe)
target_compile_definitions(offramp-devices-test PRIVATE
  CPU_PROBE="$<TARGET_FILE:offramp_cpu_probe>" QUOTA_ROOT="${CMAKE_CURRENT_SOURCE_DIR}/quota")
