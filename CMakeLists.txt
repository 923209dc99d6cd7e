cmake_minimum_required(VERSION 3.25)
project(Offramp VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "An offload runtime for NVIDIA GPUs, AMD GPUs and the CPU")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build" FORCE)
endif()

include(cmake/LLVM.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layout.cmake)

set(OFFRAMP_TESTS AUTO CACHE STRING
    "Build the tests: ON, OFF, or AUTO for where their tools are and Offramp is no dependency")
set_property(CACHE OFFRAMP_TESTS PROPERTY STRINGS AUTO ON OFF)
option(OFFRAMP_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(OFFRAMP_BENCH "Build offramp-bench" ${PROJECT_IS_TOP_LEVEL})
option(OFFRAMP_WERROR "Treat warnings as errors" OFF)
set(OFFRAMP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# What every target of ours is compiled with.
add_library(offramp_options INTERFACE)
target_include_directories(offramp_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(offramp_options INTERFACE
  _GNU_SOURCE OFFRAMP_VERSION="${PROJECT_VERSION}")
target_compile_options(offramp_options INTERFACE
  -Wall -Wextra $<$<BOOL:${OFFRAMP_WERROR}>:-Werror> -ftls-model=initial-exec)
if(OFFRAMP_SANITIZE)
  target_compile_options(offramp_options INTERFACE
    -fsanitize=${OFFRAMP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(offramp_options INTERFACE -fsanitize=${OFFRAMP_SANITIZE})
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  # The project around us chooses how we are compiled, but not our warnings. If it names no level
  # of optimisation, we are still fast.
  set(warning "-(W[a-z][a-z]|pedantic)[^ ]*")
  string(REGEX REPLACE " ${warning}" "" CMAKE_C_FLAGS " ${CMAKE_C_FLAGS}")
  get_directory_property(options COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^${warning}$")
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
  if(NOT CMAKE_C_FLAGS MATCHES " -O")
    add_compile_options($<$<CONFIG:>:-O2>)
  endif()
endif()

add_subdirectory(API)
add_subdirectory(src)
add_subdirectory(plugins)
include(cmake/LinkTimeOptimisation.cmake)
add_subdirectory(tools)
if(OFFRAMP_EXAMPLES)
  add_subdirectory(examples)
endif()
include(cmake/Tests.cmake)
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()

offramp_targets_under(${PROJECT_SOURCE_DIR} targets)
offramp_keep_layout(${targets})
offramp_build_after_llvm(${targets})
