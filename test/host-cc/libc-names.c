// A kernel may have the name of a function of the C library, even of one that kernels call.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host -Werror %s -o %t
// RUN: %t.launch %t read 1 3 | grep -x 'values: 10 11 12'
// RUN: %t.launch %t write 1 3 | FileCheck %s
// RUN: %t.launch %t memset 1 3 | grep -x 'values: 0 0 2'
#include <gpuintrin.h>

int printf(const char *, ...);

__gpu_kernel void read(int *values) { values[__gpu_thread_id(0)] += 10; }

// CHECK: item 2
// CHECK: values: 0 2 4
__gpu_kernel void write(int *values) {
  printf("item %d\n", values[__gpu_thread_id(0)]);
  values[__gpu_thread_id(0)] *= 2;
}

__gpu_kernel void memset(int *values) {
  if (__gpu_thread_id(0) == 0)
    __builtin_memset(values, 0, values[2] * sizeof *values);
}

// RUN: %t.launch %t round 1 4 | grep -x 'values: 0 0 2 2'
__gpu_kernel void round(int *values) { values[__gpu_thread_id(0)] &= ~1; }
