# `cpack` in the build tree makes a tarball, and a .deb for each component.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME offramp)
set(CPACK_PACKAGE_VENDOR "The Offramp developers")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR} CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_FILE_NAME offramp-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION "\
A program finds devices, allocates memory, loads kernels and queues work through
one API. Offramp stands in for LLVM's liboffload and libomptarget only in
programs that ask for that.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.(deps|git)(/|$)" "/build[^/]*/" "/__pycache__/")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_COMPONENT_DEVELOPMENT_DEPENDS runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME offramp-runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}
This package runs kernel files, and needs nothing of LLVM.")
# The first release was one package, with these files in it.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_REPLACES "offramp (<< ${PROJECT_VERSION})")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_BREAKS "offramp (<< ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME offramp)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}
This package has the headers, the kernel compiler and the OpenMP offload library.")
# Beside the libraries: what offramp-cc runs and reads, what clang needs for OpenMP, and the drivers.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/debian/Options.cmake)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "clang-22, libclc-22, libllvm22, lld-22")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS "clang-tools-22, libomp-22-dev, llvm-22")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "libcuda1, libhsa-runtime64-1")
# Ours by hand: a generated list would offer this package as the source of libomptarget.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/runtime/shlibs)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_LIST_DIR}/debian/development/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
