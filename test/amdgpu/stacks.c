// Variable-length arrays work, and an item that overflows its stack traps instead of writing on.
// RUN: %client -Wno-comment %s -o %t
// RUN: for level in -O0 -O2; do \
// RUN:   offramp-cc --arch=gfx90a $level -DKERNELS %s -o %t.bin || exit 1; \
// RUN:   for kernel in arrays recursion pointer; do \
// RUN:     amdgpu-sim %t %t.bin $kernel 32 | grep -x 'success: 528' || exit 1; \
// RUN:   done; \
// RUN:   for kernel in arrays recursion; do \
// RUN:     amdgpu-sim %t %t.bin $kernel 5000 | grep 'stopped at a trap' || exit 1; \
// RUN:   done; \
// RUN: done
// RUN: amdgpu-sim %t %t.bin pointer 5000 | grep 'stopped at a trap'
// RUN: amdgpu-sim %t %t.bin arrays 4294967295 | grep 'stopped at a trap'
// RUN: amdgpu-sim %t %t.bin arrays 5000 65536 | grep -x 'success: 12502500'
// RUN: offramp-cc --arch=gfx942,gfx1030,gfx1100,gfx1201 -g -DKERNELS %s -o %t.bin
#ifdef KERNELS
#include <gpuintrin.h>

// Each kernel replaces a count by the sum of 1 to that.

// The arrays of all rounds together would not fit.
__gpu_kernel void arrays(unsigned *word) {
  unsigned count = *word;
  volatile unsigned fixed[128];
  fixed[count % 128] = 0;
  for (int round = 0; round < (count < 100 ? 100 : 1); round++) {
    volatile unsigned values[count], others[count];
    for (unsigned i = 0; i < count; i++)
      values[i] = i + 1, others[i] = 0;
    *word = fixed[count % 128];
    for (unsigned i = 0; i < count; i++)
      *word += values[i] + others[i];
  }
}

static unsigned sum_to(unsigned count) {
  volatile unsigned kept = count;
  return count ? sum_to(count - 1) + kept : 0;
}
__gpu_kernel void recursion(unsigned *word) { *word = sum_to(*word); }

// The compiler cannot see the frame of a function that is called through a pointer.
static unsigned large_frame(unsigned count) {
  volatile unsigned values[5000];
  values[count - 1] = count;
  return values[count - 1] * (count + 1) / 2;
}
unsigned (*sums[])(unsigned) = {sum_to, large_frame};
__gpu_kernel void pointer(unsigned *word) { *word = sums[*word > 100](*word); }

#else
#include "Inputs/client.h"

// Usage: stacks FILE KERNEL COUNT [STACK_SIZE]
int main(int argc, char **argv) {
  ol_program_handle_t program;
  uint32_t *word;
  start();
  if (argc > 4)
    MUST(olSetDeviceLimit(gpus[0], OL_DEVICE_LIMIT_STACK_SIZE, strtoul(argv[4], NULL, 10)));
  MUST(load(gpus[0], argv[1], &program));
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, sizeof *word, (void **)&word));
  *word = (uint32_t)strtoul(argv[3], NULL, 10);
  ol_result_t result = launch(NULL, gpus[0], program, argv[2], word);
  printf("%s: %u\n", outcome(result), *word);
}
#endif
