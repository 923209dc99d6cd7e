find_program(OFFRAMP_FLANG flang PATHS ${OFFRAMP_LLVM_BIN_DIR} NO_DEFAULT_PATH)
if(NOT TARGET offramp_omptarget OR NOT OFFRAMP_FLANG)
  return()
endif()

set(program ${CMAKE_CURRENT_BINARY_DIR}/trapezoid)
add_custom_command(OUTPUT ${program}
  COMMAND ${OFFRAMP_FLANG} -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu
          ${CMAKE_CURRENT_SOURCE_DIR}/trapezoid.f90 -o ${program}
          -L${OFFRAMP_DROP_IN_DIR} -Wl,-rpath,${OFFRAMP_DROP_IN_DIR}
  DEPENDS trapezoid.f90 offramp_omptarget
  VERBATIM)
add_custom_target(example_trapezoid ALL DEPENDS ${program})
