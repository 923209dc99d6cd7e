#include "workloads.h"

#include <math.h>

static double expect_triad(const float *a, const float *b, uint32_t n, size_t i) {
  (void)n;
  return a[i] + 3.0 * b[i];
}

static double expect_polynomial(const float *a, const float *b, uint32_t n, size_t i) {
  (void)n;
  double sum = b[i];
  for (int k = 1; k <= 64; k++)
    sum = sum * a[i] + 1.0 / k;
  return sum;
}

static double expect_recurrence(const float *a, const float *b, uint32_t n, size_t i) {
  (void)n;
  double sum = b[i];
  for (int k = 0; k < 8 * 64; k++)
    sum = sum * a[i] + 0.5;
  return sum;
}

static double expect_black_scholes(const float *a, const float *b, uint32_t n, size_t i) {
  (void)n;
  double spot = 50 + 100.0 * a[i], years = 0.25 + b[i], deviation = 0.3 * sqrt(years);
  double d1 = (log(spot / 100) + (0.02 + 0.045) * years) / deviation;
  return (spot * erfc(-d1 * M_SQRT1_2) -
          100 * exp(-0.02 * years) * erfc((deviation - d1) * M_SQRT1_2)) /
         2;
}

static double expect_reduction(const float *a, const float *b, uint32_t n, size_t i) {
  (void)b, (void)n;
  double sum = 0;
  for (size_t k = 0; k < 256; k++)
    sum += a[i * 256 + k];
  return sum;
}

static double expect_matrix_product(const float *a, const float *b, uint32_t n, size_t i) {
  double sum = 0;
  for (size_t k = 0; k < n; k++)
    sum += (double)a[i / n * n + k] * b[k * n + i % n];
  return sum;
}

static double expect_stencil(const float *a, const float *b, uint32_t n, size_t i) {
  (void)b;
  size_t column = i % n, row = i / n;
  return 0.2 * (a[i] + (column ? a[i - 1] : 0) + (column + 1 < n ? a[i + 1] : 0) +
                (row ? a[i - n] : 0) + (row + 1 < n ? a[i + n] : 0));
}

enum { MEGA = 1 << 20 };

// `n` items in groups of 256, and `n` by `n` items in groups of 16 by 16.
#define LINE(name, n, outputs) {#name, n, n, 1, 256, 1, outputs, expect_##name}
#define SQUARE(name, n) {#name, n, n, n, 16, 16, (n) * (n), expect_##name}

const struct workload triad = LINE(triad, 16 * MEGA, 16 * MEGA);
const struct workload polynomial = LINE(polynomial, 4 * MEGA, 4 * MEGA);
const struct workload recurrence = LINE(recurrence, MEGA, MEGA);
const struct workload black_scholes = LINE(black_scholes, MEGA, MEGA);
const struct workload reduction = LINE(reduction, 4 * MEGA, 4 * MEGA / 256);
const struct workload matrix_product = SQUARE(matrix_product, 512);
const struct workload stencil = SQUARE(stencil, 2048);

struct job job_create(const struct workload *workload) {
  size_t count = (size_t)workload->columns * workload->rows;
  struct job job = {workload, host, {.n = workload->n}, count * sizeof(float)};
  CHECK(olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, job.bytes, (void **)&job.arguments.out));
  CHECK(olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, job.bytes, (void **)&job.arguments.a));
  CHECK(olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, job.bytes, (void **)&job.arguments.b));
  for (size_t i = 0; i < count; i++) {
    job.arguments.a[i] = (float)(i * 7919 % 1009) / 1009;
    job.arguments.b[i] = (float)(i * 104729 % 997) / 997;
  }
  return job;
}

void job_destroy(const struct job *job) {
  CHECK(olMemFree(job->arguments.out));
  CHECK(olMemFree(job->arguments.a));
  CHECK(olMemFree(job->arguments.b));
}

void job_check(const struct job *job) {
  float *out = job->arguments.out;
  const struct workload *workload = job->workload;
  for (size_t i = 0; i < workload->outputs; i += workload->outputs / 500 + 1) {
    double expected = workload->expected(job->arguments.a, job->arguments.b, workload->n, i);
    EXPECT(fabs(out[i] - expected) <= 1e-4 * (1 + fabs(expected)));
    out[i] = NAN;
  }
}

double run_job(void *state, size_t count) {
  const struct job *job = state;
  const struct workload *workload = job->workload;
  ol_symbol_handle_t kernel = bench_kernel(host, workload->kernel);
  ol_kernel_launch_size_args_t grid = {
      2,
      {workload->columns / workload->group_columns, workload->rows / workload->group_rows, 1},
      {workload->group_columns, workload->group_rows, 1},
      0};
  double each = TIME(count,
                     CHECK(olLaunchKernel(NULL, job->device, kernel, &job->arguments,
                                          sizeof job->arguments, &grid)), );
  job_check(job);
  return each;
}
