// Waits in an AMD wave that waits.test has no model for, and regions whose lanes cannot take turns.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} %s -o %t 2>&1 | FileCheck --check-prefix=LINK --implicit-check-not=warning %s
// RUN: timeout 100 %{run} amdgpu-sim %t
// RUN: not --crash timeout 100 %{run} amdgpu-sim %t compete 2>&1 | FileCheck %s
// CHECK: no two threads of an AMD wave compete for a lock
#include "check.h"

#include <ompx.h>

static void a_task_is_fulfilled_by_the_next_thread(void) {
  int order = 0;
  omp_event_handle_t published = 0;
#pragma omp target parallel num_threads(2) map(order, published)
  if (omp_get_thread_num() == 0) {
    omp_event_handle_t event;
#pragma omp task detach(event) shared(order)
    order = 1;
    __atomic_store_n(&published, event, __ATOMIC_RELEASE);
#pragma omp taskwait
    order = order * 10 + 3;
  } else {
    while (!__atomic_load_n(&published, __ATOMIC_ACQUIRE)) {
    }
    order = order * 10 + 2;
    omp_fulfill_event(published);
  }
  EXPECT(order == 123);
}

// Whoever is in the critical region, or has the loop's turn, waits for a thread outside.
static void a_holder_waits(void) {
  int flags[2] = {0}, count = 0, order = 0;
#pragma omp target parallel num_threads(4) map(flags, count, order)
  {
    int me = omp_get_thread_num();
    if (me < 3) {
#pragma omp critical
      {
        __atomic_store_n(&flags[0], 1, __ATOMIC_RELEASE);
        while (!__atomic_load_n(&flags[1], __ATOMIC_ACQUIRE)) {
        }
        count++;
      }
    } else {
      while (!__atomic_load_n(&flags[0], __ATOMIC_ACQUIRE)) {
      }
      __atomic_store_n(&flags[1], 1, __ATOMIC_RELEASE);
    }
#pragma omp for ordered schedule(static, 1) nowait
    for (int i = 0; i < 3; i++) {
#pragma omp ordered
      {
        while (__atomic_load_n(&flags[1], __ATOMIC_ACQUIRE) != 2) {
        }
        order = order * 10 + i + 1;
      }
    }
    if (me == 3)
      __atomic_store_n(&flags[1], 2, __ATOMIC_RELEASE);
  }
  EXPECT(count == 3 && order == 123);
}

static void a_seat_is_taken_and_put_back(void) {
  int seats = 1, visits = 0;
#pragma omp target parallel num_threads(2) map(seats, visits)
  {
    while (__atomic_fetch_sub(&seats, 1, __ATOMIC_ACQUIRE) <= 0)
      __atomic_fetch_add(&seats, 1, __ATOMIC_RELAXED);
    visits++;
    __atomic_fetch_add(&seats, 1, __ATOMIC_RELEASE);
  }
  EXPECT(visits == 2 && seats == 1);
}

// LINK-DAG: warning: in {{.*}}recurse{{.*}} AMD wave, since descend may call itself
static void descend(omp_lock_t *lock, int depth) { // NOLINT(misc-no-recursion)
  if (depth)
    descend(lock, depth - 1);
  omp_set_lock(lock);
  omp_unset_lock(lock);
}

static void recurse(int threads) {
  omp_lock_t lock = {0};
#pragma omp target parallel num_threads(threads) map(lock)
  descend(&lock, threads);
}

// LINK-DAG: warning: in {{.*}}shuffle{{.*}} AMD wave, since it uses the shuffles or votes
static void shuffle(void) {
  int flag = 1, next = 0;
#pragma omp target parallel num_threads(2) map(flag, next)
  {
    while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) {
    }
    int value = ompx_shfl_down_sync_i(3, 10 + omp_get_thread_num(), 1, 2);
    if (omp_get_thread_num() == 0)
      next = value;
  }
  EXPECT(next == 11);
}

int main(int count, char **words) {
  (void)words;
  require_offramp();
  recurse(count);
  shuffle();
  a_task_is_fulfilled_by_the_next_thread();
  a_holder_waits();
  a_seat_is_taken_and_put_back();
}
