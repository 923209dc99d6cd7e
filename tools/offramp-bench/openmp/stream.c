// The OpenMP rows that loop over arrays: `stream ROW ITERATIONS` prints nanoseconds per iteration.
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UP = 20, LENGTH = 1 << 25, SHORT_LENGTH = 1 << 16 };

static void fill(double *a, double *b, double *c, int length) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < length; i++) {
    a[i] = 0;
    b[i] = i % 4;
    c[i] = 2;
  }
}

static void triad(double *a, const double *b, const double *c, int length) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < length; i++)
    a[i] = b[i] + 3 * c[i];
}

static double dot(const double *a, const double *b, int length) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < length; i++)
    sum += a[i] * b[i];
  return sum;
}

static int fail(const char *message, int status) {
  fprintf(stderr, "%s\n", message);
  return status;
}

int main(int argc, char **argv) {
  const char *row = argc == 3 ? argv[1] : "";
  bool is_short = !strncmp(row, "short-", strlen("short-"));
  row += is_short ? strlen("short-") : 0;
  bool is_dot = !strcmp(row, "dot");
  long iterations = is_dot || !strcmp(row, "triad") ? strtol(argv[2], NULL, 10) : 0;
  if (iterations < 1)
    return fail("usage: stream [short-]triad|[short-]dot ITERATIONS", 2);
  int length = is_short ? SHORT_LENGTH : LENGTH;
  if (!omp_get_num_devices())
    return fail("stream: target regions run on the initial device", 1);
  double *a = malloc(3 * sizeof(double) * (size_t)length);
  if (!a)
    return fail("stream: out of memory", 1);
  double *b = a + length, *c = b + length, start = 0, elapsed = 0;
  bool is_right = true;
#pragma omp target data map(alloc : a[0 : 3 * (size_t)length])
  {
    fill(a, b, c, length);
    for (long i = -WARM_UP; i < iterations; i++) {
      if (i == 0)
        start = omp_get_wtime();
      if (is_dot)
        is_right &= dot(b, c, length) == 3.0 * length;
      else
        triad(a, b, c, length);
    }
    elapsed = omp_get_wtime() - start;
    is_right &= is_dot || dot(a, c, length) == 15.0 * length;
  }
  free(a);
  if (!is_right)
    return fail("stream: a result is wrong", 1);
  printf("%.1f\n", elapsed * 1e9 / (double)iterations);
  return 0;
}
