// What the library does only for NVIDIA's GPUs, on the CUDA stand-in. The timeline has its calls.
// REQUIRES: cuda-stand-in
// RUN: yaml2obj %S/Inputs/reducing_cubin.yaml -o %t.cubin
// yaml2obj cannot write the architecture, which is the first byte of the flags: Z is 90.
// RUN: printf Z | dd of=%t.cubin bs=1 seek=48 conv=notrunc status=none
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// DEFINE: %{on} = %{run} LD_LIBRARY_PATH=%{build}/stand-ins/cuda OFFRAMP_PROFILE=%t.json

// The originals of a reduction lie in pinned memory. The one copy is of the device's environment.
// RUN: %{on} %t %t.cubin alone && grep -c '"olMemcpy"' %t.json | grep -x 1
// They do not if another item might be the reduction's, or if they are present already.
// RUN: %{on} %t %t.cubin beside && grep -c '"olMemcpy"' %t.json | grep -x 13
// RUN: %{on} %t %t.cubin present && grep -c '"olMemcpy"' %t.json | grep -x 3

// A lone GPU gets its context as the program loads, and one of two does not.
// RUN: %{on} ONEAPI_DEVICE_SELECTOR=cuda:0 %t %t.cubin idle && grep olCreateQueue %t.json
// RUN: %{on} %t %t.cubin idle && not grep olCreateQueue %t.json
#include "register.h"

typedef void data_call(int64_t device, int32_t count, void **bases, void **begins, int64_t *sizes,
                       int64_t *types);
data_call __tgt_target_data_begin, __tgt_target_data_end;

static char add_to_both;

// The kernel adds 1 to the first, and 2 to the second unless that is NULL.
static void launch(int64_t *first, int64_t *second) {
  const int64_t type = TYPE_TO | TYPE_FROM | TYPE_ARGUMENT;
  void *addresses[] = {first, second};
  struct kernel_arguments arguments = {
      .version = ARGUMENTS_OF_CLANG_22,
      .count = 2,
      .bases = addresses,
      .begins = addresses,
      .sizes = (int64_t[]){sizeof *first, sizeof *second},
      .types = (int64_t[]){type, second ? type : TYPE_LITERAL | TYPE_ARGUMENT},
      .trip_count = 1000};
  EXPECT(!__tgt_target_kernel(NULL, 0, 0, 0, &add_to_both, &arguments));
}

int main(int argc, char **argv) {
  static const struct offload_entry entries[] = {KERNEL(add_to_both)};
  EXPECT(argc == 3);
  register_image(argv[1], 0, entries, 1);
  require_offramp();
  if (!strcmp(argv[2], "idle"))
    return 0;
  int64_t sum = 0, other = 0;
  int is_beside = !strcmp(argv[2], "beside"), is_present = !strcmp(argv[2], "present");
  void *addresses[] = {&sum};
  int64_t size = sizeof sum, type = TYPE_TO | TYPE_FROM;
  __tgt_target_data_begin(0, is_present, addresses, addresses, &size, &type);
  // The host changes the value between launches, so one that the last left behind would show.
  for (int round = 1; round <= 3; round++) {
    sum += 100;
    launch(&sum, is_beside ? &other : NULL);
    EXPECT(sum == round * (is_present ? 100L : 101L));
  }
  __tgt_target_data_end(0, is_present, addresses, addresses, &size, &type);
  EXPECT(sum == (is_present ? 3 : 303) && other == (is_beside ? 6 : 0));
}
