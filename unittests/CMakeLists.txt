pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_subdirectory(conformance)
add_subdirectory(cuda)
add_subdirectory(amdgpu-sim)
add_subdirectory(amdgpu)
add_subdirectory(devices)
add_subdirectory(compiler)
