// A code object has the oldest version that its target allows.
// RUN: %{cc} --arch=gfx90a,gfx1100,gfx11-generic %s -o %t
// RUN: %{show} %t gfx90a | grep 'ABI Version: *3'
// RUN: %{show} %t gfx11-generic | grep 'ABI Version: *4'

// Across PCIe, only integer addition, exchange and compare-and-swap reach HOST or MANAGED memory.
// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{(global|flat)_atomic_}}'
// RUN: %{show} %t gfx90a | %{check}
// RUN: %{show} %t gfx1100 | %{check}
#include <gpuintrin.h>

// CHECK-LABEL: <count>:
// CHECK: global_atomic_add{{(_u32)? }}
__gpu_kernel void count(int *out) { __atomic_fetch_add(out, 1, __ATOMIC_RELAXED); }

// CHECK-LABEL: <combine>:
// CHECK-COUNT-8: global_atomic_cmpswap
__gpu_kernel void combine(int *out, float *single, double *wide) {
  unsigned item = __gpu_thread_id_x();
  __atomic_fetch_add(wide + item, 1, __ATOMIC_SEQ_CST);
  __atomic_fetch_max(wide + item + 1, 1, __ATOMIC_RELAXED);
  __atomic_fetch_max(out + item, 1, __ATOMIC_SEQ_CST);
  __atomic_fetch_or(out + item + 1, 2, __ATOMIC_RELAXED);
  __atomic_fetch_and(out + item + 2, 3, __ATOMIC_RELAXED);
  __scoped_atomic_fetch_add(single + item, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  __scoped_atomic_fetch_min(out + item + 3, 4, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  __scoped_atomic_fetch_xor(out + item + 4, 5, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
}

// Local memory keeps its own instructions.
// CHECK-LABEL: <combine_locally>:
// CHECK: ds_max_rtn_i32
__gpu_kernel void combine_locally(int *out) {
  static __gpu_local int most[64];
  *out = __atomic_fetch_max(&most[__gpu_thread_id_x()], *out, __ATOMIC_RELAXED);
}
