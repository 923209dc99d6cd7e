// What a parallel region on a GPU shares with the code around it.
// REQUIRES: amdgpu-sim
// DEFINE: %{cc} = %{omp-amd} -Wno-pass-failed
// RUN: %{cc} %s -lm -o %t && %{run} amdgpu-sim %t
// RUN: %{cc} -g -O1 -DNO_SCAN %s -lm -o %t && %{run} amdgpu-sim %t

// RUN: not %{cc} -DREFUSED %s -o %t 2>&1 | FileCheck %s
// RUN: not %{cc} -DREAD -c %s -o %t 2>&1 | FileCheck %s --check-prefix=READ
#include "check.h"

#include <stdbool.h>

enum { THREADS = 70, TEAMS = 2 };
int seen[TEAMS * THREADS];
#define OWN seen[omp_get_team_num() * THREADS + omp_get_thread_num()]

static bool all_saw(int threads, int value) {
  for (int i = 0; i < threads; i++)
    if (seen[i] != value)
      return false;
  return true;
}

static void add_one(int *counter) {
#pragma omp atomic
  ++*counter;
}

// clang writes these kernels as SPMD, where each thread has its own copy of such variables.
static void threads_share_the_teams_variables(void) {
  int count = 0, sum = 0, small[4] = {3}, large[600] = {3};
#pragma omp target
#pragma omp parallel num_threads(THREADS)
  {
    add_one(&count);
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < 100; i++)
      sum += i;
    OWN = count + sum;
  }
  EXPECT(all_saw(THREADS, THREADS + 4950));

#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) firstprivate(small, large)         \
    reduction(+ : count)
#pragma omp parallel
  {
    add_one(&count);
#pragma omp single
    small[3] = large[599] = 7;
    OWN = small[0] + small[3] + large[0] + large[599];
  }
  EXPECT(all_saw(TEAMS * THREADS, 20) && count == TEAMS * THREADS);
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SEVENTY_TWO(X)                                                                             \
  EIGHT(X, 1)                                                                                      \
  EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7) EIGHT(X, 8) EIGHT(X, 9)
#define DECLARE(n) int v##n = (n) + seed;
#define WEIGH(n) +((n) * v##n) // NOLINT(bugprone-macro-parentheses): a term of a sum

static void a_region_takes_any_number_of_variables(int seed) {
  SEVENTY_TWO(DECLARE)
  int wanted = SEVENTY_TWO(WEIGH);
#pragma omp target parallel num_threads(THREADS)
  OWN = SEVENTY_TWO(WEIGH);
  EXPECT(all_saw(THREADS, wanted));
#pragma omp target
  {
    v10 += 2;
#pragma omp parallel num_threads(THREADS)
    OWN = SEVENTY_TWO(WEIGH);
  }
  EXPECT(all_saw(THREADS, wanted + 20));
}

#define SCAN(count)                                                                                \
  for (int i = 0; i < (count); i++) {                                                              \
    sum += i;                                                                                      \
    _Pragma("omp scan inclusive(sum)") seen[i] = sum;                                              \
  }

static void a_scan_sees_all_iterations(__attribute__((unused)) int count) {
#ifndef NO_SCAN // on which clang crashes with -g
  int sum = 0;
#pragma omp target map(sum)
#pragma omp parallel for reduction(inscan, + : sum) num_threads(THREADS)
  SCAN(count)
  EXPECT(sum == count * (count - 1) / 2 && seen[count - 1] == sum && seen[80] == 3240);
#pragma omp target map(sum)
  {
    sum = 0;
#pragma omp parallel for reduction(inscan, + : sum) num_threads(THREADS)
    SCAN(90)
  }
  EXPECT(sum == 4005 && seen[89] == sum);
#endif
}

// The optimiser would give each thread the number that it has worked out itself.
static void one_thread_tells_the_others(int teller) {
  for (int i = 0; i < THREADS; i++)
    seen[i] = i;
#pragma omp target parallel num_threads(THREADS)
  {
    static int message __attribute__((loader_uninitialized));
#pragma omp allocate(message) allocator(omp_pteam_mem_alloc)
    int own = OWN;
    if (omp_get_thread_num() == teller)
      message = own;
#pragma omp barrier
    OWN = message;
  }
  EXPECT(all_saw(THREADS, teller));
}

// In a kernel that is made SPMD, all threads read the counter that thread 0 then changes.
static void a_team_counts_its_rounds(int rounds) {
  memset(seen, 0, sizeof seen);
#pragma omp target teams num_teams(1) thread_limit(THREADS)
  for (int round = 0; round < rounds; round++)
#pragma omp parallel
    OWN += round;
  EXPECT(all_saw(THREADS, rounds * (rounds - 1) / 2));
}

#define TRIANGLE                                                                                   \
  for (i = 0; i < 4; i++)                                                                          \
    for (j = 0; j < 5 - i; j++)                                                                    \
  seen[i * 5 + j]++
#define PYRAMID                                                                                    \
  for (i = 0; i < 4; i++)                                                                          \
    for (j = 0; j < 5 - i; j++)                                                                    \
      for (k = i; k < 4; k++)                                                                      \
  seen[20 + i * 20 + j * 4 + k]++

// clang leaves wrong values in these counters, which is refused only if they are read.
static void counters_may_be_declared_first(int rounds) {
  int i, j, k;
  memset(seen, 0, sizeof seen);
#pragma omp target teams distribute parallel for simd collapse(2) defaultmap(tofrom : scalar)
  TRIANGLE;
#pragma omp target
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel for simd collapse(3)
    PYRAMID;
    TRIANGLE;
#pragma omp task
#pragma omp simd collapse(3)
    PYRAMID;
  }
  EXPECT(seen[16] == 1 + rounds && !seen[17] && seen[87] == 2 * rounds && !seen[86]);
}

#ifdef READ
int read_what_simd_leaves(int i, int j, int k) {
  // READ-DAG: gpu_sharing.c:[[@LINE+1]]: clang miscalculates the value that 'simd' leaves
#pragma omp target
  {
#pragma omp parallel for simd collapse(3)
    PYRAMID;
    seen[0] = k;
  }
  // READ-DAG: gpu_sharing.c:[[@LINE+1]]: clang miscalculates the value that 'simd' leaves
#pragma omp target teams distribute parallel for simd collapse(2) map(j)
  TRIANGLE;
  return j;
}
#endif

#ifdef REFUSED
// CHECK-DAG: in 'read_in_a_function': clang miscalculates the value that 'simd' leaves
int read_in_a_function(int i, int j, int k) {
#pragma omp simd collapse(3)
  PYRAMID;
  return k;
}
#pragma omp declare target enter(read_in_a_function)

void lose_values(int sum, int j) {
  // CHECK-DAG: gpu_sharing.c:[[@LINE+1]]: clang lets each thread of a 'for' scan only its own
#pragma omp target parallel map(sum)
#pragma omp for reduction(inscan, + : sum)
  SCAN(90)
  // CHECK-DAG: gpu_sharing.c:[[@LINE+1]]: clang miscalculates the last value of a counter
#pragma omp target teams distribute parallel for collapse(2) lastprivate(j) map(j)
  for (int i = 0; i < 9; i++)
    for (j = i; j < 12; j += 2)
      seen[i * 12 + j] = 1;
}

void run_past_the_rows(void) {
  // CHECK-DAG: gpu_sharing.c:[[@LINE+1]]: clang runs too many iterations
#pragma omp target parallel for collapse(2)
  for (int i = 0; i < 9; i++)
    for (int j = i; j != 12; j++)
      seen[i * 12 + j] = 1;
}

void take_turns(int next) {
  // CHECK-DAG: gpu_sharing.c:[[@LINE+1]]: the region's teams share 'next'{{.*}}'map' clause
#pragma omp target teams distribute parallel for
  for (int i = 0; i < THREADS; i++) {
#pragma omp atomic capture
    seen[i] = next++;
  }
  // CHECK-DAG: gpu_sharing.c:[[@LINE+1]]: the region's teams share 'next'
#pragma omp target
#pragma omp teams distribute parallel for
  for (int i = 0; i < THREADS; i++) {
#pragma omp atomic capture
    seen[i] = next++;
  }
  // CHECK-DAG: gpu_sharing.c:[[@LINE+1]]: the region's teams share 'next'
#pragma omp target teams num_teams(2)
#pragma omp parallel num_threads(1)
  {
    int arrived;
    if (omp_get_team_num())
      next = 5;
#pragma omp flush
#pragma omp atomic capture
    arrived = ++seen[0];
#pragma omp flush
    if (arrived == 2)
      seen[1] = next;
  }
}
#endif

int main(int count, char **words) {
  require_offramp();
  threads_share_the_teams_variables();
  a_region_takes_any_number_of_variables(count + !words);
  a_scan_sees_all_iterations(count + 99);
  one_thread_tells_the_others(count + 4);
  a_team_counts_its_rounds(count + 9);
  counters_may_be_declared_first(count + 1);
}
