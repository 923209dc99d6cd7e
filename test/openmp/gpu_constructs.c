// The device runtime's constructs, in kernels of each mode and with teams of odd sizes.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} %s -o %t
// RUN: %{run} amdgpu-sim %t
#include "check.h"

enum { N = 300 };

#pragma omp begin declare target
int wrong_line;
#define HOLDS(condition) ((condition) ? (void)0 : (void)(wrong_line = __LINE__))

static int marks[N], owners[N], order[N], position;

// All threads of the team call these.
static void expect_each_once(void) {
#pragma omp for
  for (int i = 0; i < N; i++) {
    HOLDS(marks[i] == 1);
    marks[i] = 0;
  }
}

static void expect_in_order(void) {
#pragma omp single
  {
    for (int i = 0; i < N; i++)
      HOLDS(order[i] == i);
    HOLDS(position == N);
    position = 0;
  }
}

#define PRAGMA(text) _Pragma(#text)
#define CHECK_SCHEDULE(Counter, ...)                                                               \
  PRAGMA(omp for schedule(__VA_ARGS__) lastprivate(total))                                         \
  for (Counter i = 0; i < n; i++) {                                                                \
    marks[i]++;                                                                                    \
    owners[i] = omp_get_thread_num();                                                              \
    total = (int)i;                                                                                \
  }                                                                                                \
  HOLDS(total == N - 1);                                                                           \
  expect_each_once()

static void check_loops(int n) {
  static int total;
  int size = omp_get_num_threads();
  CHECK_SCHEDULE(int, static);
  CHECK_SCHEDULE(unsigned, dynamic);
  CHECK_SCHEDULE(long, monotonic : dynamic, 7);
  CHECK_SCHEDULE(unsigned long, guided, 2);
  CHECK_SCHEDULE(int, static, 1 << 30);
  omp_set_schedule(omp_sched_static, 5);
  CHECK_SCHEDULE(int, runtime);
  HOLDS(owners[N - 1] == (N - 1) / 5 % size);
#pragma omp barrier
  CHECK_SCHEDULE(long, static, 3);
  HOLDS(owners[N - 1] == (N - 1) / 3 % size);

#pragma omp for ordered schedule(dynamic, 9)
  for (int i = 0; i < n; i++) {
#pragma omp ordered
    order[position++] = i;
  }
  expect_in_order();
#pragma omp for ordered(1)
  for (int i = 0; i < n; i++) {
#pragma omp ordered doacross(sink : i - 1)
    order[position++] = i;
#pragma omp ordered doacross(source:)
  }
  expect_in_order();
}

static void check_exclusion(void) {
  static int total;
  int size = omp_get_num_threads();
#pragma omp masked filter(size - 1)
  total = omp_get_thread_num();
#pragma omp barrier
#pragma omp critical
  total++;
#pragma omp barrier
  HOLDS(total == 2 * size - 1);
#pragma omp barrier
#pragma omp for reduction(+ : total) schedule(static, 1)
  for (int i = 1; i <= N; i++)
    total += i;
  HOLDS(total == 2 * size - 1 + N * (N + 1) / 2);
#pragma omp barrier
}

static void check_nesting(void) {
  int me = omp_get_thread_num(), size = omp_get_num_threads(), sum = 0;
  omp_set_num_threads(me + 1);
#pragma omp parallel
  {
    HOLDS(omp_get_level() == 2 && omp_get_active_level() == (size > 1));
    HOLDS(omp_get_thread_num() == 0 && omp_get_num_threads() == 1);
    HOLDS(omp_get_ancestor_thread_num(1) == me && omp_get_team_size(1) == size);
    HOLDS(omp_get_max_threads() == me + 1);
    omp_set_num_threads(2000);
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 5; i++)
      sum += i;
  }
  HOLDS(sum == 10 && omp_get_thread_num() == me && omp_get_max_threads() == me + 1);
}

__attribute__((noinline)) static void check_team(int size, int n) {
  HOLDS(omp_get_num_threads() == size && omp_get_level() == 1 && omp_in_parallel() == (size > 1));
  check_loops(n);
  check_exclusion();
  check_nesting();
}
#pragma omp end declare target

static void teams_of_each_size(int size) {
#pragma omp target parallel num_threads(size)
  check_team(size, N);
#pragma omp target
  {
    HOLDS(omp_get_level() == 0 && omp_get_num_threads() == 1 && omp_get_thread_limit() >= size);
    omp_set_num_threads(size);
#pragma omp parallel
    check_team(size, N);
  }
}

// The optimiser makes this kernel SPMD.
static void serial_code_between_regions(void) {
  int rows[6] = {0}, sum = 0;
#pragma omp target teams distribute num_teams(3) map(rows) reduction(+ : sum)
  for (int row = 0; row < 6; row++) {
    int part = row;
#pragma omp parallel for reduction(+ : part)
    for (int i = 0; i < N; i++)
      part += i;
    rows[row] += part;
#pragma omp parallel num_threads(5) reduction(+ : part)
    part++;
    sum += part;
  }
  for (int row = 0; row < 6; row++)
    EXPECT(rows[row] == row + N * (N - 1) / 2);
  EXPECT(sum == 15 + 6 * (N * (N - 1) / 2 + 5));
}

static void short_loops_use_every_team(int n) {
  int idle = 0, teams[N];
#pragma omp target teams distribute parallel for map(idle, teams)
  for (int i = 0; i < n; i++) {
    teams[i] = omp_get_team_num();
    if (i == n - 1)
      idle = omp_get_num_teams() - 1 - teams[i];
  }
  EXPECT(!idle);
}

static void tasks(void) {
#pragma omp target
  {
    int sum = 0, last = 0, started = 0, is_new = 1;
#pragma omp taskloop num_tasks(7) reduction(+ : sum) lastprivate(last) firstprivate(is_new)        \
    shared(started)
    for (int i = 0; i < N; i += 3) {
      sum += last = i;
      started += is_new;
      is_new = 0;
    }
    HOLDS(sum == 14850 && last == N - 3 && started == 7);
#pragma omp task untied final(1) shared(sum)
    {
      sum = omp_in_final();
#pragma omp taskyield
#pragma omp task if (0) shared(sum)
      sum += omp_in_final() + omp_in_explicit_task();
    }
#pragma omp taskwait
    HOLDS(sum == 3 && !omp_in_final() && !omp_in_explicit_task());
#pragma omp parallel num_threads(9) reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
    sum += omp_get_thread_num();
    HOLDS(sum == 3 + 36);
  }
}

static void locks_and_allocators(void) {
#pragma omp target
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
    HOLDS(omp_test_nest_lock(&lock) == 2);
    omp_unset_nest_lock(&lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
      HOLDS(!omp_test_nest_lock(&lock));
    omp_unset_nest_lock(&lock);
    HOLDS(omp_test_nest_lock(&lock) == 1);

    omp_alloctrait_t traits[] = {
        {omp_atk_alignment, 256}, {omp_atk_fallback, omp_atv_null_fb}, {omp_atk_pool_size, 1000}};
    for (int count = 2; count <= 3; count++) {
      omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, count, traits);
      char *first = omp_calloc(6, 100, allocator), *second = omp_alloc(600, allocator);
      HOLDS(first && (size_t)first % 256 == 0 && !first[599] && !second == (count == 3));
      first[1] = 7;
      first = omp_realloc(first, 300, omp_null_allocator, allocator);
      HOLDS(first[1] == 7);
      omp_free(first, allocator);
      omp_free(second, allocator);
      omp_destroy_allocator(allocator);
    }
    HOLDS(omp_get_max_teams() == 0 && omp_get_teams_thread_limit() == 0);
    HOLDS(omp_get_wtick() > 0 && omp_get_wtick() < 1e-6);
  }
}

int main(void) {
  require_offramp();
  const int sizes[] = {1, 5, 64, 75};
  for (int i = 0; i < 4; i++)
    teams_of_each_size(sizes[i]);
  serial_code_between_regions();
  short_loops_use_every_team(N);
  tasks();
  locks_and_allocators();
#pragma omp target update from(wrong_line)
  if (wrong_line)
    check_failed(__FILE__, wrong_line, "on the device");
}
