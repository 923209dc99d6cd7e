# The runtime's own objects, with a list of plugins that has GPUs on any machine.
add_executable(offramp-devices-test main.c mock_gpus.c host_test.c selector_test.c
  "$<FILTER:$<TARGET_OBJECTS:offramp>,EXCLUDE,/plugins\\.c\\.o$>")
target_include_directories(offramp-devices-test PRIVATE ${PROJECT_SOURCE_DIR}/plugins ..)
target_link_libraries(offramp-devices-test PRIVATE
  offramp_jit offramp_signatures offramp_tables PkgConfig::CMOCKA PkgConfig::FFI PkgConfig::HWLOC
  ${CMAKE_DL_LIBS} m)
target_link_options(offramp-devices-test PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=gelf_getsym)
add_test(NAME devices COMMAND offramp-devices-test)
set_tests_properties(devices PROPERTIES LABELS sanitize)

# The probe also has many variables, each of which holds its number.
set(variables "")
foreach(number RANGE 1 1000)
  string(APPEND variables "int variable_${number} = ${number}; // NOLINT\n")
endforeach()
file(CONFIGURE OUTPUT variables.c CONTENT "${variables}")
add_library(offramp_cpu_probe MODULE cpu_probe.c ${CMAKE_CURRENT_BINARY_DIR}/variables.c)
target_compile_definitions(offramp_cpu_probe PRIVATE _GNU_SOURCE)
set_target_properties(offramp_cpu_probe PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(offramp-devices-test offramp offramp_cpu_probe)
target_compile_definitions(offramp-devices-test PRIVATE
  CPU_PROBE="$<TARGET_FILE:offramp_cpu_probe>" QUOTA_ROOT="${CMAKE_CURRENT_SOURCE_DIR}/quota")

# What a host kernel must not notice, and must not harm.
offramp_add_kernels(isolation_kernels SOURCES isolation_kernels.cpp ARCHS x86-64
                    EMBED isolation_kernels)
offramp_add_kernels(isolation_kernels_unoptimized SOURCES isolation_kernels.cpp ARCHS x86-64
                    EMBED isolation_kernels_unoptimized OPTIONS -O0 -fcf-protection)
offramp_add_kernels(isolation_kernels_probed SOURCES isolation_kernels.cpp ARCHS x86-64
                    EMBED isolation_kernels_probed OPTIONS -fstack-clash-protection)
add_library(offramp_isolation_library MODULE isolation_library.c)
target_link_libraries(offramp_isolation_library PRIVATE m)
set_target_properties(offramp_isolation_library PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(offramp-isolation-test isolation_test.c)
add_dependencies(offramp-isolation-test offramp_isolation_library)
target_include_directories(offramp-isolation-test PRIVATE ..)
target_compile_definitions(offramp-isolation-test PRIVATE
  ISOLATION_LIBRARY="$<TARGET_FILE:offramp_isolation_library>")
target_link_libraries(offramp-isolation-test PRIVATE offramp offramp_reliability isolation_kernels
  isolation_kernels_unoptimized isolation_kernels_probed ${CMAKE_DL_LIBS} m)
add_test(NAME host-isolation COMMAND offramp-isolation-test)
set_tests_properties(host-isolation PROPERTIES LABELS sanitize)

if(NOT OFFRAMP_SANITIZE) # whose own handler and locks are in the way of this one's fault
  add_executable(offramp-workers-test workers_test.c ${PROJECT_SOURCE_DIR}/plugins/host/workers.c)
  target_include_directories(offramp-workers-test PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
  target_link_libraries(offramp-workers-test PRIVATE offramp_tables)
  add_test(NAME host-workers COMMAND offramp-workers-test)
endif()
