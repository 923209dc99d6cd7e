# Each folder is one example. common.h is what the longer ones share.

include_directories(${CMAKE_CURRENT_SOURCE_DIR})
set(OFFRAMP_EXAMPLE_ARCHS "x86-64-v2;x86-64-v3;sm_75;gfx90a" CACHE STRING
    "What the examples' kernels are built for")
set(OFFRAMP_EXAMPLE_OPTIONS "" CACHE STRING "Their offramp-cc options")

file(GLOB examples CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(example IN LISTS examples)
  cmake_path(GET example PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
