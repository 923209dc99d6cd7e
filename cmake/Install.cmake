# What other projects find an installation through: the files for CMake, pkg-config and lit.

include(CMakePackageConfigHelpers)
set(staged ${PROJECT_BINARY_DIR}/install)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Offramp)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(lit_dir ${CMAKE_INSTALL_DATADIR}/offramp)

# Fills in a template with the folders of the installation, as seen from `destination`.
function(offramp_install_template name destination here)
  offramp_installed_path(${here} ${destination} ${CMAKE_INSTALL_BINDIR} bin)
  offramp_installed_path(${here} ${destination} ${CMAKE_INSTALL_LIBDIR} lib)
  offramp_installed_path(${here} ${destination} ${CMAKE_INSTALL_INCLUDEDIR} include)
  offramp_installed_path(${here} ${destination} ${lit_dir} data)
  if(name MATCHES "\\.pc$")
    foreach(folder bin lib include data)
      string(REPLACE " " "\\ " ${folder} "${${folder}}")
    endforeach()
  endif()
  configure_file(cmake/${name}.in ${staged}/${name} @ONLY)
  install(FILES ${staged}/${name} DESTINATION ${destination})
endfunction()

offramp_install_template(OfframpConfig.cmake ${cmake_dir} "\${CMAKE_CURRENT_LIST_DIR}")
offramp_install_template(offramp.pc ${pkgconfig_dir} "\${pcfiledir}")
if(TARGET offramp_omptarget)
  offramp_install_template(offramp-openmp.pc ${pkgconfig_dir} "\${pcfiledir}")
endif()
offramp_install_template(lit.offramp.py ${lit_dir} .)

write_basic_package_version_file(${staged}/OfframpConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${staged}/OfframpConfigVersion.cmake cmake/OfframpKernels.cmake
        DESTINATION ${cmake_dir})
install(EXPORT OfframpTargets NAMESPACE Offramp:: DESTINATION ${cmake_dir})

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}-runtime RENAME copyright COMPONENT runtime)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The same lit file for the build tree, which our own suite and a project around us load.
block()
  set(bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  set(lib ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  set(include ${PROJECT_BINARY_DIR}/include)
  set(Offramp_LIT_CONFIG ${PROJECT_BINARY_DIR}/share/offramp/lit.offramp.py CACHE INTERNAL "")
  configure_file(cmake/lit.offramp.py.in ${Offramp_LIT_CONFIG} @ONLY)
endblock()
