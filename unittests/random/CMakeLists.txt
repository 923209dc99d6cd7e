# Random kernels, built by offramp-cc and by the plain C compiler. run.py takes any other seeds.
find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "Leaving out the random kernels: there is no Python 3.10 or later")
  return()
endif()

add_executable(offramp-random-check check.c)
target_link_libraries(offramp-random-check PRIVATE offramp_reference_items ${CMAKE_DL_LIBS})
# The reference's library finds <gpuintrin.h>'s functions here.
set_target_properties(offramp-random-check PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(offramp-random-check offramp-cc)

function(add_random_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
    --bin $<TARGET_FILE_DIR:offramp-random-check> --cc ${CMAKE_C_COMPILER}
    --folder ${CMAKE_CURRENT_BINARY_DIR}/${name} ${ARGN})
endfunction()

add_random_test(random-host 0 100 host)
add_random_test(random-baseline 1000 50 "x86-64 -O0" x86-64)
set(checked Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/checked.py
  --bin $<TARGET_FILE_DIR:offramp-random-check> --cc ${CMAKE_C_COMPILER})
add_test(NAME random-checked COMMAND ${checked} --folder checked 0 100)
add_test(NAME random-missing-barrier COMMAND ${checked} --folder missing-barrier
  --without-a-barrier 0 400)
if(TARGET amdgpu-sim AND TARGET offramp_amdgpu AND OFFRAMP_TEST_ARCHS MATCHES "gfx90a")
  list(JOIN OFFRAMP_TEST_KERNEL_OPTIONS " " options)
  add_random_test(amdgpu-random --simulate 2000 50 "gfx90a ${options}")
  # A seed's kernel changes with the generator, so one that found a fault is kept as source.
  add_random_test(amdgpu-random-branches --simulate 3599 1 "gfx90a ${options}"
    --source ${CMAKE_CURRENT_SOURCE_DIR}/found/amd_branches.c)
  add_random_test(amdgpu-random-entries --simulate 9008 1 "gfx90a ${options}"
    --source ${CMAKE_CURRENT_SOURCE_DIR}/found/amd_entries.c)
endif()
