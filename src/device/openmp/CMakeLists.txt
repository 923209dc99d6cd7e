# libompdevice.a for each vendor, which clang links into a program's image, and the file of options
# that leads clang to it. An archive holds bitcode for no particular GPU, so it serves them all.
find_file(OFFRAMP_LIBCLC amdgcn-amd-amdhsa.bc NO_DEFAULT_PATH
          PATHS ${OFFRAMP_LLVM_BIN_DIR}/../share/clc /usr/lib/clc /usr/share/clc)
if(NOT OFFRAMP_LIBCLC)
  message(STATUS "OpenMP's device runtime will have no math for AMD GPUs and no complex "
                 "functions: libclc is missing. Set OFFRAMP_LIBCLC to its amdgcn-amd-amdhsa.bc.")
endif()
cmake_path(GET OFFRAMP_LIBCLC PARENT_PATH libclc_dir)

set(device ${PROJECT_SOURCE_DIR}/src/device)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${device}/*.h ${PROJECT_SOURCE_DIR}/src/formats/gpu_*.h)
list(APPEND headers ${PROJECT_SOURCE_DIR}/src/formats/openmp_device.h)
set(share ${PROJECT_BINARY_DIR}/share/offramp)
set(data_dir ${CMAKE_INSTALL_DATADIR}/offramp)

# Appends the bitcode of `source` to `members`.
function(offramp_device_member source)
  cmake_path(GET source STEM name)
  set(member ${CMAKE_CURRENT_BINARY_DIR}/${triple}-${name}.bc)
  # A call of sin or modf has to stay a call, since the back ends have no code for the intrinsic.
  add_custom_command(OUTPUT ${member}
    COMMAND ${OFFRAMP_LLVM_BIN_DIR}/clang --target=${triple} ${target_flags} -std=gnu23 -O2 -flto
            -fmath-errno -fno-builtin-modf -fno-builtin-modff
            -fvisibility=hidden -nogpulib -nostdlibinc -DFOR_OPENMP
            -isystem ${device}/include -isystem ${device}/libc/include
            -I ${PROJECT_SOURCE_DIR}/src -I ${PROJECT_SOURCE_DIR}/src/formats
            ${ARGN} -c ${device}/${source} -o ${member}
    DEPENDS ${device}/${source} ${headers}
    VERBATIM)
  set(members ${members} ${member} PARENT_SCOPE)
endfunction()

function(offramp_device_archive triple libclc_file)
  set(target_flags ${ARGN})
  # Optimised only with the program, when what the compiler passes is known.
  foreach(name arguments calls copyprivate fortran kernel loops memory ompx reduction routines
               sync tasks detach guards)
    offramp_device_member(openmp/${name}.c -Xclang -disable-llvm-passes -Wall -Wextra
                          $<$<BOOL:${OFFRAMP_WERROR}>:-Werror>)
  endforeach()
  # These override some of the others, so they stay out of the archive.
  list(POP_BACK members guards detach)
  foreach(name allocation fortify stdio stdlib)
    offramp_device_member(libc/${name}.c -w)
  endforeach()
  # Optimising it would infer what tools/offramp-cc/openmp/stale_facts.c has to remove.
  offramp_device_member(libc/string.c -w -Xclang -disable-llvm-passes)
  if(triple MATCHES amdgcn)
    offramp_device_member(libc/amd_heap.c)
    offramp_device_member(openmp/amd_ocml.c)
  endif()
  if(OFFRAMP_LIBCLC)
    offramp_device_member(libc/complex.c)
    offramp_device_member(libc/math.c -w -DUSE_LIBCLC -Xclang -disable-llvm-passes
                          -Xclang -mlink-builtin-bitcode -Xclang ${libclc_dir}/${libclc_file})
  endif()

  set(archive ${share}/openmp/${triple}/libompdevice.a)
  file(MAKE_DIRECTORY ${share}/openmp/${triple})
  set(extra ${share}/openmp/${triple}/detach.bc ${share}/openmp/${triple}/guards.bc)
  add_custom_command(OUTPUT ${archive} ${extra}
    COMMAND ${CMAKE_COMMAND} -E copy ${detach} ${share}/openmp/${triple}/detach.bc
    COMMAND ${CMAKE_COMMAND} -E copy ${guards} ${share}/openmp/${triple}/guards.bc
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${OFFRAMP_LLVM_BIN_DIR}/llvm-ar rcs ${archive} ${members}
    DEPENDS ${members} ${detach} ${guards}
    VERBATIM)
  install(FILES ${archive} ${extra} DESTINATION ${data_dir}/openmp/${triple})
  set(archives ${archives} ${archive} PARENT_SCOPE)
endfunction()

offramp_device_archive(nvptx64-nvidia-cuda nvptx64--.bc --cuda-feature=+ptx63)
offramp_device_archive(amdgcn-amd-amdhsa amdgcn-amd-amdhsa.bc -Xclang -mcode-object-version=none)
add_custom_target(offramp_device_runtime ALL DEPENDS ${archives})
add_dependencies(offramp_device_runtime offramp-cc) # which links the images
if(OFFRAMP_IN_LLVM_TREE)
  add_dependencies(offramp_device_runtime llvm-ar)
endif()

foreach(file openmp.cfg openmp-flang.cfg)
  set(lib <CFGDIR>/../../${OFFRAMP_BUILD_LIBDIR})
  configure_file(${file}.in ${share}/${file} @ONLY)
  offramp_installed_path(<CFGDIR> ${data_dir} ${CMAKE_INSTALL_LIBDIR} lib)
  configure_file(${file}.in ${file} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${data_dir})
endforeach()

# What links Offramp::omptarget gets the options too, if its compiler knows them.
cmake_path(ABSOLUTE_PATH data_dir BASE_DIRECTORY "/$<INSTALL_PREFIX>" OUTPUT_VARIABLE installed)
string(REPLACE "/$<" "$<" installed ${installed})
set(option --config=$<BUILD_INTERFACE:${share}>$<INSTALL_INTERFACE:${installed}>)
set(languages C CXX Fortran)
set(compilers Clang Clang LLVMFlang)
set(files openmp.cfg openmp.cfg openmp-flang.cfg)
foreach(language compiler file IN ZIP_LISTS languages compilers files)
  set(is_new "$<VERSION_GREATER_EQUAL:$<${language}_COMPILER_VERSION>,22>")
  target_compile_options(offramp_omptarget INTERFACE
    "$<$<AND:$<COMPILE_LANG_AND_ID:${language},${compiler}>,${is_new}>:${option}/${file}>")
  target_link_options(offramp_omptarget INTERFACE
    "$<$<AND:$<LINK_LANG_AND_ID:${language},${compiler}>,${is_new}>:${option}/${file}>")
endforeach()
add_dependencies(offramp_omptarget offramp_device_runtime)
