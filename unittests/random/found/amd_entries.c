// A loop with several entries, and a branch between two of them; see gpu/amd_branches.c.
#include "prelude.h"

__gpu_kernel void kernel_9008(PARAMETERS) {
  const u32 t = __gpu_thread_id(0);
  u32 left = in[t + 80] & 7, v = t;
  if (in[0] & 2 || !(v & 4))
    goto first;
  goto fourth;
first:
  v = v * 3 + in[left];
  if (!left--)
    goto end;
second:
  v = v * 3 + in[left];
  if (!left--)
    goto end;
  if (d >= (s64)(s32)(t - d))
    goto second;
third:
  v = v * 3 + in[left];
  if (!left--)
    goto end;
  if (v & 4)
    goto first;
fourth:
  v = v * 3 + in[left];
  if (!left--)
    goto end;
  if (v & 4)
    goto fourth;
  if (in[530] == in[0])
    goto third;
  goto second;
end:
  m->results[t] = v;
}

#ifdef REFERENCE
const struct random_case random_cases[] = {{kernel_9008, 9008, {1, 1, 1}, {140, 1, 1}, 100, 4},
                                           {0}};
#endif
