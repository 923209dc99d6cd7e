configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${OFFRAMP_LIT} -sv --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})

# The OpenMP library has no unit tests, so its lit tests stand in for them under AddressSanitizer.
# The slowest of those that check only a device's code are left to the plain build.
if(TARGET offramp_omptarget AND OFFRAMP_SANITIZE MATCHES "address")
  add_test(NAME lit-openmp COMMAND ${OFFRAMP_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}/openmp
    --filter-out "/(waits|carried_state|serial_code|nests|long_call_chain|gpu_(cxx|constructs|sharing))[.]")
  set_tests_properties(lit-openmp PROPERTIES LABELS sanitize RESOURCE_LOCK lit)
  set_tests_properties(lit PROPERTIES RESOURCE_LOCK lit)
endif()
