offramp_add_kernels(histogram_kernels SOURCES kernels.c EMBED histogram_kernels
                    HEADER histogram_launch.h
                    ARCHS ${OFFRAMP_EXAMPLE_ARCHS} OPTIONS ${OFFRAMP_EXAMPLE_OPTIONS})
add_executable(histogram histogram.c)
target_link_libraries(histogram PRIVATE Offramp::offramp histogram_kernels offramp_options)
