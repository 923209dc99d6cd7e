target_sources(offramp-cc PRIVATE
  accesses.c command.c fortran.c kernels.c link.c loops.c originals.c private_globals.c recursion.c
  runtime_calls.c team_variables.c tools.c)

# The folders in which clang and flang find offramp-cc under the names of their tools.
foreach(tool clang/clang-linker-wrapper link/ld link/ld.lld link/clang-nvlink-wrapper
             flang/flang flang/ptxas flang/clang-linker-wrapper)
  cmake_path(GET tool PARENT_PATH folder)
  set(links ${PROJECT_BINARY_DIR}/share/offramp/openmp)
  file(MAKE_DIRECTORY ${links}/${folder})
  file(CREATE_LINK ../../../../bin/offramp-cc ${links}/${tool} SYMBOLIC)
  install(FILES ${links}/${tool} DESTINATION ${CMAKE_INSTALL_DATADIR}/offramp/openmp/${folder})
endforeach()
