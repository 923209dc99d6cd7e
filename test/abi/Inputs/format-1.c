// The source of format-1.bin, which is never built again. It uses all that a kernel file asks of the
// runtime: arguments, both kinds of local memory, a barrier, a variable, a constructor and printf.
//   offramp-cc --arch=x86-64,sm_75,gfx90a -mcode-object-version=5 format-1.c -o format-1.bin
#include <gpuintrin.h>
#include <stdio.h>

__attribute__((visibility("protected"))) int offset;
extern __gpu_local int dynamic[];

__attribute__((constructor)) static void construct(void) { *(volatile int *)&offset = 100; }

__gpu_kernel void reverse(char factor, int *values) {
  static __gpu_local int fixed[8] __attribute__((loader_uninitialized));
  unsigned item = __gpu_thread_id_x(), i = __gpu_block_id_x() * 8 + item;
  fixed[item] = values[i] * factor;
  dynamic[item] = offset;
  __gpu_sync_threads();
  values[i] = fixed[7 - item] + dynamic[7 - item];
  if (i == 9)
    printf("item %u has %d and %.1f\n", i, values[i], 0.5);
}
