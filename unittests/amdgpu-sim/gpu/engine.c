#include "gpu/engine.h"
#include "driver/events.h"
#include "driver/memory.h"
#include "machine.h"
#include "report.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

// A doorbell is a plain store, so it must be polled. Naps grow with the time spent idle.
enum { SHORTEST_NAP = 20000, LONGEST_NAP = 20000000, IDLE_TIME_PER_NAP = 8 };

// Whoever wants the lock holds the turnstile meanwhile, so the engine cannot starve an ioctl.
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t alarm_clock;

static struct queue *queues[DOORBELL_COUNT]; // By id, which is also the doorbell's.
static unsigned queue_count, queue_end;
static bool halted[MAX_GPUS];
static pthread_t thread; // Runs while there are queues.

__attribute__((constructor)) static void create_alarm_clock(void) { sem_init(&alarm_clock, 0, 0); }

void engine_lock(void) {
  pthread_mutex_lock(&turnstile);
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&turnstile);
}

void engine_unlock(void) { pthread_mutex_unlock(&lock); }
void engine_wake(void) { sem_post(&alarm_clock); }

// SplitMix64.
uint32_t engine_random(uint32_t limit) {
  static uint64_t draws;
  uint64_t x = ((uint64_t)settings[SETTING_SEED] << 32) + ++draws * UINT64_C(0x9e3779b97f4a7c15);
  x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
  return (x ^ x >> 31) % limit;
}

void engine_fault(unsigned gpu, uint64_t address, struct kfd_memory_exception_failure why) {
  halted[gpu] = true;
  events_raise_fault(gpu, address, why);
}

bool queue_delay(struct queue *queue) {
  uint64_t now = nanoseconds(CLOCK_MONOTONIC);
  if (!queue->resume_time && !engine_random(4))
    queue->resume_time = now + engine_random(1000 * settings[SETTING_MAX_DELAY] + 1);
  if (now < queue->resume_time)
    return true;
  queue->resume_time = 0;
  return false;
}

void *queue_reach(const struct queue *queue, uint64_t address, size_t size, const char *what) {
  void *bytes = memory_at(queue->gpu, address, size);
  if (!bytes)
    stop("queue %u: %s, at %#lx, is not mapped on GPU %u", queue->id, what, address, queue->gpu);
  return bytes;
}

static enum activity run_queues(void) {
  enum activity most = IDLE;
  for (unsigned i = 0, first = engine_random(queue_end); i < queue_end; i++) {
    struct queue *queue = queues[(first + i) % queue_end];
    if (!queue || queue->suspended || halted[queue->gpu])
      continue;
    enum activity activity = queue->kind->run(queue);
    most = activity > most ? activity : most;
  }
  return most;
}

static void nap(uint64_t now, uint64_t idle_time) {
  uint64_t length = SHORTEST_NAP + idle_time / IDLE_TIME_PER_NAP;
  uint64_t end = now + (length < LONGEST_NAP ? length : LONGEST_NAP);
  struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
  sem_clockwait(&alarm_clock, CLOCK_MONOTONIC, &deadline);
  while (!sem_trywait(&alarm_clock))
    continue;
}

static void *run(void *unused) {
  prctl(PR_SET_NAME, "amdgpu-sim");
  prctl(PR_SET_TIMERSLACK, 1000);
  for (uint64_t last_busy = nanoseconds(CLOCK_MONOTONIC);;) {
    engine_lock();
    bool wanted = queue_count && pthread_equal(thread, pthread_self());
    enum activity activity = wanted ? run_queues() : IDLE;
    engine_unlock();
    if (!wanted)
      return unused;
    uint64_t now = nanoseconds(CLOCK_MONOTONIC);
    if (activity != IDLE)
      last_busy = now;
    if (activity != WORKED)
      nap(now, now - last_busy);
  }
}

static int start_thread(void) {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  int error = pthread_create(&thread, NULL, run, NULL);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  return error;
}

int engine_create_queue(struct kfd_ioctl_create_queue_args *request) {
  static const struct queue_kind *const kinds[] = {
      [KFD_IOC_QUEUE_TYPE_COMPUTE_AQL] = &aql_queue_kind,
      [KFD_IOC_QUEUE_TYPE_SDMA] = &sdma_queue_kind,
      [KFD_IOC_QUEUE_TYPE_SDMA_XGMI] = &sdma_queue_kind};
  const struct queue_kind *kind =
      request->queue_type < COUNT_OF(kinds) ? kinds[request->queue_type] : NULL;
  unsigned gpu = request->gpu_id - FIRST_GPU_ID, id = 0;
  if (gpu >= settings[SETTING_GPUS] || !kind || __builtin_popcount(request->ring_size) != 1)
    return EINVAL;
  while (id < DOORBELL_COUNT && queues[id])
    id++;
  if (id == DOORBELL_COUNT || (!queue_count && start_thread()))
    return ENOMEM;

  struct queue *queue = queues[id] = allocate(kind->size);
  *queue = (struct queue){.kind = kind,
                          .id = id,
                          .gpu = gpu,
                          .ring = request->ring_base_address,
                          .ring_size = request->ring_size,
                          .read_pointer = request->read_pointer_address,
                          .doorbell = memory_doorbells() + id};
  *queue->doorbell = kind->silent_doorbell;
  queue_count++;
  queue_end = id < queue_end ? queue_end : id + 1;
  request->queue_id = id;
  request->doorbell_offset = id * sizeof *queue->doorbell;
  trace("queue %u: %s on GPU %u, with a ring of %u bytes", id, kind->name, gpu, request->ring_size);
  return 0;
}

static struct queue *queue_of(uint32_t id) { return id < DOORBELL_COUNT ? queues[id] : NULL; }

int engine_update_queue(struct kfd_ioctl_update_queue_args *request) {
  struct queue *queue = queue_of(request->queue_id);
  if (!queue)
    return EINVAL;
  queue->suspended = !request->queue_percentage;
  return 0;
}

int engine_destroy_queue(struct kfd_ioctl_destroy_queue_args *request) {
  engine_lock();
  struct queue *queue = queue_of(request->queue_id);
  if (!queue) {
    engine_unlock();
    return EINVAL;
  }
  trace("queue %u: destroyed", queue->id);
  if (queue->kind->abandon)
    queue->kind->abandon(queue);
  queues[queue->id] = NULL;
  free(queue);
  bool was_last = !--queue_count;
  pthread_t ending = thread;
  engine_unlock();
  if (was_last) {
    engine_wake();
    pthread_join(ending, NULL);
  }
  return 0;
}
