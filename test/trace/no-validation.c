// OFFLOAD_DISABLE_VALIDATION drops the generated checks, and no others.
// RUN: %client %s -o %t
// RUN: %t | FileCheck %s --check-prefixes=CHECK,ON
// RUN: env OFFLOAD_DISABLE_VALIDATION=0 %t | FileCheck %s --check-prefixes=CHECK,OFF
#include <offload/OffloadAPI.h>
#include <stdio.h>

static void show(ol_result_t result) { printf("%d %s\n", result->Code, result->Details); }

int main(void) {
  // CHECK: 18 the runtime is not started
  show(olMemFree(NULL));
  olInit();
  // ON-NEXT:  4 validation failure: NULL == Address
  // OFF-NEXT: 5 cannot free (nil)
  show(olMemFree(NULL));
  // ON-NEXT:  19 validation failure: NULL == Queue
  // OFF-NEXT: 19 Queue is NULL
  show(olSyncQueue(NULL));
  olShutDown();
  // CHECK-NEXT: 18 the runtime is not started
  show(olSyncQueue(NULL));
  // CHECK-NEXT: 18 olShutDown was called more often than olInit
  show(olShutDown());
}
