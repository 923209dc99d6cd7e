target_sources(offramp PRIVATE plugins.c printer.c)
add_subdirectory(host)
add_subdirectory(cuda)
add_subdirectory(amdgpu)
