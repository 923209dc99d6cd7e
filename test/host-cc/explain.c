// --explain tells, by kernel and line, what is not done in whole vectors. It changes no code.
// RUN: offramp-cc --arch=x86-64-v3 --explain %s -o %t 2>&1 | FileCheck %s
// RUN: offramp-cc --arch=x86-64-v3 %s -o %t.plain 2>&1 | count 0
// RUN: %{show} %t look_up | grep -c . >%t.size
// RUN: %{show} %t.plain look_up | grep -c . | diff - %t.size
// RUN: offramp-cc --arch=x86-64-v3 --explain -g %s -o %t 2>&1 | grep "'look_up': runs one item at a time, since"
#include <gpuintrin.h>

// CHECK: remark: kernel 'look_up': runs in vectors of up to 32 items
__gpu_kernel void look_up(float *out, const float *table, const int *keys) {
  uint32_t i = __gpu_thread_id_x();
  float x = (float)keys[i];
  x = __builtin_expf(x) + __builtin_sinf(x);
  // CHECK-NEXT: explain.c:[[#@LINE+1]]: {{.*}} load is a gather, since its address depends on data
  x += table[keys[i]];
  // CHECK-NEXT: explain.c:[[#@LINE+1]]: {{.*}} store is a scatter, since {{.*}} are 400 bytes apart
  out[i * 100] = x;
}

__gpu_kernel void count(int *lock, int *total) {
  // CHECK-NEXT: explain.c:[[#@LINE+1]]: remark: kernel 'count': {{.*}} one item at a time, since an item may wait
  while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
    continue;
  ++*total;
  __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}

// Few lanes would be at work, and each of them on a gather.
// CHECK-NEXT: remark: kernel 'visit': {{.*}} one item at a time, since too much of its work is lane by lane
__gpu_kernel void visit(int *levels, const int *starts, const int *neighbours) {
  uint32_t node = __gpu_thread_id_x();
  if (levels[node] == 1)
    for (int edge = starts[node]; edge < starts[node + 1]; edge++)
      if (!levels[neighbours[edge]])
        levels[neighbours[edge]] = 2;
}
