target_sources(offramp-cc PRIVATE
  accesses.c allocated_variables.c clauses.c command.c directives.c flang.c fortran.c
  fortran_loops.c fortran_sections.c fortran_source.c front_end.c held_variables.c hints.c hlfir.c
  initial_device.c kernels.c later_ir.c later_reads.c link.c loops.c opaque_variables.c originals.c
  parameters.c passed_values.c preprocessed.c private_globals.c recursion.c regions.c rows.c
  runtime_calls.c serial_code.c stale_facts.c team_variables.c text.c tools.c)

# The folders in which clang and flang find offramp-cc under the names of their tools.
foreach(tool clang/clang-front-end clang/clang-linker-wrapper
             link/ld link/ld.lld link/clang-nvlink-wrapper
             flang/flang flang/ptxas flang/clang-linker-wrapper)
  cmake_path(GET tool PARENT_PATH folder)
  set(links ${PROJECT_BINARY_DIR}/share/offramp/openmp)
  file(MAKE_DIRECTORY ${links}/${folder})
  file(CREATE_LINK ../../../../bin/offramp-cc ${links}/${tool} SYMBOLIC)
  install(FILES ${links}/${tool} DESTINATION ${CMAKE_INSTALL_DATADIR}/offramp/openmp/${folder})
endforeach()

# It runs inside clang, so it must not need a sanitizer's runtime.
add_library(offramp_clang_plugin MODULE plugin.c)
target_compile_definitions(offramp_clang_plugin PRIVATE _GNU_SOURCE)
set_target_properties(offramp_clang_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME plugin LIBRARY_OUTPUT_DIRECTORY ${links}/clang)
add_dependencies(offramp-cc offramp_clang_plugin)
install(TARGETS offramp_clang_plugin DESTINATION ${CMAKE_INSTALL_DATADIR}/offramp/openmp/clang)
