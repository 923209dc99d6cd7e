// An atomic update of local memory takes no lock, and one of global memory does.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host %s -o %t
// RUN: %{show} %t summarize | not grep lock
// RUN: %{show} %t count | grep lock
// RUN: %t.launch %t summarize 1 6 | grep -x 'values: 3 -2 -1 0 15 -6'
// RUN: offramp-cc --arch=host -O0 %s -o %t
// RUN: %t.launch %t summarize 1 6 | grep -x 'values: 3 -2 -1 0 15 -6'
#include <gpuintrin.h>

__gpu_kernel void summarize(int *values) {
  static __gpu_local int most, least;
  static __gpu_local unsigned highest, lowest;
  static __gpu_local float sum, debt;
  int value = values[__gpu_thread_id(0)] - 2;
  if (__gpu_thread_id(0) == 0)
    sum = debt = most = least = highest = 0, lowest = 9;
  __gpu_sync_threads();
  __atomic_fetch_max(&most, value, __ATOMIC_RELAXED);
  __atomic_fetch_min(&least, value, __ATOMIC_RELAXED);
  __atomic_fetch_max(&highest, value, __ATOMIC_RELAXED);
  __atomic_fetch_min(&lowest, value, __ATOMIC_RELAXED);
  __atomic_fetch_add(&sum, value + 2.0F, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&debt, 1.0F, __ATOMIC_RELAXED);
  __gpu_sync_threads();
  int results[] = {most, least, (int)highest, (int)lowest, (int)sum, (int)debt};
  values[__gpu_thread_id(0)] = results[__gpu_thread_id(0)];
}

__gpu_kernel void count(int *values) { __atomic_fetch_add(values, 1, __ATOMIC_RELAXED); }
