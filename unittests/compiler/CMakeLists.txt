# The same kernels run through offramp-cc, and as plain C with a thread for each item.
add_executable(offramp-compiler-test compiler_test.c awkward.c reference/threads.c)
target_include_directories(offramp-compiler-test PRIVATE reference)
target_compile_definitions(offramp-compiler-test PRIVATE IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(offramp-compiler-test PRIVATE
  offramp offramp_options PkgConfig::CMOCKA Threads::Threads)
add_test(NAME compiler COMMAND offramp-compiler-test)

function(add_awkward_image name arch)
  offramp_add_kernels(offramp_awkward_${name} SOURCES awkward.c ARCHS ${arch} OUTPUT ${name}.bin
    OPTIONS ${ARGN})
  add_dependencies(offramp-compiler-test offramp_awkward_${name})
endfunction()
add_awkward_image(O0 host -O0 -g)
add_awkward_image(O1 x86-64 -O1 -g)
add_awkward_image(O3 host -O3)
