# The same kernels run through offramp-cc, and as plain C.
add_library(offramp_reference_items STATIC reference/items.c)
target_include_directories(offramp_reference_items PUBLIC reference)
target_link_libraries(offramp_reference_items PUBLIC offramp offramp_options)

add_executable(offramp-compiler-test compiler_test.c awkward.c)
target_compile_definitions(offramp-compiler-test PRIVATE IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(offramp-compiler-test PRIVATE offramp_reference_items PkgConfig::CMOCKA)
add_test(NAME compiler COMMAND offramp-compiler-test)

function(add_awkward_image name arch)
  offramp_add_kernels(offramp_awkward_${name} SOURCES awkward.c ARCHS ${arch} OUTPUT ${name}.bin
    OPTIONS ${ARGN})
  add_dependencies(offramp-compiler-test offramp_awkward_${name})
endfunction()
add_awkward_image(O0 host -O0 -g)
add_awkward_image(O1 x86-64 -O1 -g)
add_awkward_image(O3 host -O3)
