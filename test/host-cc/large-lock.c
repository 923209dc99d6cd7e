// A long kernel with a lock is compiled in parts too, and no item stops between two of them while
// it holds the lock.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host --print-after=entries %s -o %t 2>&1 | grep -c 'define.*@count.part' >%t.parts
// RUN: test $(cat %t.parts) -gt 60
// RUN: timeout 10 %t.launch %t count 1 5 | grep -x 'values: 640 640 640 640 640'
#include <gpuintrin.h>

#define TWICE(text) text text
#define EIGHT(text) TWICE(TWICE(TWICE(text)))

static int lock, total;

__gpu_kernel void count(int *values) {
  int own = values[__gpu_thread_id_x()];
  while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
    continue;
  EIGHT(EIGHT(if (own == 9) __gpu_sync_threads(); total += own;))
  __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  __gpu_sync_threads();
  values[__gpu_thread_id_x()] = total;
}
