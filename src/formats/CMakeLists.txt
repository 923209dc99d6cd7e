file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/amdgpu_metadata\\.c$")
add_library(offramp_formats STATIC ${sources})
target_link_libraries(offramp_formats PUBLIC offramp_base PkgConfig::LIBELF)

# Only the AMDGPU backend needs this one, and msgpack-c with it.
pkg_search_module(MSGPACK IMPORTED_TARGET GLOBAL msgpack-c msgpack)
if(MSGPACK_FOUND)
  add_library(offramp_amdgpu_metadata STATIC amdgpu_metadata.c)
  target_link_libraries(offramp_amdgpu_metadata PRIVATE offramp_formats PkgConfig::MSGPACK)
endif()
