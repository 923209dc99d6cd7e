// A kernel from offramp-cc runs its whole grid when another front end launches it as a region.
// RUN: offramp-cc --arch=host -DKERNELS %s -o %t.bin
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// RUN: %{run} %t %t.bin 2>&1 | count 0
// RUN: %if amdgpu-sim %{ offramp-cc --arch=gfx90a -DKERNELS %s -o %t-gpu.bin \
// RUN:   && %{run} amdgpu-sim %t %t-gpu.bin %}
#ifdef KERNELS
#include <gpuintrin.h>

static void write_number(unsigned *out) {
  unsigned group = __gpu_block_id(1) * __gpu_num_blocks(0) + __gpu_block_id(0);
  unsigned item = group * __gpu_num_threads(0) + __gpu_thread_id(0);
  out[item] = item + 1;
}

__gpu_kernel void number(void *environment, unsigned *out) { write_number(out); }
__gpu_kernel void number_23(unsigned *out, void *environment) { write_number(out); }
#else
#include "register.h"

// clang 23's version has a second clause, which stands for the environment.
static void run_grid(const char *region, uint32_t version) {
  unsigned out[3 * 2 * 8] = {0};
  struct kernel_arguments arguments = {
      .version = version,
      .count = version == ARGUMENTS_OF_CLANG_23 ? 2 : 1,
      .bases = (void *[]){out, NULL},
      .begins = (void *[]){out, NULL},
      .sizes = (int64_t[]){sizeof out, 0},
      .types = (int64_t[]){TYPE_TO | TYPE_FROM | TYPE_ARGUMENT, TYPE_LITERAL | TYPE_ARGUMENT},
      .teams = {3, 2},
      .threads = {8}};
  EXPECT(!__tgt_target_kernel(NULL, DEFAULT_DEVICE, 3, 8, region, &arguments));
  for (unsigned i = 0; i < sizeof out / sizeof *out; i++)
    EXPECT(out[i] == i + 1);
}

int main(int argc, char **argv) {
  static char number, number_23;
  static const struct offload_entry entries[] = {KERNEL(number), KERNEL(number_23)};
  EXPECT(argc == 2);
  register_image(argv[1], 0, entries, 2);
  require_offramp();
  run_grid(&number, ARGUMENTS_OF_CLANG_22);
  run_grid(&number_23, ARGUMENTS_OF_CLANG_23);
}
#endif
