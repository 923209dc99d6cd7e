if(NOT TARGET offramp_amdgpu)
  return()
endif()

add_executable(offramp-amdgpu-metadata-tests metadata_test.c)
target_link_libraries(offramp-amdgpu-metadata-tests PRIVATE
  offramp_amdgpu_metadata offramp_options PkgConfig::CMOCKA PkgConfig::MSGPACK)
add_test(NAME amdgpu-metadata COMMAND offramp-amdgpu-metadata-tests)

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
add_test(NAME amdgpu-conformance COMMAND amdgpu-sim $<TARGET_FILE:offramp-conformance> * amdgpu)
add_test(NAME amdgpu-plugin COMMAND amdgpu-sim $<TARGET_FILE:offramp-amdgpu-tests> * amdgpu)
add_test(NAME amdgpu-no-peer
  COMMAND amdgpu-sim --no-peer $<TARGET_FILE:offramp-amdgpu-tests> *between_gpus* amdgpu)
