pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.5)

file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(offramp PRIVATE ${sources})
target_link_libraries(offramp PRIVATE PkgConfig::FFI PkgConfig::HWLOC ${CMAKE_DL_LIBS})
