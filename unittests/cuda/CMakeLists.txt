if(NOT TARGET offramp_cuda)
  return()
endif()

add_subdirectory(stand_in)

# The same kernels in each of NVIDIA's formats, beside the program. All but PTX need the toolkit.
set(image ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offramp-cuda-tests)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/probes.c)
set(compile ${OFFRAMP_LLVM_BIN_DIR}/clang --target=nvptx64-nvidia-cuda -march=sm_75
    --cuda-feature=+ptx80 -O2 -ffreestanding -nogpulib -S ${source})
set(images ${image}.ptx)
add_custom_command(OUTPUT ${image}.ptx COMMAND ${compile} -o ${image}.ptx DEPENDS ${source} VERBATIM)
if(OFFRAMP_PTXAS AND OFFRAMP_FATBINARY)
  foreach(arch sm_90 sm_90a sm_100 sm_120)
    list(APPEND images ${image}.${arch}.cubin)
    add_custom_command(OUTPUT ${image}.${arch}.cubin
      COMMAND ${OFFRAMP_PTXAS} -arch=${arch} ${image}.ptx -o ${image}.${arch}.cubin
      DEPENDS ${image}.ptx VERBATIM)
  endforeach()
  add_custom_command(OUTPUT ${image}.fatbin ${image}.compressed.fatbin
    COMMAND ${OFFRAMP_FATBINARY} --create=${image}.fatbin --compress=false
            --image3=kind=elf,sm=90,file=${image}.sm_90.cubin --image3=kind=ptx,sm=75,file=${image}.ptx
    COMMAND ${compile} -DNO_CONSTRUCTORS -o plain.ptx
    COMMAND ${OFFRAMP_FATBINARY} --create=${image}.compressed.fatbin --compress-all
            --image3=kind=ptx,sm=75,file=plain.ptx
    DEPENDS ${image}.ptx ${image}.sm_90.cubin VERBATIM)
  set(required ${CMAKE_CURRENT_SOURCE_DIR}/kernels/required.ptx)
  add_custom_command(OUTPUT ${image}.sm_90.required.cubin
    COMMAND ${OFFRAMP_PTXAS} -arch=sm_90 ${required} -o ${image}.sm_90.required.cubin
    DEPENDS ${required} VERBATIM)
  list(APPEND images ${image}.fatbin ${image}.compressed.fatbin ${image}.sm_90.required.cubin)
endif()
add_custom_target(offramp_cuda_test_images DEPENDS ${images})

# It runs on a real GPU and on the stand-in, and each test says when it needs the other.
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
add_executable(offramp-cuda-tests ../conformance/harness.c helpers.c ${tests})
target_include_directories(offramp-cuda-tests PRIVATE ../conformance ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(offramp-cuda-tests PRIVATE
  offramp offramp_formats offramp_cuda_headers PkgConfig::CMOCKA m ${CMAKE_DL_LIBS})
add_dependencies(offramp-cuda-tests
  offramp_cuda_test_images offramp_conformance_kernels offramp_cuda_stand_in)
add_dependencies(offramp-conformance offramp_cuda_stand_in)

add_test(NAME cuda COMMAND offramp-cuda-tests * cuda ${tested_gpu})
add_test(NAME cuda-conformance COMMAND offramp-conformance * cuda ${tested_gpu})
add_test(NAME cuda-unbatched COMMAND offramp-cuda-tests * cuda)
add_test(NAME cuda-conformance-unbatched COMMAND offramp-conformance * cuda)
set_tests_properties(cuda cuda-conformance PROPERTIES LABELS sanitize)
set_tests_properties(cuda-unbatched cuda-conformance-unbatched PROPERTIES ENVIRONMENT OFFRAMP_BATCH=0)
set_tests_properties(cuda cuda-conformance cuda-unbatched cuda-conformance-unbatched PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:offramp_cuda_stand_in>)
