// Of several x86-64 levels, the best that the CPU has is taken.
// REQUIRES: avx2
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=x86-64,x86-64-v3,x86-64-v2 %s -o %t
// RUN: %t.launch %t level 1 1 | grep -x 'values: 3'
// RUN: offramp-cc --arch=x86-64-v2,x86-64-v4 %s -o %t
// RUN: %t.launch %t level 1 1 | grep -x 'values: %if avx512f %{4%} %else %{2%}'

// No CPU has both of these.
// RUN: offramp-cc --arch=x86-64 -mxop -mavx512f %s -o %t
// RUN: not %t.launch %t level 1 1 | grep -E 'CPU features that this machine lacks: .*(xop|avx512f)'
#include <gpuintrin.h>

__gpu_kernel void level(int *values) {
#if defined(__AVX512F__)
  *values = 4;
#elif defined(__AVX2__)
  *values = 3;
#elif defined(__SSE4_2__)
  *values = 2;
#else
  *values = 1;
#endif
}
