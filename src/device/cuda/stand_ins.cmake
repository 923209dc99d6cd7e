# Headers of the CUDA toolkit that need only exist. Each includes those of ours that the real one
# would bring in, and may end WITH a line. Any other missing header is an error, since its macros could matter to kernels.
function(offramp_cuda_stand_ins folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "WITH" "INCLUDING;NAMES")
  list(TRANSFORM arg_INCLUDING REPLACE ".+" "#include <\\0>\n")
  list(JOIN arg_INCLUDING "" text)
  foreach(name IN LISTS arg_NAMES)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/cuda/${folder}/${name})
    file(CONFIGURE OUTPUT ${file} CONTENT "// Stands in for the CUDA toolkit's header.\n${text}${arg_WITH}\n")
    cmake_path(GET name PARENT_PATH parent)
    offramp_device_file(${file} cuda/${folder}/${parent})
  endforeach()
endfunction()

# What these declare for kernels, <cuda_runtime.h> has.
offramp_cuda_stand_ins(include NAMES
  builtin_types.h channel_descriptor.h common_functions.h cuda.h cuda_device_runtime_api.h
  cuda_occupancy.h cuda_profiler_api.h cuda_runtime_api.h cuda_stdint.h cuda_surface_types.h
  cuda_texture_types.h device_atomic_functions.h device_double_functions.h device_functions.h
  device_launch_parameters.h device_types.h driver_functions.h driver_types.h host_config.h
  host_defines.h library_types.h math_functions.h sm_20_atomic_functions.h sm_20_intrinsics.h
  sm_30_intrinsics.h sm_32_atomic_functions.h sm_32_intrinsics.h sm_35_atomic_functions.h
  sm_35_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h surface_functions.h
  surface_indirect_functions.h surface_types.h texture_fetch_functions.h
  texture_indirect_functions.h texture_types.h vector_functions.h)
offramp_cuda_stand_ins(include INCLUDING cuda_pipeline_primitives.h NAMES cuda_pipeline.h)

# The parts of libcu++ that the C++ library can stand in for, being types and constexpr functions.
foreach(name array cassert cfloat climits cmath cstddef cstdint functional limits tuple type_traits
        utility)
  offramp_cuda_stand_ins(include INCLUDING ${name} NAMES cuda/std/${name}
    WITH "namespace cuda { namespace std = ::std; }")
endforeach()

# Libraries. Host code that uses them is passed over, and device code that does is an error.
offramp_cuda_stand_ins(absent INCLUDING cuda_bf16.h cuComplex.h NAMES
  cublas.h cublasLt.h cublasXt.h cublas_api.h cublas_v2.h cudnn.h cusolverDn.h
  cusolverSp.h cusparse.h cusparse_v2.h nccl.h
  cub/cub.cuh cub/block/block_load.cuh cub/block/block_reduce.cuh cub/block/block_scan.cuh
  cub/block/block_store.cuh cub/device/device_radix_sort.cuh cub/device/device_reduce.cuh
  cub/device/device_scan.cuh cub/device/device_select.cuh cub/util_allocator.cuh cub/util_type.cuh)
offramp_cuda_stand_ins(absent INCLUDING cuComplex.h NAMES cufft.h cufftXt.h
  WITH "typedef float2 cufftComplex; typedef double2 cufftDoubleComplex; typedef float cufftReal;")
offramp_cuda_stand_ins(absent NAMES
  cudaEGL.h cudaGL.h cudaProfiler.h cudaTypedefs.h cuda_egl_interop.h cuda_gl_interop.h
  cufile.h cupti.h curand.h curand_kernel.h npp.h nvToolsExt.h nvToolsExtCuda.h nvToolsExtCudaRt.h
  nvjpeg.h nvml.h nvrtc.h nvtx3/nvToolsExt.h nvtx3/nvToolsExtCuda.h nvtx3/nvToolsExtCudaRt.h
  nvtx3/nvtx3.hpp
  cuda/atomic cuda/barrier cuda/pipeline)
set(thrust
  adjacent_difference binary_search complex copy count device_free device_malloc device_ptr
  device_vector equal execution_policy extrema fill find for_each functional gather generate host_vector
  inner_product pair partition random reduce remove replace scan scatter sequence shuffle sort
  transform transform_reduce transform_scan tuple unique version iterator/constant_iterator
  iterator/counting_iterator iterator/discard_iterator iterator/permutation_iterator
  iterator/transform_iterator iterator/zip_iterator system/cuda/execution_policy)
list(TRANSFORM thrust REPLACE ".+" "thrust/\\0.h")
offramp_cuda_stand_ins(absent INCLUDING algorithm iostream vector NAMES ${thrust})

# PyTorch, for the kernels of its extensions. A function is read for its launches only if its
# parameters' types are known. The dispatch makes the instances for float and double.
offramp_cuda_stand_ins(absent INCLUDING algorithm cmath iostream vector cuda_bf16.h NAMES ATen/ATen.h
  WITH [[#pragma once
namespace at { struct Tensor {}; }
namespace torch { using at::Tensor; }
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  { using scalar_t = float; (__VA_ARGS__)(); } { using scalar_t = double; (__VA_ARGS__)(); }
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF AT_DISPATCH_FLOATING_TYPES]])
offramp_cuda_stand_ins(absent INCLUDING ATen/ATen.h NAMES
  ATen/Dispatch.h ATen/cuda/CUDAContext.h ATen/cuda/Exceptions.h THC/THC.h c10/cuda/CUDAException.h
  c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h torch/all.h torch/extension.h torch/library.h
  torch/serialize/tensor.h torch/torch.h torch/types.h)
