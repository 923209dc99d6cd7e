// The shape that gpu/amd_branches.c protects: the only work of the outer switch's default is to
// widen `i` for the last store. The groups take each way through that switch.
#include "prelude.h"

__gpu_kernel void kernel_3599(PARAMETERS) {
  const u32 t = __gpu_thread_id(0), g = __gpu_block_id(0), i = g * __gpu_num_threads(0) + t;
  switch ((g + n) & 3) {
  case 0:
    switch (m->words[i] & 3) {
    case 0:
    case 2:
      break;
    default:
      f[i + d] = 1;
    }
    break;
  case 2:
    f[i + d] += (f32)m->doubles[i];
    break;
  default:
    break;
  }
  m->results[i] = g;
}

#ifdef REFERENCE
const struct random_case random_cases[] = {{kernel_3599, 3599, {4, 1, 1}, {5, 1, 1}, 2, 3}, {0}};
#endif
