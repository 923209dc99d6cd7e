# It lies in a folder of its own, so that only a test that asks for it finds it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(offramp_cuda_stand_in SHARED ${sources})
target_include_directories(offramp_cuda_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(offramp_cuda_stand_in PRIVATE offramp_formats offramp_cuda_headers)
set_target_properties(offramp_cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins/cuda)
