// A library that holds the runtime for as long as it is loaded. It is built twice.
#include "basic_kernels.h"

#include <offload/OffloadAPI.h>
#include <semaphore.h>
#include <stdlib.h>

static ol_device_handle_t host;
static ol_queue_handle_t queue;
static ol_program_handle_t program;

__attribute__((constructor)) static void start(void) {
  if (olInit() || olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL) ||
      olCreateQueue(host, &queue) ||
      olCreateProgram(host, basic_kernels, basic_kernels_size, &program))
    _Exit(3);
}

static void wait_at(void *gate) { sem_wait(gate); }

// The program's end is left to another thread, while this one holds the dynamic loader's lock.
__attribute__((destructor)) static void stop(void) {
  sem_t gate;
  sem_init(&gate, 0, 0);
  if (olLaunchHostFunction(queue, wait_at, &gate) || olDestroyProgram(program) || sem_post(&gate) ||
      olSyncQueue(queue) || olShutDown())
    _Exit(4);
}
