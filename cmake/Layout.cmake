# Where things go. The build tree is laid out as an installation is, so that the tools find their
# files in the same way in both.

include(GNUInstallDirs)
if("$CACHE{CMAKE_INSTALL_DOCDIR}" STREQUAL "")
  set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/offramp)
endif()

# What is not in the component `runtime`, which runs kernel files and needs nothing of LLVM.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)

if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set(OFFRAMP_BUILD_LIBDIR lib)
else()
  set(OFFRAMP_BUILD_LIBDIR ${CMAKE_INSTALL_LIBDIR})
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OFFRAMP_BUILD_LIBDIR})
unset(CMAKE_ARCHIVE_OUTPUT_DIRECTORY)
set(OFFRAMP_DROP_IN_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/offramp)
set(OFFRAMP_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include/offramp)
set(OFFRAMP_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# Gives the path by which a file installed in the folder `from` names the folder `to`. `here` is
# that file's word for its own folder. Only paths that start with it survive a move.
function(offramp_installed_path here from to out_path)
  if(IS_ABSOLUTE ${from} OR IS_ABSOLUTE ${to})
    cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
    set(${out_path} "${to}" PARENT_SCOPE)
  else()
    file(RELATIVE_PATH path /prefix/${from} /prefix/${to})
    string(REGEX REPLACE "/$" "" path "${here}/${path}")
    set(${out_path} "${path}" PARENT_SCOPE)
  endif()
endfunction()

offramp_installed_path($ORIGIN ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR} CMAKE_INSTALL_RPATH)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

function(offramp_targets_under folder out_targets)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    offramp_targets_under(${child} more)
    list(APPEND targets ${more})
  endforeach()
  set(${out_targets} ${targets} PARENT_SCOPE)
endfunction()

# A generator of several configurations, or the project around us, would give each configuration a
# folder of its own.
function(offramp_keep_layout)
  foreach(target IN LISTS ARGN)
    foreach(property RUNTIME_OUTPUT_DIRECTORY LIBRARY_OUTPUT_DIRECTORY)
      get_target_property(folder ${target} ${property})
      foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
        string(TOUPPER ${property}_${configuration} specific)
        if(folder)
          set_target_properties(${target} PROPERTIES ${specific} ${folder})
        endif()
      endforeach()
    endforeach()
  endforeach()
endfunction()
