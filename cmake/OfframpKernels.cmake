# offramp_add_kernels(NAME SOURCES file... ARCHS arch... [OUTPUT file] [EMBED symbol]
#                     [HEADER name.h] [OPTIONS option...])
#
# Makes a target NAME that compiles kernels with offramp-cc, and again whenever a source or a header
# changes. OUTPUT is relative to the current binary directory, and NAME.bin by default.
#
# With EMBED, NAME is a library. A program that links it can include "symbol.h", which declares
#   extern const unsigned char symbol[];
#   extern const size_t symbol_size;
#
# With HEADER, NAME is a library too. A program that links it can include that header, which has a
# typed launch function for each kernel.
function(offramp_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT;EMBED;HEADER" "SOURCES;ARCHS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "offramp_add_kernels(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_SOURCES OR NOT arg_ARCHS)
    message(FATAL_ERROR "offramp_add_kernels(${name}) needs SOURCES and ARCHS")
  endif()
  if("EMBED" IN_LIST arg_KEYWORDS_MISSING_VALUES
     OR (DEFINED arg_EMBED AND NOT arg_EMBED MATCHES "^[A-Za-z_][A-Za-z0-9_]*$"))
    message(FATAL_ERROR "offramp_add_kernels(${name}): EMBED takes the name of a C variable")
  endif()
  if("HEADER" IN_LIST arg_KEYWORDS_MISSING_VALUES OR arg_HEADER MATCHES "/"
     OR arg_HEADER STREQUAL "${arg_EMBED}.h")
    message(FATAL_ERROR "offramp_add_kernels(${name}): HEADER takes a file name of its own")
  endif()
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT ${name}.bin)
  endif()

  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} NORMALIZE
             OUTPUT_VARIABLE output)
  cmake_path(GET output PARENT_PATH output_folder)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.kernels)
  file(MAKE_DIRECTORY ${output_folder} ${folder})
  set(sources)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND sources ${source})
  endforeach()
  list(JOIN arg_ARCHS "," archs)
  set(header)
  if(DEFINED arg_HEADER)
    set(header ${folder}/${arg_HEADER})
    list(APPEND arg_OPTIONS --emit-header=${header})
  endif()

  add_custom_command(OUTPUT ${output} ${header}
    COMMAND Offramp::offramp-cc --arch=${archs} ${arg_OPTIONS} ${sources} -o ${output}
            -MD -MF ${folder}/headers.d
    DEPENDS Offramp::offramp-cc ${sources}
    DEPFILE ${folder}/headers.d
    COMMENT "Compiling kernels ${name} for ${archs}"
    COMMAND_EXPAND_LISTS VERBATIM)
  if(NOT DEFINED arg_EMBED AND header)
    add_custom_target(${name}_file ALL DEPENDS ${output} ${header})
    add_library(${name} INTERFACE)
    add_dependencies(${name} ${name}_file)
    target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${folder}>)
    return()
  elseif(NOT DEFINED arg_EMBED)
    add_custom_target(${name} ALL DEPENDS ${output})
    return()
  endif()

  # The path is quoted twice: for the assembler, and for the C string around that.
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" quoted "${output}")
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" quoted "\"${quoted}\"")
  if(CMAKE_C_COMPILER_LOADED)
    set(holder ${folder}/${arg_EMBED}.c)
  else()
    set(holder ${folder}/${arg_EMBED}.cpp)
  endif()
  file(CONFIGURE OUTPUT ${folder}/${arg_EMBED}.h @ONLY CONTENT [[
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char @arg_EMBED@[];
extern const size_t @arg_EMBED@_size;
#ifdef __cplusplus
}
#endif
]])
  file(CONFIGURE OUTPUT ${holder} @ONLY CONTENT [[
__asm__(".pushsection .rodata\n"
        ".globl @arg_EMBED@, @arg_EMBED@_size\n"
        ".hidden @arg_EMBED@, @arg_EMBED@_size\n"
        ".balign 16\n"
        "@arg_EMBED@: .incbin @quoted@\n"
        "1: .balign 8\n"
        "@arg_EMBED@_size: .quad 1b - @arg_EMBED@\n"
        ".popsection");
]])
  add_library(${name} STATIC ${holder} ${output} ${header})
  set_source_files_properties(${holder} PROPERTIES OBJECT_DEPENDS ${output})
  # Link-time optimisation would hide symbols that only assembly defines from the archive's index.
  target_compile_options(${name} PRIVATE -fno-lto)
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${folder}>)
endfunction()
