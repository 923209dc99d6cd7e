// Which loops count as waits in an AMD wave, and what their threads still have afterwards.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} %s -o %t 2>&1 | not grep offramp-cc
// RUN: timeout 100 %{run} amdgpu-sim %t
// RUN: %{omp-amd} -O0 %s -o %t && timeout 100 %{run} amdgpu-sim %t
#include "check.h"

static void a_team_keeps_its_number(void) {
  int lock = 0, visits[3][2] = {{0}};
#pragma omp target teams num_teams(3) thread_limit(2) map(lock, visits)
#pragma omp parallel
  {
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {
    }
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
    visits[omp_get_team_num()][omp_get_thread_num()]++;
  }
  for (int team = 0; team < 3; team++)
    EXPECT(visits[team][0] == 1 && visits[team][1] == 1);
}

static void a_nested_region_follows_a_lock(void) {
  int sum = 0, count = 0;
  omp_lock_t lock = {0};
#pragma omp target parallel for num_threads(4) reduction(+ : sum) map(count, lock)
  for (int i = 0; i < 12; i++) {
    long own = 0;
    omp_set_lock(&lock);
    count++;
    omp_unset_lock(&lock);
#pragma omp parallel for reduction(+ : own)
    for (int j = 0; j < 3; j++)
      own += j;
    sum += (int)own;
  }
  EXPECT(sum == 36 && count == 12);
}

// Each has a kernel of its own, since one wait that is found may make up for another.
#define EXPECT_WAIT(...)                                                                           \
  do {                                                                                             \
    int turn = 3, order = 0;                                                                       \
    _Pragma("omp target parallel num_threads(4) map(turn, order)") {                               \
      int me = omp_get_thread_num();                                                               \
      __VA_ARGS__;                                                                                 \
      order = order * 10 + me + 1;                                                                 \
      __atomic_store_n(&turn, me - 1, __ATOMIC_RELEASE);                                           \
    }                                                                                              \
    EXPECT(order == 4321);                                                                         \
  } while (0)
#define TURN __atomic_load_n(&turn, __ATOMIC_ACQUIRE)

static void waits_have_other_ways_out(int always) {
  EXPECT_WAIT(while (always) if (TURN == me) break);
  EXPECT_WAIT(for (int spins = 0; spins < 100000; spins++) if (TURN == me) break);
  EXPECT_WAIT(int spins = 0; while (TURN != me) if (++spins > 100000) break);
  // NOLINTNEXTLINE(bugprone-infinite-loop)
  EXPECT_WAIT(int seen, *place = &seen; do *place = TURN; while (seen != me));
  EXPECT_WAIT(
      struct { int turn, more; } seen = {0}, copy; do {
        seen.turn = TURN;
        copy = seen;
      } while (copy.turn != me));
}

#ifdef __OPTIMIZE__
// These are no waits, so their recursion draws no warning.
static void raise_to(int *maximum, int value, int depth) { // NOLINT(misc-no-recursion)
  int old = __atomic_load_n(maximum, __ATOMIC_RELAXED);
  while (old < value && !__atomic_compare_exchange_n(maximum, &old, value, 1, 0, 0)) {
  }
  do
    old = __atomic_load_n(maximum + 1, __ATOMIC_RELAXED);
  while (old < value && !__atomic_compare_exchange_n(maximum + 1, &old, value, 1, 0, 0));
  for (int i = 0; i < 2 && depth; i++)
    raise_to(maximum, 2 * value + i, depth - 1);
}

static void swaps_are_retried(int depth) {
  int maximum[2] = {0};
#pragma omp target parallel num_threads(4) map(maximum)
  raise_to(maximum, omp_get_thread_num(), depth);
  EXPECT(maximum[0] == 7 && maximum[1] == 7);
}
#endif

int main(int count, char **words) {
  (void)words;
  require_offramp();
  a_team_keeps_its_number();
  a_nested_region_follows_a_lock();
  waits_have_other_ways_out(count);
#ifdef __OPTIMIZE__
  swaps_are_retried(count);
#endif
}
