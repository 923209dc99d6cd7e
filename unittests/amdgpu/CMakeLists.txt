if(NOT TARGET offramp_amdgpu)
  return()
endif()

add_executable(offramp-amdgpu-metadata-tests metadata_test.c)
target_link_libraries(offramp-amdgpu-metadata-tests PRIVATE
  offramp_amdgpu_metadata offramp_options PkgConfig::CMOCKA PkgConfig::MSGPACK)
add_test(NAME amdgpu-metadata COMMAND offramp-amdgpu-metadata-tests)
set_tests_properties(amdgpu-metadata PROPERTIES LABELS sanitize)

# These run on the simulator, and as well on a real GPU.
set(archs ${OFFRAMP_TEST_ARCHS})
list(TRANSFORM archs REPLACE "," ";")
list(FILTER archs INCLUDE REGEX "^gfx")
if(NOT archs)
  message(STATUS "Leaving out the AMDGPU backend's tests: OFFRAMP_TEST_ARCHS has no AMD GPU")
  return()
endif()
offramp_add_kernels(offramp_amdgpu_test_kernels SOURCES kernels/probes.c ARCHS ${archs}
  OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offramp-amdgpu-tests.bin
  OPTIONS ${OFFRAMP_TEST_KERNEL_OPTIONS})
add_executable(offramp-amdgpu-tests
  ../conformance/harness.c launch_test.c sharing_test.c transfer_test.c)
target_include_directories(offramp-amdgpu-tests PRIVATE ../conformance)
target_link_libraries(offramp-amdgpu-tests PRIVATE
  offramp offramp_options PkgConfig::CMOCKA Threads::Threads)
add_dependencies(offramp-amdgpu-tests offramp_amdgpu_test_kernels offramp_conformance_kernels)

if(NOT TARGET amdgpu-sim)
  return()
endif()

# These have the runtime's objects linked in, to get at the plugin's table of ROCr's functions.
add_executable(offramp-amdgpu-failures failure_test.c)
add_executable(offramp-amdgpu-other-rocr other_rocr_test.c)
target_link_options(offramp-amdgpu-other-rocr PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=access)
get_target_property(runtime_libraries offramp LINK_LIBRARIES)
foreach(program offramp-amdgpu-failures offramp-amdgpu-other-rocr)
  target_sources(${program} PRIVATE $<TARGET_OBJECTS:offramp>)
  target_include_directories(${program} PRIVATE ../reliability ${PROJECT_SOURCE_DIR}/plugins)
  target_include_directories(${program} SYSTEM PRIVATE ${OFFRAMP_HSA_INCLUDE_DIR})
  target_link_libraries(${program} PRIVATE offramp_reliability ${runtime_libraries})
endforeach()

# add_simulated_test(NAME [OPTIONS OF amdgpu-sim] [LABELS ...] RUN TARGET [ARGUMENT]...)
function(add_simulated_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LABELS;RUN")
  list(POP_FRONT test_RUN program)
  add_test(NAME amdgpu-${name}
    COMMAND amdgpu-sim ${test_UNPARSED_ARGUMENTS} $<TARGET_FILE:${program}> ${test_RUN})
  set_tests_properties(amdgpu-${name} PROPERTIES LABELS "${test_LABELS}"
    ENVIRONMENT "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/foreign-leaks'")
endfunction()

add_simulated_test(conformance LABELS sanitize RUN offramp-conformance * amdgpu ${tested_gpu})
add_simulated_test(conformance-svm --svm --seed=2 RUN offramp-conformance * amdgpu)
add_simulated_test(plugin --svm LABELS sanitize RUN offramp-amdgpu-tests * amdgpu)
add_simulated_test(no-peer --no-peer LABELS sanitize RUN offramp-amdgpu-tests *between_gpus* amdgpu)
add_simulated_test(failures --svm LABELS sanitize RUN offramp-amdgpu-failures)
add_simulated_test(other-rocr --gpus=1 RUN offramp-amdgpu-other-rocr)
add_simulated_test(model --svm LABELS sanitize RUN offramp-model 1 2)
add_simulated_test(conformance-unbatched RUN offramp-conformance * amdgpu)
add_simulated_test(model-unbatched RUN offramp-model 1 2)
set_property(TEST amdgpu-conformance-unbatched amdgpu-model-unbatched
  APPEND PROPERTY ENVIRONMENT OFFRAMP_BATCH=0)
add_simulated_test(shortage --gpus=1 RUN offramp-shortage)
add_simulated_test(truncation RUN offramp-truncation)
add_simulated_test(life RUN offramp-life)
