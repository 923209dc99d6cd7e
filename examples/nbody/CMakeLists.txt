offramp_add_kernels(nbody_kernels SOURCES kernels.cpp EMBED nbody_kernels
                    HEADER nbody_launch.h
                    ARCHS ${OFFRAMP_EXAMPLE_ARCHS} OPTIONS ${OFFRAMP_EXAMPLE_OPTIONS})
add_executable(nbody nbody.c)
target_link_libraries(nbody PRIVATE offramp offramp_options nbody_kernels m)
