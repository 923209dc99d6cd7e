// A region on the CPU starts a new initial thread, wherever its caller is. What `nowait` leaves
// pending does not spoil the program's exit.
// RUN: %{omp-cc} %s -o %t
// RUN: timeout 60 %{run} OMP_STACKSIZE=32M %t 2>&1 | count 0
// RUN: timeout 60 %{run} %t return 2>&1 | FileCheck %s --implicit-check-not=offramp
// CHECK: 40 regions ran
// The tasks that end with the program are never freed.
// RUN: timeout 60 %{run} ASAN_OPTIONS=detect_leaks=0 %t exit-on-a-thread 2>&1 | count 0
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static int count_rounds(void) {
  int rounds = 0;
#pragma omp for
  for (int i = 0; i < 100; i++)
    rounds++;
  return rounds;
}

#define IS_INITIAL_THREAD                                                                          \
  (!omp_get_thread_num() && omp_get_num_threads() == 1 && !omp_get_level() &&                      \
   omp_get_num_teams() == 1 && count_rounds() == 100)

static void run_regions(void) {
  int is_initial = 0, sum = 0;
#pragma omp target map(is_initial)
  is_initial = IS_INITIAL_THREAD;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 100; i++)
    sum += i;
  EXPECT(is_initial && sum == 4950);
}

static void run_in_one_team(void) {
#pragma omp teams num_teams(1)
#pragma omp distribute
  for (int i = 0; i < 2; i++)
    run_regions();
}

// A region's settings end with it, and its `thread_limit` holds on any thread.
static void keep_controls_apart(void) {
  int before = omp_get_max_threads(), inside = 0, threads = 0;
  for (int round = 0; round < 2; round++) {
#pragma omp target map(inside)
    {
      inside += omp_get_max_threads() != 7;
      omp_set_num_threads(7);
      inside += omp_get_max_threads() == 7;
    }
  }
#pragma omp target thread_limit(2) map(threads)
#pragma omp parallel num_threads(4)
#pragma omp single
  threads = omp_get_num_threads();
  EXPECT(inside == 4 && omp_get_max_threads() == before && threads == 2);
}

// More than a thread has by default, and less than OMP_STACKSIZE.
static void use_large_stack(void) {
#pragma omp target nowait
  {
    volatile char bytes[20 << 20];
    for (size_t i = 0; i < sizeof bytes; i += 4096)
      bytes[i] = (char)omp_get_level();
  }
#pragma omp taskwait
}

// Its only call is a jump, and must still not run in the caller's team.
__attribute__((noinline)) static void count_level(int *level) { *level = omp_get_level(); }

static void end_in_a_call(void) {
  int level = -1;
#pragma omp target map(level)
  count_level(&level);
  EXPECT(!level);
}

static void run_deferred_regions(void) {
  int is_initial[12] = {0};
  for (int i = 0; i < 12; i++) {
#pragma omp target map(is_initial[i : 1]) nowait
    is_initial[i] = IS_INITIAL_THREAD;
  }
#pragma omp taskwait
  for (int i = 0; i < 12; i++)
    EXPECT(is_initial[i]);
}

static atomic_int finished;

static void report(void) { printf("%d regions ran\n", finished); }

static void leave_regions_pending(void) {
  atomic_int *counter = &finished; // the CPU device can reach it
  for (int i = 0; i < 40; i++) {
#pragma omp target nowait
    {
      usleep(20000);
      ++*counter;
    }
  }
}

static void *exit_with_regions_pending(void *unused) {
  (void)unused;
  leave_regions_pending();
  while (!finished)
    usleep(1000);
  exit(0);
}

int main(int argc, char **argv) {
  require_offramp();
  if (argc > 1 && !strcmp(argv[1], "return")) {
    atexit(report);
    leave_regions_pending();
    return 0;
  }
  if (argc > 1) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, exit_with_regions_pending, NULL));
    pthread_join(thread, NULL);
  }
  run_regions();
  keep_controls_apart();
#pragma omp parallel num_threads(3)
  {
    run_regions();
    keep_controls_apart();
    end_in_a_call();
  }
  run_in_one_team();
  use_large_stack();
#pragma omp teams num_teams(2)
  run_regions();
  run_deferred_regions();
}
