// Holding results back and watching them must not stall a correct program, accuse it, or use up its
// descriptors. Each case is a process of its own, since pauses that run out shorten the next ones.
// RUN: %client -g -pthread -D_GNU_SOURCE %s -o %t
// RUN: offramp-cc --arch=host %S/Inputs/plain_kernels.c -o %t.host
// DEFINE: %{run} = %t %t.host right
// RUN: env OFFRAMP_CHECK=1 %{run} wait_during_a_trial 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %{run} other_writers 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %{run} flag_on_the_device 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %{run} out_of_memory 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %{run} work_during_shutdown 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %{run} shared_queue 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %{run} many_threads 2>&1 | count 0
//
// Where no report is certain, a program that fails is told why its results may have been old.
// RUN: env OFFRAMP_CHECK=1 not %{run} word_not_watched 2>&1 | FileCheck %s --check-prefix=HELD
// HELD: offramp: note: the program ends without having waited for a result
// RUN: env OFFRAMP_CHECK=1 not %{run} no_watchpoints 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: offramp: note: {{.*}} no report, since perf_event_open failed (Permission denied)
// RUN: env OFFRAMP_CHECK=1 %{run} no_watchpoints_and_no_mistake 2>&1 | count 0
#include "Inputs/cases.h"

#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { COUNT = 1000, SIZE = COUNT * sizeof(unsigned), OLD = 5, GIVEN = 7 };
enum { SLOW = 200000000 }; // rounds of `ponder`, which then takes some tenths of a second

static ol_queue_handle_t queue, other_queue;
static unsigned *in, *out, *on_device;

#define EXPECT(condition) ((condition) ? 0 : fprintf(stderr, "not so: %s\n", #condition))

static void launch(ol_queue_handle_t on, const char *name, void *to, const void *from,
                   unsigned count) {
  struct {
    const void *out, *in;
    unsigned count;
  } arguments = {to, from, count};
  MUST(launch_with(on, name, &arguments, sizeof arguments,
                   (ol_kernel_launch_size_args_t){1, {1, 1, 1}, {1, 1, 1}, 0}));
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void make_a_call(void) { MUST(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL)); }

static pthread_barrier_t barrier;

static void *launch_and_use_other_bytes(void *unused) {
  launch(queue, "ponder", out, in, SLOW);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  EXPECT(out[COUNT - 1] == OLD);
  make_a_call();
  return unused;
}

// Another thread is waiting to see what a kernel changes when this one waits for its own result.
static void wait_during_a_trial(void) {
  pthread_t thread;
  ol_event_handle_t event;
  unsigned *result = allocate(OL_ALLOC_TYPE_HOST, SIZE);
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&thread, NULL, launch_and_use_other_bytes, NULL);
  pthread_barrier_wait(&barrier);
  MUST(olMemcpy(queue, result, device, in, device, SIZE));
  MUST(olCreateEvent(queue, &event));
  launch(queue, "ponder", on_device, in, SLOW);
  pthread_barrier_wait(&barrier);
  usleep(50000);
  MUST(olSyncEvent(event));
  EXPECT(result[0] == GIVEN);
  make_a_call();
  pthread_join(thread, NULL);
  MUST(olSyncQueue(queue));
}

static void write_late(void *word) {
  usleep(2570000); // just after the pause has run out
  *(unsigned *)word = GIVEN;
}

// Another thread and another queue write their parts of the block while the kernel runs.
static void other_writers(void) {
  launch(queue, "ponder", out, in, SLOW);
  MUST(olLaunchHostFunction(other_queue, write_late, out + COUNT - 1));
  launch(other_queue, "twice", out, in, 1);
  MUST(olSyncQueue(other_queue));
  usleep(1000000);
  EXPECT(out[0] + out[COUNT - 1] == 3 * GIVEN);
  MUST(olSyncQueue(queue));
}

// The second kernel cannot begin before the host has set the flag.
static void flag_on_the_device(void) {
  MUST(olMemFill(NULL, on_device, 1, "", SIZE));
  launch(queue, "shake_hands", on_device, on_device + 1, 3);
  launch(queue, "twice", out, in, 1);
  EXPECT(out[0] == OLD);
  double began = seconds();
  MUST(olMemcpy(NULL, on_device + 1, device, &(unsigned){1}, host, sizeof(unsigned)));
  EXPECT(seconds() - began < 10);
  MUST(olSyncQueue(queue));
}

// The allocation waits for the work that holds a freed block.
static void out_of_memory(void) {
  launch(queue, "twice", out, in, 1);
  MUST(olMemFree(in));
  double began = seconds();
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, limit.rlim_max});
  ol_result_t error = olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1 << 30, &(void *){NULL});
  setrlimit(RLIMIT_AS, &limit);
  EXPECT(error && error->Code == OL_ERRC_OUT_OF_RESOURCES);
  EXPECT(seconds() - began < 2);
}

static void launch_late(void *unused) {
  usleep(50000);
  launch(other_queue, "twice", out, in, 1);
}

static void work_during_shutdown(void) {
  MUST(olLaunchHostFunction(queue, launch_late, NULL));
  double began = seconds();
  MUST(olShutDown());
  EXPECT(seconds() - began < 2);
}

static _Atomic bool is_over;

static void *launch_now_and_then(void *unused) {
  for (double began = seconds(); seconds() - began < 0.5; usleep(1))
    launch(queue, "twice", out, in, 1);
  is_over = true;
  return unused;
}

static void post(void *semaphore) { sem_post(semaphore); }

// A host function must not end up behind a pause that another thread has just begun. On one CPU
// that thread comes in at any point of the call.
static void shared_queue(void) {
  cpu_set_t one = {0};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t thread;
  sem_t done;
  sem_init(&done, 0, 0);
  pthread_create(&thread, NULL, launch_now_and_then, NULL);
  while (!is_over) {
    double began = seconds();
    MUST(olLaunchHostFunction(queue, post, &done));
    sem_wait(&done);
    EXPECT(seconds() - began < 2);
  }
  pthread_join(thread, NULL);
  MUST(olSyncQueue(queue));
}

static size_t count_descriptors(void) {
  size_t count = 0;
  DIR *folder = opendir("/proc/self/fd");
  while (folder && readdir(folder))
    count++;
  EXPECT(folder && closedir(folder) == 0);
  return count;
}

static void *launch_and_stay(void *unused) {
  ol_queue_handle_t own;
  MUST(olCreateQueue(device, &own));
  launch(own, "twice", allocate(OL_ALLOC_TYPE_MANAGED, SIZE), in, 1);
  MUST(olSyncQueue(own));
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return unused;
}

static void many_threads(void) {
  enum { THREADS = 100 };
  pthread_t threads[THREADS];
  size_t before = count_descriptors();
  pthread_barrier_init(&barrier, NULL, THREADS + 1);
  for (size_t i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, launch_and_stay, NULL);
  pthread_barrier_wait(&barrier);
  EXPECT(count_descriptors() - before < THREADS);
  pthread_barrier_wait(&barrier);
  for (size_t i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  MUST(olShutDown());
  EXPECT(count_descriptors() <= before);
}

static void word_not_watched(void) {
  launch(queue, "set_byte", out, in, 123 * sizeof *out);
  exit(out[123] == OLD);
}

// As Debian's kernel and Docker do.
static void refuse_watchpoints(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static void no_watchpoints(void) {
  refuse_watchpoints();
  launch(queue, "twice", out, in, 1);
  unsigned result = out[0];
  MUST(olShutDown());
  exit(result == OLD);
}

static void no_watchpoints_and_no_mistake(void) {
  refuse_watchpoints();
  launch(queue, "twice", out, in, 1);
  MUST(olSyncQueue(queue));
  EXPECT(out[0] == 2 * GIVEN);
}

#define RUN_IF_NAMED(name) (strcmp(arguments[3], #name) == 0 && (name(), true))

int main(int count, char **arguments) {
  setenv("OFFRAMP_CHECK_IGNORE", "leak", true);
  start(arguments);
  MUST(olCreateQueue(device, &queue));
  MUST(olCreateQueue(device, &other_queue));
  in = allocate(OL_ALLOC_TYPE_MANAGED, SIZE);
  out = allocate(OL_ALLOC_TYPE_MANAGED, SIZE);
  on_device = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  for (size_t i = 0; i < COUNT; i++)
    in[i] = GIVEN, out[i] = OLD;
  EXPECT(RUN_IF_NAMED(wait_during_a_trial) || RUN_IF_NAMED(other_writers) ||
         RUN_IF_NAMED(flag_on_the_device) || RUN_IF_NAMED(out_of_memory) ||
         RUN_IF_NAMED(work_during_shutdown) || RUN_IF_NAMED(shared_queue) ||
         RUN_IF_NAMED(many_threads) || RUN_IF_NAMED(word_not_watched) ||
         RUN_IF_NAMED(no_watchpoints) || RUN_IF_NAMED(no_watchpoints_and_no_mistake));
}
