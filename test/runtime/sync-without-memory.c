// A sync waits for held work even if it can allocate nothing.
// A sanitizer has its own malloc.
// UNSUPPORTED: sanitized
// RUN: %client %s -o %t
// RUN: %t
#include <offload/OffloadAPI.h>
#include <semaphore.h>

static _Thread_local bool is_exhausted;
static sem_t refused;

void *__libc_malloc(size_t size);
void *malloc(size_t size) {
  if (!is_exhausted)
    return __libc_malloc(size);
  sem_post(&refused);
  return NULL;
}

static void finish_after_refusal(void *out_has_run) {
  sem_wait(&refused);
  *(bool *)out_has_run = true;
}

int main(void) {
  ol_device_handle_t host;
  ol_queue_handle_t queue;
  static bool has_run;
  sem_init(&refused, 0, 0);
  if (olInit() || olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL) ||
      olCreateQueue(host, &queue) || olLaunchHostFunction(queue, finish_after_refusal, &has_run))
    return 1;
  is_exhausted = true;
  ol_result_t result = olSyncQueue(queue);
  is_exhausted = false;
  return result || !has_run || olShutDown();
}
