// Whichever allocation the driver refuses, a call fails at worst, and a later try works. It refuses
// only once: ROCr tries again, and may itself crash at a second refusal.
// RUN: offramp-cc --arch=gfx90a %S/Inputs/kernels.c -o %t.bin
// RUN: %client %s -o %t
// DEFINE: %{run} = amdgpu-sim --gpus=1 --fail-allocation=$n %t %t.bin
// RUN: for n in $(seq 2 3 50); do %{run} || exit; done > %t.out
// RUN: FileCheck %s < %t.out
// CHECK: refused: {{.*}}OUT_OF_RESOURCES
#include "Inputs/client.h"

enum { SIZE = 1 << 20 };

static ol_result_t work(const char *path, uint32_t *out_word) {
  ol_program_handle_t program;
  ol_queue_handle_t queue;
  void *on_gpu, *on_host;
  ol_result_t result;
  (void)((result = olCreateQueue(gpus[0], &queue)) || (result = load(gpus[0], path, &program)) ||
         (result = olMemAlloc(gpus[0], OL_ALLOC_TYPE_DEVICE, SIZE, &on_gpu)) ||
         (result = olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, SIZE, &on_host)) ||
         (result = olMemFill(queue, on_gpu, 1, "x", 64)) ||
         (result = launch(queue, gpus[0], program, "mark", on_gpu)) ||
         (result = olMemcpy(queue, on_host, host, on_gpu, gpus[0], SIZE)) ||
         (result = olMemcpy(queue, out_word, host, on_gpu, gpus[0], sizeof *out_word)) ||
         (result = olSyncQueue(queue)));
  return result;
}

int main(int argc, char **argv) {
  uint32_t word = 0;
  start();
  for (int tries = 0; tries < 3; tries++) {
    ol_result_t result = work(argv[1], &word);
    if (!result)
      break;
    printf("refused: %s\n", result->Details);
    if (result->Code != OL_ERRC_OUT_OF_RESOURCES)
      return 1;
  }
  MUST(olShutDown());
  return word != 1;
}
