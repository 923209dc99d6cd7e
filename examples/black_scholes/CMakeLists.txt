offramp_add_kernels(black_scholes_kernels SOURCES kernels.c EMBED black_scholes_kernels
                    HEADER black_scholes_launch.h
                    ARCHS ${OFFRAMP_EXAMPLE_ARCHS} OPTIONS ${OFFRAMP_EXAMPLE_OPTIONS})
add_executable(black_scholes black_scholes.c)
target_link_libraries(black_scholes PRIVATE offramp offramp_options black_scholes_kernels m)
