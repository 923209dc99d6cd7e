find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "Leaving out the example heat: it needs MPI (libopenmpi-dev)")
  return()
endif()

offramp_add_kernels(heat_kernels SOURCES kernels.c EMBED heat_kernels
                    HEADER heat_launch.h
                    ARCHS ${OFFRAMP_EXAMPLE_ARCHS} OPTIONS ${OFFRAMP_EXAMPLE_OPTIONS})
add_executable(heat heat.c)
target_link_libraries(heat PRIVATE Offramp::offramp heat_kernels MPI::MPI_C m offramp_options)
