configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${OFFRAMP_LIT} -sv --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})
