# The math functions have a program of their own, since their kernels take seconds to compile. It is
# used as offramp-conformance is.

add_executable(offramp-math-conformance accuracy_test.c ../conformance/harness.c)
target_include_directories(offramp-math-conformance PRIVATE ../conformance)
target_link_libraries(offramp-math-conformance PRIVATE
  offramp offramp_options PkgConfig::CMOCKA Threads::Threads m)
add_test(NAME math COMMAND offramp-math-conformance)

offramp_add_kernels(offramp_math_kernels SOURCES kernels.c ARCHS ${OFFRAMP_TEST_ARCHS}
  OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offramp-math.bin OPTIONS ${OFFRAMP_TEST_KERNEL_OPTIONS})
add_dependencies(offramp-math-conformance offramp_math_kernels)

string(REPLACE "," ";" gpus "${OFFRAMP_TEST_ARCHS}")
list(FILTER gpus INCLUDE REGEX "^(sm_|gfx)")
if(gpus)
  offramp_add_kernels(offramp_math_libclc_kernels SOURCES kernels.c ARCHS ${gpus}
    OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offramp-math-libclc.bin
    OPTIONS ${OFFRAMP_TEST_KERNEL_OPTIONS} --math-library=libclc --no-cuda-toolkit)
  add_dependencies(offramp-math-conformance offramp_math_libclc_kernels)
endif()

if(TARGET amdgpu-sim AND gpus MATCHES "gfx90a")
  add_test(NAME amdgpu-math COMMAND amdgpu-sim $<TARGET_FILE:offramp-math-conformance> * amdgpu)
  set_tests_properties(amdgpu-math PROPERTIES ENVIRONMENT OFFRAMP_MATH_SAMPLES=1024)
endif()
