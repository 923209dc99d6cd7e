// An application that uses ROCr itself can register its pool memory, and keeps ROCr afterwards.
// RUN: %client %s -lhsa-runtime64 -o %t
// RUN: amdgpu-sim %t | FileCheck %s
// CHECK: too long: 8192 bytes at {{.*}} run past the end of an allocation of ROCr's
// CHECK-NEXT: filled with x
// CHECK-NEXT: filled with y
// CHECK-NEXT: freed: 0, shut down: 0
#include "Inputs/client.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

enum { SIZE = 4096 };

static hsa_status_t allocate_in(hsa_amd_memory_pool_t pool, void *out_bytes) {
  return hsa_amd_memory_pool_allocate(pool, SIZE, 0, out_bytes) ? HSA_STATUS_SUCCESS
                                                                : HSA_STATUS_INFO_BREAK;
}

// The first agent is the CPU.
static hsa_status_t allocate_on(hsa_agent_t agent, void *out_bytes) {
  return hsa_amd_agent_iterate_memory_pools(agent, allocate_in, out_bytes);
}

static void fill(char *bytes, char letter) {
  ol_queue_handle_t queue;
  void *alias;
  MUST(olCreateQueue(gpus[1], &queue));
  MUST(olMemRegister(gpus[1], bytes, SIZE, 0, &alias));
  MUST(olMemFill(queue, alias, 1, &letter, SIZE));
  MUST(olSyncQueue(queue));
  MUST(olMemUnregister(gpus[1], bytes));
  printf("filled with %c\n", bytes[SIZE - 1]);
}

int main(void) {
  char *bytes;
  if (hsa_init() || hsa_iterate_agents(allocate_on, &bytes) != HSA_STATUS_INFO_BREAK)
    return 1;
  start();
  printf("too long: %s\n", outcome(olMemRegister(gpus[0], bytes, 2 * SIZE, 0, &(void *){NULL})));
  fill(bytes, 'x');
  MUST(olShutDown());
  start();
  fill(bytes, 'y');
  MUST(olShutDown());
  printf("freed: %d, ", hsa_amd_memory_pool_free(bytes));
  printf("shut down: %d\n", hsa_shut_down());
}
