add_executable(offramp-info common.c devices.c file.c main.c text.c)
target_link_libraries(offramp-info PRIVATE offramp offramp_signatures offramp_tables PkgConfig::JANSSON)
install(TARGETS offramp-info COMPONENT runtime)
