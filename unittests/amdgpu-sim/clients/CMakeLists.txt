# The programs with which test/amdgpu-sim checks the simulator.

find_library(OFFRAMP_HSA_LIBRARY hsa-runtime64 REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(options --math-library=libclc -ffp-contract=off)

add_library(amdgpu_sim_client STATIC client.c)
target_include_directories(amdgpu_sim_client SYSTEM PUBLIC ${OFFRAMP_HSA_INCLUDE_DIR})
target_link_libraries(amdgpu_sim_client PUBLIC offramp_formats ${OFFRAMP_HSA_LIBRARY})

add_library(amdgpu_sim_driver_client STATIC driver.c)
target_include_directories(amdgpu_sim_driver_client PUBLIC . ..)
target_include_directories(amdgpu_sim_driver_client SYSTEM PUBLIC ${kernel_header_folders})
target_link_libraries(amdgpu_sim_driver_client PUBLIC offramp_formats)

add_executable(kfd-requests requests.c)
target_link_libraries(kfd-requests PRIVATE amdgpu_sim_driver_client Threads::Threads)

offramp_add_kernels(amdgpu_sim_scenarios SOURCES kernels/scenarios.c ARCHS gfx90a
  EMBED scenario_kernels OPTIONS ${options})
file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.c)
add_executable(hsa-scenario scenario.c ${scenarios})
target_link_libraries(hsa-scenario PRIVATE
  amdgpu_sim_client amdgpu_sim_driver_client amdgpu_sim_scenarios)

add_executable(hsa-compare compare.c)
target_compile_options(hsa-compare PRIVATE -O0 -ffp-contract=off)
target_link_libraries(hsa-compare PRIVATE amdgpu_sim_client m)
foreach(level O0 O1 O2 O3)
  offramp_add_kernels(amdgpu_sim_cases_${level} SOURCES kernels/cases.c ARCHS gfx90a
    OUTPUT cases-${level}.bin OPTIONS ${options} -${level})
  add_dependencies(hsa-compare amdgpu_sim_cases_${level})
endforeach()
