# Decides whether the tests are built, and adds them and the target check-offramp.

if(NOT OFFRAMP_TESTS)
  return()
endif()
string(TOUPPER ${OFFRAMP_TESTS} choice)
if(choice STREQUAL AUTO
   AND NOT (PROJECT_IS_TOP_LEVEL OR (OFFRAMP_IN_LLVM_TREE AND LLVM_INCLUDE_TESTS)))
  return()
endif()

set(missing)
pkg_check_modules(OFFRAMP_CMOCKA QUIET cmocka)
if(NOT OFFRAMP_CMOCKA_FOUND)
  list(APPEND missing cmocka)
endif()
if(NOT OFFRAMP_IN_LLVM_TREE)
  find_program(OFFRAMP_LIT NAMES lit llvm-lit NAMES_PER_DIR HINTS ${OFFRAMP_LLVM_BIN_DIR})
  if(NOT OFFRAMP_LIT)
    list(APPEND missing lit)
  endif()
  if(NOT EXISTS ${OFFRAMP_LLVM_BIN_DIR}/FileCheck)
    list(APPEND missing FileCheck)
  endif()
endif()
if(missing)
  list(JOIN missing ", " missing)
  set(advice "not found: ${missing}. `scripts/deps test` installs what they need.")
  if(NOT choice STREQUAL AUTO)
    message(FATAL_ERROR "Cannot build the tests; ${advice}")
  endif()
  message(STATUS "Leaving out the tests; ${advice}")
  return()
endif()

enable_testing()
if(NOT OFFRAMP_EXAMPLES) # the tests run them
  add_subdirectory(examples)
endif()
add_subdirectory(unittests)
add_subdirectory(test)

offramp_targets_under(${PROJECT_SOURCE_DIR} everything)
if(OFFRAMP_IN_LLVM_TREE)
  # The unit tests run some of these while they are built, so the lit suite is too late to ask.
  offramp_targets_under(${PROJECT_SOURCE_DIR}/unittests unit_tests)
  foreach(target IN LISTS unit_tests)
    add_dependencies(${target} clang-offload-bundler count FileCheck llvm-as llvm-dwarfdump llvm-nm
      llvm-objcopy llvm-objdump llvm-readelf llvm-strip llvm-symbolizer not split-file)
  endforeach()
  add_lit_testsuite(check-offramp "Running the Offramp tests" ${PROJECT_BINARY_DIR}/test
                    DEPENDS ${everything})
else()
  add_custom_target(check-offramp
    COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure --build-config $<CONFIG>
    USES_TERMINAL VERBATIM)
  add_dependencies(check-offramp ${everything})
endif()
