// A process can end with work pending, or shut down from an exit handler that is older than ROCr.
// RUN: offramp-cc --arch=gfx90a %S/Inputs/kernels.c -o %t.bin
// RUN: %client %s -o %t
// RUN: amdgpu-sim %t %t.bin | FileCheck %s --check-prefix=PENDING
// RUN: timeout 60 amdgpu-sim %t %t.bin handler | FileCheck %s --check-prefix=HANDLER
// PENDING: leaving
// HANDLER: new queue: success, bytes: x
// HANDLER-NEXT: unused GPU: the process is exiting
// HANDLER-NEXT: shutdown: success, word: 1
// HANDLER-NEXT: new start: {{.*}}the process is exiting
#include "Inputs/client.h"

static uint32_t word;

static void shut_down(void) {
  // Its priority has no HSA queue yet.
  ol_queue_desc_t urgent = {sizeof urgent, .Flags = OL_QUEUE_FLAG_PRIORITY_HIGH};
  ol_queue_handle_t queue;
  char *bytes;
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, 64, (void **)&bytes));
  MUST(olCreateQueueWithDesc(gpus[0], &urgent, &queue));
  MUST(olMemFill(queue, bytes, 1, "x", 64));
  const char *text = outcome(olSyncQueue(queue));
  printf("new queue: %s, bytes: %c\n", text, bytes[63]);
  printf("unused GPU: %s\n", outcome(olCreateQueue(gpus[1], &queue)));

  text = outcome(olShutDown());
  printf("shutdown: %s, word: %u\n", text, word);

  ol_platform_handle_t platform;
  MUST(olInit());
  printf("new start: %s\n",
         outcome(olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &platform)));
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
