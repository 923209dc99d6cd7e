// Where the driver has SVM, MANAGED memory is shared with every GPU, and each hint reaches the driver.
// RUN: %client %s -o %t
// RUN: amdgpu-sim --svm --trace %t 2>&1 | grep -E 'SVM|^step' | FileCheck %s
// RUN: amdgpu-sim --trace %t 2>&1 | FileCheck %s --check-prefix=WITHOUT --implicit-check-not=SVM

// CHECK: step: allocate
// CHECK-DAG: access by GPU 0
// CHECK-DAG: access by GPU 1
// CHECK: step: prefetch
// CHECK-NEXT: SVM, 8192 bytes: prefetch to GPU 1
// CHECK-NEXT: SVM, 4096 bytes: prefetch to the host
// CHECK-NEXT: step: advise
// CHECK-DAG: SVM, 8192 bytes: set flags 0x20
// CHECK-DAG: SVM, 8192 bytes: prefer GPU 1
// CHECK-DAG: SVM, 8192 bytes: access in place by GPU 1
// CHECK: step: default
// CHECK-DAG: SVM, 8192 bytes: clear flags 0x20
// CHECK-DAG: SVM, 8192 bytes: prefer no place
// CHECK-DAG: SVM, 8192 bytes: access by GPU 1
// CHECK: step: filled with x
// WITHOUT: step: filled with x
#include "Inputs/client.h"

enum { SIZE = 8192 };

int main(void) {
  start();
  ol_queue_handle_t queue;
  char *shared;
  MUST(olCreateQueue(gpus[1], &queue));
  fputs("step: allocate\n", stderr);
  MUST(olUSMSharedAlloc(NULL, gpus[1], &(ol_usm_desc_t){sizeof(ol_usm_desc_t), .Alignment = 4096},
                        NULL, SIZE, (void **)&shared));

  fputs("step: prefetch\n", stderr);
  MUST(olUSMPrefetch(queue, shared, SIZE, 0));
  MUST(olUSMPrefetch(queue, shared + 1, 1, OL_USM_MIGRATION_FLAG_TO_HOST));
  MUST(olSyncQueue(queue));

  fputs("step: advise\n", stderr);
  MUST(olUSMAdvise(queue, shared, SIZE,
                   OL_USM_ADVICE_FLAG_SET_READ_MOSTLY | OL_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION |
                       OL_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE));
  fputs("step: default\n", stderr);
  MUST(olUSMAdvise(queue, shared, SIZE, OL_USM_ADVICE_FLAG_DEFAULT));

  MUST(olMemFill(queue, shared, 1, "x", SIZE));
  MUST(olSyncQueue(queue));
  fprintf(stderr, "step: filled with %c\n", shared[SIZE - 1]);
  MUST(olShutDown());
}
