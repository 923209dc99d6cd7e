// perf names a kernel that was built with -g.
// REQUIRES: perf
// UNSUPPORTED: sanitized
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host -O2 -g %s -o %t
// RUN: rm -rf %t.cache
// RUN: perf --buildid-dir %t.cache record -e cpu-clock:u -o %t.data %t.launch %t spin 1 1
// RUN: perf --buildid-dir %t.cache report --stdio -i %t.data | grep spin.kernel
#include <gpuintrin.h>

__gpu_kernel void spin(volatile int *values) {
  while (*values < 100000000)
    ++*values;
}
