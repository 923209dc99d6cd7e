// With caching off, AddressSanitizer sees each block of the host device.
// It brings its own sanitizer.
// UNSUPPORTED: sanitized
// RUN: %client -g -fsanitize=address %s -o %t
// RUN: env OFFRAMP_POOL=0 not %t 2>&1 | FileCheck %s
// RUN: %t
#include <offload/OffloadAPI.h>

int main(void) {
  ol_device_handle_t host;
  volatile int *block;
  if (olInit() || olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL) ||
      olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, 40, (void **)&block) || olMemFree((void *)block))
    return 0;
  // CHECK: heap-use-after-free
  // CHECK: use-after-free.c:[[@LINE+2]]
  // CHECK: 12 bytes inside of 40-byte region
  block[3] = 1;
  return olShutDown() != OL_SUCCESS;
}
