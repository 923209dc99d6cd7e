add_subdirectory(offramp-tblgen)
add_subdirectory(offramp-cc)
add_subdirectory(offramp-info)
add_subdirectory(offramp-bench)
