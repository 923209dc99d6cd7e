# sm_75's PTX runs on every later GPU.
set(OFFRAMP_TEST_ARCHS "x86-64-v2,x86-64-v3,sm_75,sm_90,gfx90a" CACHE STRING
    "The architectures that the conformance suite's kernels are compiled for")
set(OFFRAMP_TEST_KERNEL_OPTIONS "" CACHE STRING
    "offramp-cc's options for the conformance suite's kernels")

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
# Only a CPU without AVX2 runs the x86-64-v2 image, and vectors are most of the time to compile it.
offramp_add_kernels(offramp_conformance_kernels SOURCES ${sources} ARCHS ${OFFRAMP_TEST_ARCHS}
  OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offramp-conformance.bin
  OPTIONS -std=gnu++23 -Xarch_x86-64-v2 -fno-vectorize ${OFFRAMP_TEST_KERNEL_OPTIONS})
add_dependencies(offramp-conformance offramp_conformance_kernels)
