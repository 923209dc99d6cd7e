// Loading the library opens no driver, and it can be unloaded and loaded again with work pending.
// A sanitized library needs a sanitized program.
// UNSUPPORTED: sanitized
// RUN: clang -Wall -Werror -I %{build}/include/offramp %s -o %t
// RUN: env LD_DEBUG=files %t %{lib}/libofframp.so 2>&1 | FileCheck %s
// CHECK-NOT: {{libcuda|libhsa}}
// CHECK: loaded and started
// CHECK: the host function ran
#include <dlfcn.h>
#include <offload/OffloadAPI.h>
#include <semaphore.h>
#include <stdio.h>

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static sem_t unloaded;

static void report(void *unused) {
  sem_wait(&unloaded);
  fputs("the host function ran\n", stderr);
}

int main(int argc, char **argv) {
  ol_device_handle_t host;
  ol_queue_handle_t queue;
  sem_init(&unloaded, 0, 0);
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library || CALL(olInit)())
    return 1;
  fputs("loaded and started\n", stderr);
  if (CALL(olGetDevices)(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL) ||
      CALL(olCreateQueue)(host, &queue) || CALL(olLaunchHostFunction)(queue, report, NULL) ||
      dlclose(library))
    return 1;
  sem_post(&unloaded);
  library = dlopen(argv[1], RTLD_NOW);
  return CALL(olSyncQueue)(queue) || CALL(olShutDown)() || dlclose(library);
}
