// The CPU kernels' inputs and grids, and the plain loops that their results are checked against.
#pragma once

#include "bench.h"

struct workload {
  const char *kernel;
  uint32_t n, columns, rows; // the kernel's `n`, and the items of the grid
  uint32_t group_columns, group_rows;
  size_t outputs;
  double (*expected)(const float *a, const float *b, uint32_t n, size_t index);
};

extern const struct workload triad, polynomial, recurrence, black_scholes, reduction,
    matrix_product, stencil;

// A workload with its arrays, on the host or one of its sub-devices.
struct job {
  const struct workload *workload;
  ol_device_handle_t device;
  struct {
    float *out, *a, *b;
    uint32_t n;
  } arguments;
  size_t bytes; // of each array
};

struct job job_create(const struct workload *workload);
void job_destroy(const struct job *job);
// Checks a sample of the output, and spoils it for the next run.
void job_check(const struct job *job);
measure run_job;
