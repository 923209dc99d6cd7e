// A 64-bit integer becomes a double by way of large constants, which fast math must not mix with
// the kernel's own terms. Every step here is exact, in any order.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host -O0 %s -o %t && %t.launch %t fractions 1 64 >%t.expected
// RUN: for arch in host x86-64; do \
// RUN:   offramp-cc --arch=$arch -ffast-math %s -o %t && \
// RUN:   %t.launch %t fractions 1 64 | diff - %t.expected || exit 1; \
// RUN: done
#include <gpuintrin.h>

__gpu_kernel void fractions(int *values) {
  int value = values[__gpu_thread_id_x()];
  uint64_t bits = value * 0x9e3779b97f4a7c15;
  values[__gpu_thread_id_x()] = (int)(((double)(bits >> 48) + 0.25) * value) ^
                                (int)(((double)(bits & 0xfff) - 0.125) * value);
}
