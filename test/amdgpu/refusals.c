// Where ROCr would hang or abort, it is not started, and the reason is given.
// UNSUPPORTED: sanitized
// RUN: %client %s -o %t
// RUN: amdgpu-sim %t | FileCheck %s --check-prefix=FORK
// RUN: (ulimit -v 4000000 && amdgpu-sim %t) | FileCheck %s --check-prefix=LIMIT
// FORK: parent: success
// FORK-NEXT: child: {{.*}}forked from one that had started ROCr
// LIMIT: parent: {{.*}}ROCr needs at least 4 GiB of address space
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void look_for_gpus(const char *who) {
  ol_platform_handle_t platform;
  ol_result_t result = olInit();
  result = result ? result : olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &platform);
  printf("%s: %s\n", who, result ? result->Details : "success");
  fflush(stdout);
  olShutDown();
}

int main(void) {
  look_for_gpus("parent");
  if (!fork()) {
    look_for_gpus("child");
    _exit(0);
  }
  wait(NULL);
}
