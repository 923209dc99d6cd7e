// The OpenMP rows of the benchmark: `rows ROW ITERATIONS` prints nanoseconds per iteration. The one
// binary runs on whichever libomptarget the loader finds.
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LENGTH = 16, LIVE_MAPPINGS = 100000, WARM_UP = 200 };

static int arrays[8][LENGTH];
static int (*pool)[LENGTH];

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
    a[LENGTH - 1]++;
  }
}

static void eight_arrays(long iterations) {
  int *a = arrays[0], *b = arrays[1], *c = arrays[2], *d = arrays[3];
  int *e = arrays[4], *f = arrays[5], *g = arrays[6], *h = arrays[7];
  enum { N = LENGTH, LAST = LENGTH - 1 };
  for (long i = 0; i < iterations; i++) {
#pragma omp target map(a[0 : N], b[0 : N], c[0 : N], d[0 : N], e[0 : N], f[0 : N], g[0 : N],       \
                           h[0 : N])
    a[LAST]++, b[LAST]++, c[LAST]++, d[LAST]++, e[LAST]++, f[LAST]++, g[LAST]++, h[LAST]++;
  }
}

// The pool's even rows stay mapped. Each iteration maps and unmaps an odd one, far from the last.
static void many_mappings(long iterations) {
  for (long i = 0; i < iterations; i++) {
    int *row = pool[i * 7919 % LIVE_MAPPINGS * 2 + 1];
    row[0] = 1;
#pragma omp target enter data map(to : row[0 : LENGTH])
    row[0] = 0;
#pragma omp target exit data map(from : row[0 : LENGTH])
    arrays[0][LENGTH - 1] += row[0];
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
  int counters; // how many of the arrays count the iterations
} rows[] = {{"empty", empty, 0},
            {"one-array", one_array, 1},
            {"eight-arrays", eight_arrays, 8},
            {"many-mappings", many_mappings, 1}};

static int fail(const char *message, int status) {
  fprintf(stderr, "%s\n", message);
  return status;
}

int main(int argc, char **argv) {
  const struct row *row = NULL;
  for (size_t i = 0; argc == 3 && i < sizeof rows / sizeof *rows; i++) {
    if (!strcmp(argv[1], rows[i].name))
      row = &rows[i];
  }
  char *end = NULL;
  long iterations = row ? strtol(argv[2], &end, 10) : 0;
  if (iterations < 1 || iterations > 1000000000 || *end)
    return fail("usage: rows empty|one-array|eight-arrays|many-mappings ITERATIONS", 2);
  if (!is_offloading())
    return fail("rows: target regions run on the initial device", 1);
  if (row->run == many_mappings && !map_pool())
    return fail("rows: out of memory", 1);

  row->run(WARM_UP);
  double start = now_ns();
  row->run(iterations);
  double elapsed = now_ns() - start;
  for (int i = 0; i < row->counters; i++) {
    if (arrays[i][LENGTH - 1] != WARM_UP + iterations)
      return fail("rows: a result is wrong", 1);
  }
  printf("%.1f\n", elapsed / (double)iterations);
  return 0;
}
