target_sources(offramp PRIVATE plugins.c)
add_subdirectory(host)
add_subdirectory(cuda)
add_subdirectory(amdgpu)
