// On the host device, host code that touches DEVICE memory is reported with its place, and goes on.
// REQUIRES: protection-keys
// RUN: %client -g %s -o %t
// RUN: offramp-cc --arch=host %S/Inputs/plain_kernels.c -o %t.bin
// RUN: env OFFRAMP_CHECK=1 %t %t.bin wrong 2>%t.log
// RUN: FileCheck %s --implicit-check-not=offramp: <%t.log
// RUN: env OFFRAMP_CHECK=1 %t %t.bin right 2>&1 | count 0
//
// The place is what addr2line takes.
// RUN: sed -n 's/.*host code at [^ ]*+\(0x[0-9a-f]*\) .*/\1/p' %t.log | llvm-addr2line -e %t | FileCheck %s --check-prefix=LINE
//
// It is legal on this device, so the report can be turned off. With the mode off there is none.
// RUN: env OFFRAMP_CHECK=1 OFFRAMP_CHECK_IGNORE=leak,portability %t %t.bin wrong 2>&1 | count 0
// RUN: %t %t.bin wrong 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=0 %t %t.bin wrong 2>&1 | count 0
//
// RUN: env OFFRAMP_CHECK=yes not %t %t.bin right 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: olInit(): OFFRAMP_CHECK is 'yes', but must be 1 or 0
// RUN: env OFFRAMP_CHECK=1 OFFRAMP_CHECK_IGNORE=race,leaks not %t %t.bin right 2>&1 | FileCheck %s --check-prefix=KIND
// KIND: olInit(): OFFRAMP_CHECK_IGNORE has 'leaks'; the kinds are: argument portability
//
// Any other fault of host code ends the process as it would without the mode.
// RUN: env OFFRAMP_CHECK=1 not --crash %t %t.bin right crash 2>%t.log
// RUN: not grep offramp: %t.log
#include "Inputs/cases.h"

static void host_function(void *block) {
  // LINE: device-memory.c:[[@LINE+1]]
  ((volatile unsigned *)block)[2] = 5;
}

int main(int count, char **arguments) {
  start(arguments);
  ol_queue_handle_t queue;
  MUST(olCreateQueue(device, &queue));
  volatile unsigned *block = allocate(is_wrong ? OL_ALLOC_TYPE_DEVICE : OL_ALLOC_TYPE_MANAGED, 64);
  if (count > 3)
    block[(size_t)1 << 44] = 0;

  // CHECK: offramp: portability: host code at {{.*}} writes offset 8 of a DEVICE allocation of 64 bytes {{.*}}; on a GPU only olMemcpy reaches that
  MUST(olLaunchHostFunction(queue, host_function, (void *)block));
  struct {
    volatile unsigned *out, *in;
    unsigned count;
  } twice = {block, block, 16};
  MUST(launch_with(queue, "twice", &twice, sizeof twice,
                   (ol_kernel_launch_size_args_t){1, {4, 1, 1}, {4, 1, 1}, 0}));
  MUST(olSyncQueue(queue));

  // CHECK-NEXT: offramp: portability: host code at {{.*}} reads offset 8 of a DEVICE allocation
  // LINE-NEXT: device-memory.c:[[@LINE+1]]
  unsigned result = block[2];
  MUST(olDestroyQueue(queue));
  // A call closes the memory again.
  // CHECK-NEXT: offramp: portability: host code at {{.*}} reads offset 0 of
  // LINE-NEXT: device-memory.c:[[@LINE+1]]
  (void)block[0];

  MUST(olMemFree((void *)block));
  MUST(olDestroyProgram(program));
  // CHECK-NEXT: fails: portability
  show(olShutDown());
  return result != 10;
}
