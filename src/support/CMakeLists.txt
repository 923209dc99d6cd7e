file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(offramp_support STATIC ${sources})
target_link_libraries(offramp_support
  PUBLIC offramp_options PkgConfig::JANSSON PkgConfig::LIBELF Threads::Threads)
