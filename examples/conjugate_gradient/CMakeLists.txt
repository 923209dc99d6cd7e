offramp_add_kernels(conjugate_gradient_kernels SOURCES kernels.c
                    EMBED conjugate_gradient_kernels
                    ARCHS ${OFFRAMP_EXAMPLE_ARCHS} OPTIONS ${OFFRAMP_EXAMPLE_OPTIONS})
add_executable(conjugate_gradient conjugate_gradient.c)
target_link_libraries(conjugate_gradient PRIVATE Offramp::offramp conjugate_gradient_kernels offramp_options m)
