#include <gpuintrin.h>

// Every item adds 1 to each total.
__gpu_kernel void add_atomically(uint32_t *narrow, uint64_t *wide, float *single, double *twice) {
  __atomic_fetch_add(narrow, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(wide, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(single, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(twice, 1, __ATOMIC_RELAXED);
}
