offramp_add_kernels(basic_kernels SOURCES ../conformance/kernels/basic.c count_groups.c
                    EMBED basic_kernels ARCHS ${OFFRAMP_TEST_ARCHS} OPTIONS ${OFFRAMP_TEST_KERNEL_OPTIONS})
add_library(offramp_reliability STATIC scenario.c support.c)
target_include_directories(offramp_reliability PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(offramp_reliability PUBLIC basic_kernels offramp_tables)

foreach(name life model scale truncation)
  add_executable(offramp-${name} ${name}_test.c)
  target_link_libraries(offramp-${name} PRIVATE offramp_reliability offramp ${CMAKE_DL_LIBS})
endforeach()
target_sources(offramp-model PRIVATE model_blocks.c model_failures.c model_holds.c model_pins.c
                                     model_races.c model_sources.c model_tools.c)

foreach(library FIRST_LIBRARY SECOND_LIBRARY)
  string(TOLOWER offramp_${library} name)
  add_library(${name} MODULE user_library.c)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_link_libraries(${name} PRIVATE offramp offramp_options basic_kernels)
  target_compile_definitions(offramp-life PRIVATE ${library}="../${OFFRAMP_BUILD_LIBDIR}/${name}.so")
  add_dependencies(offramp-life ${name})
endforeach()

get_target_property(runtime_libraries offramp LINK_LIBRARIES)
add_executable(offramp-shortage shortage_test.c $<TARGET_OBJECTS:offramp>)
target_link_libraries(offramp-shortage PRIVATE offramp_reliability ${runtime_libraries})
foreach(name malloc calloc realloc strdup aligned_alloc posix_memalign free tsearch pthread_create)
  target_link_options(offramp-shortage PRIVATE LINKER:--wrap=${name})
endforeach()

set(on_stand_in
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:offramp_cuda_stand_in>)
foreach(name life model shortage truncation)
  add_test(NAME ${name} COMMAND offramp-${name})
  set_tests_properties(${name} PROPERTIES LABELS sanitize)
  if(TARGET offramp_cuda_stand_in)
    add_test(NAME cuda-${name} COMMAND offramp-${name})
    set_tests_properties(cuda-${name} PROPERTIES LABELS sanitize ${on_stand_in})
  endif()
endforeach()
if(TARGET offramp_cuda_stand_in) # which the model uses beside the host
  add_test(NAME cuda-model-unbatched COMMAND offramp-model)
  set_tests_properties(cuda-model-unbatched PROPERTIES ENVIRONMENT OFFRAMP_BATCH=0 ${on_stand_in})
endif()
if(NOT OFFRAMP_SANITIZE) # which would distort its figures
  add_test(NAME scale COMMAND offramp-scale)
  set_tests_properties(scale PROPERTIES RUN_SERIAL ON)
endif()
