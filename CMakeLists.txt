cmake_minimum_required(VERSION 3.25)
project(Offramp VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "An offload runtime for NVIDIA GPUs, AMD GPUs and the CPU")

option(OFFRAMP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OFFRAMP_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(OFFRAMP_BENCH "Build offramp-bench" ${PROJECT_IS_TOP_LEVEL})
option(OFFRAMP_WERROR "Treat warnings as errors" OFF)
set(OFFRAMP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

# The build tree is laid out as an installation is.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(OFFRAMP_DROP_IN_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/offramp)
set(OFFRAMP_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include/offramp)
set(OFFRAMP_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
set(CMAKE_INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_STANDARD 11)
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

add_subdirectory(API)
add_subdirectory(src)
add_subdirectory(plugins)
add_subdirectory(tools)
if(OFFRAMP_EXAMPLES)
  add_subdirectory(examples)
endif()
if(OFFRAMP_TESTS)
  enable_testing()
  add_subdirectory(unittests)
  add_subdirectory(test)
endif()
