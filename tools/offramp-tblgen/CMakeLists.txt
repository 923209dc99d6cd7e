add_executable(offramp-tblgen
  check.c entry_points.c header.c main.c model.c names.c print.c reference.c tables.c)
target_link_libraries(offramp-tblgen PRIVATE offramp_options PkgConfig::JANSSON)
