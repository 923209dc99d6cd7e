offramp_add_kernels(vector_add_kernels SOURCES kernels.c EMBED vector_add_kernels
                    HEADER vector_add_launch.h
                    ARCHS ${OFFRAMP_EXAMPLE_ARCHS} OPTIONS ${OFFRAMP_EXAMPLE_OPTIONS})
add_executable(vector_add vector_add.c)
target_link_libraries(vector_add PRIVATE Offramp::offramp vector_add_kernels offramp_options)
