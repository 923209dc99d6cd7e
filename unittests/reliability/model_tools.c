// What the moves of the model test are made of: queues, sizes, and ways to keep a queue busy.
#include "model.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum { SPINNER_NS = 10000000, SECOND_NS = 1000000000 };

struct tools tools[MAX_DEVICES];

void load_tools(void) {
  for (size_t i = 0; i < devices.count; i++) {
    ol_program_handle_t program;
    OK(load_kernel(devices.all[i], "multiply_add", &program, &tools[i].multiply_add));
    OK(olGetSymbol(program, "await_flag", OL_SYMBOL_KIND_KERNEL, &tools[i].await_flag));
    OK(olGetSymbol(program, "trap_if", OL_SYMBOL_KIND_KERNEL, &tools[i].trap_if));
  }
}

ol_queue_handle_t new_queue(struct player *player, size_t device) {
  ol_queue_handle_t queue;
  ol_queue_desc_t desc = {sizeof desc, .Flags = below(player, 6)};
  OK(olCreateQueueWithDesc(devices.all[device], &desc, &queue));
  return queue;
}

void close_queue(ol_queue_handle_t queue) {
  OK(olSyncQueue(queue));
  OK(olDestroyQueue(queue));
}

void follow_queue(ol_queue_handle_t queue, ol_queue_handle_t other) {
  ol_event_handle_t event;
  OK(olCreateEvent(other, &event));
  OK(olWaitEvents(queue, &event, 1));
  OK(olReleaseEvent(event));
}

void launch_one(ol_queue_handle_t queue, size_t device, ol_symbol_handle_t kernel,
                const void *argument, size_t size) {
  ol_kernel_launch_size_args_t grid = {1, {1, 1, 1}, {1, 1, 1}, 0};
  OK(olLaunchKernel(queue, devices.all[device], kernel, argument, size, &grid));
}

size_t any_size(struct player *player) {
  static const uint32_t edges[] = {64 * KIB, 64 * KIB, 64 * KIB, 1280 * KIB};
  static const uint32_t limits[] = {100, 8 * KIB, 64 * KIB, 300 * KIB, 300 * KIB, MAX_SIZE};
  return below(player, 3) ? 1 + below(player, limits[below(player, 6)])
                          : edges[below(player, 4)] - 1 + below(player, 3);
}

// The period is a prime, so that a piece which lands at a wrong offset shows.
void scribble(struct player *player, char *bytes, size_t size) {
  size_t done = 0;
  for (; done < size && done < 251; done++)
    bytes[done] = (char)below(player, 256);
  for (; done < size; done *= 2)
    memcpy(bytes + done, bytes, done < size - done ? done : size - done);
}

static bool take_within(sem_t *semaphore, long seconds, long nanoseconds) {
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  nanoseconds += limit.tv_nsec;
  limit =
      (struct timespec){limit.tv_sec + seconds + nanoseconds / SECOND_NS, nanoseconds % SECOND_NS};
  while (sem_timedwait(semaphore, &limit) != 0) {
    if (errno != EINTR)
      return false;
  }
  return true;
}

static void wait_at_gate(void *gate) {
  bool no_call_waited_for_a_blocked_queue = take_within(gate, 2L * PATIENCE_SECONDS, 0);
  MUST(no_call_waited_for_a_blocked_queue);
  free(gate);
}

sem_t *shut_gate(ol_queue_handle_t queue) {
  sem_t *gate = malloc(sizeof *gate);
  sem_init(gate, 0, 0);
  OK(olLaunchHostFunction(queue, wait_at_gate, gate));
  return gate;
}

void open_gate(sem_t *gate) {
  if (gate)
    sem_post(gate);
}

struct spinner {
  uint32_t *flag;
  sem_t stopped;
  pthread_t timer;
};

static void *time_spinner(void *argument) {
  struct spinner *spinner = argument;
  take_within(&spinner->stopped, 0, SPINNER_NS);
  __atomic_store_n(spinner->flag, 1, __ATOMIC_RELEASE);
  return NULL;
}

struct spinner *start_spinner(ol_queue_handle_t queue, size_t device) {
  struct spinner *spinner = malloc(sizeof *spinner);
  OK(olMemAlloc(devices.all[device], OL_ALLOC_TYPE_HOST, 4, (void **)&spinner->flag));
  __atomic_store_n(spinner->flag, 0, __ATOMIC_RELEASE);
  sem_init(&spinner->stopped, 0, 0);
  MUST(!pthread_create(&spinner->timer, NULL, time_spinner, spinner));
  launch_one(queue, device, tools[device].await_flag, (void *)&spinner->flag, sizeof spinner->flag);
  return spinner;
}

void stop_spinner(struct spinner *spinner) {
  if (!spinner)
    return;
  sem_post(&spinner->stopped);
  pthread_join(spinner->timer, NULL);
  OK(olMemFree(spinner->flag));
  free(spinner);
}
