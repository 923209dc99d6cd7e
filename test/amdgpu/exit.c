// A process can end with work pending, or shut down from an exit handler that is older than ROCr.
// RUN: offramp-cc --arch=gfx90a -mcode-object-version=5 %S/Inputs/kernels.c -o %t.bin
// RUN: %client %s -o %t
// RUN: amdgpu-sim %t %t.bin | FileCheck %s --check-prefix=PENDING
// RUN: amdgpu-sim %t %t.bin handler | FileCheck %s --check-prefix=HANDLER
// PENDING: leaving
// HANDLER: shutdown: success, word: 1
#include "Inputs/client.h"

static uint32_t word;

static void shut_down(void) {
  const char *text = outcome(olShutDown());
  printf("shutdown: %s, word: %u\n", text, word);
}

int main(int argc, char **argv) {
  bool has_handler = argc > 2;
  if (has_handler)
    atexit(shut_down);
  start();
  ol_program_handle_t program;
  ol_queue_handle_t queue;
  uint32_t *flag;
  MUST(load(gpus[0], argv[1], &program));
  MUST(olCreateQueue(gpus[0], &queue));
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_DEVICE, sizeof *flag, (void **)&flag));
  MUST(olMemFill(queue, flag, 1, "", sizeof *flag));
  MUST(launch(queue, gpus[0], program, has_handler ? "mark" : "await_flag", flag));
  MUST(olMemcpy(queue, &word, host, flag, gpus[0], sizeof word));
  puts("leaving");
}
