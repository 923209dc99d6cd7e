// A fault fails all of its GPU's work and leaves no waiter hanging. The other GPU goes on. A new
// start brings the first one back, unless the kernel driver has halted it.
// RUN: offramp-cc --arch=gfx90a %S/Inputs/kernels.c -o %t.bin
// RUN: %client -pthread %s -o %t
// DEFINE: %{back} = FileCheck %s --check-prefixes=CHECK,BACK
// DEFINE: %{halted} = FileCheck %s --check-prefixes=CHECK,HALTED
// RUN: amdgpu-sim %t %t.bin trap | %{back} -DCAUSE="stopped at a trap in a kernel"
// RUN: amdgpu-sim %t %t.bin mark | %{halted} -DCAUSE="had a memory fault at 0x1000: nothing is mapped there"
// RUN: amdgpu-sim --queue-error=9 %t %t.bin await_flag | %{back} -DCAUSE="stopped with an error"
// RUN: amdgpu-sim --memory-fault=9 %t %t.bin await_flag | %{halted} -DCAUSE="had a memory fault"

// CHECK: culprit: the GPU [[CAUSE]]
// CHECK-COUNT-8: sleeper: the GPU [[CAUSE]]
// CHECK-NEXT: event before: success
// CHECK-NEXT: event after: the GPU [[CAUSE]]
// CHECK-NEXT: second sync: the GPU [[CAUSE]]
// CHECK-NEXT: later launch: the GPU [[CAUSE]]
// CHECK-NEXT: available: 0
// CHECK-NEXT: other GPU: success
// BACK-NEXT: new start: success
// HALTED-NEXT: new start: only a new process can use this GPU again, since the GPU [[CAUSE]]
// CHECK-NEXT: other GPU: success
#include "Inputs/client.h"

#include <pthread.h>

enum { BYSTANDERS = 8, LARGE = 1 << 20 };

static void *sync_queue(void *queue) { return (void *)olSyncQueue(queue); }

static const char *try_gpu(ol_device_handle_t gpu, const char *path) {
  ol_program_handle_t program;
  uint32_t *word;
  ol_result_t refusal = load(gpu, path, &program);
  if (refusal)
    return outcome(refusal);
  MUST(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, sizeof *word, (void **)&word));
  *word = 0;
  MUST(launch(NULL, gpu, program, "mark", word));
  return *word == 1 ? "success" : "a wrong result";
}

int main(int argc, char **argv) {
  start();
  ol_device_handle_t gpu = gpus[0];
  ol_program_handle_t program;
  ol_queue_handle_t culprit, bystanders[BYSTANDERS];
  ol_event_handle_t before, after;
  pthread_t sleepers[BYSTANDERS];
  uint32_t *never;
  void *on_gpu;
  MUST(load(gpu, argv[1], &program));
  MUST(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, LARGE, (void **)&never));
  MUST(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, LARGE, &on_gpu));
  *never = 0;
  MUST(olCreateQueue(gpu, &culprit));
  MUST(olCreateEvent(culprit, &before));

  // Each has a kernel that never ends, with a copy and a kernel held behind it.
  for (int i = 0; i < BYSTANDERS; i++) {
    MUST(olCreateQueue(gpu, &bystanders[i]));
    MUST(launch(bystanders[i], gpu, program, "await_flag", never));
    MUST(olMemcpy(bystanders[i], on_gpu, gpu, never, host, LARGE));
    MUST(launch(bystanders[i], gpu, program, "mark", on_gpu));
    pthread_create(&sleepers[i], NULL, sync_queue, bystanders[i]);
  }
  // The ninth kernel to start. Only `mark` is given a bad address.
  MUST(launch(culprit, gpu, program, argv[2], *argv[2] == 'm' ? (void *)0x1000 : never));
  MUST(olCreateEvent(culprit, &after));

  printf("culprit: %s\n", outcome(olSyncQueue(culprit)));
  for (int i = 0; i < BYSTANDERS; i++) {
    void *result;
    pthread_join(sleepers[i], &result);
    printf("sleeper: %s\n", outcome(result));
  }
  printf("event before: %s\n", outcome(olSyncEvent(before)));
  printf("event after: %s\n", outcome(olSyncEvent(after)));
  printf("second sync: %s\n", outcome(olSyncQueue(culprit)));
  printf("later launch: %s\n", outcome(launch(NULL, gpu, program, "mark", on_gpu)));
  bool is_available;
  MUST(olGetDeviceInfo(gpu, OL_DEVICE_INFO_AVAILABLE, sizeof is_available, &is_available));
  printf("available: %d\n", is_available);
  printf("other GPU: %s\n", try_gpu(gpus[1], argv[1]));
  MUST(olShutDown());

  start();
  printf("new start: %s\n", try_gpu(gpus[0], argv[1]));
  printf("other GPU: %s\n", try_gpu(gpus[1], argv[1]));
  MUST(olShutDown());
}
