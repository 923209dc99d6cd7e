// gdb stops at a line of a kernel for one item, and shows what that item sees.
// REQUIRES: gdb
// UNSUPPORTED: sanitized
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host -g %s -o %t
// RUN: gdb -batch -nx -ex 'set breakpoint pending on' \
// RUN:   -ex 'break gdb.c:%(line+24) if item == 2' -ex run -ex 'info locals' -ex 'print *values@4' \
// RUN:   -ex 'print tile' -ex 'tbreak twice' -ex continue -ex 'backtrace 2' -ex continue \
// RUN:   --args %t.launch %t mirror 1 4 | FileCheck %s
// CHECK: Breakpoint 1, mirror (values=0x{{.*}}) at {{.*}}gdb.c:[[#@LINE+21]]
// CHECK-DAG: item = 2
// CHECK-DAG: own = {first = 2, second = 2.5}
// CHECK: = {6, 5, 2, 3}
// CHECK: = {0, 1, 2, 3}
// CHECK: #0 twice (x=1)
// CHECK: #1 {{.*}}mirror
// CHECK: values: 6 5 4 3
#include <gpuintrin.h>

static int twice(int x) { return 2 * x; }

__gpu_kernel void mirror(int *values) {
  static __gpu_local int tile[4];
  uint32_t item = __gpu_thread_id(0);
  struct {
    int first;
    double second;
  } own = {values[item], item + 0.5};
  tile[item] = values[item];
  __gpu_sync_threads();
  values[item] = twice(tile[3 - item]) + own.first;
}

// RUN: gdb -batch -nx -ex 'set breakpoint pending on' -ex 'break gdb.c:%(line+7) if item == 33' \
// RUN:   -ex run -ex 'info locals' --args %t.launch %t swap 1 40 | FileCheck %s --check-prefix=LANES
// LANES-DAG: item = 33
// LANES-DAG: other = 32
__gpu_kernel void swap(int *values) {
  uint32_t item = __gpu_thread_id(0);
  uint32_t other = __gpu_shuffle_idx_u32(__gpu_lane_mask(), item ^ 1, item, 32);
  values[item] = (int)other;
}
