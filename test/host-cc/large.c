// A long kernel is cut for its size and compiled in parts, and does what it does at -O0.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host -O0 %s -o %t.plain
// RUN: offramp-cc --arch=host -O2 -g --print-after=entries %s -o %t 2>&1 | grep 'define.*@chain.part'
// RUN: for items in 64 37; do \
// RUN:   %t.launch %t.plain chain 2 $items >%t.expected && \
// RUN:   %t.launch %t chain 2 $items | diff - %t.expected || exit 1; \
// RUN: done
// RUN: not %t.launch %t chain 1 96 | FileCheck %s
// CHECK-NOT: went on
// CHECK: item (90, 0, 0)
#include <gpuintrin.h>
#include <stdio.h>

#define STEP                                                                                       \
  if ((choices = choices * 5 + 1) & 4) {                                                           \
    tile[item] = value;                                                                            \
    __gpu_sync_threads();                                                                          \
    value += tile[size - 1 - item] * 3;                                                            \
    __gpu_sync_threads();                                                                          \
  }
#define FOUR(text) text text text text

__gpu_kernel void chain(int *values) {
  static __gpu_local uint32_t tile[128];
  uint32_t item = __gpu_thread_id_x(), size = __gpu_num_threads_x(), choices = __gpu_block_id_x();
  uint32_t value = (uint32_t)values[choices * size + item];
  FOUR(FOUR(STEP STEP))
  if (item == 90)
    __builtin_trap();
  __gpu_sync_threads();
  if (item == 91)
    puts("went on");
  values[__gpu_block_id_x() * size + item] = (int)value;
}
