// Kernels with the symbols that OpenMP's device runtime would give them, which report their launch.
#include "omptarget/abi.h"

#include <gpuintrin.h>

#define VISIBLE __attribute__((visibility("protected"), used))

VISIBLE struct device_environment __omp_rtl_device_environment;

#define KERNEL(name, ...)                                                                          \
  VISIBLE const struct kernel_environment name##_kernel_environment = {__VA_ARGS__};               \
  __gpu_kernel void name(struct launch_environment *launch, uint32_t *out) {                       \
    if (__gpu_thread_id_x() || __gpu_block_id_x())                                                 \
      return;                                                                                      \
    out[0] = __gpu_num_blocks_x();                                                                 \
    out[1] = __gpu_num_threads_x();                                                                \
    out[2] = __omp_rtl_device_environment.device_number;                                           \
    out[3] = __omp_rtl_device_environment.device_count;                                            \
    out[5] = (uint32_t)__omp_rtl_device_environment.clock_frequency;                               \
    out[4] = launch == (void *)-1 ? 0 : 1 + launch->counters[0]++ + launch->counters[1]++;         \
    if (out[4])                                                                                    \
      ((char *)launch->reduction_buffer)[8 * 1024 - 1] = 1;                                        \
  }

KERNEL(generic, .mode = MODE_GENERIC, .max_threads = 256)
KERNEL(spmd, .mode = MODE_SPMD)
KERNEL(one_trip_each, .mode = MODE_SPMD_WITHOUT_LOOP, .max_threads = 64)
KERNEL(reducing, .mode = MODE_SPMD, .reduction_size = 8, .reduction_length = 1024)
