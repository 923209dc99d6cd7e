// As on a GPU, local memory holds objects, and its addresses convert to plain pointers.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=x86-64 -mavx2 -Wall -Werror %s -o %t
// RUN: offramp-cc --arch=x86-64 -g %s -o %t.debug
// RUN: %t.launch %t.debug measure 1 4 | FileCheck %s
// RUN: %if avx2 %{ %t.launch %t measure 1 4 | FileCheck %s %}
// RUN: %{show} %t measure | grep 'call.*_ZGVdN8vv_hypotf'
// CHECK: first: 9.0 12.0
// CHECK: values: 15 10 5 1
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <gpuintrin.h>

struct point {
  float x, y;
  float length() const { return std::hypot(x, y); }
};

static void store(point *to, int scale) { *to = {3.0F * (float)scale, 4.0F * (float)scale}; }

extern "C" __gpu_kernel void measure(int *values) {
  static __gpu_local point tile[1024];
  uint32_t item = __gpu_thread_id(0);
  store(&tile[__gpu_num_threads(0) - 1 - item], values[item]);
  __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);
  __gpu_sync_threads();
  values[item] = std::max(1, (int)(tile[item].length() + 0.5F));
  __gpu_sync_threads();
  point first = tile[0];
  if (item == 0)
    std::printf("first: %.1f %.1f\n", first.x, first.y);
}
