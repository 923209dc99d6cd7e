// With openmp.cfg, the regions that clang would get wrong are rewritten for the host and for every
// device. Each is right also when it runs on the host.
// RUN: %{omp-cc} %{omp-config} %s -o %t && %{run} %t && %{run} OMP_TARGET_OFFLOAD=disabled %t
// RUN: %{omp-c++} %{omp-config} -g0 -fopenmp-offload-mandatory -x c++ %s -o %t && %{run} %t
// RUN: %{omp-cc} %{omp-config} -save-temps=obj -Wno-error %s -o %t && %{run} %t
// RUN: %if amdgpu-sim %{ %{omp-amd} -DON_GPU %s -o %t && %{run} amdgpu-sim %t %}
// RUN: not %{omp-cc} %{omp-config} -DHIDDEN -std=c23 %s -o %t 2>&1 | FileCheck %s
#include "check.h"

enum { THREADS = 4, TRIPS = 200 };

static void one_thread_sets_a_scalar_for_all(int limit) {
  int seen[THREADS] = {0}, value = 1, own = 7, table[2] = {1, 2}, *pointer = NULL, threads = 0;
#pragma omp target enter data map(to : table)
  table[1] = 3;
#pragma omp target parallel num_threads(THREADS)                                                   \
    thread_limit(THREADS) if (limit > 1) default(none) firstprivate(own, table)                    \
    shared(value, pointer, seen) reduction(+ : threads) nowait
  {
    own += table[1];
#pragma omp single
    {
      value += 4;
      pointer = &seen[0];
    }
    pointer[omp_get_thread_num()] = value * 100 + own;
    threads++;
  }
#pragma omp taskwait
#pragma omp target exit data map(release : table)
  EXPECT(threads == THREADS && value == 1 && own == 7 && !pointer);
  for (int i = 0; i < THREADS; i++)
    EXPECT(seen[i] == 510);
}

static void a_reduction_inside_reaches_all_threads(void) {
  int seen[THREADS], sum = 1;
#pragma omp target parallel num_threads(THREADS) map(from : seen)
  {
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < TRIPS; i++)
      sum++;
    seen[omp_get_thread_num()] = sum;
  }
  for (int i = 0; i < THREADS; i++)
    EXPECT(seen[i] == TRIPS + 1);
}

static int are_all_taken_once(const int *turns) {
  int counts[TRIPS] = {0}, once = 0;
  for (int i = 0; i < TRIPS; i++)
    counts[turns[i] % TRIPS]++;
  for (int i = 0; i < TRIPS; i++)
    once += counts[i] == 1;
  return once == TRIPS;
}

static void iterations_share_a_counter(void) {
  int turns[TRIPS], next = 0, last = -1, step = 0;
  // NOLINTNEXTLINE(readability-redundant-parentheses): clang's own, for `linear`
#pragma omp target parallel for num_threads(THREADS) lastprivate(last) linear(step : 2)
  for (int i = 0; i < TRIPS; i++) {
#pragma omp critical
    turns[i] = next++;
    last = step;
    step += 2;
  }
  EXPECT(are_all_taken_once(turns) && last == 2 * TRIPS - 2 && step == 2 * TRIPS);

#pragma omp target parallel for ordered schedule(static, 1) num_threads(THREADS)
  for (int i = 0; i < TRIPS; i++) {
#pragma omp ordered
    turns[i] = next += 2;
  }
  EXPECT(turns[TRIPS - 1] == 2 * TRIPS);

#ifdef ON_GPU // where several teams are refused
#define TEAMS 1
#else
#define TEAMS 2
#endif
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(THREADS)
  for (int i = 0; i < TRIPS; i++) {
#pragma omp atomic capture
    turns[i] = next++;
  }
  EXPECT(are_all_taken_once(turns) && !next);
}

// OpenMP calls this a race, but clang's programs rely on it.
static void a_forgotten_temporary_stays_private(void) {
  uintptr_t places[THREADS];
  int temporary = 0, total = 0;
#pragma omp target parallel for num_threads(THREADS) map(total)
  for (int i = 0; i < THREADS; i++) {
    temporary = i;
    places[i] = (uintptr_t)&temporary;
#pragma omp critical
    total += temporary;
  }
  EXPECT(total == 6);
#ifndef ON_GPU // where each thread's stack has the same addresses
  EXPECT(places[0] != places[1]);
#endif
}

static void a_loop_gives_its_last_counter_back(void) {
  int squares[TRIPS], i = -1, j = -1;
#pragma omp target parallel loop lastprivate(i)
  for (i = 0; i < TRIPS; i++)
    squares[i] = i * i;
  EXPECT(i == TRIPS && squares[9] == 81);
#pragma omp target teams loop collapse(2) lastprivate(i, j) map(from : j)
  for (i = 0; i < 10; i++)
    for (j = 0; j < 20; j += 3)
      squares[i * 20 + j] = 0;
  EXPECT(i == 10 && j == 21 && !squares[9]);
#pragma omp target teams distribute parallel for lastprivate(i)
  for (i = 0; i < 50; i += 7)
    squares[i] = 1;
#pragma omp target simd linear(j)
  for (j = 0; j < 5; j++)
    squares[j] = 2;
  EXPECT(i == 56 && j == 5);

  // A pointer is not mapped, since it must still lead to the device's copy.
  int *cursor = squares;
  // NOLINTNEXTLINE(readability-redundant-parentheses): clang's own, for `linear`
#pragma omp target parallel for linear(cursor, j) map(squares)
  for (i = 0; i < 4; i++)
    *cursor++ = j++;
  EXPECT(squares[3] == 8 && j == 9);
}

// The preprocessor writes such a directive on the line of its name.
static void a_directive_may_go_on_before_its_name(void) {
  int rounds[1], i = -1, j = -1, k = -1;
  // clang-format off
#pragma \
  omp \
  target parallel for lastprivate(i)
  for (i = 0; i < 3; i++)
    (void)rounds;
#pragma omp /* a comment of
  two lines */ target parallel for lastprivate(j)
  for (j = 0; j < 4; j++)
    (void)rounds;
#pragma push_macro("TEAMS") /* writes no line */
  _Pragma("omp target parallel for lastprivate(k)")
  for (k = 0; k < 5; k++)
    (void)rounds;
  // clang-format on
  EXPECT(i == 3 && j == 4 && k == 5);
}

// Runs a nest of loops in a region and then in order.
#define EXPECT_LAST(type, construct, ...)                                                          \
  do {                                                                                             \
    int i = 0, rounds[1];                                                                          \
    type k = 0, got;                                                                               \
    PRAGMA(omp target construct collapse(2) lastprivate(k))                                        \
    for (i = 0; i < rows; i++)                                                                     \
      for (__VA_ARGS__)                                                                            \
        (void)rounds;                                                                              \
    got = k;                                                                                       \
    for (i = 0; i < rows; i++)                                                                     \
      for (__VA_ARGS__)                                                                            \
        ;                                                                                          \
    EXPECT(got == k);                                                                              \
  } while (0)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

static void a_counter_ends_with_the_last_row(int rows, int width, int step) {
  EXPECT_LAST(int, parallel loop, k = i; k < width; k++);
  EXPECT_LAST(long, parallel for schedule(dynamic), k = 2 * i; k <= width - i; k += step);
  EXPECT_LAST(short, parallel for, k = width; i < k; k -= step);
  EXPECT_LAST(int, parallel for, k = 0; k < width - i; k++);
  EXPECT_LAST(int, parallel for simd, k = i + width; k > -3; k--);
  EXPECT_LAST(int, simd, k = i; k < width; k += 2);
  EXPECT_LAST(unsigned, parallel for, k = 1; k < (unsigned)i + 2; k += 3);
  EXPECT_LAST(int, parallel for simd if (simd : width > 9), k = 0; k < width - i; k++);

  int last = 0;
#pragma omp target parallel for collapse(2) lastprivate(last)
  for (int i = 0; i < rows; i++)
    for (last = 0; last < 30 - i; last++) {
#pragma omp simd collapse(2)
      for (int x = 0; x < 3; x++)
        for (int y = 0; y <= x; y++)
          (void)width;
    }
  EXPECT(last == 31 - rows);

#pragma omp target map(last)
#pragma omp simd collapse(2) if (width > 9)
  for (int i = 0; i < rows; i++)
    for (last = 0; last < 20 - i; last++)
      (void)width;
  EXPECT(last == 21 - rows);
}

static void a_signed_counter_stays_in_its_row(int end) {
  int count = 0;
#pragma omp target parallel for collapse(2) reduction(+ : count)
  for (int i = end - 7; i < end; i++)
    for (int k = i; k < end; k++)
      count++;
  EXPECT(count == 28);
}

#ifdef __cplusplus
struct counter {
  int last = -1;
  void count() {
#pragma omp target parallel for lastprivate(last)
    for (int i = 0; i < TRIPS; i++)
      last = i;
    EXPECT(last == TRIPS - 1);
    int first = 3;
#pragma omp target simd firstprivate(first) lastprivate(last)
    for (int i = 0; i < 9; i++)
      last = first + i;
    EXPECT(last == 11);
  }
};
#endif

#ifdef HIDDEN
int hide_the_directive(int value, int i) {
  // CHECK: combined.c:[[@LINE+1]]: clang would give each thread its own copy of a scalar
  [[omp::directive(target parallel map(i))]] {
#pragma omp single
    value = 5;
#pragma omp atomic
    i += value;
  }
  return i;
}
#endif

int main(int count, char **words) {
  (void)words;
  if (omp_get_num_devices()) // libomp gives a deferred region on the host one thread
    one_thread_sets_a_scalar_for_all(count + THREADS - 1);
  a_reduction_inside_reaches_all_threads();
  iterations_share_a_counter();
  a_forgotten_temporary_stays_private();
  a_loop_gives_its_last_counter_back();
  a_directive_may_go_on_before_its_name();
#ifdef __cplusplus
  counter().count();
#endif
  for (int width = 1; width < 20; width += 6)
    a_counter_ends_with_the_last_row(count + 3, width, count + width % 4);
  a_signed_counter_stays_in_its_row(__INT_MAX__ - count + 1);
}
