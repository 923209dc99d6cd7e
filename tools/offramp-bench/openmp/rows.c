// The OpenMP rows of the benchmark: `rows ROW ITERATIONS...` prints nanoseconds per iteration, a
// line for each row. It runs on whichever libomptarget the loader finds.
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LENGTH = 16, LAST = LENGTH - 1, LIVE_MAPPINGS = 100000, MOST_WARM_UP = 200 };

// A row adds 1 to the last element of some of these, for each iteration whose result is right.
static int arrays[8][LENGTH];
static int (*pool)[LENGTH];
enum { SIDE = 2048, LARGE = SIDE * SIDE };
static int grid[SIDE][SIDE];

//===-- Regions -----------------------------------------------------------------------------===//

static void empty(long iterations) {
  for (long i = 0; i < iterations; i++) {
#pragma omp target
    {
    }
  }
}

static void one_array(long iterations) {
  int *a = arrays[0];
  for (long i = 0; i < iterations; i++) {
#pragma omp target map(a[0 : LENGTH])
    a[LAST]++;
  }
}

static void large_array(long iterations) {
  int *a = grid[0];
  for (long i = 0; i < iterations; i++) {
    a[LARGE - 1] = 0;
#pragma omp target map(a[0 : LARGE])
    a[LARGE - 1]++;
    arrays[0][LAST] += a[LARGE - 1];
  }
}

static void eight_arrays(long iterations) {
  int *a = arrays[0], *b = arrays[1], *c = arrays[2], *d = arrays[3];
  int *e = arrays[4], *f = arrays[5], *g = arrays[6], *h = arrays[7];
  enum { N = LENGTH };
  for (long i = 0; i < iterations; i++) {
#pragma omp target map(a[0 : N], b[0 : N], c[0 : N], d[0 : N], e[0 : N], f[0 : N], g[0 : N],       \
                           h[0 : N])
    a[LAST]++, b[LAST]++, c[LAST]++, d[LAST]++, e[LAST]++, f[LAST]++, g[LAST]++, h[LAST]++;
  }
}

static void private_array(long iterations) {
  int *a = arrays[0], steps[64] = {[63] = 1};
#pragma omp target data map(a[0 : LENGTH])
  for (long i = 0; i < iterations; i++) {
#pragma omp target firstprivate(steps)
    a[LAST] += steps[63];
  }
}

static void large_private_array(long iterations) {
  int *a = arrays[0], steps[16384] = {[16383] = 1};
#pragma omp target data map(a[0 : LENGTH])
  for (long i = 0; i < iterations; i++) {
#pragma omp target firstprivate(steps)
    a[LAST] += steps[16383];
  }
}

static void dependent_regions(long iterations, int count) {
#pragma omp target enter data map(to : arrays)
  for (long i = 0; i < iterations * count; i++) {
#pragma omp target nowait depend(inout : arrays)
    arrays[0][LAST]++;
    if ((i + 1) % count == 0) {
#pragma omp taskwait
    }
  }
#pragma omp target exit data map(from : arrays)
  arrays[0][LAST] -= (int)iterations * (count - 1);
}

static void short_chain(long iterations) { dependent_regions(iterations, 8); }
static void long_chain(long iterations) { dependent_regions(iterations, 256); }

static void eight_deferred(long iterations) {
#pragma omp target enter data map(to : arrays)
  for (long i = 0; i < iterations; i++) {
    for (int k = 0; k < 8; k++) {
#pragma omp target nowait
      arrays[k][LAST]++;
    }
#pragma omp taskwait
  }
#pragma omp target exit data map(from : arrays)
}

struct list {
  int length, *items;
};
#pragma omp declare mapper(struct list l) map(l, l.items[0 : l.length])

static void mapper(long iterations) {
  struct list lists[8];
  for (int k = 0; k < 8; k++)
    lists[k] = (struct list){LENGTH, arrays[k]};
  for (long i = 0; i < iterations; i++) {
#pragma omp target map(lists[0 : 8])
    for (int k = 0; k < 8; k++)
      lists[k].items[LAST]++;
  }
}

static void large_mapper(long iterations) {
  enum { LISTS = 512 };
  struct list lists[LISTS];
  for (int k = 0; k < LISTS; k++)
    lists[k] = (struct list){LENGTH, k ? grid[k] : arrays[0]};
  for (long i = 0; i < iterations; i++) {
#pragma omp target map(lists[0 : LISTS])
    lists[0].items[LAST]++;
  }
}

//===-- Data --------------------------------------------------------------------------------===//

static void enter_and_exit(long iterations, size_t length) {
  int *a = grid[0];
  for (long i = 0; i < iterations; i++) {
    a[length - 1] = 1;
#pragma omp target enter data map(to : a[0 : length])
    a[length - 1] = 0;
#pragma omp target exit data map(from : a[0 : length])
    arrays[0][LAST] += a[length - 1];
  }
}

static void small_data(long iterations) { enter_and_exit(iterations, LENGTH); }
static void large_data(long iterations) { enter_and_exit(iterations, LARGE); }

static void data_region(long iterations) {
  int *a = arrays[0];
  for (long i = 0; i < iterations; i++) {
    int *there;
#pragma omp target data map(alloc : a[0 : LENGTH]) use_device_ptr(a)
    there = a;
    arrays[0][LAST] += there != a;
  }
}

static void update(long iterations, size_t length) {
  int *a = grid[0];
#pragma omp target data map(alloc : a[0 : length])
  for (long i = 0; i < iterations; i++) {
    a[length - 1] = 1;
#pragma omp target update to(a[0 : length])
    a[length - 1] = 0;
#pragma omp target update from(a[0 : length])
    arrays[0][LAST] += a[length - 1];
  }
}

static void small_update(long iterations) { update(iterations, LENGTH); }
static void large_update(long iterations) { update(iterations, LARGE); }

#pragma omp begin declare target
int declared;
#pragma omp end declare target

static void variable_update(long iterations) {
  for (long i = 0; i < iterations; i++) {
    declared = 1;
#pragma omp target update to(declared)
    declared = 0;
#pragma omp target update from(declared)
    arrays[0][LAST] += declared;
  }
}

// A macro, since LLVM's library needs a constant count.
// NOLINTBEGIN(bugprone-macro-parentheses): that is a literal
#define STRIDED_UPDATE(name, count)                                                                \
  static void name(long iterations) {                                                              \
    int *a = grid[0];                                                                              \
    PRAGMA(omp target data map(alloc : a [0:(count) * 16]))                                        \
    for (long i = 0; i < iterations; i++) {                                                        \
      a[16] = 1;                                                                                   \
      PRAGMA(omp target update to(a [0:count:16]))                                                 \
      a[16] = 0;                                                                                   \
      PRAGMA(omp target update from(a [0:count:16]))                                               \
      arrays[0][LAST] += a[16];                                                                    \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

STRIDED_UPDATE(strided_update, 64)
STRIDED_UPDATE(long_strided_update, 2048)

//===-- Routines ----------------------------------------------------------------------------===//

// Each copies the square of this side at the corner of an array, or as many elements in a row.
typedef void copy_function(void *to, const void *from, size_t side, int to_device, int from_device);

static void copy_plainly(void *to, const void *from, size_t side, int to_device, int from_device) {
  omp_target_memcpy(to, from, side * side * sizeof(int), 0, 0, to_device, from_device);
}

static void copy_in_task(void *to, const void *from, size_t side, int to_device, int from_device) {
  omp_target_memcpy_async(to, from, side * side * sizeof(int), 0, 0, to_device, from_device, 0,
                          NULL);
#pragma omp taskwait
}

static void copy_rows(void *to, const void *from, size_t side, int to_device, int from_device) {
  const size_t volume[] = {side, side}, corner[] = {0, 0}, whole[] = {side, 2 * side};
  omp_target_memcpy_rect(to, from, sizeof(int), 2, volume, corner, corner, whole, whole, to_device,
                         from_device);
}

static void round_trips(long iterations, copy_function *copy, size_t side) {
  int device = omp_get_default_device(), host = omp_get_initial_device(), *a = grid[0];
  for (long i = 0; i < iterations; i++) {
    void *block = omp_target_alloc((copy == copy_rows ? 2 : 1) * side * side * sizeof *a, device);
    a[side - 1] = 1;
    copy(block, a, side, device, host);
    a[side - 1] = 0;
    copy(a, block, side, host, device);
    omp_target_free(block, device);
    arrays[0][LAST] += a[side - 1];
  }
}

static void routines(long iterations) { round_trips(iterations, copy_plainly, 4); }
static void large_routines(long iterations) { round_trips(iterations, copy_plainly, SIDE); }
static void small_async(long iterations) { round_trips(iterations, copy_in_task, 4); }
static void large_async(long iterations) { round_trips(iterations, copy_in_task, SIDE); }
static void small_rectangle(long iterations) { round_trips(iterations, copy_rows, 4); }
static void large_rectangle(long iterations) { round_trips(iterations, copy_rows, SIDE / 2); }

static void association(long iterations) {
  int device = omp_get_default_device(), *a = grid[0];
  void *block = omp_target_alloc(sizeof grid[0], device);
  for (long i = 0; i < iterations; i++) {
    omp_target_associate_ptr(a, block, sizeof grid[0], 0, device);
    arrays[0][LAST] += omp_target_is_present(a, device) && omp_get_mapped_ptr(a, device) == block;
    omp_target_disassociate_ptr(a, device);
  }
  omp_target_free(block, device);
}

//===-- Many mappings -----------------------------------------------------------------------===//

// The pool's even rows stay mapped. Each iteration maps and unmaps an odd one, far from the last.
static void many_mappings(long iterations) {
  for (long i = 0; i < iterations; i++) {
    int *row = pool[i * 7919 % LIVE_MAPPINGS * 2 + 1];
    row[0] = 1;
#pragma omp target enter data map(to : row[0 : LENGTH])
    row[0] = 0;
#pragma omp target exit data map(from : row[0 : LENGTH])
    arrays[0][LAST] += row[0];
  }
}

static bool map_pool(void) {
  pool = calloc(2 * LIVE_MAPPINGS, sizeof *pool);
  for (long i = 0; pool && i < LIVE_MAPPINGS; i++) {
    int *row __attribute__((unused)) = pool[2 * i];
#pragma omp target enter data map(alloc : row[0 : LENGTH])
  }
  return pool;
}

//===-- Loops -------------------------------------------------------------------------------===//

enum { LONG_LOOP = 1 << 25, SHORT_LOOP = 1 << 16 };

// They stay on the device.
static double *x, *y, *z;

static bool make_vectors(void) {
  int device = omp_get_default_device();
  double *a = x ? x : omp_target_alloc(3 * sizeof(double) * LONG_LOOP, device);
  if (!a)
    return false;
  x = a;
  y = a + LONG_LOOP;
  z = y + LONG_LOOP;
#pragma omp target teams distribute parallel for is_device_ptr(a)
  for (int i = 0; i < LONG_LOOP; i++) {
    a[i] = 0;
    a[LONG_LOOP + i] = i % 4;
    a[2 * LONG_LOOP + i] = 2;
  }
  return true;
}

static double dot(const double *a, const double *b, int length) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) is_device_ptr(a, b)
  for (int i = 0; i < length; i++)
    sum += a[i] * b[i];
  return sum;
}

static void triad(double *a, const double *b, const double *c, int length) {
#pragma omp target teams distribute parallel for is_device_ptr(a, b, c)
  for (int i = 0; i < length; i++)
    a[i] = b[i] + 3 * c[i];
}

static void dots(long iterations, int length) {
  for (long i = 0; i < iterations; i++)
    arrays[0][LAST] += dot(y, z, length) == 3.0 * length;
}

static void triads(long iterations, int length) {
  for (long i = 0; i < iterations; i++)
    triad(x, y, z, length);
}

static void long_dot(long iterations) { dots(iterations, LONG_LOOP); }
static void short_dot(long iterations) { dots(iterations, SHORT_LOOP); }
static void long_triad(long iterations) { triads(iterations, LONG_LOOP); }
static void short_triad(long iterations) { triads(iterations, SHORT_LOOP); }
static bool is_long_triad_right(void) { return dot(x, z, LONG_LOOP) == 15.0 * LONG_LOOP; }
static bool is_short_triad_right(void) { return dot(x, z, SHORT_LOOP) == 15.0 * SHORT_LOOP; }

// A generic kernel: each team sums a row with a parallel loop.
static void row_sums(long iterations) {
  const double *a = y;
  for (long i = 0; i < iterations; i++) {
    double most = 0;
#pragma omp target teams distribute reduction(max : most) is_device_ptr(a)
    for (int row = 0; row < SIDE; row++) {
      double sum = 0;
#pragma omp parallel for reduction(+ : sum)
      for (int column = 0; column < SIDE; column++)
        sum += a[row * SIDE + column];
      most = sum > most ? sum : most;
    }
    arrays[0][LAST] += most == 1.5 * SIDE;
  }
}

//===-- Running -----------------------------------------------------------------------------===//

static bool is_offloading(void) {
  int is_initial = 1;
#pragma omp target map(from : is_initial)
  is_initial = omp_is_initial_device();
  return !is_initial;
}

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static const struct row {
  const char *name;
  void (*run)(long iterations);
  int counters;           // how many of the arrays count the iterations
  bool (*prepare)(void);  // may be NULL, as may the next
  bool (*is_right)(void); // afterwards
} rows[] = {
    {"empty", empty, .counters = 0},
    {"one-array", one_array, .counters = 1},
    {"eight-arrays", eight_arrays, .counters = 8},
    {"private-array", private_array, .counters = 1},
    {"eight-deferred", eight_deferred, .counters = 8},
    {"mapper", mapper, .counters = 8},
    {"small-data", small_data, .counters = 1},
    {"large-data", large_data, .counters = 1},
    {"small-update", small_update, .counters = 1},
    {"large-update", large_update, .counters = 1},
    {"strided-update", strided_update, .counters = 1},
    {"routines", routines, .counters = 1},
    {"large-array", large_array, .counters = 1},
    {"large-private-array", large_private_array, .counters = 1},
    {"large-mapper", large_mapper, .counters = 1},
    {"short-chain", short_chain, .counters = 1},
    {"long-chain", long_chain, .counters = 1},
    {"data-region", data_region, .counters = 1},
    {"variable-update", variable_update, .counters = 1},
    {"long-strided-update", long_strided_update, .counters = 1},
    {"large-routines", large_routines, .counters = 1},
    {"small-async", small_async, .counters = 1},
    {"large-async", large_async, .counters = 1},
    {"small-rectangle", small_rectangle, .counters = 1},
    {"large-rectangle", large_rectangle, .counters = 1},
    {"association", association, .counters = 1},
    {"many-mappings", many_mappings, 1, .prepare = map_pool},
    {"dot", long_dot, 1, .prepare = make_vectors},
    {"short-dot", short_dot, 1, .prepare = make_vectors},
    {"row-sums", row_sums, 1, .prepare = make_vectors},
    {"triad", long_triad, 0, make_vectors, is_long_triad_right},
    {"short-triad", short_triad, 0, make_vectors, is_short_triad_right},
};

static int fail(const char *message, int status) {
  fprintf(stderr, "%s\n", message);
  return status;
}

static int time_row(const char *name, const char *count) {
  const struct row *row = NULL;
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    if (!strcmp(name, rows[i].name))
      row = &rows[i];
  }
  char *end = NULL;
  long iterations = strtol(count, &end, 10);
  if (!row || iterations < 1 || iterations > 1000000000 || *end)
    return fail("rows: there is no such row, or the count is not from 1 to 1000000000", 2);
  if (row->prepare && !row->prepare())
    return fail("rows: out of memory", 1);

  long warm_up = iterations / 5 < MOST_WARM_UP ? iterations / 5 + 1 : MOST_WARM_UP;
  memset(arrays, 0, sizeof arrays);
  row->run(warm_up);
  double start = now_ns();
  row->run(iterations);
  double elapsed = now_ns() - start;
  bool is_right = !row->is_right || row->is_right();
  for (int i = 0; i < row->counters; i++)
    is_right &= arrays[i][LAST] == warm_up + iterations;
  if (!is_right)
    return fail("rows: a result is wrong", 1);
  printf("%.1f\n", elapsed / (double)iterations);
  return 0;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc % 2 == 0)
    return fail("usage: rows ROW ITERATIONS...", 2);
  if (!is_offloading())
    return fail("rows: target regions run on the initial device", 1);
  int status = 0;
  for (int i = 1; i < argc && !status; i += 2)
    status = time_row(argv[i], argv[i + 1]);
  return status;
}
