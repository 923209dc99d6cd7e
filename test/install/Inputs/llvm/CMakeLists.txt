# Stands in for LLVM's source tree: the installed CMake modules and libraries, and targets that
# "build" each tool by linking to the installed one. So a tool that nothing depends on is missing.
cmake_minimum_required(VERSION 3.25)
project(LLVM C CXX)

set(tools clang clang-linker-wrapper clang-offload-bundler count FileCheck lld llvm-ar llvm-as
          llvm-dwarfdump llvm-nm llvm-objcopy llvm-objdump llvm-offload-binary llvm-readelf
          llvm-strip llvm-symbolizer llvm-tblgen not split-file)
set(LLVM_RUNTIME_OUTPUT_INTDIR ${PROJECT_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${LLVM_RUNTIME_OUTPUT_INTDIR})

list(APPEND CMAKE_MODULE_PATH ${LLVM_DIR})
add_library(LLVMSupport INTERFACE) # keeps LLVMConfig.cmake from importing the tools
find_package(LLVM REQUIRED CONFIG)
find_package(Python3 REQUIRED)
set(LLVM_LIBRARY_OUTPUT_INTDIR ${LLVM_LIBRARY_DIR})
set(LLVM_BUILD_LLVM_DYLIB ON)
set(LLVM_INCLUDE_TESTS ON)
set(LLVM_DEFAULT_EXTERNAL_LIT "")
set(LLVM_LIT_ARGS -sv CACHE STRING "")
set(LLVM_ENABLE_WARNINGS ON)
set(LLVM_ENABLE_PEDANTIC ON)
include(HandleLLVMOptions)
include(AddLLVM)

foreach(tool IN LISTS tools)
  set(names ${tool})
  if(tool STREQUAL lld)
    list(APPEND names ld.lld)
  elseif(tool STREQUAL clang)
    list(APPEND names clang++)
  endif()
  list(TRANSFORM names PREPEND ${LLVM_TOOLS_BINARY_DIR}/ OUTPUT_VARIABLE installed)
  list(TRANSFORM names PREPEND ${LLVM_RUNTIME_OUTPUT_INTDIR}/ OUTPUT_VARIABLE built)
  add_custom_command(OUTPUT ${built} COMMAND ln -sf ${installed} ${LLVM_RUNTIME_OUTPUT_INTDIR}
                     VERBATIM)
  add_custom_target(${tool} DEPENDS ${built})
endforeach()
file(CREATE_LINK ${LLVM_TOOLS_BINARY_DIR}/lit ${LLVM_RUNTIME_OUTPUT_INTDIR}/llvm-lit SYMBOLIC)

umbrella_lit_testsuite_begin(check-all)
foreach(project IN LISTS LLVM_EXTERNAL_PROJECTS)
  add_llvm_external_project(${project})
endforeach()
umbrella_lit_testsuite_end(check-all)

# As in the real tree, this target comes after the external projects.
add_library(LLVM INTERFACE)
target_link_libraries(LLVM INTERFACE ${LLVM_LIBRARY_DIR}/libLLVM.so)
