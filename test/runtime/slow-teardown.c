// A teardown can take any time: a driver's free waits for the whole GPU, and here a destructor
// never returns. However many do so, queues go on.
// It leaves by _exit with its threads stuck, which gives a sanitizer little to check.
// UNSUPPORTED: sanitized
// RUN: clang -DLIBRARY -shared -fPIC -fuse-ld=lld %s -o %t.so
// RUN: %client %s -o %t
// RUN: timeout 60 %t < %t.so
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIBRARY
void await(sem_t *semaphore) { sem_wait(semaphore); }
__attribute__((destructor)) static void linger(void) { pause(); }
#else
#include <offload/OffloadAPI.h>

enum { PROGRAMS = 2000 };

static void post(void *semaphore) { sem_post(semaphore); }

int main(void) {
  static char file[1 << 20];
  static ol_program_handle_t programs[PROGRAMS];
  size_t size = fread(file, 1, sizeof file, stdin);
  ol_device_handle_t host;
  ol_symbol_handle_t await;
  ol_queue_handle_t queue;
  bool has_failed = olInit() || olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL) ||
                    olCreateQueue(host, &queue);
  for (int i = 0; i < PROGRAMS && !has_failed; i++)
    has_failed = olCreateProgram(host, file, size, &programs[i]);
  if (has_failed || olGetSymbol(programs[0], "await", OL_SYMBOL_KIND_KERNEL, &await))
    _exit(1);

  sem_t go, done, *argument = &go;
  sem_init(&go, 0, 0);
  sem_init(&done, 0, 0);
  ol_kernel_launch_size_args_t grid = {1, {1, 1, 1}, {1, 1, 1}, 0};
  has_failed = olLaunchKernel(queue, host, await, &argument, sizeof argument, &grid);
  for (int i = 1; i < PROGRAMS; i++)
    has_failed |= olDestroyProgram(programs[i]) != OL_SUCCESS;
  if (has_failed || olLaunchKernel(queue, host, await, &argument, sizeof argument, &grid) ||
      olLaunchHostFunction(queue, post, &done))
    _exit(1);
  sem_post(&go);
  sem_post(&go);
  sem_wait(&done);
  _exit(0);
}
#endif
