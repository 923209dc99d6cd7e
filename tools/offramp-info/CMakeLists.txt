# NVIDIA's images are read by the plugin's own reader, which needs no driver and no toolkit.
add_executable(offramp-info devices.c file.c main.c text.c
  ${PROJECT_SOURCE_DIR}/plugins/cuda/image.c ${PROJECT_SOURCE_DIR}/plugins/cuda/ptx.c
  ${PROJECT_SOURCE_DIR}/src/core/error.c)
target_include_directories(offramp-info PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(offramp-info PRIVATE offramp offramp_tables PkgConfig::JANSSON)
install(TARGETS offramp-info)
