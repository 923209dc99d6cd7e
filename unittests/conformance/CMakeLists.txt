# The program and the files beside it in bin/ can be carried to any machine with a GPU.

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
add_executable(offramp-conformance harness.c ${tests})
target_link_libraries(offramp-conformance PRIVATE
  offramp offramp_options PkgConfig::CMOCKA Threads::Threads m)
add_test(NAME conformance COMMAND offramp-conformance)
set_tests_properties(conformance PROPERTIES LABELS sanitize)
# A report fails its command, and so its test.
add_test(NAME conformance-checking-mode COMMAND offramp-conformance * host)
set_tests_properties(conformance-checking-mode PROPERTIES
  ENVIRONMENT "OFFRAMP_CHECK=1;OFFRAMP_CHECK_IGNORE=portability")
add_test(NAME conformance-unbatched COMMAND offramp-conformance)
set_tests_properties(conformance-unbatched PROPERTIES ENVIRONMENT OFFRAMP_BATCH=0)

add_library(offramp_plain_library MODULE plain_library.c)
set_target_properties(offramp_plain_library PROPERTIES
  PREFIX "" OUTPUT_NAME offramp-conformance C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(offramp-conformance offramp_plain_library)

add_subdirectory(kernels)
