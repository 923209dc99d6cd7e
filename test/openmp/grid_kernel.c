// A kernel from offramp-cc runs its whole grid when another front end launches it as a region.
// RUN: offramp-cc --arch=host -DKERNELS %s -o %t.bin
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// RUN: %{run} %t %t.bin 2>&1 | count 0
#ifdef KERNELS
#include <gpuintrin.h>

__gpu_kernel void number(void *environment, unsigned *out) {
  unsigned group = __gpu_block_id(1) * __gpu_num_blocks(0) + __gpu_block_id(0);
  unsigned item = group * __gpu_num_threads(0) + __gpu_thread_id(0);
  out[item] = item + 1;
}
#else
#include "register.h"

int main(int argc, char **argv) {
  static char number;
  static const struct offload_entry entry = KERNEL(number);
  EXPECT(argc == 2);
  register_image(argv[1], 0, &entry, 1);
  require_offramp();
  unsigned out[3 * 2 * 8] = {0};
  struct kernel_arguments arguments = {.version = ARGUMENTS_OF_CLANG_22,
                                       .count = 1,
                                       .bases = (void *[]){out},
                                       .begins = (void *[]){out},
                                       .sizes = (int64_t[]){sizeof out},
                                       .types = (int64_t[]){TYPE_TO | TYPE_FROM | TYPE_ARGUMENT},
                                       .teams = {3, 2},
                                       .threads = {8}};
  EXPECT(!__tgt_target_kernel(NULL, DEFAULT_DEVICE, 3, 8, &number, &arguments));
  for (unsigned i = 0; i < sizeof out / sizeof *out; i++)
    EXPECT(out[i] == i + 1);
}
#endif
