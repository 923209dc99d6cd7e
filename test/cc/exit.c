// What an item stores before it exits stays stored, even where the other items overwrite it.
// RUN: %{cc} --arch=sm_80 %s -o %t && %{show} %t sm_80 | FileCheck %s
#include <gpuintrin.h>

// CHECK-LABEL: .entry stages
// CHECK: st.global.b32 {{.*}}, 11;
// CHECK: exit;
__gpu_kernel void stages(unsigned *reached) {
  unsigned item = __gpu_thread_id_x();
  reached[item] = 11;
  if (item % 4 == 0)
    __gpu_exit();
  reached[item] = 22;
}
