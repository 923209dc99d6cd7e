# Everything that is generated from the .td files. None of it is in the source tree.

file(GLOB records CONFIGURE_DEPENDS *.td)
set(dump ${OFFRAMP_GENERATED_DIR}/api.json)
file(MAKE_DIRECTORY ${OFFRAMP_GENERATED_DIR} ${OFFRAMP_INCLUDE_DIR}/offload)
add_custom_command(OUTPUT ${dump}
  COMMAND ${OFFRAMP_LLVM_TBLGEN} --dump-json -I ${CMAKE_CURRENT_SOURCE_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/OffloadAPI.td -o ${dump}
  DEPENDS ${records} ${OFFRAMP_LLVM_TBLGEN}
  VERBATIM)

function(offramp_generate what file)
  add_custom_command(OUTPUT ${file}
    COMMAND offramp-tblgen --emit=${what} -o ${file} ${dump}
    DEPENDS offramp-tblgen ${dump}
    VERBATIM)
  set(generated ${generated} ${file} PARENT_SCOPE)
endfunction()

offramp_generate(header ${OFFRAMP_INCLUDE_DIR}/offload/OffloadAPI.h)
offramp_generate(print-header ${OFFRAMP_INCLUDE_DIR}/offload/OffloadPrint.hpp)
offramp_generate(declarations ${OFFRAMP_GENERATED_DIR}/api_declarations.h)
offramp_generate(entry-points ${OFFRAMP_GENERATED_DIR}/api_entry_points.c)
offramp_generate(table-declarations ${OFFRAMP_GENERATED_DIR}/api_tables.h)
offramp_generate(tables ${OFFRAMP_GENERATED_DIR}/api_tables.c)
offramp_generate(exports ${OFFRAMP_GENERATED_DIR}/exports.map)
offramp_generate(reference ${OFFRAMP_GENERATED_DIR}/api-reference.md)
add_custom_target(offramp_api DEPENDS ${generated})

# The API as data, for the runtime and for tools.
add_library(offramp_tables STATIC ${OFFRAMP_GENERATED_DIR}/api_tables.c)
add_dependencies(offramp_tables offramp_api)
target_include_directories(offramp_tables PUBLIC ${OFFRAMP_GENERATED_DIR} ${OFFRAMP_INCLUDE_DIR})
target_link_libraries(offramp_tables PUBLIC offramp_formats)

install(FILES ${OFFRAMP_INCLUDE_DIR}/offload/OffloadAPI.h
              ${OFFRAMP_INCLUDE_DIR}/offload/OffloadPrint.hpp
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/offramp/offload)
install(FILES ${OFFRAMP_GENERATED_DIR}/api-reference.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
