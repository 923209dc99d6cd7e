file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(amdgpu_metadata|signature_image)\\.c$")
add_library(offramp_formats STATIC ${sources})
target_link_libraries(offramp_formats PUBLIC offramp_base PkgConfig::LIBELF)

add_library(offramp_signatures STATIC signature_image.c)
target_link_libraries(offramp_signatures PUBLIC offramp_formats)

# Only AMD's code objects need this one, and msgpack-c with it.
pkg_search_module(MSGPACK IMPORTED_TARGET GLOBAL msgpack-c msgpack)
if(MSGPACK_FOUND)
  add_library(offramp_amdgpu_metadata STATIC amdgpu_metadata.c)
  target_link_libraries(offramp_amdgpu_metadata PRIVATE offramp_formats PkgConfig::MSGPACK)
  target_link_libraries(offramp_signatures PRIVATE offramp_amdgpu_metadata)
  target_compile_definitions(offramp_signatures PRIVATE OFFRAMP_HAS_MSGPACK)
endif()
