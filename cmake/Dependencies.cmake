# Finds LLVM 22's tools and the libraries that Offramp builds on. scripts/deps installs them all.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

find_program(OFFRAMP_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
function(offramp_ask_llvm variable)
  execute_process(COMMAND ${OFFRAMP_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
offramp_ask_llvm(OFFRAMP_LLVM_VERSION --version)
if(NOT OFFRAMP_LLVM_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "Offramp needs LLVM 22, but ${OFFRAMP_LLVM_CONFIG} is of "
                      "${OFFRAMP_LLVM_VERSION}. Run scripts/deps, or set OFFRAMP_LLVM_CONFIG.")
endif()
offramp_ask_llvm(OFFRAMP_LLVM_BIN_DIR --bindir)
offramp_ask_llvm(OFFRAMP_LLVM_LIB_DIR --libdir)
offramp_ask_llvm(OFFRAMP_LLVM_INCLUDE_DIR --includedir)
set(OFFRAMP_LLVM_TBLGEN ${OFFRAMP_LLVM_BIN_DIR}/llvm-tblgen)
