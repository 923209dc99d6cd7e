pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
if(OFFRAMP_HAS_FAT_OBJECTS)
  add_link_options(-fno-lto)
endif()

# The stand-ins' two GPUs are alike, and ThreadSanitizer is slow, so it tests the second alone.
if(OFFRAMP_SANITIZE MATCHES "thread")
  set(tested_gpu 1)
endif()

add_subdirectory(conformance)
add_subdirectory(cuda)
add_subdirectory(amdgpu-sim)
add_subdirectory(amdgpu)
add_subdirectory(devices)
add_subdirectory(reliability)
add_subdirectory(fuzz)

# These test the code of kernels, which no sanitizer sees, and are slow to compile.
if(NOT OFFRAMP_SANITIZE)
  add_subdirectory(math)
  add_subdirectory(compiler)
  add_subdirectory(random)
endif()
