# The libraries that several parts of Offramp build on. scripts/deps installs them all.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
# In an LLVM tree the cache already has variables that start with FFI_ and ZLIB_.
pkg_check_modules(OFFRAMP_ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
add_library(PkgConfig::ZLIB ALIAS PkgConfig::OFFRAMP_ZLIB)
pkg_check_modules(OFFRAMP_FFI REQUIRED IMPORTED_TARGET GLOBAL libffi)
add_library(PkgConfig::FFI ALIAS PkgConfig::OFFRAMP_FFI)

# Where scripts/deps puts the CUDA headers on a machine that has no toolkit, or too old a one.
list(APPEND CMAKE_INCLUDE_PATH ${PROJECT_SOURCE_DIR}/.deps/cuda/targets/x86_64-linux/include)
