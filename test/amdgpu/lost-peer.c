// A copy that was left to the engines of a GPU that then halts fails, and its queue's GPU goes on.
// RUN: offramp-cc --arch=gfx90a %S/Inputs/kernels.c -o %t.bin
// RUN: %client %s -o %t
// RUN: amdgpu-sim %t %t.bin | FileCheck %s
// CHECK: culprit: the GPU had a memory fault
// CHECK-NEXT: copies: the GPU had a memory fault
// CHECK-NEXT: later copy: the GPU had a memory fault
// CHECK-NEXT: later kernel: success, word: 1
#include "Inputs/client.h"

// Far more than the simulator copies before a kernel starts.
enum { LARGE = 64 << 20, COPIES = 200 };

int main(int argc, char **argv) {
  start();
  ol_program_handle_t programs[2];
  ol_queue_handle_t queue;
  void *on_gpu, *on_host;
  uint32_t *word;
  for (int i = 0; i < 2; i++)
    MUST(load(gpus[i], argv[1], &programs[i]));
  MUST(olCreateQueue(gpus[0], &queue));
  MUST(olMemAlloc(gpus[1], OL_ALLOC_TYPE_DEVICE, LARGE, &on_gpu));
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, LARGE, &on_host));
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, sizeof *word, (void **)&word));
  *word = 0;

  for (int i = 0; i < COPIES; i++)
    MUST(olMemcpy(queue, on_gpu, gpus[1], on_host, host, LARGE));
  MUST(launch(queue, gpus[0], programs[0], "mark", word));
  printf("culprit: %s\n", outcome(launch(NULL, gpus[1], programs[1], "mark", (void *)0x1000)));
  printf("copies: %s\n", outcome(olSyncQueue(queue)));
  if (*word)
    puts("the kernel behind the copies was not skipped");

  ol_result_t result = olMemcpy(queue, on_gpu, gpus[1], on_host, host, LARGE);
  printf("later copy: %s\n", outcome(result ? result : olSyncQueue(queue)));
  MUST(launch(queue, gpus[0], programs[0], "mark", word));
  result = olSyncQueue(queue);
  printf("later kernel: %s, word: %u\n", outcome(result), *word);
  MUST(olShutDown());
}
